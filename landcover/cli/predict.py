from typing import Annotated

import landcover
from landcover.cli import options
from landcover.cli.printing import near, print_table


def predict(
    run: options.Run,
    image: options.Image,
    out: Annotated[str, options.text("The GeoTIFF to write.", "MAP.tif")],
    extra: options.Extra = None,
    region: Annotated[
        str | None, options.text("Map only this: a vector file, or a box in degrees.", "FILE|W,S,E,N")
    ] = None,
    region_crs: options.RegionCrs = None,
    probabilities: Annotated[
        bool, options.flag("--probabilities", "Also write class probabilities and confidence.")
    ] = False,
    scheduler: Annotated[str | None, options.text("Run on the Dask cluster at this address.", "URL")] = None,
    device: options.Device = "auto",
    precision: Annotated[
        str, options.text("float32, bfloat16 or float16. By default what suits the device.", "TYPE")
    ] = "auto",
    resume: options.Resume = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Map imagery with a trained model."""
    made = landcover.predict(**locals())
    if total := sum(made.pixels.values()):
        print_table(
            [
                ("class", "pixels", "share"),
                *((name, count, f"{count / total:.1%}") for name, count in made.pixels.items()),
            ]
        )
    print(f"Wrote {near(made.path)}")

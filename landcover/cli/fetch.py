from pathlib import Path
from typing import Annotated

import typer

import landcover
from landcover.cli import options
from landcover.cli.printing import quoted


def fetch(
    region: Annotated[str, options.text("A vector file, or a box in degrees.", "FILE|W,S,E,N")],
    year: Annotated[int, options.text("The year of the imagery.", "YEAR")],
    out: options.Folder,
    sensor: Annotated[str, typer.Option(help="landsat or sentinel2.", metavar="NAME")] = "landsat",
    labels: Annotated[
        str, typer.Option(help="ccap, cdl, worldcover or none; auto takes the first that exists.", metavar="NAME")
    ] = "auto",
    elevation: Annotated[bool, options.flag("--elevation", "Also fetch elevation.")] = False,
    catalog: Annotated[str | None, options.text("A STAC API. By default Planetary Computer.", "URL")] = None,
    region_crs: options.RegionCrs = None,
    dry_run: Annotated[bool, options.flag("--dry-run", "Only show the size of the download.")] = False,
    resume: options.Resume = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Download seasonal imagery and labels for a region."""
    made = landcover.fetch(**locals())
    if dry_run:
        return
    inputs: list[tuple[str, Path | None]] = [*(("--image", path) for path in made.images), ("--extra", made.elevation)]
    imagery = " ".join(f"{option} {quoted(path)}" for option, path in inputs if path)
    if made.labels is None or made.label_year is None:
        print(f"Next: landcover predict run {imagery} --out map-{year}.tif")
        return
    gap = abs(made.label_year - year)
    apart = (
        f"{gap} year{'s' * (gap > 1)} from the imagery; ground that changed between them is mislabelled"
        if gap
        else "the imagery's own year"
    )
    print(f"The labels are {made.legend} of {made.label_year}: {apart}.")
    print(f"Next: landcover train {imagery} --labels {quoted(made.labels)} --legend {made.legend} --out run")

from typing import Annotated

import landcover
from landcover.cli import options
from landcover.cli.printing import print_report, quoted


def train(
    image: options.OptionalImage = None,
    labels: options.Labels = None,
    out: Annotated[str | None, options.text("The run folder to write.", "RUN")] = None,
    config: options.Config = None,
    extra: options.Extra = None,
    legend: options.Legend = None,
    label_field: options.LabelField = None,
    label_band: options.LabelBand = None,
    label_crs: options.LabelCrs = None,
    label_layer: options.LabelLayer = None,
    corrections: Annotated[
        str | None, options.text("Polygons that overrule the labels, such as an edited confusion.gpkg.")
    ] = None,
    loss: Annotated[
        str | None, options.text("matrix (the default), mpce, ce, and more; or a sum such as ce+0.5*dice.", "NAME")
    ] = None,
    model: Annotated[
        str | None, options.text("compact, linear, rcnn, or an smp pair such as unet:resnet18.", "NAME")
    ] = None,
    weights: Annotated[
        str | None, options.text("A pretrained smp encoder: imagenet, landsat or sentinel2. Downloads it.", "NAME")
    ] = None,
    steps: options.Steps = None,
    seed: Annotated[int | None, options.text("The same seed gives the same model on a CPU.", "N")] = None,
    device: options.Device = None,
    resume: options.Resume = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Train a model on imagery and labels."""
    run = landcover.train(**locals())
    if run.validation:
        print_report(run.validation, run.folder / "report")
        print(f"Make a map with: landcover predict {quoted(run.folder)} --image IMAGERY --out map.tif")

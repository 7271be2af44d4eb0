from typing import Annotated

import landcover
from landcover.cli import options
from landcover.cli.printing import print_report


def report(
    map: options.Map,
    reference: Annotated[
        str, options.text("The true classes: a raster, a folder of mask tiles, or polygons or points.")
    ],
    out: options.Folder,
    legend: options.Legend = None,
    map_legend: options.MapLegend = None,
    label_field: options.LabelField = None,
    label_band: options.LabelBand = None,
    label_crs: options.LabelCrs = None,
    label_layer: options.LabelLayer = None,
    image: Annotated[list[str] | None, options.text("The imagery, for a backdrop, chips and spectra.")] = None,
    design: Annotated[
        str | None, options.text("How the reference points were drawn, for area estimates.", "stratified|random")
    ] = None,
    include_training: Annotated[
        bool, options.flag("--include-training", "Also score pixels that the model trained on.")
    ] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Score a map against a reference, for QGIS and a browser."""
    made = landcover.report(**locals())
    print_report(made.metrics, made.folder)

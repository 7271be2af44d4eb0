"""Options that several commands share. Paths stay text, since they may be URLs or patterns."""

from typing import Annotated, Any

import typer


def text(help: str, metavar: str = "PATH") -> Any:
    return typer.Option(help=help, metavar=metavar, show_default=False)


def flag(name: str, help: str) -> Any:
    return typer.Option(name, help=help)


_IMAGE = text("Imagery of one date: a file, folder, archive, quoted pattern or URL. Repeat it for a time series.")
Image = Annotated[list[str], _IMAGE]
OptionalImage = Annotated[list[str] | None, _IMAGE]
Extra = Annotated[list[str] | None, text("A further layer on any grid, such as elevation. May be repeated.")]
Labels = Annotated[str | None, text("A class raster, a folder of mask tiles, or polygons or points.")]
Config = Annotated[str | None, text("A YAML file of settings. Flags overrule it.", "FILE")]
Legend = Annotated[
    str | None,
    text(
        "What the label values mean: "
        "enc6, nlcd, nlcd-gray2021, ccap, ccap-marsh, cdl, worldcover, or a CSV or YAML file.",
        "NAME|FILE",
    ),
]
MapLegend = Annotated[str | None, text("Like --legend, for a map from another tool.", "NAME|FILE")]
LabelField = Annotated[str | None, text("The attribute that holds the class.", "FIELD")]
LabelBand = Annotated[int | None, text("The band that holds the class.", "N")]
LabelCrs = Annotated[str | None, text("The labels' CRS, if the file lacks it or has it wrong.", "CRS")]
LabelLayer = Annotated[str | None, text("The layer, in a file that has several.", "LAYER")]
RegionCrs = Annotated[str | None, text("The region's CRS, if the file lacks it.", "CRS")]
Steps = Annotated[int | None, text("How long to train. By default it suits the model.", "N")]
Device = Annotated[str | None, text("cpu, cuda, cuda:1 or mps. By default the best one present.", "DEVICE")]
Folder = Annotated[str, text("The folder to write.", "DIR")]
Run = Annotated[str, typer.Argument(help="The folder that `landcover train` wrote.", metavar="RUN")]
Map = Annotated[str, typer.Argument(help="A class map, from landcover or another tool.", metavar="MAP")]
Resume = Annotated[bool, flag("--resume", "Go on with the same command after an interruption.")]
Overwrite = Annotated[bool, flag("--overwrite", "Replace the output if it exists.")]

"""What each command takes. A class's docstring is its command's summary. This module imports nothing heavy."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any

from landcover.config import (
    IMAGE,
    PRECISION_HELP,
    Device,
    ImageryOptions,
    LabelOptions,
    ReadingOptions,
    Sources,
    Steps,
    TrainConfig,
)
from landcover.support.options import Option
from landcover.support.paths import PathLike, Paths


def _path(help: str, metavar: str = "PATH", **more: Any) -> Option:
    return Option(help, metavar, is_path=True, **more)


_REGION_HELP = "a vector file, a raster mask, or a box of west, south, east, north in degrees."
RunFolder = Annotated[PathLike, _path("The folder that `landcover train` wrote.", "RUN", is_argument=True)]
MapFile = Annotated[PathLike, _path("A class map, from landcover or another tool.", "MAP", is_argument=True)]
OutFolder = Annotated[PathLike, _path("The folder to write.", "DIR")]
MapLegend = Annotated[PathLike | None, _path("Like the legend, for a map from another tool.", "NAME|FILE")]
MapBand = Annotated[int | None, Option("The band that holds the map, in a file that has several.", "N")]
Design = Annotated[str | None, Option("How the reference points were drawn, for area estimates.", "stratified|random")]
RegionCrs = Annotated[str | None, Option("The region's CRS, if the file lacks it.", "CRS")]
ConfigFile = Annotated[PathLike | None, _path("A YAML file of settings. Other options overrule it.", "FILE")]
Resume = Annotated[bool, Option("Refuse to discard unfinished work. Repeating a command goes on with it anyway.")]
Overwrite = Annotated[bool, Option("Replace an earlier output, or unfinished work. Your edits always stay.")]


@dataclass(frozen=True)
class DemoOptions:
    """Train, map and report on a bundled Landsat scene of Raleigh."""

    out: OutFolder = "landcover-demo"
    _: KW_ONLY
    steps: Steps = None
    overwrite: Overwrite = False


@dataclass(frozen=True)
class FetchOptions:
    """Download seasonal imagery and labels for a region."""

    region: Annotated[PathLike | Sequence[float], _path(f"What to cover: {_REGION_HELP}", "FILE|W,S,E,N")]
    year: Annotated[int, Option("The year of the imagery.", "YEAR")]
    out: OutFolder
    _: KW_ONLY
    sensor: Annotated[str, Option("landsat or sentinel2.", "NAME")] = "landsat"
    labels: Annotated[str, Option("ccap, cdl, worldcover or none; auto takes the first that exists.", "NAME")] = "auto"
    elevation: Annotated[bool, Option("Also fetch elevation.")] = False
    catalog: Annotated[str | None, Option("A STAC API. By default Planetary Computer.", "URL")] = None
    region_crs: RegionCrs = None
    dry_run: Annotated[bool, Option("Only show the size of the download.")] = False
    resume: Resume = False
    overwrite: Overwrite = False


@dataclass(frozen=True)
class InspectOptions(TrainConfig):
    """Show what training would read, and what would stop it."""

    out: Annotated[
        PathLike | None,
        _path("Where to save the quick-look picture. By default a temporary file.", "LOOK.png", in_config=False),
    ] = None
    _: KW_ONLY
    config: ConfigFile = None
    overwrite: Overwrite = False


@dataclass(frozen=True, kw_only=True)
class TrainingJobOptions(TrainConfig):
    """What `train` and `compare` share."""

    config: ConfigFile = None
    resume: Resume = False
    overwrite: Overwrite = False


@dataclass(frozen=True, kw_only=True)
class TrainOptions(TrainingJobOptions):
    """Train a model on imagery and labels."""

    from_run: Annotated[
        PathLike | None, _path("An earlier run to start from, and to compare the new map with.", "RUN", flag="--from")
    ] = None


@dataclass(frozen=True)
class PredictOptions(ImageryOptions):
    """Map imagery with a trained model."""

    run: RunFolder
    image: Annotated[Sources, IMAGE]
    out: Annotated[PathLike, _path("The GeoTIFF to write.", "MAP.tif")]
    _: KW_ONLY
    region: Annotated[PathLike | Sequence[float] | None, _path(f"Map only this: {_REGION_HELP}", "FILE|W,S,E,N")] = None
    region_crs: RegionCrs = None
    probabilities: Annotated[bool, Option("Also write class probabilities, confidence and unfamiliar ground.")] = False
    scheduler: Annotated[str | None, Option("Run on the Dask cluster at this address.", "URL")] = None
    device: Device = "auto"
    precision: Annotated[str, Option(PRECISION_HELP, "TYPE")] = "auto"
    resume: Resume = False
    overwrite: Overwrite = False


@dataclass(frozen=True)
class SuggestOptions(ImageryOptions):
    """Find the places most worth labelling next."""

    run: RunFolder
    image: Annotated[Sources, IMAGE]
    out: Annotated[PathLike, _path("The GeoPackage to write.", "NEXT.gpkg")]
    _: KW_ONLY
    count: Annotated[int, Option("How many points.", "N")] = 30
    region: Annotated[PathLike | Sequence[float] | None, _path(f"Look only here: {_REGION_HELP}", "FILE|W,S,E,N")] = (
        None
    )
    region_crs: RegionCrs = None
    device: Device = "auto"
    overwrite: Overwrite = False


@dataclass(frozen=True)
class ReportOptions(LabelOptions, ReadingOptions):
    """Score a map against a reference, for QGIS and a browser."""

    map: MapFile
    reference: Annotated[
        Paths,
        _path(
            "The true classes: a raster, a folder of mask tiles, or polygons or points. "
            "A later one overrules an earlier.",
            repeats=True,
        ),
    ]
    out: OutFolder
    _: KW_ONLY
    map_legend: MapLegend = None
    map_band: MapBand = None
    image: Annotated[Paths | None, _path("The imagery, for a backdrop, chips and spectra.", repeats=True)] = None
    design: Design = None
    include_training: Annotated[bool, Option("Also score pixels that the model trained on.")] = False
    overwrite: Overwrite = False


@dataclass(frozen=True)
class AreasOptions(LabelOptions):
    """Sum each class's hectares, in the whole map or by zone."""

    map: MapFile
    out: OutFolder
    _: KW_ONLY
    zones: Annotated[PathLike | None, _path("Polygons to sum in, such as counties. They may overlap.", "FILE")] = None
    zone_field: Annotated[str | None, Option("The attribute that names each zone.", "FIELD")] = None
    zone_layer: Annotated[str | None, Option("The layer of zones, in a file that has several.", "NAME")] = None
    zone_crs: Annotated[str | None, Option("The zones' CRS, if the file lacks it.", "CRS")] = None
    reference: Annotated[
        Paths | None,
        _path("A labelled sample of the whole map, for estimates with intervals.", "SAMPLE.gpkg", repeats=True),
    ] = None
    design: Design = None
    map_legend: MapLegend = None
    map_band: MapBand = None
    overwrite: Overwrite = False


@dataclass(frozen=True)
class SieveOptions:
    """Merge patches below a minimum mapping unit into their neighbours."""

    map: MapFile
    min_area: Annotated[float, Option("The smallest patch to keep.", "HECTARES")]
    out: Annotated[PathLike, _path("The GeoTIFF to write.", "MAP2.tif")]
    _: KW_ONLY
    map_legend: MapLegend = None
    map_band: MapBand = None
    overwrite: Overwrite = False


@dataclass(frozen=True)
class PolygonsOptions:
    """Turn a map into styled polygons."""

    map: MapFile
    out: Annotated[PathLike, _path("The GeoPackage, shapefile or GeoJSON to write.", "MAP.gpkg")]
    _: KW_ONLY
    min_area: Annotated[float | None, Option("Merge smaller patches into their neighbours first.", "HECTARES")] = None
    map_legend: MapLegend = None
    map_band: MapBand = None
    overwrite: Overwrite = False


@dataclass(frozen=True)
class SampleOptions(ReadingOptions):
    """Draw random points to label in QGIS, for areas with intervals."""

    map: MapFile
    out: Annotated[PathLike, _path("The GeoPackage to write.", "POINTS.gpkg")]
    _: KW_ONLY
    image: Annotated[Paths | None, _path("Imagery to label on. It adds a QGIS project for that.", repeats=True)] = None
    standard_error: Annotated[float, Option("The standard error wanted for overall accuracy.", "SHARE")] = 0.02
    expected_accuracy: Annotated[float, Option("Your guess at the map's accuracy.", "SHARE")] = 0.8
    seed: Annotated[int, Option("Another seed draws other points.", "N")] = 0
    map_legend: MapLegend = None
    map_band: MapBand = None
    overwrite: Overwrite = False


@dataclass(frozen=True)
class ChangeOptions:
    """Map and measure what changed between two maps."""

    before: Annotated[PathLike, _path("The earlier map.", "BEFORE", is_argument=True)]
    after: Annotated[PathLike, _path("The later map.", "AFTER", is_argument=True)]
    out: OutFolder
    _: KW_ONLY
    min_confidence: Annotated[float, Option("Under this chance that it is real, a change is uncertain.", "SHARE")] = 0.5
    min_area: Annotated[float | None, Option("A smaller patch of change is uncertain.", "HECTARES")] = None
    map_legend: MapLegend = None
    before_band: Annotated[int | None, Option("The band that holds the earlier map.", "N")] = None
    after_band: Annotated[int | None, Option("The band that holds the later map.", "N")] = None
    overwrite: Overwrite = False


@dataclass(frozen=True, kw_only=True)
class CompareOptions(TrainingJobOptions):
    """Find which loss and model suit your data."""

    loss: Annotated[str, Option("Unused here, since `losses` names them.", has_flag=False)] = TrainConfig.loss
    losses: Annotated[str | Sequence[str], Option("Losses to try. ce always runs.", "A,B")] = "ce,matrix,mpce"
    models: Annotated[
        str | Sequence[str] | None, Option("Models to try, including the baselines bayes, svm and forest.", "A,B")
    ] = None
    seeds: Annotated[int, Option("Runs of each.", "N")] = 3
    target_accuracy: Annotated[
        float | None, Option("Count the steps to this. By default a point under ce's.", "SHARE")
    ] = None


@dataclass(frozen=True)
class ExportOptions:
    """Save a model as ONNX, for the Deepness QGIS plugin."""

    run: RunFolder
    out: Annotated[PathLike, _path("The file to write.", "MODEL.onnx")]
    _: KW_ONLY
    overwrite: Overwrite = False


COMMANDS: dict[str, type] = {
    "demo": DemoOptions,
    "fetch": FetchOptions,
    "inspect": InspectOptions,
    "train": TrainOptions,
    "predict": PredictOptions,
    "suggest": SuggestOptions,
    "report": ReportOptions,
    "sample": SampleOptions,
    "areas": AreasOptions,
    "sieve": SieveOptions,
    "polygons": PolygonsOptions,
    "change": ChangeOptions,
    "compare": CompareOptions,
    "export": ExportOptions,
}

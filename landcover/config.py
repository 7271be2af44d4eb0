"""The options that the stages read, each with its help and default. This module imports nothing heavy."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import TYPE_CHECKING, Annotated, Any, Literal, NotRequired, TypeAlias, Union

from annotated_types import Ge, Gt, Interval
from typing_extensions import TypedDict

from landcover.support.options import Option
from landcover.support.paths import PathLike, Paths

if TYPE_CHECKING:
    from torchgeo.datasets import GeoDataset

Source: TypeAlias = Union[PathLike, "GeoDataset"]
Sources: TypeAlias = Source | Sequence[Source]

IMAGE = Option(
    "Imagery of one date: a file, folder, archive, quoted pattern or URL. Give several for a time series.",
    "PATH",
    is_path=True,
    repeats=True,
)
Device = Annotated[str, Option("cpu, cuda, cuda:1 or mps; auto takes the best one present.", "DEVICE")]
PRECISION_HELP = "float32, bfloat16 or float16; auto takes what suits the device."
Steps = Annotated[int | None, Option("How long to train. By default it suits the data.", "N"), Interval(ge=1, le=10**7)]
Effort: TypeAlias = Literal["quick", "normal", "best"]
USUAL_COST = 3.0
_SHARE = Interval(ge=0, le=1)


def _setting(help: str) -> Option:
    return Option(help, has_flag=False)


def _for_each_date(help: str, metavar: str = "X") -> Option:
    return Option(f"{help} Give it once, or once for each date.", metavar, repeats=True)


@dataclass(frozen=True, kw_only=True)
class ReadingOptions:
    """What the imagery's files do not say, or say wrongly."""

    bands: Annotated[
        str | Sequence[str] | None,
        _for_each_date(
            "The imagery's bands: a name for each in its order (blue,green,-,nir leaves the third out), "
            "or the numbers or names of those to use.",
            "A,B",
        ),
    ] = None
    nodata: Annotated[
        float | Sequence[float] | None, _for_each_date("The stored value that means no data; nan if none does.")
    ] = None
    scale: Annotated[float | Sequence[float] | None, _for_each_date("What to multiply stored values by.")] = None
    offset: Annotated[float | Sequence[float] | None, _for_each_date("What to add to the values after scaling.")] = None


@dataclass(frozen=True, kw_only=True)
class ImageryOptions(ReadingOptions):
    """How to read imagery."""

    extra: Annotated[
        Paths | None, Option("A further layer on any grid, such as elevation.", "PATH", is_path=True, repeats=True)
    ] = None


@dataclass(frozen=True, kw_only=True)
class LabelOptions:
    """How to read labels or a reference."""

    legend: Annotated[
        PathLike | None,
        Option(
            "What the label values mean: enc6, nlcd, nlcd-gray2021, ccap, ccap-marsh, cdl, worldcover, "
            "or a CSV or YAML file.",
            "NAME|FILE",
            is_path=True,
        ),
    ] = None
    label_field: Annotated[
        str | None, Option("The attribute that holds the class; 'layer' takes the name of each layer or file.", "FIELD")
    ] = None
    label_band: Annotated[int | None, Option("The band that holds the class.", "N")] = None
    label_crs: Annotated[
        str | None,
        Option("The labels' CRS, if the file lacks it or has it wrong; 'imagery' takes the imagery's.", "CRS"),
    ] = None
    label_layer: Annotated[
        str | None, Option("The layers to use, in a file that has several; '*' takes all.", "A,B")
    ] = None


class Cost(TypedDict):
    """A mistake that matters more than others: the class `reference` mapped as `mapped`."""

    reference: str | int
    mapped: str | int
    cost: NotRequired[Annotated[float, Gt(0)]]


@dataclass(frozen=True)
class TrainConfig(LabelOptions, ImageryOptions):
    """The keys of a config file. A setting left at None is derived from the data and the model."""

    image: Annotated[Sources | None, IMAGE] = None
    labels: Annotated[
        Sources | None,
        Option(
            "A class raster, a folder of mask tiles, or polygons or points. A later one overrules an earlier.",
            "PATH",
            is_path=True,
            repeats=True,
        ),
    ] = None
    out: Annotated[PathLike | None, Option("The folder to write.", "DIR", is_path=True)] = None
    _: KW_ONLY
    corrections: Annotated[
        Paths | None,
        Option(
            "Polygons that overrule the labels, such as an edited confusion.gpkg.", "PATH", is_path=True, repeats=True
        ),
    ] = None

    loss: Annotated[str, Option("matrix, mpce, ce and more, or a sum such as ce+0.5*dice.", "NAME")] = "matrix"
    model: Annotated[str, Option("compact, linear, rcnn, or an smp pair such as unet:resnet18.", "NAME")] = "compact"
    weights: Annotated[
        str | None, Option("A pretrained smp encoder to download: imagenet, landsat or sentinel2.", "NAME")
    ] = None
    effort: Annotated[
        Effort, Option("quick, normal, or best, which tries several models and may download weights.", "LEVEL")
    ] = "normal"
    steps: Steps = None
    seed: Annotated[int, Option("The same seed gives the same model on a CPU.", "N"), Interval(ge=0, lt=2**32)] = 0
    device: Device = "auto"

    costs: Annotated[Sequence[Cost], _setting("The mistakes that matter most, each with its cost.")] = ()
    class_weights: Annotated[Mapping[str, Annotated[float, Gt(0)]], _setting("A weight by class name.")] = field(
        default_factory=dict
    )
    matrix: Annotated[Mapping[str, Any], _setting("Changes to the matrix loss's settings.")] = field(
        default_factory=dict
    )
    mpce_floor: Annotated[float, _setting("The least weight that mpce gives a pixel."), Ge(0)] = 0.25
    batch_size: Annotated[int | None, _setting("The tiles in one step."), Interval(ge=2, le=4096)] = None
    tile_size: Annotated[int | None, _setting("The side of a tile, in pixels."), Interval(ge=4, le=512)] = None
    learning_rate: Annotated[float | None, _setting("The peak learning rate."), Gt(0)] = None
    class_balance: Annotated[
        float | None, _setting("The share of tiles placed on a uniformly drawn class."), _SHARE
    ] = None
    flips: Annotated[float | None, _setting("The share of steps that flip and turn tiles."), _SHARE] = None
    augment: Annotated[
        Sequence[str | Mapping[str, Mapping[str, Any] | None]], _setting("albumentations transforms for the tiles.")
    ] = ()
    validation_share: Annotated[float, _setting("The share of labels held back."), Interval(gt=0, le=0.5)] = 0.2
    last_fit: Annotated[bool | None, _setting("Whether to end by training on the validation labels too.")] = None
    precision: Annotated[str, _setting(PRECISION_HELP)] = "auto"
    compile: Annotated[bool, _setting("Whether to use torch.compile.")] = False
    memory_gb: Annotated[float, _setting("Decoded pixels past this many gigabytes go to a disk cache."), Gt(0)] = 2.0

    @property
    def loss_settings(self) -> list[str]:
        """The names of those that were changed and that only some losses use."""
        changed = {"costs": bool(self.costs), "mpce_floor": self.mpce_floor != TrainConfig.mpce_floor}
        return [name for name, is_changed in changed.items() if is_changed] + [f"matrix.{key}" for key in self.matrix]

    def to_dict(self) -> dict[str, Any]:
        """The config's own keys, without those that a command adds."""
        return {key.name: getattr(self, key.name) for key in fields(TrainConfig)}

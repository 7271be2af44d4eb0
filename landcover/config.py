"""Training settings. A flag overrules the config file, which overrules the default."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from landcover.errors import LandcoverError, unknown
from landcover.geo.files import is_remote
from landcover.output import PathLike
from landcover.text import read_yaml

_Listed = BeforeValidator(lambda value: [value] if isinstance(value, str | dict) else value)
Name = Annotated[str, BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)]
Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]

_PATH_KEYS = ("image", "extra", "labels", "corrections", "out", "legend")


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


class Cost(_Strict):
    """A mistake that matters more than others: `reference` mapped as `mapped`."""

    reference: str
    mapped: str
    cost: Positive = 3.0


class MatrixConfig(_Strict):
    """Changes to `landcover.losses.MatrixSettings`, which holds the defaults."""

    form: Literal["margin", "penalty"] | None = None
    strength: Annotated[float, Field(ge=0)] | None = None
    dice: Annotated[float, Field(ge=0)] | None = None
    smoothing: Share | None = None
    e_shift: float | None = None
    e_slope: float | None = None
    e_constant: float | None = None
    bound: Annotated[float, Field(gt=1)] | None = None
    rate: Annotated[float, Field(ge=0)] | None = None
    decay: Share | None = None
    reduction: Literal["mean", "sum"] | None = None


class TrainConfig(_Strict):
    """`docs/training.md` describes each key. None means: derive it from the data or the model."""

    image: Annotated[list[str], _Listed] = []
    extra: Annotated[list[str], _Listed] = []
    labels: str | None = None
    corrections: str | None = None
    out: str | None = None
    legend: str | None = None
    label_field: str | None = None
    label_band: int | None = None
    label_crs: str | None = None
    label_layer: str | None = None

    model: Name = "compact"
    weights: Name | None = None
    loss: Name = "matrix"
    costs: Annotated[list[Cost], _Listed] = []
    class_weights: dict[str, Positive] = {}
    matrix: MatrixConfig = MatrixConfig()
    mpce_floor: Annotated[float, Field(ge=0)] = 0.25

    steps: Annotated[int, Field(ge=1, le=10**7)] | None = None
    batch_size: Annotated[int, Field(ge=2, le=4096)] | None = None
    tile_size: Annotated[int, Field(ge=8, le=512)] | None = None
    learning_rate: Positive | None = None
    class_balance: Share = 0.5
    flips: Share | None = None
    augment: Annotated[list[str | dict[str, dict[str, Any] | None]], _Listed] = []
    validation_share: Annotated[float, Field(gt=0, le=0.5)] = 0.2
    last_fit: bool | None = None
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0

    device: Name = "auto"
    precision: Name = "auto"
    compile: bool = False
    memory_gb: Positive = 2.0


def load_config(file: PathLike | None, flags: Mapping[str, Any]) -> TrainConfig:
    """`flags` that are None were not given."""
    flags = {key: _as_text(value) for key, value in flags.items() if value is not None}
    stored = {} if file is None else _read(Path(file))
    try:
        return TrainConfig.model_validate(stored | flags)
    except ValidationError as invalid:
        problem = invalid.errors()[0]
    key = str(problem["loc"][0])
    place = f"{file}: " if key not in flags else ""
    if problem["type"] == "extra_forbidden":
        owner: Any = TrainConfig if len(problem["loc"]) == 1 else {"matrix": MatrixConfig, "costs": Cost}[key]
        raise LandcoverError(f"{place}{unknown('setting', problem['loc'][-1], owner.model_fields)}")
    name = ".".join(str(part) for part in problem["loc"] if str(part).isidentifier())
    raise LandcoverError(f"{place}{name} cannot be {problem['input']!r}.\n{problem['msg']}.")


def _as_text(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_as_text(item) for item in value]
    return str(value) if isinstance(value, Path) else value


def _read(file: Path) -> dict[str, Any]:
    content = read_yaml(file) or {}
    if not isinstance(content, dict):
        raise LandcoverError(
            f"{file} is not a list of settings.\nWrite one 'key: value' a line, with a space after the colon."
        )
    settings = {_key(key): value for key, value in content.items() if value is not None}
    if len({_key(key) for key in content}) < len(content):
        raise LandcoverError(f"{file} gives a setting twice, in two spellings.\nDelete one of them.")
    if isinstance(settings.get("matrix"), dict):
        settings["matrix"] = {_key(key): value for key, value in settings["matrix"].items()}
    for key in _PATH_KEYS:
        if key in settings and (key != "legend" or Path(str(settings[key])).suffix):
            settings[key] = _beside(file, settings[key])
    return settings


def _key(key: object) -> str:
    return str(key).strip().lower().lstrip("-").replace("-", "_").replace(" ", "_")


def _beside(file: Path, value: Any) -> Any:
    """Paths in a config file start from its folder."""
    if isinstance(value, list):
        return [_beside(file, item) for item in value]
    return (
        value if isinstance(value, dict) or is_remote(str(value)) else str(file.parent / Path(str(value)).expanduser())
    )

"""How an option is described. The command line and the docstrings are both made from these descriptions."""

from dataclasses import MISSING, Field, dataclass, fields
from typing import Any, NamedTuple, get_args


@dataclass(frozen=True)
class Option:
    """Annotates a field of a dataclass of options, which gives its name, type and default."""

    help: str
    metavar: str = ""
    is_path: bool = False
    repeats: bool = False
    is_argument: bool = False
    """The command line takes it by position."""
    flag: str | None = None
    """If it cannot follow from the name, which must not be one of Python's keywords."""
    has_flag: bool = True
    """False for a setting that only Python and the config file take."""
    in_config: bool = True
    """False where the config file's key of this name means something else."""


class Parameter(NamedTuple):
    name: str
    hint: Any
    default: Any
    option: Option

    @property
    def is_required(self) -> bool:
        return self.default is MISSING

    @property
    def value_type(self) -> type:
        """What one typed value becomes."""
        bare = get_args(self.hint)[0]
        return next((kind for kind in (bool, int, float) if kind in (bare, *get_args(bare))), str)


def parameters_of(options: Any) -> list[Parameter]:
    """The options of a dataclass or of an instance of it, in the order of its signature."""
    ordered = sorted(fields(options), key=lambda field: bool(field.kw_only))
    return [Parameter(field.name, field.type, _default(field), get_args(field.type)[1]) for field in ordered]


def _default(field: "Field[Any]") -> Any:
    return field.default if field.default_factory is MISSING else field.default_factory()

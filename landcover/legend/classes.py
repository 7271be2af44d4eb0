"""A class, a legend of classes, and a crosswalk from label values into a legend."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from landcover.errors import LandcoverError

Value = int | str
"""A label value: a code, or a class name."""

UNLABELLED = 255
"""In arrays of class positions, ground with no class."""

MAX_CLASSES = 200
MAX_CODE = 2**31 - 2


def tidy(value: object) -> str:
    """Text on one line, without the control characters that XML cannot hold."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f\ufffe\uffff]", " ", unicodedata.normalize("NFC", str(value))).split())


def value_key(value: object) -> Value:
    """One spelling for 11, 11.0 and '11', and for 'Open  Water' and 'open water'."""
    text = unicodedata.normalize("NFKC", tidy(value)).casefold()
    is_number = re.fullmatch(r"[-+]?\d+\.?\d*(e[-+]\d\d)?", text)  # '1_2' and '2e3' may be names of classes
    return int(float(text)) if is_number and float(text).is_integer() else text


def is_colour(value: object) -> bool:
    return bool(re.fullmatch(r"#[0-9a-f]{6}", str(value)))


@dataclass(frozen=True)
class LandClass:
    code: int
    name: str
    colour: str

    @property
    def rgb(self) -> tuple[int, ...]:
        return tuple(bytes.fromhex(self.colour[1:]))

    @property
    def is_named(self) -> bool:
        """False if the name only repeats the code or the colour."""
        return self.name != f"class {self.code}" and not is_colour(self.name)


@dataclass(frozen=True)
class Legend:
    """Classes in code order. `scheme` names the crosswalk that made them, if one did."""

    classes: tuple[LandClass, ...]
    scheme: str | None = None

    def __len__(self) -> int:
        return len(self.classes)

    @cached_property
    def codes(self) -> list[int]:
        return [land_class.code for land_class in self.classes]

    @cached_property
    def names(self) -> list[str]:
        return [land_class.name for land_class in self.classes]

    def position(self, value: Value) -> int | None:
        """Where the class with this name or code stands. Text is a name first, since a class may be called '2'."""
        if isinstance(value, str) and (named := self.position_of_name(value)) is not None:
            return named
        code = value_key(value)
        return self.codes.index(code) if isinstance(code, int) and code in self.codes else None

    def position_of_name(self, name: Value) -> int | None:
        return self._name_positions.get(value_key(name))

    @cached_property
    def _name_positions(self) -> dict[Value, int]:
        return {value_key(name): position for position, name in reversed(list(enumerate(self.names)))}


def make_legend(classes: Iterable[LandClass], source: object, scheme: str | None = None) -> Legend:
    legend = Legend(tuple(sorted(classes, key=lambda land_class: land_class.code)), scheme)
    if len(legend) > MAX_CLASSES:
        raise LandcoverError(
            f"{source} has {len(legend)} classes; the limit is {MAX_CLASSES}.\nMerge some with --legend."
        )
    for code in legend.codes:
        if not 0 <= code <= MAX_CODE:
            raise LandcoverError(
                f"{source} has the value {code}, but class codes run from 0 to {MAX_CODE}.\n"
                "If it marks unlabelled ground, declare it as nodata or list it as 'ignore' in a --legend file."
            )
    return legend


@dataclass(frozen=True)
class Crosswalk:
    """Label values to class codes. None marks a value that means unlabelled ground."""

    legend: Legend
    table: Mapping[Value, int | None]

    def knows(self, value: Value) -> bool:
        """Text may also be the name of one of the legend's classes."""
        is_class_name = isinstance(value, str) and self.legend.position_of_name(value) is not None
        return value_key(value) in self.table or is_class_name

    def position(self, value: Value) -> int | None:
        if value_key(value) not in self.table:
            return self.legend.position_of_name(value)
        code = self.table[value_key(value)]
        return None if code is None else self.legend.position(code)

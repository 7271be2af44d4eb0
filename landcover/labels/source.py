"""What every kind of label file offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rasterio.crs import CRS

from landcover.config import LabelOptions
from landcover.formats.raster import Sampling
from landcover.formats.vectors import parse_crs
from landcover.geo.grid import Grid
from landcover.geo.windows import PixelWindow
from landcover.legend import Value

MAX_VALUES = 255
FeatureKind = Literal["polygon", "point", "feature"]
Lookup = NDArray[np.uint8]
"""From a source's entries to positions in a legend."""


class Marks(NamedTuple):
    """A window of labels."""

    entries: NDArray[np.uint8]
    """Positions in a table of values or classes; `UNLABELLED` where there is none."""
    features: NDArray[np.int32] | None = None
    """For vectors, which feature marks each pixel."""
    conflicts: int = 0
    """Pixels left unlabelled because features or files give them different classes."""


class Meaning(NamedTuple):
    """All that is known of one label value."""

    name: str | None = None
    code: int | None = None
    colour: str | None = None
    from_legend: bool = False
    """The user's legend gave it, so its name is meant as it stands."""

    def __str__(self) -> str:
        return " ".join(str(part) for part in (self.code, self.name) if part is not None) or str(self.colour)


class Feature(NamedTuple):
    source: str
    number: int
    """Its place in that source, from 1. The parts of a multipart feature share it."""
    shape: Any
    """In a grid's columns and rows."""


@dataclass
class Request:
    """The user's options, as they bear on one source."""

    options: LabelOptions = field(default_factory=LabelOptions)
    alone: bool = True
    """Among several sources, an option that does not suit this one is meant for another."""
    crs_overrules: bool = True
    """Whether --label-crs replaces a CRS that the source has."""
    used: set[str] = field(default_factory=set)
    """The options that suited it."""

    def crs(self, grid: Grid) -> CRS | None:
        text = self.options.label_crs
        return grid.crs if text is not None and text.lower() == "imagery" else parse_crs(text)


class LabelSet:
    """What holds for one source, or for several together."""

    name: str
    paths: list[str]
    is_points: bool = False
    feature_count: int = 0
    """Usable features, counting each part of a multipart one; 0 for rasters."""

    @property
    def feature_kind(self) -> FeatureKind:
        return "point" if self.is_points else "polygon"

    def centres(self, grid: Grid) -> NDArray[np.float64] | None:
        """Each feature's (column, row); None for rasters."""
        return None

    def features(self, grid: Grid) -> list[Feature]:
        return []

    def strata(self) -> tuple[NDArray[np.intp], NDArray[np.float64]] | None:
        """For a file from `landcover sample`: each feature's stratum, and the size of every stratum."""
        return None


class LabelSource(LabelSet, ABC):
    """`values` lists the label values met so far; `Marks.entries` index it."""

    values: list[Value]
    colours_identify: bool = False
    """Whether the file's author chose its colours, so that they can tell classes apart."""
    codes_identify: bool = True
    """False for a plain picture, whose palette may be in any order."""
    is_named_by_layer: bool = False
    passed_over_field: str | None = None
    """A field of numbers that may be class codes, where the layer's name was taken as the class."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.notes: list[str] = []
        """What was inferred, and what was left out."""
        self.classes_of_entries: Lookup = np.arange(256, dtype=np.uint8)
        """Overlapping labels conflict where these differ. A legend may give two values one class."""

    @abstractmethod
    def read(self, grid: Grid, window: PixelWindow, sampling: Sampling = "nearest") -> Marks | None:
        """The labels in a window, or None if it certainly has none."""

    @abstractmethod
    def reach(self, grid: Grid) -> PixelWindow | None:
        """The window outside which there are no labels."""

    @abstractmethod
    def describe_extent(self) -> str: ...

    @abstractmethod
    def meaning(self, entry: int) -> Meaning: ...

    def features_in(self, grid: Grid, window: PixelWindow) -> NDArray[np.intp]:
        return np.zeros(0, np.intp)

    def is_striped(self) -> bool:
        return False

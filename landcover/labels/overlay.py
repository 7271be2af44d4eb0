"""Several sources read as one set of labels, in which a later source overrules an earlier."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from landcover.formats.raster import Sampling
from landcover.geo.grid import Grid
from landcover.geo.windows import PixelWindow, union
from landcover.labels.source import Feature, FeatureKind, LabelSet, LabelSource, Lookup, Marks
from landcover.labels.survey import CELL, Extent, Survey
from landcover.legend import UNLABELLED, Legend


class Sheet(NamedTuple):
    """One source's labels in a window, before any other overrules them."""

    marks: Marks
    classes: NDArray[np.uint8]


@dataclass
class Labels:
    """Labels as positions in `legend`. Features are numbered through all the sources."""

    legend: Legend
    sources: list[tuple[LabelSource, Lookup]]
    extents: list[Extent] = field(default_factory=list)
    pixels: int = 0
    """Labelled pixels. Ground that several sources label counts for each, up to the size of the extents."""
    surveys: list[Survey] = field(default_factory=list)

    @cached_property
    def source(self) -> LabelSet:
        """All the sources as one."""
        sources = [source for source, _ in self.sources]
        return sources[0] if len(sources) == 1 else _Together(sources)

    @property
    def are_features(self) -> bool:
        """False if a raster gives some of the labels."""
        return all(source.feature_count for source, _ in self.sources)

    @property
    def spanned(self) -> int:
        """The pixels inside the extents, labelled or not."""
        return sum(extent.window.size for extent in self.extents)

    def overruled_by(self, source: LabelSource, lookup: Lookup, found: Survey) -> "Labels":
        cells: dict[tuple[Grid, int, int], list[PixelWindow]] = {}
        for grid, window in self.extents + found.extents:
            cells.setdefault((grid, window.row // CELL, window.col // CELL), []).append(window)
        extents = [Extent(grid, union(windows)) for (grid, _, _), windows in cells.items()]
        pixels = self.pixels + int(found.counts[lookup != UNLABELLED].sum())
        pixels = min(pixels, sum(extent.window.size for extent in extents))
        return Labels(self.legend, [*self.sources, (source, lookup)], extents, pixels, [*self.surveys, found])

    def in_legend(self, legend: Legend) -> "Labels":
        """The same labels as positions in a legend that holds all their codes."""
        moves = np.full(256, UNLABELLED, np.uint8)
        moves[: len(self.legend)] = [legend.codes.index(code) for code in self.legend.codes]
        return replace(self, legend=legend, sources=[(source, moves[lookup]) for source, lookup in self.sources])

    def read(self, grid: Grid, window: PixelWindow, sampling: Sampling = "nearest") -> Marks:
        """`features` is -1 where the label is a raster's."""
        return self.flatten(self.read_sheets(grid, window, sampling), window)

    def read_sheets(self, grid: Grid, window: PixelWindow, sampling: Sampling = "nearest") -> list[Sheet | None]:
        readings = ((source.read(grid, window, sampling), lookup) for source, lookup in self.sources)
        return [marks and Sheet(marks, lookup.take(marks.entries)) for marks, lookup in readings]

    def flatten(self, sheets: Sequence[Sheet | None], window: PixelWindow) -> Marks:
        """A value that stands for unlabelled ground overrules nothing."""
        if len(sheets) == 1 and sheets[0]:
            return Marks(sheets[0].classes, sheets[0].marks.features)
        classes = np.full(window.shape, UNLABELLED, np.uint8)
        features = np.full(window.shape, -1, np.int32) if self.source.feature_count else None
        first_feature = 0
        for (source, _), sheet in zip(self.sources, sheets, strict=True):
            if sheet:
                labelled = sheet.classes != UNLABELLED
                np.copyto(classes, sheet.classes, where=labelled)
                if features is not None:
                    own = sheet.marks.features
                    np.copyto(features, -1 if own is None else own + first_feature, where=labelled)
            first_feature += source.feature_count
        return Marks(classes, features)


class _Together(LabelSet):
    def __init__(self, sources: Sequence[LabelSource]) -> None:
        self._sources = sources
        self.name = " + ".join(source.name for source in sources)
        self.paths = [path for source in sources for path in source.paths]
        self.is_points = all(source.is_points for source in sources)
        self.feature_count = sum(source.feature_count for source in sources)

    @property
    def feature_kind(self) -> FeatureKind:
        kinds = {source.feature_kind for source in self._sources}
        return kinds.pop() if len(kinds) == 1 else "feature"

    def centres(self, grid: Grid) -> NDArray[np.float64] | None:
        found = [centres for source in self._sources if (centres := source.centres(grid)) is not None]
        return np.concatenate(found) if found else None

    def features(self, grid: Grid) -> list[Feature]:
        return [feature for source in self._sources for feature in source.features(grid)]

    def strata(self) -> tuple[NDArray[np.intp], NDArray[np.float64]] | None:
        """Only points of one sample can be joined. Points from another file were not drawn at random."""
        drawn = [source.strata() for source in self._sources]
        sizes = [own[1] for own in drawn if own]
        if not sizes or not self.is_points or not all(np.array_equal(other, sizes[0]) for other in sizes):
            return None
        strata = [
            own[0] if own else np.full(source.feature_count, -1, np.intp)
            for source, own in zip(self._sources, drawn, strict=True)
        ]
        return np.concatenate(strata), sizes[0]

"""One streaming pass over a map and its reference."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from landcover.assessment import patches
from landcover.assessment.classmap import ClassMap
from landcover.assessment.confusion import RELIABILITY_BINS, Pair, reliability_table
from landcover.assessment.patches import Kinds, Patch
from landcover.assessment.training_record import Corrections
from landcover.geo.measure import class_areas, pixel_hectares
from landcover.geo.windows import PixelWindow
from landcover.labels import Labels
from landcover.labels.survey import CELL
from landcover.legend import UNLABELLED
from landcover.support.counting import count_pairs
from landcover.support.progress import progress
from landcover.support.scores import Floats, Totals
from landcover.support.threads import in_background, usable_cores

CONFIDENT = 0.8
"""From here up, a disagreement is listed as a likely label error."""


class Overlay(NamedTuple):
    """A window of the map and of its reference, as positions in one legend."""

    window: PixelWindow
    mapped: NDArray[np.uint8]
    reference: NDArray[np.uint8]
    features: NDArray[np.int32] | None
    trained: NDArray[np.bool_]
    scored: NDArray[np.bool_]
    confidence: NDArray[np.float32] | None
    classes: int
    corrected: NDArray[np.bool_]
    """Where the user has settled the class in an earlier round."""

    def _kinds(self, where: NDArray[np.bool_]) -> Kinds:
        kinds = self.reference.astype(np.uint16) * self.classes + self.mapped + 1
        return np.asarray(kinds * (where & (self.reference != self.mapped)), np.uint16)

    def mistakes(self) -> Kinds:
        return self._kinds(self.scored)

    def suspects(self) -> Kinds:
        """Confident disagreement, on training pixels too: those are the labels worth fixing."""
        sure = np.zeros_like(self.scored) if self.confidence is None else self.confidence >= CONFIDENT
        return self._kinds(sure & ~self.corrected & (self.reference != UNLABELLED) & (self.mapped != UNLABELLED))


class Points(NamedTuple):
    """The scored pixels of a sample."""

    rows: NDArray[np.int64]
    cols: NDArray[np.int64]
    features: NDArray[np.int32]
    reference: NDArray[np.uint8]
    mapped: NDArray[np.uint8]
    confidence: NDArray[np.float32]

    @classmethod
    def of(cls, seen: Overlay) -> "Points":
        rows, cols = spots = np.nonzero(seen.scored)
        features = np.full(len(rows), -1, np.int32) if seen.features is None else seen.features[spots]
        confidence = np.full(len(rows), np.nan, np.float32) if seen.confidence is None else seen.confidence[spots]
        window = seen.window
        return cls(
            rows + window.row, cols + window.col, features, seen.reference[spots], seen.mapped[spots], confidence
        )

    @classmethod
    def joined(cls, parts: Sequence["Points"]) -> "Points":
        return cls(*(np.concatenate(column) for column in zip(*parts, strict=True)))

    def where(self, kept: NDArray[np.bool_] | NDArray[np.intp]) -> "Points":
        columns: list[Any] = [column[kept] for column in self]
        return Points(*columns)


def kind_of(pair: Pair, classes: int) -> int:
    return pair.reference * classes + pair.mapped + 1


def pair_of(kind: int, classes: int) -> Pair:
    return Pair(*divmod(kind - 1, classes))


@dataclass(frozen=True)
class OverlayReader:
    class_map: ClassMap
    reference: Labels
    include_training: bool
    is_sample: bool
    corrections: Corrections

    def read(self, window: PixelWindow) -> Overlay:
        mapped = self.class_map.read(window)
        reference, features, _ = self.reference.read(self.class_map.grid, window)
        both = (mapped != UNLABELLED) & (reference != UNLABELLED)
        trained, confidence = both, None
        if both.any():
            trained = both & self.class_map.trained.read(self.class_map.grid, window)
            confidence = self.class_map.read_confidence(window)
        scored = both if self.include_training else both & ~trained
        corrected, classes = self.corrections.read(self.class_map.grid, window), len(self.reference.legend)
        return Overlay(window, mapped, reference, features, trained, scored, confidence, classes, corrected)

    @property
    def block_side(self) -> int:
        """A power of two that cuts the reference into about a hundred blocks."""
        return int(np.clip(2 ** round(math.log2(max(self.reference.spanned, 1) / 100) / 2), 8, CELL))


@dataclass
class Tally:
    """Sums over any number of windows."""

    counts: NDArray[np.int64]
    hectares: Floats
    mapped_pixels: NDArray[np.int64]
    mapped_hectares: Floats
    reliability: Floats
    trained_pixels: int = 0
    unmapped_pixels: int = 0
    trained_ground: int = 0
    """For a sample, the map's trained pixels, with or without a point."""
    blocks: dict[PixelWindow, Totals] = field(default_factory=dict)
    features: dict[int, int] = field(default_factory=dict)
    """Each scored feature's class. The feature -1 stands for a raster among the sources."""
    points: list[Points] = field(default_factory=list)
    patches: list[Patch] = field(default_factory=list)
    suspects: list[Patch] = field(default_factory=list)

    @classmethod
    def empty(cls, classes: int) -> "Tally":
        square = (classes, classes)
        return cls(
            np.zeros(square, np.int64),
            np.zeros(square),
            np.zeros(classes, np.int64),
            np.zeros(classes),
            np.zeros((3, RELIABILITY_BINS)),
        )

    @property
    def has_hectares(self) -> bool:
        """False for a map with no CRS."""
        return bool(np.isfinite(self.mapped_hectares).all())

    @property
    def class_sizes(self) -> Floats:
        return self.mapped_hectares if self.has_hectares else self.mapped_pixels.astype(float)

    def add(self, other: "Tally") -> None:
        for name in (
            "counts",
            "hectares",
            "mapped_pixels",
            "mapped_hectares",
            "reliability",
            "trained_pixels",
            "unmapped_pixels",
            "trained_ground",
            "points",
        ):
            setattr(self, name, getattr(self, name) + getattr(other, name))
        self.blocks |= other.blocks
        self.features |= other.features
        self.patches = patches.largest(self.patches + other.patches)
        self.suspects = patches.largest(self.suspects + other.suspects)


def _tally_window(overlays: OverlayReader, seen: Overlay) -> Tally:
    window, classes = seen.window, seen.classes
    tally = Tally.empty(classes)
    area = pixel_hectares(overlays.class_map.grid, window)
    tally.mapped_pixels, tally.mapped_hectares = class_areas(seen.mapped, classes, area)
    labelled = seen.reference != UNLABELLED
    tally.trained_pixels = int(np.count_nonzero(seen.trained))
    tally.unmapped_pixels = int(np.count_nonzero(labelled & (seen.mapped == UNLABELLED)))
    if overlays.is_sample:
        tally.trained_ground = int(np.count_nonzero(overlays.class_map.trained.read(overlays.class_map.grid, window)))
    if (occupied := window.around(labelled)) is None:
        return tally
    reference = np.where(seen.scored, seen.reference, np.uint8(UNLABELLED))
    side = overlays.block_side
    for square in occupied.align(side).split(side, side):
        block = square.intersect(window) or square
        counts = count_pairs(reference[block.within(window)], seen.mapped[block.within(window)], classes)
        if counts.any():
            tally.counts += counts
            tally.blocks[block.around(seen.scored[block.within(window)]) or block] = Totals(
                np.diag(counts).copy(), counts.sum(axis=1), counts.sum(axis=0)
            )
    tally.hectares = (
        tally.counts * area if isinstance(area, float) else count_pairs(reference, seen.mapped, classes, area)
    )
    if overlays.is_sample:
        tally.points = [Points.of(seen)]
    if seen.features is not None:
        features, firsts = np.unique(seen.features[seen.scored], return_index=True)
        tally.features = dict(zip(features.tolist(), seen.reference[seen.scored][firsts].tolist(), strict=True))
    tally.patches = patches.find_patches(seen.mistakes(), seen.confidence, window)
    if seen.confidence is not None:
        known = seen.scored & np.isfinite(seen.confidence)
        tally.reliability = reliability_table(seen.confidence[known].clip(0, 1), (seen.reference == seen.mapped)[known])
        tally.suspects = patches.find_patches(seen.suspects(), seen.confidence, window)
    return tally


def tally_map(overlays: OverlayReader, observe: Callable[[Overlay], None]) -> Tally:
    """`observe` sees each window once, from any thread."""

    def work(window: PixelWindow) -> Tally:
        seen = overlays.read(window)
        observe(seen)
        return _tally_window(overlays, seen)

    def rereader(
        kinds: Callable[[Overlay], Kinds],
    ) -> Callable[[PixelWindow], tuple[Kinds, NDArray[np.float32] | None]]:
        return lambda window: (kinds(seen := overlays.read(window)), seen.confidence)

    total, chunks = Tally.empty(len(overlays.reference.legend)), overlays.class_map.chunks()
    with progress("Comparing", len(chunks)) as advance:
        for part in in_background(work, chunks, min(usable_cores(), 4)):
            total.add(part)
            advance()
    total.patches = patches.complete(total.patches, rereader(Overlay.mistakes))
    total.suspects = patches.complete(total.suspects, rereader(Overlay.suspects))
    return total

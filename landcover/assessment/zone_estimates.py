"""One sample of a whole map gives estimates for any part of it: a zone, or the map clipped."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from landcover.assessment.area import Estimate, estimate_shares
from landcover.assessment.sample_estimates import (
    NoEstimatesError,
    checked_strata,
    count_skipped,
    point_numbers,
    refuse_training_points,
)
from landcover.assessment.tally import OverlayReader, Points, Tally
from landcover.support.scores import Floats

LEAST_POINTS = 20
_MOST_THIN = 0.1  # of a zone
_MOST_ERRORS = 4


class Design(NamedTuple):
    """The points that lie on the map, and the whole sample that they belong to."""

    points: Points
    of_points: NDArray[np.intp]
    drawn: NDArray[np.intp]
    """Each stratum's labelled points, on this map or off it."""
    sizes: Floats

    @property
    def follows_map(self) -> bool:
        """Whether the strata are this map's classes, as far as the points show."""
        pairs = np.unique(np.column_stack([self.of_points, self.points.mapped]), axis=0)
        return len(pairs) == len(set(pairs[:, 0])) == len(set(pairs[:, 1]))


def design_of(tally: Tally, overlays: OverlayReader, declared: str | None) -> tuple[Design, list[str]]:
    """With any warnings. Raises `NoEstimatesError` unless the sample covers the map."""
    drawn = overlays.reference.source.strata()
    if drawn is None or drawn[1].sum() <= 1.01 * tally.class_sizes.sum():
        strata, warnings = checked_strata(tally, overlays, declared)
        return Design(strata.points, strata.of_points, strata.counts, strata.sizes), warnings
    refuse_training_points(tally)
    of_features, sizes = drawn
    points = Points.joined(tally.points)
    points = points.where((points.features >= 0) & (of_features[points.features] >= 0))
    counts = np.bincount(of_features[of_features >= 0], minlength=len(sizes))
    if not count_skipped(np.unique(point_numbers(overlays)[of_features >= 0]))[1] or counts.min() < 2:
        raise NoEstimatesError(
            "this map is only a part of the sampled one, which takes the whole sample, and some points are missing. "
            "Give the file unclipped, and label it in the order of 'number'."
        )
    design = Design(points, of_features[points.features], counts, sizes)
    here = (np.bincount(design.of_points, minlength=len(sizes)) + 0.5) / (counts + 1)
    error = np.linalg.norm(sizes * np.sqrt(here * (1 - here) / counts))
    if tally.class_sizes.sum() > sizes @ here + _MOST_ERRORS * error:
        raise NoEstimatesError("this map reaches past the ground that was sampled. Clip it, or draw a sample from it.")
    return design, []


def estimate_zone(design: Design, inside: NDArray[np.intp], mapped: Floats, by_map_class: bool) -> Estimate | None:
    """Hectares by class, from the points `inside` a zone and its `mapped` hectares. None if they are too few.

    `by_map_class` is the design's `follows_map`.
    """
    if len(inside) < LEAST_POINTS:
        return None
    classes, points = len(mapped), design.points.where(inside)
    if by_map_class:
        counts = _table(points.mapped, points.reference, classes, classes)
        is_thin = counts.sum(axis=1) < 2
        if (thin := mapped[is_thin].sum()) <= _MOST_THIN * mapped.sum():
            # The zone's own class sizes are known, which narrows the intervals.
            kept = ~is_thin
            shares = estimate_shares(counts[kept], counts[kept].sum(axis=1), mapped[kept])
            found = shares.times(mapped[kept].sum())
            # Ground of a class with no points here could be anything. It is shared out as on the whole map.
            whole = _table(design.points.mapped, design.points.reference, classes, classes) + 1e-9 * np.eye(classes)
            guess = mapped[is_thin] @ (whole / whole.sum(axis=1, keepdims=True))[is_thin]
            return found._replace(value=found.value + guess, high=found.high + thin)
    counts = _table(design.of_points[inside], points.reference, len(design.sizes), classes)
    used, twice = design.sizes > 0, 1 + (design.drawn == 1)  # a census counts twice, which gives it no variance
    shares = estimate_shares((counts * twice[:, None])[used], (design.drawn * twice)[used], design.sizes[used])
    return shares.times(mapped.sum())


def _table(rows: NDArray[Any], cols: NDArray[np.uint8], height: int, width: int) -> NDArray[np.int64]:
    return np.bincount(rows.astype(np.intp) * width + cols, minlength=height * width).reshape(height, width)

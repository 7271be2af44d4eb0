"""From a probability sample's labelled points to estimates for the whole map, or the reason that there are none."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from landcover.assessment.area import AreaEstimates, estimate_areas
from landcover.assessment.confusion import reliability_table
from landcover.assessment.coverage import uncovered_share
from landcover.assessment.tally import OverlayReader, Points, Tally
from landcover.errors import counted, listing
from landcover.support.scores import Floats

_MOST_SKIPPED_UNCHECKED = 0.02


class NoEstimatesError(Exception):
    """The sample cannot speak for this map. The message says why, and what to do."""


class SampleEstimates(NamedTuple):
    areas: AreaEstimates
    reliability: Floats
    """With each point weighted by the ground that it stands for."""
    explanation: str
    warnings: list[str]


class Strata(NamedTuple):
    points: Points
    """Those that were drawn at random."""
    of_points: NDArray[np.intp]
    sizes: Floats
    names: list[str]
    design: str = "a random sample, stratified by map class"

    @property
    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.of_points, minlength=len(self.sizes))


def checked_strata(tally: Tally, overlays: OverlayReader, design: str | None) -> tuple[Strata, list[str]]:
    """With any warnings. Raises `NoEstimatesError` unless the sample covers the whole map."""
    refuse_training_points(tally)
    if (drawn := overlays.reference.source.strata()) is not None:
        strata = _drawn_strata(tally, overlays, *drawn)
        warnings = _check_drawn_points(tally, overlays, strata)
    else:
        strata = _declared_strata(tally, overlays, design)
        warnings = _check_declared_points(overlays, strata.points, design)
    sizes = strata.sizes
    is_census = (strata.counts == 1) & (sizes <= 1.5 * sizes.sum() / tally.mapped_pixels.sum())
    if (thin := (sizes > 0) & (strata.counts < 2) & ~is_census).any():
        raise NoEstimatesError(
            "each stratum needs two labelled points or more, and these have fewer: "
            f"{listing(np.array(strata.names)[thin])}. Label more points, in the order of the file."
        )
    return strata, warnings


def estimate_from_sample(tally: Tally, overlays: OverlayReader, design: str | None) -> SampleEstimates:
    strata, warnings = checked_strata(tally, overlays, design)
    points, sizes, classes = strata.points, strata.sizes, len(tally.counts)
    # A stratum of one pixel, labelled, is a census: counting it twice gives it the variance it has, none.
    census = strata.counts == 1
    counts = np.zeros((len(sizes), classes, classes), int)
    np.add.at(counts, (strata.of_points, points.reference, points.mapped), 1 + census[strata.of_points])
    weights = sizes[strata.of_points] / strata.counts[strata.of_points]
    known = points.where(np.isfinite(points.confidence))
    reliability = reliability_table(
        known.confidence.clip(0, 1),
        known.reference == known.mapped,
        (weights / weights.mean())[np.isfinite(points.confidence)],
    )
    explanation = (
        f"Estimates follow Olofsson et al. (2014), for {strata.design}, of {counted(len(points.rows), 'point')}. "
        "A 95 % interval given with ± follows that paper too. One given as a range rests on too few points for that, "
        "and is built from binomial limits, which allow for ground that no point found."
    )
    return SampleEstimates(estimate_areas(counts[sizes > 0], sizes[sizes > 0]), reliability, explanation, warnings)


def refuse_training_points(tally: Tally) -> None:
    """A point may lie on training ground by chance, but most do not unless they were the labels."""
    share = tally.trained_pixels / tally.counts.sum()
    if share > 0.5 and share > 5 * tally.trained_ground / tally.mapped_pixels.sum():
        raise NoEstimatesError(
            f"the model trained on {tally.trained_pixels:,} of these points, so they cannot test it. "
            "Draw a new sample with `landcover sample` and another --seed."
        )


def _declared_strata(tally: Tally, overlays: OverlayReader, design: str | None) -> Strata:
    points, sizes = Points.joined(tally.points), tally.class_sizes
    by_class = Strata(points, points.mapped.astype(np.intp), sizes, overlays.reference.legend.names)
    if design != "random":
        return by_class
    if (by_class.counts[sizes > 0] >= 2).all():
        return by_class._replace(design="a simple random sample, weighted by map class")
    everywhere = np.zeros_like(by_class.of_points)
    return Strata(points, everywhere, sizes.sum(keepdims=True), ["the whole map"], "a simple random sample")


def _check_declared_points(overlays: OverlayReader, points: Points, design: str | None) -> list[str]:
    """The user vouches for the design, and nothing in the file shows that a point is missing."""
    mapped = None if design == "random" else points.mapped
    if (share := uncovered_share(overlays.class_map, points.rows, points.cols, mapped)) is None:
        return []
    return [
        f"The sample does not cover the map: at least {share:.0%} of it has no point, where a {design} sample would "
        "have many. Do not quote these estimates for the whole map. Clip the map to the ground that was sampled."
    ]


def _drawn_strata(tally: Tally, overlays: OverlayReader, of_features: NDArray[np.intp], sizes: Floats) -> Strata:
    if not overlays.reference.source.is_points:
        raise NoEstimatesError("the sample's points have been turned into areas. Give the points themselves.")
    points = Points.joined(tally.points)
    points = points.where((points.features >= 0) & (of_features[points.features] >= 0))  # not those added by hand
    of_points, names = of_features[points.features], []
    for stratum in range(len(sizes)):
        mapped = np.unique(points.mapped[of_points == stratum])
        names.append(overlays.reference.legend.names[mapped[0]] if len(mapped) == 1 else f"stratum {stratum + 1}")
    return Strata(points, of_points, sizes, names)


def _check_drawn_points(tally: Tally, overlays: OverlayReader, strata: Strata) -> list[str]:
    points, sizes = strata.points, tally.class_sizes
    unsampled = sizes.sum() - strata.sizes.sum()
    has_no_point = np.bincount(points.mapped, minlength=len(sizes)) == 0
    lost_a_stratum = (has_no_point & (sizes > 0) & (sizes <= 1.01 * unsampled)).any()
    if abs(unsampled) > 0.01 * sizes.sum() or lost_a_stratum or not len(points.rows):
        raise NoEstimatesError(
            "the sample does not cover this map. It was drawn from other ground, or a whole stratum was deleted "
            "from it. Report the whole sample on the map that it was drawn from, or draw a new one."
        )
    # The points are numbered in random order, so the first of them, with no gaps, are a whole sample too.
    numbers = np.unique(point_numbers(overlays)[points.features])
    skipped, is_whole = count_skipped(numbers)
    if not is_whole and (share := uncovered_share(overlays.class_map, points.rows, points.cols, points.mapped)):
        raise NoEstimatesError(
            f"the sample no longer covers this map, since at least {share:.0%} of the map has no labelled point. "
            "Label the whole file in the order of 'number', or draw a new sample from a clipped map."
        )
    warnings = []
    if skipped is not None and skipped > 0:
        warnings.append(
            f"Of the sample's first {numbers[-1]:,.0f} points, {skipped:,} are missing or have no label. "
            "The estimates hold only if those are like the others, so label the hard points too."
        )
    if added := int(tally.counts.sum()) - len(points.rows):
        warnings.append(f"The estimates leave out {counted(added, 'point')} that the sample did not draw.")
    return warnings


def count_skipped(numbers: Floats) -> tuple[int | None, bool]:
    """How many of a sample's first points these sorted `numbers` lack, if known, and whether that is hardly any."""
    skipped = int(numbers[-1]) - len(numbers) if np.isfinite(numbers).all() else None
    return skipped, skipped is not None and skipped <= _MOST_SKIPPED_UNCHECKED * len(numbers)


def point_numbers(overlays: OverlayReader) -> Floats:
    """Each feature's `number`, or NaN."""
    import pandas

    columns = []
    for source, _ in overlays.reference.sources:
        given = getattr(source, "frame", {}).get("number", pandas.Series(np.full(source.feature_count, np.nan)))
        columns.append(pandas.to_numeric(given, errors="coerce").to_numpy(float, na_value=np.nan))
    return np.concatenate(columns)

"""Area and accuracy from a stratified random sample (Olofsson et al. 2014).

Each figure is written as a ratio of two stratified means. Where the strata are the map's classes
this equals that paper's equations, and it stays right where they are another map's.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from landcover.assessment.binomial_intervals import Reach, Split, binomial_interval
from landcover.support.scores import Floats, Totals, ratio

Z_95 = 1.96
# The normal approximation needs a figure to rest on about this many points. An area needs more,
# since one point of a large stratum can stand for as much ground as a whole rare class.
_FOR_ACCURACY, _FOR_AREA = 10, 30
_VERY_WIDE = 0.1


class Estimate(NamedTuple):
    value: Floats
    standard_error: Floats
    low: Floats
    high: Floats
    is_symmetric: NDArray[np.bool_]
    """Whether the 95 % interval is 1.96 standard errors either way. If not, it is built from binomial limits."""

    @property
    def margin(self) -> Floats:
        """From the estimate to the farther end of its interval."""
        farther = np.maximum(self.high - self.value, self.value - self.low)
        return np.where(self.is_symmetric, Z_95 * self.standard_error, farther)

    def times(self, size: float) -> "Estimate":
        return Estimate(self.value * size, self.standard_error * size, self.low * size, self.high * size, self[-1])


@dataclass(frozen=True)
class AreaEstimates:
    overall_accuracy: Estimate
    users_accuracy: Estimate
    producers_accuracy: Estimate
    area: Estimate
    """By reference class, in the unit of the strata's sizes."""
    proportions: Floats
    """The confusion matrix as shares of the whole area."""

    @property
    def matrix(self) -> Floats:
        """The confusion matrix in the unit of the strata's sizes."""
        return np.asarray(self.proportions * self.area.value.sum())


def estimate_areas(counts: NDArray[Any], sizes: Floats) -> AreaEstimates:
    """`counts` is (stratum, reference, map), with two points or more in each stratum of `sizes`."""
    weights = (sizes / sizes.sum())[:, None]
    seen = _splits(counts)
    # Ground may truly be of any class, but a stratum holds only the mapped classes that its points show.
    possible = _splits(np.broadcast_to(counts.any(axis=1, keepdims=True), counts.shape))
    fits = {figure: _Fit.of(seen[figure], possible[figure], weights) for figure in seen}
    overall, users, cover = (
        fits[figure].estimate(fits[figure].rests_on(points))
        for figure, points in (("overall", _FOR_ACCURACY), ("users", _FOR_ACCURACY), ("cover", _FOR_AREA))
    )
    # A producer's accuracy is as uncertain as its class's area. Where that makes it very wide, it misleads nobody.
    producers = fits["producers"]
    is_sound = cover.is_symmetric & (producers.rests_on(_FOR_ACCURACY) | (producers.error > _VERY_WIDE))
    return AreaEstimates(
        overall_accuracy=Estimate(*(field[0] for field in overall)),
        users_accuracy=users,
        producers_accuracy=producers.estimate(is_sound),
        area=cover.times(sizes.sum()),
        proportions=(weights[..., None] * counts / counts.sum(axis=(1, 2), keepdims=True)).sum(axis=0),
    )


def estimate_shares(inside: NDArray[Any], points: NDArray[Any], sizes: Floats) -> Estimate:
    """Each class's share of a subpopulation, such as a zone (Stehman 2014).

    `inside` counts its points by (stratum, reference), and `points` all those of each stratum, which are two or more.
    """
    within, ones = inside.sum(axis=1, keepdims=True), np.ones_like(inside)
    seen = Split(*np.broadcast_arrays(inside, within - inside, points[:, None] - within))
    fit = _Fit.of(seen, Split(ones, ones, ones * seen.outside.any()), (sizes / sizes.sum())[:, None])
    shares = fit.estimate(fit.rests_on(_FOR_AREA))
    if not seen.outside.any():
        return shares
    from scipy.special import gammaincinv

    # Single points in several strata can make up a whole share. Fay and Feuer's (1997) limit allows for that.
    like_points = np.nan_to_num(ratio(fit.value**2, fit.error**2), nan=1).clip(1e-6)
    low = fit.value * gammaincinv(like_points, 0.025) / like_points
    return shares._replace(low=np.where(shares.is_symmetric, shares.low, np.minimum(shares.low, low)))


def _splits(counts: NDArray[Any]) -> dict[str, Split]:
    totals, points = Totals.of(counts.astype(int)), counts.sum(axis=(1, 2))[:, None]

    def split(part: NDArray[Any], whole: NDArray[Any]) -> Split:
        return Split(*np.broadcast_arrays(part, whole - part, points - whole))

    return {
        "overall": split(totals.correct.sum(axis=1, keepdims=True), points),
        "users": split(totals.correct, totals.mapped),
        "producers": split(totals.correct, totals.reference),
        "cover": split(totals.reference, points),
    }


class _Fit(NamedTuple):
    """A figure with both kinds of interval."""

    value: Floats
    error: Floats
    reach: Reach

    @classmethod
    def of(cls, seen: Split, possible: Split, weights: Floats) -> "_Fit":
        part, whole = seen.part / seen.points, seen.whole / seen.points
        total = (weights * whole).sum(axis=0)
        value = ratio((weights * part).sum(axis=0), total)
        spread = part * (1 - part) + value**2 * whole * (1 - whole) - 2 * value * part * (1 - whole)
        error = ratio(np.sqrt((weights**2 * spread.clip(0) / (seen.points - 1)).sum(axis=0)), total)
        return cls(value, error, binomial_interval(seen, possible, weights))

    def rests_on(self, points: int) -> NDArray[np.bool_]:
        """Whether it is as firm as a count of so many points would be."""
        return np.asarray(np.minimum(self.value, 1 - self.value) ** 2 >= points * self.error**2)

    def estimate(self, is_sound: NDArray[np.bool_]) -> Estimate:
        value, margin = self.value, Z_95 * self.error
        # A count of zero adds nothing to the standard error, however much ground its stratum could hide.
        symmetric = is_sound & (self.reach.unseen < 2 * margin)
        low = value - np.where(symmetric, margin, self.reach.below)
        high = value + np.where(symmetric, margin, self.reach.above)
        return Estimate(value, self.error, low.clip(0, 1), high.clip(0, 1), symmetric)

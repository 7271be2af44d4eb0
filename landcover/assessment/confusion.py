"""The figures that follow from a confusion matrix. Rows are the reference, columns the map."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]


def ratio(part: Any, whole: Any) -> Floats:
    """NaN, meaning undefined, where the whole is zero."""
    part, whole = np.broadcast_arrays(np.asarray(part, float), np.asarray(whole, float))
    return np.asarray(np.divide(part, whole, out=np.full(part.shape, np.nan), where=whole != 0))


def defined_mean(values: Floats) -> Floats:
    return ratio(np.nansum(values, axis=-1), np.isfinite(values).sum(axis=-1))


def count_pairs(
    reference: NDArray[Any], mapped: NDArray[Any], classes: int, weights: NDArray[Any] | None = None
) -> NDArray[Any]:
    """The confusion matrix of two arrays of positions. Pixels with no class in either are left out."""
    size = classes + 1
    pairs = np.minimum(reference, classes).astype(np.uint16) * size + np.minimum(mapped, classes).astype(np.uint16)
    counts = np.bincount(pairs.ravel(), None if weights is None else weights.ravel(), size * size)
    return counts.reshape(size, size)[:classes, :classes]


@dataclass(frozen=True)
class Totals:
    """Per class, on the last axis: pixels right, in the reference, and in the map."""

    correct: NDArray[Any]
    reference: NDArray[Any]
    mapped: NDArray[Any]

    @classmethod
    def of(cls, counts: NDArray[Any]) -> "Totals":
        return cls(np.diagonal(counts, axis1=-2, axis2=-1), counts.sum(axis=-1), counts.sum(axis=-2))

    @property
    def overall_accuracy(self) -> Floats:
        return ratio(self.correct.sum(axis=-1), self.reference.sum(axis=-1))

    @property
    def users_accuracy(self) -> Floats:
        return ratio(self.correct, self.mapped)

    @property
    def producers_accuracy(self) -> Floats:
        return ratio(self.correct, self.reference)

    @property
    def iou(self) -> Floats:
        """Undefined for a class that the reference lacks; 0 for one that only the map misses."""
        return ratio(self.correct, (self.reference + self.mapped - self.correct) * (self.reference > 0))

    @property
    def f1(self) -> Floats:
        return 2 * self.iou / (1 + self.iou)

    @property
    def mean_iou(self) -> Floats:
        return defined_mean(self.iou)


class Pair(NamedTuple):
    reference: int
    mapped: int


def ranked_pairs(amounts: NDArray[Any]) -> list[Pair]:
    """The mistakes that occur, largest first."""
    wrong = np.nan_to_num(amounts) * ~np.eye(len(amounts), dtype=bool)
    order = np.argsort(-wrong, axis=None, kind="stable")[: np.count_nonzero(wrong)]
    return [Pair(*divmod(int(flat), len(amounts))) for flat in order]


def row_shares(counts: NDArray[Any], least_pixels: int = 0) -> Floats:
    """Each reference class's pixels as shares that sum to one. Undefined for a class that is too small."""
    pixels = counts.sum(axis=1, keepdims=True)
    return ratio(counts, pixels * (pixels >= least_pixels))


def worst_confusion(counts: NDArray[Any], least_pixels: int = 1) -> tuple[float, Pair | None]:
    """The largest share of a class given to one wrong class."""
    shares = row_shares(counts, least_pixels)
    pairs = ranked_pairs(shares)
    return (float(shares[pairs[0]]), pairs[0]) if pairs else (0.0, None)


RELIABILITY_BINS = 15


def reliability_table(confidence: NDArray[Any], correct: NDArray[np.bool_]) -> Floats:
    """Rows of pixels, summed confidence and correct pixels, by bin of confidence. Tables add up."""
    bins = np.minimum((confidence * RELIABILITY_BINS).astype(np.intp), RELIABILITY_BINS - 1)
    return np.array([np.bincount(bins, weights, RELIABILITY_BINS) for weights in (None, confidence, correct)], float)


def calibration_error(table: Floats) -> float:
    """The expected gap between confidence and accuracy."""
    return float(ratio(np.abs(table[1] - table[2]).sum(), table[0].sum()))

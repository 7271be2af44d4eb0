"""Measures what a plan depends on: how much is labelled, and what the labelled objects are like."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from landcover.geo.measure import pixel_metres
from landcover.labels import Labels
from landcover.legend import UNLABELLED
from landcover.training.inputs import TrainingInputs

_MEASURED_EXTENTS = 12


@dataclass(frozen=True)
class Traits:
    labelled_pixels: int
    spanned_pixels: int
    """Inside the labels' extents, labelled or not."""
    object_size: float
    """The mean length, in pixels, of a run of one class along a row or a column."""
    shared_edges: float
    """The share of those runs that end at another class, and not at unlabelled ground."""
    is_points: bool
    bands: int
    dates: int
    pixel_metres: float | None

    @property
    def objects(self) -> int:
        """Pixels of one object are alike, so this counts what there is to learn from."""
        return max(1, round(self.labelled_pixels / self.object_size**2))

    @property
    def has_many_bands(self) -> bool:
        """True for hyperspectral imagery."""
        return self.bands > 50 * self.dates

    @property
    def stands_apart(self) -> bool:
        """True where unlabelled ground lies between most objects."""
        return self.shared_edges < 0.3

    @property
    def has_few_fields(self) -> bool:
        """True where the labels are a limited number of objects that stand apart, however large each is."""
        return self.stands_apart and self.objects < 500

    @property
    def has_few_labels(self) -> bool:
        """True for points and hand-drawn polygons; false for labels that cover the ground."""
        return self.labelled_pixels < 5000 or self.labelled_pixels < min(0.15 * self.spanned_pixels, 200_000)

    def describe(self) -> str:
        return f"about {self.objects:,} labelled objects, each some {self.object_size:.0f} pixels across"


def measure_traits(inputs: TrainingInputs) -> Traits:
    labels, scene = inputs.labels, inputs.scene
    return Traits(
        labels.pixels,
        labels.spanned,
        *_measure_objects(labels),
        labels.source.is_points,
        scene.band_count,
        len(scene.dates),
        pixel_metres(scene.grid),
    )


def _measure_objects(labels: Labels) -> tuple[float, float]:
    every = 1 + len(labels.extents) // _MEASURED_EXTENTS
    counts = np.zeros(3)
    for extent in labels.extents[::every]:
        classes = labels.read(*extent).entries
        counts += _count_runs(classes) + _count_runs(classes.T)
    pixels, runs, shared = counts.tolist()
    return (round(pixels / runs, 1), round(shared / runs, 2)) if runs else (1.0, 0.0)


def _count_runs(classes: NDArray[np.uint8]) -> NDArray[np.int64]:
    """Down the columns: labelled pixels, runs of one class, and runs that start where another ends."""
    labelled = classes != UNLABELLED
    starts = labelled.copy()
    starts[1:] &= classes[1:] != classes[:-1]
    return np.array([np.count_nonzero(mask) for mask in (labelled, starts, starts[1:] & labelled[:-1])])

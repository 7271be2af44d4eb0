"""Folds for cross-validation. A feature's fold follows from its place alone, so no other label can move it."""

import zlib

import numpy as np
from numpy.typing import NDArray

from landcover.config import TrainConfig
from landcover.geo.grid import Grid, apply
from landcover.labels import Labels
from landcover.training.traits import Traits

FOLDS = 5
CELL = 32  # pixels
_MOST_OBJECTS = 2000  # past these, held-back blocks score a model well enough, and much sooner


def cross_validates(config: TrainConfig, traits: Traits, labels: Labels) -> bool:
    """A config that says how to hold blocks back gets blocks."""
    wants_blocks = config.last_fit is not None or config.validation_share != TrainConfig.validation_share
    are_few = traits.has_few_labels and traits.objects <= _MOST_OBJECTS
    return config.model == "compact" and are_few and labels.are_features and not wants_blocks


def folds_of(grid: Grid, centres: NDArray[np.float64]) -> NDArray[np.intp]:
    """For features at these (column, row). Cells count from the CRS's origin, so cropping the imagery moves none."""
    side = CELL * abs(grid.transform.determinant) ** 0.5
    cols, rows = (np.floor(axis / side).astype(int).tolist() for axis in apply(grid.transform, *centres.T))
    # Five cells in a row take the five folds. Each such run starts elsewhere, or a regular sample could meet only one.
    starts = [zlib.crc32(f"{row} {col // FOLDS}".encode()) for row, col in zip(rows, cols, strict=True)]
    return np.asarray((np.array(starts) + cols) % FOLDS, np.intp)

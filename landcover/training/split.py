"""Holds back whole blocks of ground for validation. Neighbouring pixels are too alike to split."""

import math
from collections.abc import Sequence

import numpy as np
from affine import Affine
from numpy.typing import NDArray

from landcover.geo.grid import Grid
from landcover.geo.windows import PixelWindow
from landcover.labels import Labels

_TARGET_BLOCKS = 100
_MOST_HELD = 0.5  # of any class
_UNVALIDATED_PENALTY = 0.1


class Blocks:
    """Square blocks on the imagery's grid, numbered as they are met.

    A raster's pixel belongs to the block that it lies in. A feature belongs, whole, to the block
    of its centre.
    """

    def __init__(self, grid: Grid, labels: Labels) -> None:
        self.grid = grid
        self.side = int(np.clip(math.sqrt(labels.spanned / _TARGET_BLOCKS), 4, 1024))
        self._numbers: dict[tuple[int, int], int] = {}
        centres = labels.source.centres(grid)
        self.of_features = None
        if centres is not None:
            # Numbered by place, so that the order of the features does not change the split.
            places, inverse = np.unique((centres[:, ::-1] // self.side).astype(int), axis=0, return_inverse=True)
            self.of_features = self._number(*places.T)[inverse.ravel()]

    def __len__(self) -> int:
        return len(self._numbers)

    def _number(self, rows: NDArray[np.int64], cols: NDArray[np.int64]) -> NDArray[np.int32]:
        keys = zip(rows.ravel().tolist(), cols.ravel().tolist(), strict=True)
        return np.array([self._numbers.setdefault(key, len(self._numbers)) for key in keys], np.int32).reshape(
            rows.shape
        )

    def of(self, grid: Grid, window: PixelWindow, features: NDArray[np.int32] | None) -> NDArray[np.int32]:
        """The block of each pixel of a window, on any grid."""
        (x, x_right, x_down), (y, y_right, y_down) = self.grid.pixels_of(
            grid.crop(window), [0, window.width, 0], [0, 0, window.height]
        )
        to_blocks = Affine.scale(1 / self.side) @ Affine(x_right - x, x_down - x, x, y_right - y, y_down - y, y)
        down, right = (((np.arange(length) + 0.5) / length).astype(np.float32) for length in window.shape)
        cols = np.floor(to_blocks.a * right + (to_blocks.b * down + to_blocks.c)[:, None]).astype(np.int32)
        rows = np.floor(to_blocks.d * right + (to_blocks.e * down + to_blocks.f)[:, None]).astype(np.int32)
        near = self._number(*np.mgrid[rows.min() : rows.max() + 1, cols.min() : cols.max() + 1])
        blocks = near[rows - rows.min(), cols - cols.min()]
        if features is None or self.of_features is None:
            return np.asarray(blocks)
        return np.where(features >= 0, self.of_features[features], blocks)

    def windows(self) -> list[PixelWindow]:
        return [PixelWindow(row * self.side, col * self.side, self.side, self.side) for row, col in self._numbers]


def choose_validation(
    counts: NDArray[np.int64], share: float, barred: NDArray[np.bool_] | None = None
) -> NDArray[np.bool_]:
    """From labelled pixels by (block, class), blocks that hold about `share` of every class.

    Each class keeps half its pixels or more for training, so one that sits in a single block
    stays there. The choice does not depend on the seed: all runs on these labels share it.
    No `barred` block is chosen.
    """
    occupied = np.flatnonzero(counts.any(axis=1))
    present = counts[occupied][:, counts.any(axis=0)]
    shares = present / present.sum(axis=0)
    # The share of blocks counts too, or a few crowded ones would meet every quota.
    shares = np.column_stack([shares, np.full(len(shares), 1 / len(shares))])
    random = np.random.default_rng(0)
    free = np.arange(len(shares)) if barred is None else np.flatnonzero(~barred[occupied])
    tries = [_greedy(shares, share, random.permutation(free)) for _ in range(int(np.clip(4000 // len(shares), 1, 40)))]
    held = np.zeros(len(counts), bool)
    held[occupied[min(tries, key=lambda chosen: _misfit(shares[chosen].sum(axis=0), share))]] = True
    return held


def _misfit(held: NDArray[np.float64], share: float) -> float:
    return float(((held - share) ** 2).sum() + _UNVALIDATED_PENALTY * (len(held) - np.count_nonzero(held)))


def _greedy(shares: NDArray[np.float64], share: float, order: Sequence[int] | NDArray[np.int64]) -> list[int]:
    chosen, held = [], np.zeros(shares.shape[1])
    misfit = _misfit(held, share)
    for block in order:
        more = held + shares[block]
        if (new_misfit := _misfit(more, share)) < misfit and more.max() <= _MOST_HELD + 1e-9:
            chosen.append(int(block))
            held, misfit = more, new_misfit
    return chosen

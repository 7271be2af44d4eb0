"""The labelled pixels that tiles are placed on."""

import numpy as np
from numpy.typing import NDArray

from landcover.training.data import TrainingData
from landcover.training.store import PixelArray
from landcover.training.tiles import Anchors

_PER_CLASS = 50_000
_PER_FEATURE = 64


def find_anchors(data: TrainingData, labels: PixelArray) -> Anchors:
    drawn = [(position, chip.window.width, rows) for chip, position, rows in data.draw(labels, _PER_CLASS)]
    return _by_class(drawn, data.counts_of(labels))


def even_anchors(data: TrainingData, labels: PixelArray) -> Anchors:
    """As many on a point as on a large polygon, since each is one thing to learn from."""
    drawn, sizes = [], data.counts.sum(axis=1).clip(1, _PER_FEATURE)
    for chip in data.chips:
        rows = chip.rows_of(np.flatnonzero(data.even_sample(chip, labels, _PER_FEATURE)))
        rows = rows.repeat(_PER_FEATURE // sizes[data.block_numbers.take(rows)])
        classes = labels.take(rows)
        drawn += [(int(position), chip.window.width, rows[classes == position]) for position in np.unique(classes)]
    return _by_class(drawn, np.count_nonzero(data.counts, axis=0))


def _by_class(drawn: list[tuple[int, int, NDArray[np.int64]]], amounts: NDArray[np.int64]) -> Anchors:
    """From (class, the chip's width, rows of the store)."""
    classes, widths, rows = zip(*sorted(drawn, key=lambda found: found[0]), strict=True)
    lengths = list(map(len, rows))
    kept = np.bincount(classes, lengths, len(amounts)).astype(np.int64)
    return Anchors(np.concatenate(rows), np.repeat(widths, lengths), kept, amounts)

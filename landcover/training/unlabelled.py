"""Squares of the scene, at random and around the labels, for a committee to label and a network to learn from."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from landcover.geo.grid import Grid
from landcover.geo.windows import PixelWindow
from landcover.imagery.scene import Pixels
from landcover.legend import UNLABELLED
from landcover.support.counting import count_values
from landcover.support.turns import in_turns
from landcover.training.data import Chip, TrainingData
from landcover.training.spots import Spot
from landcover.training.store import PixelArray

_RANDOM_SQUARES, _LABELLED_SQUARES = 96, 64
_TRIES = 8  # for each random square, since a frame may be mostly nodata
_MOST_VALUES = 2**26


@dataclass(frozen=True)
class Ground:
    """Arrays have an entry for each pixel of `spots`, which are those with imagery."""

    pixels: PixelArray
    spots: list[Spot]
    is_typical: Tensor
    """False in the squares around the labels, where the classes do not have their usual shares."""
    known: NDArray[np.uint8]
    """The user's labels."""

    def labelled(self, data: TrainingData, classes: NDArray[np.uint8]) -> TrainingData:
        """As training data. The user's labels overrule `classes`."""
        classes = np.where(self.known == UNLABELLED, classes, self.known)
        labels = PixelArray(self.pixels.shape[0], np.uint8, None)
        flat = np.full(self.pixels.shape[0], UNLABELLED, np.uint8)
        flat[np.concatenate([chip.rows_of(np.flatnonzero(mask)) for chip, _, mask in self.spots])] = classes
        labels.write(0, flat)
        return replace(
            data,
            chips=[spot.chip for spot in self.spots],
            pixels=self.pixels,
            all_labels=labels,
            training_labels=labels,
            counts=count_values(classes)[None, : len(data.legend)],
            held=np.zeros(1, bool),
        )


def sample_ground(data: TrainingData, side: int, margin: int) -> Ground:
    """Squares of `side`, with `margin` pixels of context."""
    zones, bands, size = data.inputs.zones, data.inputs.scene.band_count, (side + 2 * margin) ** 2
    share = min(1, _MOST_VALUES / (bands * size * (_RANDOM_SQUARES + _LABELLED_SQUARES)))
    random = np.random.default_rng(0)
    wanted = round(share * _RANDOM_SQUARES) + 1
    found: list[tuple[Grid, PixelWindow, Pixels, Chip | None]] = []
    for grid, square in _random_squares(data, side, _TRIES * wanted, random):
        imagery = zones[grid].read(square.grow(margin))
        if imagery.valid[margin:-margin, margin:-margin].any():
            found.append((grid, square, imagery, None))
        if len(found) == wanted:
            break
    for chip, square in islice(
        _labelled_squares(data, side, random), max(round(share * _LABELLED_SQUARES), len(data.legend))
    ):
        found.append((chip.grid, square, zones[chip.grid].read(square.grow(margin)), chip))

    pixels, spots, known, is_random = PixelArray(len(found) * size, np.float32, None, (bands,)), [], [], []
    for at, (grid, square, imagery, labelled) in enumerate(found):
        pixels.write(at * size, imagery.values.reshape(bands, -1).T)
        valid = imagery.valid[margin:-margin, margin:-margin]
        spots.append(Spot(Chip(grid, square, square.grow(margin), at * size), square, valid))
        classes = labelled.read(data.all_labels, square) if labelled else np.full(square.shape, UNLABELLED, np.uint8)
        known.append(classes[valid])
        is_random.append(np.full(len(known[-1]), labelled is None))
    is_typical = np.concatenate(is_random)
    return Ground(pixels, spots, torch.from_numpy(is_typical | ~is_typical.any()), np.concatenate(known))


def _random_squares(
    data: TrainingData, side: int, count: int, random: np.random.Generator
) -> Iterator[tuple[Grid, PixelWindow]]:
    """Distinct squares of a lattice, among the imagery's tiles."""
    tiles = [
        (grid, part.align(side))
        for grid, zone in data.inputs.zones.items()
        for _, part in zone.dates[0].touching(grid, grid.window)
    ]
    ends = np.cumsum([part.size // side**2 for _, part in tiles])
    for number in random.choice(ends[-1], min(count, ends[-1]), replace=False):
        at = int(np.searchsorted(ends, number, "right"))
        grid, part = tiles[at]
        row, col = divmod(int(ends[at] - number - 1), part.width // side)
        yield grid, PixelWindow(part.row + row * side, part.col + col * side, side, side)


def _labelled_squares(data: TrainingData, side: int, random: np.random.Generator) -> list[tuple[Chip, PixelWindow]]:
    """One around each feature, taking the classes in turn."""
    by_class: list[list[tuple[Chip, PixelWindow]]] = [[] for _ in data.legend.classes]
    for chip in data.chips:
        classes = chip.read(data.all_labels)
        for row, col in np.argwhere(data.even_sample(chip, data.all_labels, 1)).tolist():
            square = PixelWindow(chip.core.row + row - side // 2, chip.core.col + col - side // 2, side, side)
            by_class[classes[row, col]].append((chip, square))
    return in_turns(by_class, random)

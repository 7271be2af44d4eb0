"""The labelled ground as it lies in the store, and its split."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from landcover.geo.grid import Grid
from landcover.geo.windows import PixelWindow
from landcover.labels.ledger import Ledger
from landcover.legend import UNLABELLED, Legend
from landcover.runs.trained_pixels import TrainedPixels
from landcover.support.counting import count_values
from landcover.training.inputs import TrainingInputs
from landcover.training.split import Blocks
from landcover.training.store import PixelArray

_MOST_SHUFFLED = 200_000


class Chip(NamedTuple):
    """A window of one grid in the store. `core` holds its labels; the rest is context."""

    grid: Grid
    core: PixelWindow
    window: PixelWindow
    start: int

    @property
    def rows(self) -> slice:
        """Its part of the store."""
        return slice(self.start, self.start + self.window.size)

    def rows_of(self, spots: NDArray[np.intp]) -> NDArray[np.int64]:
        """Where the store keeps these pixels of the flattened core."""
        rows, cols = np.divmod(spots, self.core.width)
        top, left = self.core.row - self.window.row, self.core.col - self.window.col
        return np.asarray(self.start + (rows + top) * self.window.width + cols + left)

    def read(self, array: PixelArray, part: PixelWindow | None = None, fill: float = UNLABELLED) -> NDArray[Any]:
        """A part of the chip (its core by default) as (rows, columns, ...), padded where it reaches outside."""
        part = part or self.core
        result = np.full((*part.shape, *array.shape[1:]), fill, array.dtype)
        if shared := part.intersect(self.window):
            rows, cols = shared.within(self.window)
            strip = array.take(
                slice(self.start + rows.start * self.window.width, self.start + rows.stop * self.window.width)
            )
            result[shared.within(part)] = strip.reshape(shared.height, self.window.width, *array.shape[1:])[:, cols]
        return result


@dataclass(frozen=True)
class TrainingData:
    """Classes are numbered as the network's outputs: only those that have labelled pixels."""

    inputs: TrainingInputs
    legend: Legend
    chips: list[Chip]
    pixels: PixelArray
    all_labels: PixelArray
    training_labels: PixelArray
    """`all_labels` with those of the validation blocks erased."""
    blocks: Blocks
    block_numbers: PixelArray
    """Under cross-validation, each feature is a block of its own."""
    counts: NDArray[np.int64]
    """Labelled pixels by (block, class)."""
    held: NDArray[np.bool_]
    """Which blocks are for validation."""
    ledger: Ledger
    folds: NDArray[np.intp] | None
    """Each feature's fold, under cross-validation."""
    seen_pixels: int
    """Labelled pixels that an earlier run trained on."""

    @property
    def training_counts(self) -> NDArray[np.int64]:
        return np.asarray(self.counts[~self.held].sum(axis=0))

    @property
    def validation_counts(self) -> NDArray[np.int64]:
        return np.asarray(self.counts[self.held].sum(axis=0))

    @property
    def used_folds(self) -> list[int]:
        """Those that hold a labelled pixel, in order. None do without cross-validation."""
        return [] if self.folds is None else np.unique(self.folds[self.counts.any(axis=1)]).tolist()

    @property
    def scored_counts(self) -> NDArray[np.int64]:
        """Pixels by class that a model will be scored on, after it has learned that class elsewhere."""
        if self.folds is None:
            return self.validation_counts
        folds_with_class = [len(set(self.folds[pixels > 0])) for pixels in self.counts.T]
        return np.where(np.greater(folds_with_class, 1), self.training_counts, 0)

    def counts_of(self, labels: PixelArray) -> NDArray[np.int64]:
        """Pixels by class in `training_labels` or `all_labels`."""
        return self.training_counts if labels is self.training_labels else np.asarray(self.counts.sum(axis=0))

    def holding(self, held: NDArray[np.bool_]) -> "TrainingData":
        """The same labels, with these blocks for validation."""
        return replace(self, training_labels=self._erased(held), held=held)

    def without(self, blocks: NDArray[np.bool_]) -> "TrainingData":
        """As if these blocks had no labels. Nothing is held back."""
        kept, counts = self._erased(blocks), self.counts * ~blocks[:, None]
        return replace(self, all_labels=kept, training_labels=kept, counts=counts, held=np.zeros_like(blocks))

    def _erased(self, blocks: NDArray[np.bool_]) -> PixelArray:
        erased = self.all_labels.like()
        for chip in self.chips:
            gone = blocks[self.block_numbers.take(chip.rows)]
            erased.write(chip.start, np.where(gone, np.uint8(UNLABELLED), self.all_labels.take(chip.rows)))
        return erased

    def even_sample(self, chip: Chip, labels: PixelArray, each: int) -> NDArray[np.bool_]:
        """Marks, in a chip's core, up to `each` random pixels of every class in every block."""
        classes = chip.read(labels)
        labelled = np.flatnonzero(classes != UNLABELLED)
        drawn = np.random.default_rng(0).choice(labelled, min(len(labelled), _MOST_SHUFFLED), replace=False)
        groups = chip.read(self.block_numbers).take(drawn).astype(np.int64) * len(self.legend) + classes.take(drawn)
        order = np.argsort(groups, kind="stable")
        rank_in_group = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
        mask = np.zeros(classes.shape, bool)
        mask.put(drawn[order[rank_in_group < each]], True)
        return mask

    def validation_labels(self, chip: Chip, part: PixelWindow | None = None) -> NDArray[np.uint8]:
        in_training = chip.read(self.training_labels, part) != UNLABELLED
        return np.where(in_training, np.uint8(UNLABELLED), chip.read(self.all_labels, part))

    def draw(self, labels: PixelArray, most: int) -> Iterator[tuple[Chip, int, NDArray[np.int64]]]:
        """About `most` random pixels of each class, as rows of the store, by chip and class."""
        totals = self.counts_of(labels)
        random = np.random.default_rng(0)
        for chip in self.chips:
            classes = chip.read(labels)
            for position in np.flatnonzero(count_values(classes)[: len(totals)]):
                spots = np.flatnonzero(classes == position)
                spots = random.choice(
                    spots, min(len(spots), -(-most * len(spots) // int(totals[position]))), replace=False
                )
                yield chip, int(position), chip.rows_of(np.sort(spots))

    def sample(self, most: int, seed: int = 0) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
        """Up to about `most` training pixels and their classes, in their true proportions."""
        share = min(1.0, most / self.training_counts.sum())
        random = np.random.default_rng(seed)
        values, classes = [], []
        for chip in self.chips:
            labels = chip.read(self.training_labels)
            picked = (labels != UNLABELLED) & (random.random(labels.shape, np.float32) < share)
            values.append(chip.read(self.pixels)[picked])
            classes.append(labels[picked])
        return np.concatenate(values), np.concatenate(classes)

    def footprint(self, labels: PixelArray) -> TrainedPixels:
        trained = TrainedPixels()
        for chip in self.chips:
            trained.add(chip.grid.crop(chip.core), chip.read(labels) != UNLABELLED)
        return trained

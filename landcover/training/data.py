"""Reads the labelled ground once into the store, splits it, and measures it."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from landcover.errors import LandcoverError, listing
from landcover.geo.grid import Grid
from landcover.geo.windows import PixelWindow
from landcover.labels.describe import describe_sources
from landcover.labels.ledger import Ledger
from landcover.labels.survey import CELL, Extent
from landcover.legend import UNLABELLED, Legend
from landcover.runs.trained_pixels import TrainedPixels
from landcover.support.counting import count_values
from landcover.support.progress import log, progress
from landcover.support.threads import in_background
from landcover.training.inputs import TrainingInputs
from landcover.training.split import Blocks, choose_validation
from landcover.training.store import PixelArray

_CHIP_BYTES = 2**27
_LABEL_BYTES = 6  # the class, the training class and the block


class Chip(NamedTuple):
    """A window of one grid in the store. `core` holds its labels; the rest is context."""

    grid: Grid
    core: PixelWindow
    window: PixelWindow
    start: int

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
    counts: NDArray[np.int64]
    """Labelled pixels by (block, class)."""
    held: NDArray[np.bool_]
    """Which blocks are for validation."""
    ledger: Ledger

    @property
    def training_counts(self) -> NDArray[np.int64]:
        return np.asarray(self.counts[~self.held].sum(axis=0))

    @property
    def validation_counts(self) -> NDArray[np.int64]:
        return np.asarray(self.counts[self.held].sum(axis=0))

    def counts_of(self, labels: PixelArray) -> NDArray[np.int64]:
        """Pixels by class in `training_labels` or `all_labels`."""
        return self.training_counts if labels is self.training_labels else np.asarray(self.counts.sum(axis=0))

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
                rows, cols = np.divmod(np.sort(spots), chip.core.width)
                top, left = chip.core.row - chip.window.row, chip.core.col - chip.window.col
                yield chip, int(position), chip.start + (rows + top) * chip.window.width + cols + left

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


def plan_chips(extents: list[Extent], bands: int, margin: int) -> list[Chip]:
    side = min(CELL, max(128, int((_CHIP_BYTES / (4 * bands)) ** 0.5) - 2 * margin))
    chips, start = [], 0
    for grid, extent in extents:
        for core in extent.split(side, side):
            chips.append(Chip(grid, core, core.grow(margin), start))
            start += chips[-1].window.size
    return chips


def load_data(
    inputs: TrainingInputs, margin: int, validation_share: float, memory_gb: float, cache: Path
) -> TrainingData:
    """`margin` is the context to keep around the labels. Past `memory_gb`, the store goes in `cache`."""
    labels, bands, classes = inputs.labels, inputs.scene.band_count, len(inputs.labels.legend)
    chips = plan_chips(labels.extents, bands, margin)
    length = sum(chip.window.size for chip in chips)
    on_disk = _needs_disk(length * (4 * bands + _LABEL_BYTES), memory_gb, cache)

    def new_array(name: str, dtype: type, *row_shape: int) -> PixelArray:
        return PixelArray(length, dtype, cache / name if on_disk else None, row_shape)

    pixels, block_numbers = new_array("pixels", np.float32, bands), new_array("blocks", np.int32)
    all_labels, training_labels = new_array("labels", np.uint8), new_array("training", np.uint8)
    blocks = Blocks(inputs.scene.grid, labels)
    counts = np.zeros(0, np.int64)
    ledger = Ledger(labels)
    reads = in_background(lambda chip: inputs.zones[chip.grid].read(chip.window), chips)
    with progress("Reading imagery", len(chips)) as advance:
        for chip, imagery in zip(chips, reads, strict=True):
            core = chip.core.within(chip.window)
            sheets = labels.read_sheets(chip.grid, chip.window)
            ledger.add(sheets, imagery.valid, core)
            found, features, _ = labels.flatten(sheets, chip.window)
            found[~imagery.valid] = UNLABELLED
            numbers = blocks.of(chip.grid, chip.window, features)
            pixels.write(chip.start, imagery.values.reshape(bands, -1).T)
            all_labels.write(chip.start, found.ravel())
            block_numbers.write(chip.start, numbers.ravel())
            labelled = found[core] != UNLABELLED
            here = np.bincount(
                numbers[core][labelled].astype(np.int64) * classes + found[core][labelled],
                minlength=len(blocks) * classes,
            )
            counts = here + np.pad(counts, (0, len(here) - len(counts)))
            advance()

    table = counts.reshape(-1, classes)
    present = table.sum(axis=0) > 0
    _check_classes(inputs, present)
    held = choose_validation(table, validation_share)
    outputs = np.full(256, UNLABELLED, np.uint8)
    outputs[np.flatnonzero(present)] = np.arange(present.sum())
    for chip in chips:
        span = slice(chip.start, chip.start + chip.window.size)
        renumbered = outputs.take(all_labels.take(span))
        all_labels.write(chip.start, renumbered)
        training_labels.write(chip.start, np.where(held[block_numbers.take(span)], np.uint8(UNLABELLED), renumbered))
    legend = Legend(tuple(item for item, has_pixels in zip(labels.legend.classes, present, strict=True) if has_pixels))
    return TrainingData(
        inputs,
        legend,
        chips,
        pixels,
        all_labels,
        training_labels,
        blocks,
        block_numbers,
        table[:, present],
        held,
        ledger,
    )


def _needs_disk(size: int, memory_gb: float, cache: Path) -> bool:
    if size <= memory_gb * 1e9:
        return False
    cache.mkdir(parents=True, exist_ok=True)
    for earlier in cache.iterdir():
        earlier.unlink()
    if size > (free := shutil.disk_usage(cache).free):
        raise LandcoverError(
            f"the labelled imagery needs {size / 1e9:.1f} GB of disk while training, but {cache} has {free / 1e9:.1f} "
            "GB free.\n"
            "Put --out on a larger disk, or label a smaller area."
        )
    log.info(
        "The labelled imagery (%.2f GB) exceeds the memory budget of %g GB, so it is cached on disk",
        size / 1e9,
        memory_gb,
    )
    return True


def _check_classes(inputs: TrainingInputs, present: NDArray[np.bool_]) -> None:
    name, imagery = inputs.labels.source.name, inputs.scene.dates[0].source
    if not inputs.labels.pixels:
        raise LandcoverError(
            f"every label in {name} is ignored, by the legend or for conflicting with another.\nCheck both."
        )
    if not present.any():
        extras = ", or an extra layer is missing" if inputs.scene.extras else ""
        raise LandcoverError(
            f"no label in {name} lies on usable imagery: there, {imagery} is all cloud or nodata{extras}.\n"
            "Use imagery of a clearer date, or labels elsewhere."
        )
    if present.sum() == 1:
        only = listing(np.array(inputs.labels.legend.names)[present])
        findings = "".join(f"  {line}\n" for line in describe_sources(inputs.labels))
        remedy = "If 0 is a class, do not declare it as nodata."
        if inputs.labels.source.feature_count:
            remedy = "If each layer or file is a class, give them all: leave out --label-layer, or repeat --labels."
        raise LandcoverError(
            f"{name} gives a single class on the usable imagery: {only}.\n{findings}Label two classes or more. {remedy}"
        )


def describe_split(data: TrainingData) -> list[str]:
    training, validation = data.training_counts.sum(), data.validation_counts.sum()
    split = (
        f"{training:,} labelled pixels train and {validation:,} validate, "
        f"in {data.held.sum()} of {data.counts.any(axis=1).sum()} blocks of {data.blocks.side} pixels."
    )
    return [split, *data.ledger.describe()]

"""Reads the labelled ground once into the store, splits it, and measures it."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from landcover.errors import LandcoverError, listing
from landcover.feedback import log, progress
from landcover.geo.footprint import TrainedPixels
from landcover.geo.grid import Grid, Window
from landcover.geo.writing import count_values
from landcover.labels.survey import CELL, Extent
from landcover.legend import UNLABELLED, Legend
from landcover.parallel import in_background
from landcover.training.sources import Sources
from landcover.training.split import Blocks, choose_validation
from landcover.training.store import Column

_PATCH_BYTES = 2**27
_LABEL_BYTES = 6  # the class, the training class and the block


class Patch(NamedTuple):
    """A window of one grid in the store. `core` holds its labels; the rest is context."""

    grid: Grid
    core: Window
    window: Window
    start: int

    def read(self, column: Column, part: Window | None = None, fill: float = UNLABELLED) -> NDArray[Any]:
        """A part of the patch (its core by default) as (rows, columns, ...), padded where it reaches outside."""
        part = part or self.core
        result = np.full((*part.shape, *column.shape[1:]), fill, column.dtype)
        if shared := part.intersect(self.window):
            rows, cols = shared.within(self.window)
            strip = column.take(
                slice(self.start + rows.start * self.window.width, self.start + rows.stop * self.window.width)
            )
            result[shared.within(part)] = strip.reshape(shared.height, self.window.width, *column.shape[1:])[:, cols]
        return result


@dataclass(frozen=True)
class TrainingData:
    """Classes are numbered as the network's outputs: only those that have labelled pixels."""

    sources: Sources
    legend: Legend
    patches: list[Patch]
    pixels: Column
    all_labels: Column
    training_labels: Column
    """`all_labels` with those of the validation blocks erased."""
    blocks: Blocks
    counts: NDArray[np.int64]
    """Labelled pixels by (block, class)."""
    held: NDArray[np.bool_]
    """Which blocks are for validation."""
    features_used: int

    @property
    def training_counts(self) -> NDArray[np.int64]:
        return np.asarray(self.counts[~self.held].sum(axis=0))

    @property
    def validation_counts(self) -> NDArray[np.int64]:
        return np.asarray(self.counts[self.held].sum(axis=0))

    def counts_of(self, labels: Column) -> NDArray[np.int64]:
        """Pixels by class in `training_labels` or `all_labels`."""
        return self.training_counts if labels is self.training_labels else np.asarray(self.counts.sum(axis=0))

    def validation_labels(self, patch: Patch, part: Window | None = None) -> NDArray[np.uint8]:
        in_training = patch.read(self.training_labels, part) != UNLABELLED
        return np.where(in_training, np.uint8(UNLABELLED), patch.read(self.all_labels, part))

    def draw(self, labels: Column, most: int) -> Iterator[tuple[Patch, int, NDArray[np.int64]]]:
        """About `most` random pixels of each class, as rows of the store, by patch and class."""
        totals = self.counts_of(labels)
        random = np.random.default_rng(0)
        for patch in self.patches:
            classes = patch.read(labels)
            for position in np.flatnonzero(count_values(classes)[: len(totals)]):
                spots = np.flatnonzero(classes == position)
                spots = random.choice(
                    spots, min(len(spots), -(-most * len(spots) // int(totals[position]))), replace=False
                )
                rows, cols = np.divmod(np.sort(spots), patch.core.width)
                top, left = patch.core.row - patch.window.row, patch.core.col - patch.window.col
                yield patch, int(position), patch.start + (rows + top) * patch.window.width + cols + left

    def sample(self, most: int, seed: int = 0) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
        """Up to about `most` training pixels and their classes, in their true proportions."""
        share = min(1.0, most / self.training_counts.sum())
        random = np.random.default_rng(seed)
        values, classes = [], []
        for patch in self.patches:
            labels = patch.read(self.training_labels)
            picked = (labels != UNLABELLED) & (random.random(labels.shape, np.float32) < share)
            values.append(patch.read(self.pixels)[picked])
            classes.append(labels[picked])
        return np.concatenate(values), np.concatenate(classes)

    def footprint(self, labels: Column) -> TrainedPixels:
        trained = TrainedPixels()
        for patch in self.patches:
            trained.add(patch.grid.crop(patch.core), patch.read(labels) != UNLABELLED)
        return trained


def plan_patches(extents: list[Extent], bands: int, margin: int) -> list[Patch]:
    side = min(CELL, max(128, int((_PATCH_BYTES / (4 * bands)) ** 0.5) - 2 * margin))
    patches, start = [], 0
    for grid, extent in extents:
        for core in extent.split(side, side):
            patches.append(Patch(grid, core, core.grow(margin), start))
            start += patches[-1].window.size
    return patches


def load_data(sources: Sources, margin: int, validation_share: float, memory_gb: float, cache: Path) -> TrainingData:
    """`margin` is the context to keep around the labels. Past `memory_gb`, the store goes in `cache`."""
    labels, bands, classes = sources.labels, sources.scene.band_count, len(sources.labels.legend)
    patches = plan_patches(labels.extents, bands, margin)
    length = sum(patch.window.size for patch in patches)
    on_disk = _needs_disk(length * (4 * bands + _LABEL_BYTES), memory_gb, cache)

    def column(name: str, dtype: type, *row_shape: int) -> Column:
        return Column(length, dtype, cache / name if on_disk else None, row_shape)

    pixels, block_numbers = column("pixels", np.float32, bands), column("blocks", np.int32)
    all_labels, training_labels = column("labels", np.uint8), column("training", np.uint8)
    blocks = Blocks(sources.scene.grid, labels)
    counts = np.zeros(0, np.int64)
    used = np.zeros(labels.source.feature_count + 1, bool)
    reads = in_background(lambda patch: sources.zones[patch.grid].read(patch.window), patches)
    with progress("Reading imagery", len(patches)) as advance:
        for patch, imagery in zip(patches, reads, strict=True):
            found, features, _ = labels.read(patch.grid, patch.window)
            found[~imagery.valid] = UNLABELLED
            numbers = blocks.of(patch.grid, patch.window, features)
            pixels.write(patch.start, imagery.values.reshape(bands, -1).T)
            all_labels.write(patch.start, found.ravel())
            block_numbers.write(patch.start, numbers.ravel())
            core = patch.core.within(patch.window)
            labelled = found[core] != UNLABELLED
            here = np.bincount(
                numbers[core][labelled].astype(np.int64) * classes + found[core][labelled],
                minlength=len(blocks) * classes,
            )
            counts = here + np.pad(counts, (0, len(here) - len(counts)))
            if features is not None:
                used[features[core][labelled]] = True
            advance()

    table = counts.reshape(-1, classes)
    present = table.sum(axis=0) > 0
    _check_classes(sources, present)
    held = choose_validation(table, validation_share)
    outputs = np.full(256, UNLABELLED, np.uint8)
    outputs[np.flatnonzero(present)] = np.arange(present.sum())
    for patch in patches:
        span = slice(patch.start, patch.start + patch.window.size)
        renumbered = outputs.take(all_labels.take(span))
        all_labels.write(patch.start, renumbered)
        training_labels.write(patch.start, np.where(held[block_numbers.take(span)], np.uint8(UNLABELLED), renumbered))
    legend = Legend(tuple(item for item, has_pixels in zip(labels.legend.classes, present, strict=True) if has_pixels))
    return TrainingData(
        sources,
        legend,
        patches,
        pixels,
        all_labels,
        training_labels,
        blocks,
        table[:, present],
        held,
        int(used[:-1].sum()),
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


def _check_classes(sources: Sources, present: NDArray[np.bool_]) -> None:
    name, imagery = sources.labels.source.name, sources.scene.dates[0].source
    if not sources.labels.pixels:
        raise LandcoverError(
            f"every label in {name} is ignored, by the legend or for conflicting with another.\nCheck both."
        )
    if not present.any():
        raise LandcoverError(
            f"no label in {name} lies on usable imagery: there, {imagery} is all cloud or nodata"
            f"{', or an extra layer is missing' * bool(sources.scene.extras)}.\n"
            "Use imagery of a clearer date, or labels elsewhere."
        )
    if present.sum() == 1:
        only = listing(np.array(sources.labels.legend.names)[present])
        raise LandcoverError(
            f"{name} gives a single class on the usable imagery: {only}.\n"
            "Label two classes or more. If 0 is a class, do not declare it as nodata."
        )


def describe_split(data: TrainingData) -> list[str]:
    training, validation = data.training_counts.sum(), data.validation_counts.sum()
    lines = [
        f"{training:,} labelled pixels train and {validation:,} validate, "
        f"in {data.held.sum()} of {data.counts.any(axis=1).sum()} blocks of {data.blocks.side} pixels."
    ]
    if total := data.sources.labels.source.feature_count:
        lines.append(
            f"{total - data.features_used:,} of {total:,} features fall outside the valid imagery or mark no pixel of "
            "their own."
        )
    return lines

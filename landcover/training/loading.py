"""Reads the labelled ground once into the store, and splits it."""

import shutil
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from landcover.errors import LandcoverError, counted, listing
from landcover.labels.describe import describe_sources
from landcover.labels.ledger import Ledger
from landcover.labels.survey import CELL, Extent
from landcover.legend import UNLABELLED, Legend
from landcover.support.progress import log, progress
from landcover.support.threads import in_background
from landcover.training.data import Chip, TrainingData
from landcover.training.folds import CELL as FOLD_CELL
from landcover.training.folds import folds_of
from landcover.training.inputs import TrainingInputs
from landcover.training.split import Blocks, choose_validation
from landcover.training.store import PixelArray
from landcover.training.units import validation_units

_CHIP_BYTES = 2**27
_LABEL_BYTES = 6  # the class, the training class and the block


def plan_chips(extents: list[Extent], bands: int, margin: int) -> list[Chip]:
    side = min(CELL, max(128, int((_CHIP_BYTES / (4 * bands)) ** 0.5) - 2 * margin))
    chips, start = [], 0
    for grid, extent in extents:
        for core in extent.split(side, side):
            chips.append(Chip(grid, core, core.grow(margin), start))
            start += chips[-1].window.size
    return chips


def load_data(
    inputs: TrainingInputs, margin: int, validation_share: float | None, memory_gb: float, cache: Path
) -> TrainingData:
    """`margin` is the context to keep around the labels. Past `memory_gb`, the store goes in `cache`.

    With no `validation_share`, the features are put in folds instead.
    """
    labels, bands, classes = inputs.labels, inputs.scene.band_count, len(inputs.labels.legend)
    chips = plan_chips(labels.extents, bands, margin)
    length = sum(chip.window.size for chip in chips)
    on_disk = _needs_disk(length * (4 * bands + _LABEL_BYTES), memory_gb, cache)

    def new_array(name: str, dtype: type, *row_shape: int) -> PixelArray:
        return PixelArray(length, dtype, cache / name if on_disk else None, row_shape)

    pixels, block_numbers = new_array("pixels", np.float32, bands), new_array("blocks", np.int32)
    all_labels = new_array("labels", np.uint8)
    blocks, folds = Blocks(inputs.scene.grid, labels), None
    if validation_share is None and (centres := labels.source.centres(inputs.scene.grid)) is not None:
        folds = folds_of(inputs.scene.grid, centres)
    counts, seen = np.zeros(0, np.int64), np.zeros(0, np.int64)
    ledger = Ledger(labels)
    reads = in_background(lambda chip: inputs.zones[chip.grid].read(chip.window), chips)
    with progress("Reading imagery", len(chips)) as advance:
        for chip, imagery in zip(chips, reads, strict=True):
            core = chip.core.within(chip.window)
            sheets = labels.read_sheets(chip.grid, chip.window)
            ledger.add(sheets, imagery.valid, core)
            found, features, _ = labels.flatten(sheets, chip.window)
            found[~imagery.valid] = UNLABELLED
            if folds is None or features is None:
                numbers = blocks.of(chip.grid, chip.window, features)
            else:
                numbers = features.clip(0)
            pixels.write(chip.start, imagery.values.reshape(bands, -1).T)
            all_labels.write(chip.start, found.ravel())
            block_numbers.write(chip.start, numbers.ravel())
            labelled, size = found[core] != UNLABELLED, len(blocks if folds is None else folds)
            places = numbers[core][labelled].astype(np.int64)
            counts = _tallied(counts, places * classes + found[core][labelled], size * classes)
            seen = _tallied(seen, places[inputs.seen.read(chip.grid, chip.core)[labelled]], size)
            advance()

    table = counts.reshape(-1, classes)
    present = table.sum(axis=0) > 0
    _check_classes(inputs, present)
    outputs = np.full(256, UNLABELLED, np.uint8)
    outputs[np.flatnonzero(present)] = np.arange(present.sum())
    for chip in chips:
        all_labels.write(chip.start, outputs.take(all_labels.take(chip.rows)))
    legend = Legend(tuple(item for item, has_pixels in zip(labels.legend.classes, present, strict=True) if has_pixels))
    data = TrainingData(
        inputs=inputs,
        legend=legend,
        chips=chips,
        pixels=pixels,
        all_labels=all_labels,
        training_labels=all_labels,
        blocks=blocks,
        block_numbers=block_numbers,
        counts=table[:, present],
        held=np.zeros(len(table), bool),
        ledger=ledger,
        folds=folds,
        seen_pixels=int(seen.sum()),
    )
    return data if validation_share is None else data.holding(choose_validation(table, validation_share, seen > 0))


def _tallied(counts: NDArray[np.int64], values: NDArray[np.int64], length: int) -> NDArray[np.int64]:
    """`counts` with these values added, and grown to `length`."""
    return np.bincount(values, minlength=length) + np.pad(counts, (0, length - len(counts)))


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
    training, validation, used = data.training_counts.sum(), data.validation_counts.sum(), data.counts.any(axis=1)
    if data.folds is not None:
        split = (
            f"{training:,} labelled pixels in {validation_units(data)} train. They are cross-validated in "
            f"{counted(len(data.used_folds), 'fold')}, by squares of {FOLD_CELL} pixels."
        )
    else:
        split = (
            f"{training:,} labelled pixels train and {validation:,} validate, "
            f"in {data.held.sum()} of {used.sum()} blocks of {data.blocks.side} pixels."
        )
        if data.seen_pixels:
            split += " No block that the earlier run trained on validates."
    return [split, *data.ledger.describe()]

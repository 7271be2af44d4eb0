"""Chooses training tiles, and cuts them from the store.

A batch depends only on the seed and the step number, so a resumed run sees the same tiles.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from landcover.training.store import PixelArray

Augment = Callable[[NDArray[np.float32], NDArray[np.uint8], np.random.Generator], None]


@dataclass(frozen=True)
class Anchors:
    """Labelled pixels to centre tiles on, class after class."""

    positions: NDArray[np.int64]
    """Rows of the store."""
    widths: NDArray[np.int64]
    """The width of each one's chip: the distance to the pixel below."""
    kept: NDArray[np.int64]
    """Anchors by class."""
    amounts: NDArray[np.int64]
    """How common each class is among the labels."""


@dataclass(frozen=True)
class TileLoader:
    pixels: PixelArray
    labels: PixelArray
    anchors: Anchors
    size: int
    batch_size: int
    class_balance: float
    """The share of tiles placed on a uniformly drawn class, so that rare classes are seen."""
    augments: Sequence[Augment]
    device: torch.device
    keep_on_device: bool = False

    def positions(self, random: np.random.Generator, flip: bool) -> tuple[NDArray[np.int64], ...]:
        """For each tile: its first pixel, and the steps to the next row and the next array."""
        anchors, size, count = self.anchors, self.size, self.batch_size
        present, shares = anchors.amounts > 0, anchors.amounts / anchors.amounts.sum()
        chances = (1 - self.class_balance) * shares + self.class_balance * present / present.sum()
        classes = random.choice(len(chances), count, p=chances)
        picks = (np.cumsum(anchors.kept) - anchors.kept)[classes] + random.integers(anchors.kept[classes])
        steps = np.stack([anchors.widths[picks], np.ones(count, np.int64)])
        if flip:  # all eight flips and quarter turns are a swap and two signs
            steps = np.where(random.random(count) < 0.5, steps[::-1], steps) * random.choice([-1, 1], (2, count))
        places = random.integers(size // 4, size - size // 4, (2, count))
        return anchors.positions[picks] - (places * steps).sum(axis=0), *steps

    def batch(self, seed: Sequence[int], flip: bool) -> tuple[Tensor, Tensor]:
        """Pixels (N, bands, H, W), channels last in memory, and labels (N, H, W)."""
        random = np.random.default_rng(seed)
        first, down, across = self._send(np.stack(self.positions(random, flip)), self.keep_on_device)[..., None, None]
        ramp = torch.arange(self.size, device=first.device)
        index = first + down * ramp[:, None] + across * ramp
        if self.keep_on_device:
            pixels, labels = (array[index] for array in self._on_device)
        else:
            arrays = self.pixels.take(index.numpy()), self.labels.take(index.numpy())
            for augment in self.augments:
                augment(*arrays, random)
            pixels, labels = map(self._send, arrays)
        return pixels.permute(0, 3, 1, 2), labels

    @cached_property
    def _on_device(self) -> list[Tensor]:
        return [torch.from_numpy(array.take(slice(None))).to(self.device) for array in (self.pixels, self.labels)]

    def _send(self, array: NDArray[Any], to_device: bool = True) -> Tensor:
        tensor = torch.from_numpy(array)
        if not to_device:
            return tensor
        return (
            tensor.pin_memory().to(self.device, non_blocking=True)
            if self.device.type == "cuda"
            else tensor.to(self.device)
        )

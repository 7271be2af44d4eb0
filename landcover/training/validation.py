"""Scores a model on the validation blocks."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from landcover.geo.windows import PixelWindow
from landcover.legend import UNLABELLED
from landcover.models.classifier import Classifier
from landcover.models.device import Hardware
from landcover.support.counting import count_pairs
from landcover.training import ranks
from landcover.training.data import Chip, TrainingData

_SIDE = 256
_MOST_PIXELS = 3_000_000
"""Computed for each score. The report at the end covers every validation pixel."""
_MOST_LOGITS = 20_000_000


class Scores(NamedTuple):
    logits: Tensor
    """(classes, pixels)."""
    labels: Tensor

    def own_confusion(self) -> NDArray[np.int64]:
        return count_pairs(self.labels.numpy(), self.logits.numpy().argmax(axis=0), len(self.logits))

    def confusion(self) -> NDArray[np.int64]:
        """Over all processes."""
        return ranks.total(torch.from_numpy(self.own_confusion().copy())).numpy()


class Validator:
    """Each process takes its own windows, so that every pixel counts once."""

    def __init__(self, data: TrainingData, stride: int, halo: int) -> None:
        self._data, self._stride, self._halo = data, stride, halo
        windows: list[tuple[Chip, PixelWindow]] = []
        for chip in data.chips:
            held = data.validation_labels(chip) != UNLABELLED
            windows += [
                (chip, part)
                for square in chip.core.split(_SIDE, _SIDE)
                if (part := square.around(held[square.within(chip.core)]))
            ]
        order = np.random.default_rng(0).permutation(len(windows))
        budget = min(_MOST_PIXELS, 5 * _MOST_LOGITS // len(data.legend))
        within = np.cumsum([windows[at][1].grow(32).size for at in order]) <= budget
        self.windows = [windows[at] for at in sorted(order[within])][ranks.rank() :: ranks.count()]

    def pixels(self) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
        """The values (pixels, bands) and classes of the same pixels that `score` uses."""
        values, labels = [], []
        for chip, window in self.windows:
            targets = self._data.validation_labels(chip, window)
            values.append(chip.read(self._data.pixels, window)[targets != UNLABELLED])
            labels.append(targets[targets != UNLABELLED])
        return np.concatenate(values), np.concatenate(labels)

    @torch.no_grad()
    def score(self, model: Classifier, hardware: Hardware) -> Scores:
        model.eval()
        logits, labels = [torch.zeros(len(self._data.legend), 0)], [torch.zeros(0, dtype=torch.uint8)]
        for chip, window in self.windows:
            padded = window.align(self._stride).grow(self._halo)
            pixels = torch.from_numpy(chip.read(self._data.pixels, padded, np.nan)).to(hardware.device)
            with hardware.autocast():
                output = model(pixels[None].permute(0, 3, 1, 2))[0].cpu()
            targets = torch.from_numpy(self._data.validation_labels(chip, window))
            logits.append(output[:, *window.within(padded)][:, targets != UNLABELLED])
            labels.append(targets[targets != UNLABELLED])
        return Scores(torch.cat(logits, 1), torch.cat(labels))

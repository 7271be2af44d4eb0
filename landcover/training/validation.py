"""Scores a model on the validation blocks."""

from collections.abc import Sequence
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
from landcover.training.spots import Spot, find_spots, gather
from landcover.training.store import PixelArray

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
        for chip in data.chips if data.held.any() else []:
            spots = find_spots([chip], lambda chip: data.validation_labels(chip) != UNLABELLED, _SIDE)
            windows += [(chip, spot.window) for spot in spots]
        order = np.random.default_rng(0).permutation(len(windows))
        budget = min(_MOST_PIXELS, 5 * _MOST_LOGITS // len(data.legend))
        within = np.cumsum([windows[at][1].grow(32).size for at in order]) <= budget
        own = [windows[at] for at in sorted(order[within])][ranks.rank() :: ranks.count()]
        self.spots = [Spot(chip, window, data.validation_labels(chip, window) != UNLABELLED) for chip, window in own]

    def pixels(self) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
        """The values (pixels, bands) and classes of the same pixels that `score` uses."""
        return gather(self.spots, self._data.pixels), gather(self.spots, self._data.all_labels)

    def score(self, model: Classifier, hardware: Hardware) -> Scores:
        logits = logits_at(self.spots, self._data.pixels, model, self._stride, self._halo, hardware)
        return Scores(logits, torch.from_numpy(gather(self.spots, self._data.all_labels)))


@torch.no_grad()
def logits_at(
    spots: Sequence[Spot], pixels: PixelArray, model: Classifier, stride: int, halo: int, hardware: Hardware
) -> Tensor:
    """By (class, chosen pixel)."""
    model.eval()
    logits = [torch.zeros(model.classes, 0)]
    for chip, window, mask in spots:
        padded = window.align(stride).grow(halo)
        values = torch.from_numpy(chip.read(pixels, padded, np.nan)).to(hardware.device)
        with hardware.autocast():
            output = model(values[None].permute(0, 3, 1, 2))[0].cpu()
        logits.append(output[:, *window.within(padded)][:, mask])
    return torch.cat(logits, 1)

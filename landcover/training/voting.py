"""A committee of networks and trees votes on the unlabelled ground, and on each fold without having seen it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from landcover.legend import UNLABELLED
from landcover.models.classifier import Classifier
from landcover.models.device import Hardware
from landcover.training.calibration import matching_sharpness
from landcover.training.data import TrainingData
from landcover.training.experience import reductions_of
from landcover.training.forecast import Forecast
from landcover.training.loop import fit_within_memory
from landcover.training.plan import Plan
from landcover.training.spots import Spot, find_spots, gather
from landcover.training.store import PixelArray
from landcover.training.trees import context_features, vote_of_trees
from landcover.training.unlabelled import Ground
from landcover.training.validation import logits_at

_TREE_PIXELS = 50  # of each feature


class Votes(NamedTuple):
    """Probabilities by (class, pixel)."""

    on_ground: Tensor
    on_labels: Tensor
    spots: list[Spot]
    """The pixels of `on_labels`."""


class Committee:
    """One member for each fold, which leaves that fold out, and one that sees every label."""

    def __init__(self, plan: Plan, trees: int, data: TrainingData, hardware: Hardware, scratch: Path) -> None:
        self._plan, self._trees, self._data, self._hardware, self._scratch = plan, trees, data, hardware, scratch
        assert data.folds is not None
        used = data.used_folds
        self._folds = [data.folds == fold for fold in used] if len(used) > 1 else []
        self._reductions = reductions_of(plan.bands)
        examples = find_spots(data.chips, lambda chip: data.even_sample(chip, data.all_labels, _TREE_PIXELS))
        self._examples = context_features(examples, data.pixels, self._reductions)
        self._classes, self._features = gather(examples, data.all_labels), gather(examples, data.block_numbers)

    @property
    def size(self) -> int:
        return len(self._folds) + 1

    def vote(self, ground: Ground, forecast: Forecast) -> Votes:
        """Half of each vote is the trees'."""
        data = self._data
        forest = self._forest_vote(np.zeros_like(data.held), ground.spots, ground.pixels)
        on_ground, on_labels, held_spots = [], [torch.zeros(len(data.legend), 0)], []
        for left_out, model in self._members(forecast):
            logits = self._logits(model, ground.spots, ground.pixels)
            # Each loss has its own habit of confidence, which would decide whose voice is louder.
            factor = math.exp(matching_sharpness(logits[None, :, ::8], float(forest.amax(0).mean())))
            if data.counts[~left_out].any(axis=0).all():
                on_ground.append((logits * factor).softmax(0))
            if spots := self._spots_of(left_out):
                network = (self._logits(model, spots, data.pixels) * factor).softmax(0)
                on_labels.append((network + self._forest_vote(left_out, spots, data.pixels)) / 2)
                held_spots += spots
        return Votes((torch.stack(on_ground).mean(0) + forest) / 2, torch.cat(on_labels, 1), held_spots)

    def _members(self, forecast: Forecast) -> Iterator[tuple[NDArray[np.bool_], Classifier]]:
        plan = self._plan
        for number, left_out in enumerate([np.zeros_like(self._data.held), *self._folds], 1):
            seeded = replace(plan, config=replace(plan.config, seed=(self._plan.config.seed + number) % 2**32))
            checkpoint, title = self._scratch / f"member{number}.safetensors", f"Member {number} of {self.size}"
            data = self._data.without(left_out)
            plan, outcome = fit_within_memory(seeded, data, self._hardware, checkpoint, forecast, title=title)
            outcome.final.costs = None  # the network that learns the vote applies them
            yield left_out, outcome.final

    def _spots_of(self, features: NDArray[np.bool_]) -> list[Spot]:
        data = self._data
        return find_spots(
            data.chips,
            lambda chip: features[chip.read(data.block_numbers)] & (chip.read(data.all_labels) != UNLABELLED),
        )

    def _logits(self, model: Classifier, spots: list[Spot], pixels: PixelArray) -> Tensor:
        network = self._plan.network
        return logits_at(spots, pixels, model, network.stride, network.halo, self._hardware)

    def _forest_vote(self, left_out: NDArray[np.bool_], spots: list[Spot], pixels: PixelArray) -> Tensor:
        known, asked = ~left_out[self._features], context_features(spots, pixels, self._reductions)
        classes, seed = len(self._data.legend), self._plan.config.seed
        return torch.from_numpy(
            vote_of_trees(self._examples[known], self._classes[known], asked, classes, self._trees, seed)
        )

"""Matrix-based cross-entropy, after Yousuf Rehman's poster: a loss that learns from confusion."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, distributed

from landcover.losses.base import PixelLoss, Weights, surprise
from landcover.losses.dice import dice


@dataclass(frozen=True)
class MatrixSettings:
    """The defaults are those of `matrix`; `POSTER` holds the published ones."""

    form: Literal["margin", "penalty"] = "margin"
    """`margin` adds strength × ln A to the wrong logits; `penalty` adds A × E(S) to the loss."""
    strength: float = 4.0
    dice: float = 1.0
    """The weight of a Dice term."""
    smoothing: float = 0.2
    """The share of each label spread over all classes, in the margin form."""
    e_shift: float = -3.2
    e_slope: float = 3.3
    e_constant: float = 0.4728
    """E(x) = exp(e_shift + e_slope × x) - e_constant."""
    bound: float = 4.0
    rate: float = 0.16
    decay: float = 0.02
    """Each batch moves the latent costs by rate × signal, and back towards their start by `decay`."""
    reduction: Literal["mean", "sum"] = "mean"
    """How a batch's signals combine for each true class. `sum` is the poster's per-pixel rule."""


POSTER = MatrixSettings(form="penalty", strength=1.0, dice=0.0, rate=0.08)


class MatrixCrossEntropy(PixelLoss):
    """Charges more for the wrong classes that attract each true class.

    `costs[i, u]` is the cost of mapping true class u as class i. It starts at one, or at
    `start[(u, i)]`, takes no gradient, and is updated after each loss while training.
    """

    latent: Tensor
    origin: Tensor
    off_diagonal: Tensor

    def __init__(
        self,
        classes: int,
        weight: Weights = None,
        settings: MatrixSettings = MatrixSettings(),
        start: Mapping[tuple[int, int], float] | None = None,
    ) -> None:
        super().__init__(classes, weight)
        self.settings = settings
        costs = torch.ones(classes, classes)
        for (true, mapped), cost in (start or {}).items():
            costs[mapped, true] = cost
        if not (costs.min() > 0 and costs.max() < settings.bound and (costs.diagonal() == 1).all()):
            raise ValueError(
                f"costs are for pairs of different classes, and lie between 0 and the bound {settings.bound}"
            )
        self.register_buffer("origin", (costs / settings.bound).logit())
        self.register_buffer("latent", self.origin.clone())
        self.register_buffer("off_diagonal", 1 - torch.eye(classes), persistent=False)

    @property
    def costs(self) -> Tensor:
        return self.settings.bound * self.latent.sigmoid()

    def reduce(self, scores: Tensor, truth: Tensor) -> Tensor:
        loss = super().reduce(scores, truth)
        shares = scores.softmax(0) * truth.sum(0)
        if self.settings.dice:
            loss = loss + self.settings.dice * dice(shares, truth, self.weight.to(truth))
        if self.training:
            self._learn(shares.detach(), truth)
        return loss

    def per_pixel(self, scores: Tensor, truth: Tensor) -> Tensor:
        settings = self.settings
        if settings.form == "margin":
            margins = settings.strength * (self.costs.log() * self.off_diagonal).to(truth) @ truth
            return surprise(scores + margins, (1 - settings.smoothing) * truth + settings.smoothing / self.classes)
        charges = (settings.e_shift + settings.e_slope * scores.softmax(0)).exp() - settings.e_constant
        penalty = (((self.costs * self.off_diagonal).to(truth) @ truth) * charges).sum(0)
        return surprise(scores, truth) / math.log(2) + settings.strength * penalty

    @torch.no_grad()
    def _learn(self, shares: Tensor, truth: Tensor) -> None:
        """Add S[i] - (1 - S[u]) / (n - 1) for every pixel, in one matrix product."""
        given = shares @ truth.T  # [i, u]: probability given to class i on pixels of class u
        if distributed.is_available() and distributed.is_initialized():
            distributed.all_reduce(given)
        pixels = given.sum(0)
        signal = (given - (pixels - given.diagonal()) / (self.classes - 1)) * self.off_diagonal
        if self.settings.reduction == "mean":
            signal = signal / pixels.clamp_min(1e-6)
        change = self.settings.rate * signal - self.settings.decay * (self.latent - self.origin)
        # A class absent from the batch tells us nothing, and one bad batch must not poison the costs.
        self.latent += (change * (pixels > 0)).nan_to_num(0, 0, 0)

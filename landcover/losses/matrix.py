"""Matrix-based cross-entropy, after Yousuf Rehman's poster: a loss that learns from confusion."""

import math
from collections.abc import Mapping

import torch
from torch import Tensor, distributed

from landcover.losses.base import PixelLoss, Weights, cross_entropy
from landcover.losses.dice import dice
from landcover.losses.settings import MatrixSettings

_PRIOR_PIXELS = 20  # imagined right ones, so that a few pixels of a rare class count for little


def cost_matrix(classes: int, named: Mapping[tuple[int, int], float]) -> Tensor:
    """Costs by [mapped, true]: one, except for those named by (true class, mapped class)."""
    costs = torch.ones(classes, classes)
    for (true, mapped), cost in named.items():
        costs[mapped, true] = cost
    return costs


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
        settings: MatrixSettings = MatrixSettings(),  # noqa: B008 (it is frozen)
        start: Mapping[tuple[int, int], float] | None = None,
    ) -> None:
        super().__init__(classes, weight)
        self.settings = settings
        costs = cost_matrix(classes, start or {})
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

    def reduce(self, scores: Tensor, one_hot: Tensor) -> Tensor:
        loss = super().reduce(scores, one_hot)
        shares = scores.softmax(0) * one_hot.sum(0)
        if self.settings.dice:
            loss = loss + self.settings.dice * dice(shares, one_hot, self.weight.to(one_hot))
        if self.training:
            self._learn(shares.detach(), one_hot)
        return loss

    def per_pixel(self, scores: Tensor, one_hot: Tensor) -> Tensor:
        settings = self.settings
        if settings.form == "margin":
            margins = settings.strength * (self.costs.log() * self.off_diagonal).to(one_hot) @ one_hot
            return cross_entropy(
                scores + margins, (1 - settings.smoothing) * one_hot + settings.smoothing / self.classes
            )
        charges = (settings.e_shift + settings.e_slope * scores.softmax(0)).exp() - settings.e_constant
        penalty = (((self.costs * self.off_diagonal).to(one_hot) @ one_hot) * charges).sum(0)
        return cross_entropy(scores, one_hot) / math.log(2) + settings.strength * penalty

    @torch.no_grad()
    def learn_held_out(self, confusion: Tensor) -> None:
        """Raise, for good, the cost of each mistake made on unseen ground. `confusion` counts [true, mapped].

        A network learns few labels by heart, and its training pixels then show no confusion to learn from.
        """
        counts = confusion.to(self.latent)
        shares = counts / (counts.sum(1, keepdim=True) + _PRIOR_PIXELS)
        change = self.settings.held_out * shares.T * self.off_diagonal
        self.origin += change
        self.latent += change

    @torch.no_grad()
    def _learn(self, shares: Tensor, one_hot: Tensor) -> None:
        """Add S[i] - (1 - S[u]) / (n - 1) for every pixel, in one matrix product."""
        given = shares @ one_hot.T  # [i, u]: probability given to class i on pixels of class u
        if distributed.is_available() and distributed.is_initialized():
            distributed.all_reduce(given)
        pixels = given.sum(0)
        signal = (given - (pixels - given.diagonal()) / (self.classes - 1)) * self.off_diagonal
        if self.settings.reduction == "mean":
            signal = signal / pixels.clamp_min(1e-6)
        change = self.settings.rate * signal - self.settings.decay * (self.latent - self.origin)
        # A class absent from the batch tells us nothing, and one bad batch must not poison the costs.
        self.latent += (change * (pixels > 0)).nan_to_num(0, 0, 0)

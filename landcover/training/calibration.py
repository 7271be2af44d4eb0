"""Fits the calibrator on the validation blocks."""

import math

import torch
from scipy import optimize
from torch import Tensor
from torch.nn import functional

from landcover.models.calibrator import Calibrator

_MOST_PIXELS = 20_000
_PRIOR_PIXELS = 10
_INDEPENDENT_PIXELS = 1000
"""Neighbours err together, so even a large validation set counts as no more than this."""


def fit_calibrator(logits: Tensor, labels: Tensor) -> Calibrator:
    """Make the mapped class's probability the chance that it is right. `logits` is (classes, pixels)."""
    calibrator = Calibrator(len(logits))
    every = 1 + len(labels) // _MOST_PIXELS
    logits, labels = logits[None, :, ::every, None].contiguous(), labels[::every]
    if not len(labels):
        return calibrator.requires_grad_(False)
    right = (logits.argmax(1).flatten() == labels).float()
    # A few imagined pixels at 80 % keep a small, faultless validation set from claiming certainty.
    right = (right * len(right) + 0.8 * _PRIOR_PIXELS) / (len(right) + _PRIOR_PIXELS)
    calibrator.sharpness.requires_grad_(False).fill_(matching_sharpness(logits, float(right.mean())))
    shared = torch.zeros((), requires_grad=True)
    optimiser = torch.optim.LBFGS(
        [calibrator.by_class, calibrator.by_lead, shared], max_iter=40, line_search_fn="strong_wolfe"
    )

    def misfit() -> Tensor:
        optimiser.zero_grad()
        confidence = calibrator(logits).amax(1).flatten().clamp(1e-5, 1 - 1e-5)
        caution = (
            8 * (calibrator.by_class - shared).square().sum() + 2 * calibrator.by_lead.square().sum() + shared.square()
        )
        value: Tensor = functional.binary_cross_entropy(confidence, right) + caution / min(
            len(right), _INDEPENDENT_PIXELS
        )
        value.backward()
        return value

    optimiser.step(misfit)
    return calibrator.requires_grad_(False)


def matching_sharpness(logits: Tensor, accuracy: float) -> float:
    """The log of the factor that makes mean confidence equal accuracy, or comes nearest to that."""

    def overconfidence(sharpness: float) -> float:
        return float((logits * math.exp(sharpness)).softmax(1).amax(1).mean()) - accuracy

    low, high = math.log(1e-2), math.log(1e3)
    if overconfidence(low) >= 0:
        return low
    if overconfidence(high) <= 0:
        return high
    return float(optimize.brentq(overconfidence, low, high, xtol=1e-4))

"""Makes probabilities mean what they say, whatever loss trained the network."""

import math

import torch
from torch import Tensor

from landcover.assessment.confusion import calibration_error, reliability_table

_MOST_PIXELS = 100_000
_PRIOR_PIXELS = 10


def fit_temperature(logits: Tensor, labels: Tensor) -> float:
    """The divisor for the logits (classes, pixels) that makes the mean confidence equal the accuracy.

    That targets the confidence of the mapped class, which users read. Maximum likelihood would
    also weigh the odds among the rejected classes, which margin and hinge losses distort.
    """
    every = 1 + len(labels) // _MOST_PIXELS
    logits, labels = logits[:, ::every].double(), labels[::every]
    if not len(labels):
        return 1.0
    # A few imagined pixels at 80 % keep a small, faultless validation set from claiming certainty.
    accuracy = ((logits.argmax(0) == labels).sum() + 0.8 * _PRIOR_PIXELS) / (len(labels) + _PRIOR_PIXELS)
    low, high = math.log(1e-3), math.log(1e2)
    for _ in range(24):
        middle = (low + high) / 2
        too_sure = (logits / math.exp(middle)).softmax(0).amax(0).mean() > accuracy
        low, high = (middle, high) if too_sure else (low, middle)
    return math.exp(middle)


def expected_calibration_error(logits: Tensor, labels: Tensor) -> float:
    confidence, mapped = torch.max(logits.softmax(0), 0)
    return calibration_error(reliability_table(confidence.numpy(), (mapped == labels).numpy()))

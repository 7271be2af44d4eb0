from torch import Tensor

from landcover.losses.base import PixelLoss, surprise


class CrossEntropy(PixelLoss):
    """-ln S[u]."""

    def per_pixel(self, scores: Tensor, truth: Tensor) -> Tensor:
        return surprise(scores, truth)

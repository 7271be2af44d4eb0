"""Random changes to a training batch's pixels, made on the model's device."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Jitter:
    noise: float = 0.0
    """On each pixel, in standard deviations of its band."""
    shift: float = 0.0
    """Of each tile's bands and of its contrast, likewise."""
    brightness: float = 0.0
    """The spread of the logarithm of a factor on each tile's imagery."""

    def relight(self, pixels: Tensor, imagery_bands: int) -> Tensor:
        """Before standardisation. Extra layers, which follow the imagery's bands, stay as they are."""
        if not self.brightness:
            return pixels
        is_imagery = torch.arange(pixels.shape[1], device=pixels.device)[:, None, None] < imagery_bands
        return pixels * (self.brightness * torch.randn(len(pixels), 1, 1, 1, device=pixels.device) * is_imagery).exp()

    def disturb(self, features: Tensor) -> Tensor:
        """After standardisation."""
        count, bands = features.shape[:2]
        if self.shift:
            draws = self.shift * torch.randn(count, bands + 1, 1, 1, device=features.device)
            features = features * (1 + draws[:, :1]) + draws[:, 1:]
        if self.noise:  # uniform, which is several times faster to draw than normal
            features = features + (torch.rand_like(features) - 0.5) * (self.noise * 12**0.5)
        return features

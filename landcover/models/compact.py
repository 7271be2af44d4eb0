"""The default network: a U-Net sized for satellite pixels, where a road is one pixel wide."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from landcover.models.architecture import Shape


def _repeat_edges(features: Tensor) -> Tensor:
    if not torch.compiler.is_compiling():
        return functional.pad(features, (1, 1, 1, 1), "replicate")
    # The compiler fails on the gradient of that padding when channels are last. Uncompiled, this form is slower.
    features = torch.cat([features[:, :, :1], features, features[:, :, -1:]], 2)
    return torch.cat([features[..., :1], features, features[..., -1:]], 3)


class _TileConv(nn.Conv2d):
    """Repeats a training tile's edge: zeros there would teach the network a border that maps do not have.

    In mapping the halo is cut off whatever pads it, so the faster zeros do.
    """

    def forward(self, features: Tensor) -> Tensor:
        if not self.training:
            return super().forward(features)
        return functional.conv2d(_repeat_edges(features), self.weight, stride=self.stride)


def _block(inputs: int, outputs: int, wide: bool = True, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        _TileConv(inputs, outputs, 3, stride, 1, bias=False) if wide else nn.Conv2d(inputs, outputs, 1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class Compact(nn.Module):
    """One level for each of the shape's widths, each half the size of the last, joined by additive skips.

    Nothing pools over the whole image, so a pixel depends on a bounded neighbourhood.
    Levels shrink by averaging, or if `strided` by skipping pixels, which aliases.
    """

    def __init__(self, channels: int, classes: int, shape: Shape, strided: bool = False) -> None:
        super().__init__()
        widths, self.coarseness = shape.widths, shape.coarseness
        self.shrink = nn.Identity() if strided else nn.AvgPool2d(2)
        self.stem = _block(channels * shape.coarseness**2, widths[0], wide=not shape.spectral_stem)
        self.down = nn.ModuleList(
            _block(finer, coarser, stride=2 if strided else 1) for finer, coarser in pairwise(widths)
        )
        self.bottom = _block(widths[-1], widths[-1])
        self.narrow = nn.ModuleList(nn.Conv2d(coarser, finer, 1, bias=False) for finer, coarser in pairwise(widths))
        # A 3×3 at full size would cost more than all the rest, and measured no better.
        self.up = nn.ModuleList(_block(width, width, wide=level > 0) for level, width in enumerate(widths[:-1]))
        self.dropout = nn.Dropout2d(shape.dropout)
        self.head = nn.Conv2d(widths[0], classes, 1)

    def forward(self, pixels: Tensor) -> Tensor:
        if self.coarseness > 1:
            pixels = functional.pixel_unshuffle(pixels, self.coarseness)
        skips = [self.stem(pixels)]
        for down in self.down:
            skips.append(down(self.shrink(skips[-1])))
        features = self.bottom(skips.pop())
        for narrow, up in zip(reversed(self.narrow), reversed(self.up), strict=True):
            features = up(skips.pop() + functional.interpolate(narrow(self.dropout(features)), scale_factor=2.0))
        logits: Tensor = self.head(features)
        if self.coarseness > 1:
            return functional.interpolate(logits, scale_factor=float(self.coarseness), mode="bilinear")
        return logits

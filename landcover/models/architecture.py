"""What it takes to build a network again. This module needs no torch, so that a run opens without it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Shape:
    """The size of a `compact` network. The defaults are those of every run before format 4."""

    widths: tuple[int, ...] = (32, 32, 48, 64)
    """The features at each level. Each level is half the size of the last."""
    coarseness: int = 1
    """The first level takes squares of this many pixels a side as one."""
    spectral_stem: bool = False
    """Whether the first layer sees each pixel alone."""
    dropout: float = 0.2

    @property
    def stride(self) -> int:
        return int(self.coarseness * 2 ** (len(self.widths) - 1))

    @property
    def halo(self) -> int:
        """How far the network sees past a window that is aligned to its stride, rounded up to that stride."""
        return 4 * self.stride


@dataclass(frozen=True)
class Architecture:
    model: str
    shape: Shape | None = None
    """Only for `compact`."""
    normalises: bool = False
    """Only for `rcnn`: whether its dense layer has batch normalisation, as from format 4 on."""

    @property
    def is_library(self) -> bool:
        """Whether smp builds it. Such a network sees further than any halo."""
        return ":" in self.model

"""What can be set in a loss. This module needs no torch, so that a config is checked at once."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from landcover.losses.base import Weights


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
    held_out: float = 3.0
    """How far the confusion of ground that did not train moves the costs' start."""
    reduction: Literal["mean", "sum"] = "mean"
    """How a batch's signals combine for each true class. `sum` is the poster's per-pixel rule."""

    def __post_init__(self) -> None:
        limits = {
            "strength, dice, rate and held_out cannot be negative": min(
                self.strength, self.dice, self.rate, self.held_out
            )
            >= 0,
            "smoothing and decay lie between 0 and 1": 0 <= self.smoothing <= 1 and 0 <= self.decay <= 1,
            "bound lies above 1": self.bound > 1,
        }
        for limit, holds in limits.items():
            if not holds:
                raise ValueError(limit)


POSTER = MatrixSettings(form="penalty", strength=1.0, dice=0.0, rate=0.08, held_out=0.0)


@dataclass(frozen=True)
class LossOptions:
    weight: "Weights" = None
    shares: "Weights" = None
    """Each class's share of the training pixels, for `ce-weighted`."""
    costs: Mapping[tuple[int, int], float] = field(default_factory=dict)
    """Starting costs by (true class, mapped class)."""
    matrix: Mapping[str, Any] = field(default_factory=dict)
    """Changes to `MatrixSettings`."""
    mpce_floor: float = 0.25

"""A network with its normalisation: pixel values in, logits out. Its `calibrator` makes probabilities of them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from landcover.losses.matrix import cost_matrix
from landcover.models.calibrator import Calibrator
from landcover.models.table import Channels

_MOST_DEVIATIONS = 30.0


class Compression(NamedTuple):
    """A band enters as ln(value + knee), which has this mean and deviation."""

    knee: float
    mean: float
    deviation: float


class Classifier(nn.Module):
    """Takes (N, bands, H, W) with NaN for missing values, which become the training mean."""

    mean: Tensor
    deviation: Tensor
    costs: Tensor | None
    """[mapped, true], zero on the diagonal; None unless the user named a cost."""
    logarithm: Tensor | None
    """The fields of each band's `Compression`, with a knee of zero if it has none; None if no band has one."""

    def __init__(
        self, network: nn.Module, channels: Channels, classes: int, mean: Sequence[float], deviation: Sequence[float]
    ) -> None:
        super().__init__()
        self.network, self.channels = network, channels
        self.register_buffer("mean", torch.tensor(mean).float()[:, None, None])
        self.register_buffer("deviation", torch.tensor(deviation).float()[:, None, None])
        self.calibrator = Calibrator(classes).requires_grad_(False)
        self.register_buffer("costs", None)
        self.register_buffer("logarithm", None)
        self.brightness = 0.0
        """In training, the spread of the logarithm of a random factor on each tile's imagery."""

    @property
    def classes(self) -> int:
        return len(self.calibrator.by_class)

    def compress(self, bands: Sequence[Compression | None]) -> None:
        """Take a logarithm of these bands before standardising them."""
        if any(bands):
            self.logarithm = torch.tensor([band or (0, 0, 1) for band in bands]).float().T[..., None, None]

    def name_costs(self, named: Mapping[tuple[int, int], float]) -> None:
        """Let these costs, by (true class, mapped class), decide close calls."""
        self.costs = cost_matrix(self.classes, named).fill_diagonal_(0) if named else None

    def forward(self, pixels: Tensor) -> Tensor:
        dates, per_date, extras, flags_extras = self.channels
        missing = pixels.isnan()
        if self.training and self.brightness:
            is_imagery = torch.arange(pixels.shape[1], device=pixels.device)[:, None, None] < dates * per_date
            pixels = (
                pixels * (self.brightness * torch.randn(len(pixels), 1, 1, 1, device=pixels.device) * is_imagery).exp()
            )
        features = (pixels - self.mean) / self.deviation
        if self.logarithm is not None:
            knee, mean, deviation = self.logarithm
            features = torch.where(knee > 0, ((pixels.clamp_min(0) + knee).log() - mean) / deviation, features)
        # Clamped so that one wild value cannot swamp its neighbours.
        features = torch.where(missing, 0.0, features).clamp(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
        if extras and flags_extras:
            features = torch.cat([features, missing[:, dates * per_date :].to(features.dtype)], 1)
        if dates > 1:
            features = torch.cat([features, missing[:, : dates * per_date : per_date].to(features.dtype)], 1)
        logits: Tensor = self.network(features).float()
        return logits if self.training or self.costs is None else weigh_by_cost(logits, self.costs)


def weigh_by_cost(logits: Tensor, costs: Tensor) -> Tensor:
    """Divide each class's odds by what it would cost, on average, if it were wrong.

    Costs in the loss alone hardly move a map: the network learns its training pixels by heart.
    """
    # Odds will do for a ratio, and ONNX Runtime's softmax is slow on this axis.
    odds = (logits - logits.amax(1, keepdim=True)).exp()
    ordinary = (costs > 0).to(costs.dtype)
    weighted = functional.conv2d(odds, costs[..., None, None]).float() + 1e-9
    unweighted = functional.conv2d(odds, ordinary[..., None, None]).float() + 1e-9
    return logits - (weighted / unweighted).log()

"""A network with its normalisation: pixel values in, logits out. Its `calibrator` makes probabilities of them."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from landcover.models.calibrator import Calibrator
from landcover.models.table import Inputs

_MOST_DEVIATIONS = 30.0


class Classifier(nn.Module):
    """Takes (N, bands, H, W) with NaN for missing values, which become the training mean."""

    mean: Tensor
    deviation: Tensor

    def __init__(
        self, network: nn.Module, inputs: Inputs, classes: int, mean: Sequence[float], deviation: Sequence[float]
    ) -> None:
        super().__init__()
        self.network, self.inputs = network, inputs
        self.register_buffer("mean", torch.tensor(mean).float()[:, None, None])
        self.register_buffer("deviation", torch.tensor(deviation).float()[:, None, None])
        self.calibrator = Calibrator(classes).requires_grad_(False)

    def forward(self, pixels: Tensor) -> Tensor:
        missing = pixels.isnan()
        # Clamped so that one wild value cannot swamp its neighbours.
        features = torch.where(missing, 0.0, (pixels - self.mean) / self.deviation).clamp(
            -_MOST_DEVIATIONS, _MOST_DEVIATIONS
        )
        dates, per_date, _ = self.inputs
        if dates > 1:
            features = torch.cat([features, missing[:, : dates * per_date : per_date].to(features.dtype)], 1)
        logits: Tensor = self.network(features).float()
        return logits

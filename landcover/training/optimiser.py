"""The optimisers and the learning-rate schedule."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

_MUON_RATE = 8.0  # times the rate of the other parameters


class Muon(torch.optim.Optimizer):
    """Momentum with each update made near-orthogonal (Jordan et al. 2024).

    torch's own takes only matrices, and works in bfloat16, which many CPUs merely emulate.
    """

    def __init__(self, filters: Iterable[Tensor], lr: float, weight_decay: float = 0.1, momentum: float = 0.9) -> None:
        super().__init__(filters, {"lr": lr, "weight_decay": weight_decay, "momentum": momentum})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                state = self.state[weight]
                if not state:
                    state["velocity"] = torch.zeros_like(weight)
                state["velocity"].lerp_(weight.grad, 1 - group["momentum"])
                ahead = weight.grad.lerp(state["velocity"], group["momentum"])
                update = _orthogonalise(ahead.flatten(1)).view(weight.shape)
                weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update, alpha=group["lr"])


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Five Newton-Schulz rounds, which bring every singular value close to one."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalise(matrix.T).T.contiguous()
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix


def make_optimisers(model: nn.Module, kind: str, rate: float) -> list[torch.optim.Optimizer]:
    """Each parameter group carries its `peak` rate, which the schedule scales."""
    filters: list[Tensor] = []
    others: list[Tensor] = []
    for name, parameter in model.named_parameters():
        if not parameter.requires_grad:
            continue
        hidden = kind == "muon" and parameter.ndim == 4 and ".head." not in name
        (filters if hidden else others).append(parameter)
    on_gpu = others[0].is_cuda
    optimisers: list[torch.optim.Optimizer] = [
        torch.optim.AdamW(
            others, rate, betas=(0.9, 0.99), weight_decay=0.0 if filters else 0.01, fused=on_gpu, foreach=not on_gpu
        )
    ]
    if filters:
        optimisers.append(Muon(filters, _MUON_RATE * rate))
    for optimiser in optimisers:
        optimiser.param_groups[0]["peak"] = optimiser.param_groups[0]["lr"]
    return optimisers


def schedule(step: int, steps: int) -> float:
    """A short warm-up, a plateau, then a straight fall to zero over the last 70 %."""
    return min((step + 1) / (0.05 * steps), 1.0, (1 - step / steps) / 0.7)

"""One training step, and all the state that the next depends on. Needs only torch."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, distributed, nn

from landcover.losses import PixelLoss
from landcover.models.classifier import Classifier
from landcover.models.device import Hardware
from landcover.training.optimiser import make_optimisers


class Trainer:
    """Nothing in `step` reads a value back from the device, so a GPU never waits for the host."""

    def __init__(
        self,
        model: Classifier,
        loss: PixelLoss,
        hardware: Hardware,
        optimiser: str,
        rate: float,
        compile: bool = False,
        loss_stride: int = 1,
    ) -> None:
        """The loss looks at every `loss_stride`th row and column, which is enough for a coarse network."""
        self.hardware, self._loss_stride = hardware, loss_stride
        self.model = model.to(hardware.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.loss = loss.to(hardware.device)
        self.optimisers = make_optimisers(self.model, optimiser, rate)
        self.scaler = torch.amp.GradScaler(hardware.device.type, enabled=hardware.dtype == torch.float16)
        self.loss_sum = torch.zeros((), device=hardware.device)
        self._forward: Any = self.model
        if distributed.is_available() and distributed.is_initialized():
            # Some smp decoders hold layers that they never call.
            self._forward = nn.parallel.DistributedDataParallel(self.model, find_unused_parameters=optimiser != "muon")
        if compile:
            self._forward = torch.compile(self._forward)

    def step(self, pixels: Tensor, labels: Tensor, lr_factor: float) -> Tensor:
        """Learn from tiles (N, bands, H, W) at `lr_factor` times the peak rate, and return their logits."""
        if not self.model.training:
            self.model.train()
        with self.hardware.autocast():
            logits: Tensor = self._forward(pixels)
        every = self._loss_stride
        loss = self.loss(logits[..., ::every, ::every], labels[:, ::every, ::every])
        self.scaler.scale(loss).backward()
        for optimiser in self.optimisers:
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * lr_factor
            self.scaler.step(optimiser)
            optimiser.zero_grad()
        self.scaler.update()
        self.loss_sum += loss.detach()
        return logits.detach()

    def state(self) -> dict[str, Tensor]:
        """Flat, as safetensors stores it."""
        state = {
            "loss_sum": self.loss_sum,
            **prefixed("model", self.model.state_dict()),
            **prefixed("loss", self.loss.state_dict()),
        }
        for number, optimiser in enumerate(self.optimisers):
            for index, slots in optimiser.state_dict()["state"].items():
                state |= prefixed(f"optimiser{number}.{index}", slots)
        return state

    def restore(self, state: Mapping[str, Tensor]) -> None:
        self.loss_sum.copy_(state["loss_sum"])
        self.model.load_state_dict(under("model", state))
        self.loss.load_state_dict(under("loss", state))
        for number, optimiser in enumerate(self.optimisers):
            slots: dict[int, dict[str, Tensor]] = {}
            parameters = optimiser.param_groups[0]["params"]
            for key, value in under(f"optimiser{number}", state).items():
                index, slot = key.split(".")
                like = parameters[int(index)]  # the same memory layout gives the same rounding
                slots.setdefault(int(index), {})[slot] = (
                    torch.empty_like(like).copy_(value) if value.shape == like.shape else value
                )
            optimiser.load_state_dict({"state": slots, "param_groups": optimiser.state_dict()["param_groups"]})


def prefixed(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {f"{prefix}.{key}": value for key, value in tensors.items()}


def under(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {key.removeprefix(f"{prefix}."): value for key, value in tensors.items() if key.startswith(f"{prefix}.")}

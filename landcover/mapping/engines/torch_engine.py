"""Inference through torch: on GPUs, in reduced precision, and for models with no ONNX graph."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from landcover.mapping.engines.base import Decision, Engine
from landcover.models.device import Hardware, as_memory_error
from landcover.runs.folder import Run
from landcover.runs.weights import load_classifier

_CARD_BYTES_PER_PIXEL = 3000  # generous for a ResNet U-Net; a window that still fails is halved


class TorchEngine(Engine):
    def __init__(self, run: Run, hardware: Hardware) -> None:
        self._hardware = hardware
        self._model = load_classifier(run).to(hardware.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.window = (512, 512 * int(np.clip(hardware.memory // (_CARD_BYTES_PER_PIXEL * 512**2), 1, 16)))

    def decide(self, pixels: NDArray[np.float32], keep: tuple[slice, slice], probabilities: bool) -> Decision:
        # Decided on the device, so that one byte a pixel comes back.
        return self._decide(self._logits(pixels)[:, *keep], probabilities)

    def logits(self, pixels: NDArray[np.float32]) -> NDArray[np.float32]:
        return self._logits(pixels).cpu().numpy()

    def decide_from(self, logits: NDArray[np.float32], probabilities: bool) -> Decision:
        return self._decide(torch.from_numpy(logits), probabilities)

    @torch.inference_mode()
    def _logits(self, pixels: NDArray[np.float32]) -> Tensor:
        with as_memory_error(), self._hardware.autocast():
            batch = torch.from_numpy(pixels)[None].to(self._hardware.device)
            logits: Tensor = self._model(batch.contiguous(memory_format=torch.channels_last))[0]
        return logits

    @torch.inference_mode()
    def _decide(self, logits: Tensor, probabilities: bool) -> Decision:
        with as_memory_error():
            logits = logits.to(self._hardware.device)
            outputs = logits.max(0).indices.to(torch.uint8).cpu().numpy()
            return Decision(outputs, self._model.calibrator(logits[None])[0].cpu().numpy() if probabilities else None)

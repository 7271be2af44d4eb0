"""Runs a stored model on one window of pixels."""

import os
import platform
import shutil
import sys
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from landcover.models.run import CALIBRATION_GRAPH, GRAPH, Run
from landcover.parallel import usable_cores


class Decision(NamedTuple):
    outputs: NDArray[np.uint8]
    """The network output that wins at each pixel."""
    probabilities: NDArray[np.float32] | None


class Engine(ABC):
    window: tuple[int, int]
    """The most rows and columns to classify at once."""
    threads: int = 1
    """How many windows may run side by side."""

    @abstractmethod
    def decide(self, pixels: NDArray[np.float32], keep: tuple[slice, slice], probabilities: bool) -> Decision:
        """Classify (bands, rows, columns) and return the part `keep`. Raises MemoryError if it is too large."""


class OnnxEngine(Engine):
    window = (512, 512)

    def __init__(self, run: Run, cores: int) -> None:
        from landcover.models.onnx import open_session

        # Whole windows side by side scale better than threads within one.
        self.threads = min(cores, 4)
        self._session = open_session(run.read(GRAPH), cores // self.threads)
        self._calibration = open_session(run.read(CALIBRATION_GRAPH), cores // self.threads)

    def decide(self, pixels: NDArray[np.float32], keep: tuple[slice, slice], probabilities: bool) -> Decision:
        logits = self._session.run(None, {"pixels": np.ascontiguousarray(pixels[None])})[0][0][:, *keep]
        # Several times faster than argmax over a short first axis.
        best, outputs = logits[0].copy(), np.zeros(logits.shape[1:], np.uint8)
        for output, scores in enumerate(logits[1:], 1):
            np.maximum(outputs, (scores > best) * np.uint8(output), out=outputs)
            np.maximum(best, scores, out=best)
        if not probabilities:
            return Decision(outputs, None)
        return Decision(outputs, self._calibration.run(None, {"pixels": np.ascontiguousarray(logits[None])})[0][0])


def _may_have_gpu() -> bool:
    """A guess that errs towards yes. Asking torch takes seconds."""
    on_apple_silicon = sys.platform == "darwin" and platform.machine() == "arm64"
    return (
        on_apple_silicon
        or bool(shutil.which("nvidia-smi"))
        or any(map(os.path.exists, ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")))
    )


def open_engine(run: Run, device: str = "auto", precision: str = "auto", cores: int | None = None) -> Engine:
    onnx_will_do = GRAPH in run.info.checksums and precision in ("auto", "float32")
    if not (onnx_will_do and (device == "cpu" or (device == "auto" and not _may_have_gpu()))):
        from landcover.mapping.torch_engine import TorchEngine
        from landcover.models.device import choose_hardware

        hardware = choose_hardware(device, precision)
        if hardware.device.type != "cpu" or not onnx_will_do:
            return TorchEngine(run, hardware)
    return OnnxEngine(run, cores or usable_cores())

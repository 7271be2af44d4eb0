"""Inference through ONNX Runtime, the default on a CPU."""

import numpy as np
from numpy.typing import NDArray

from landcover.mapping.engines.base import Decision, Engine
from landcover.runs.folder import CALIBRATION_GRAPH, GRAPH, Run
from landcover.runs.onnx_session import open_session, run_session


class OnnxEngine(Engine):
    window = (512, 512)

    def __init__(self, run: Run, cores: int) -> None:
        # Whole windows side by side scale better than threads within one.
        self.threads = min(cores, 4)
        self._session = open_session(run.read(GRAPH), cores // self.threads)
        self._calibration = open_session(run.read(CALIBRATION_GRAPH), cores // self.threads)

    def decide(self, pixels: NDArray[np.float32], keep: tuple[slice, slice], probabilities: bool) -> Decision:
        return self.decide_from(self.logits(pixels)[:, *keep], probabilities)

    def logits(self, pixels: NDArray[np.float32]) -> NDArray[np.float32]:
        return run_session(self._session, pixels)

    def decide_from(self, logits: NDArray[np.float32], probabilities: bool) -> Decision:
        # Several times faster than argmax over a short first axis.
        best, outputs = logits[0].copy(), np.zeros(logits.shape[1:], np.uint8)
        for output, scores in enumerate(logits[1:], 1):
            np.maximum(outputs, (scores > best) * np.uint8(output), out=outputs)
            np.maximum(best, scores, out=best)
        if not probabilities:
            return Decision(outputs, None)
        return Decision(outputs, run_session(self._calibration, logits))

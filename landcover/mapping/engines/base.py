"""What every engine offers."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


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

    @abstractmethod
    def logits(self, pixels: NDArray[np.float32]) -> NDArray[np.float32]:
        """The first half of `decide`, for a caller that blends windows."""

    @abstractmethod
    def decide_from(self, logits: NDArray[np.float32], probabilities: bool) -> Decision:
        """The second half."""

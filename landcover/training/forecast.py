"""Says how long training will take, from the pace of its first steps on this machine."""

import time
from itertools import pairwise
from statistics import median

from landcover.support.progress import log

_TIMED_STEPS = 8


class Forecast:
    def __init__(self, steps: int) -> None:
        self._steps, self._is_over = steps, False
        self._ends: list[float] = []

    def note(self, done: int) -> None:
        """Call this after each step."""
        if self._is_over:
            return
        self._ends.append(time.monotonic())
        if len(self._ends) > _TIMED_STEPS:
            self._is_over = True
            pace = median(later - earlier for earlier, later in pairwise(self._ends))
            log.info("Expected time: about %s of training", as_duration(pace * (self._steps - done)))


def as_duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} minutes" if seconds < 6000 else f"{seconds / 3600:.1f} hours"

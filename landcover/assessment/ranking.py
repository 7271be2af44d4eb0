"""Sums up trials over seeds, and says whether two contenders differ."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from landcover.assessment.confusion import Totals, worst_confusion

NO_DIFFERENCE = "no difference"
MEASURES = {"overall_accuracy": 1, "mean_iou": 1, "worst_confusion": -1}
"""Each with the sign of an improvement."""


class Trial(NamedTuple):
    confusion: list[list[int]]
    history: list[dict[str, Any]]
    seconds: float


class Difference(NamedTuple):
    mean: float
    low: float
    high: float
    verdict: str


def paired_difference(values: Sequence[float], baseline: Sequence[float], sign: int = 1) -> Difference:
    """The mean difference between runs with the same seed, with Student's 95 % interval."""
    from scipy.special import stdtrit

    gaps = np.subtract(values, baseline)
    mean = float(gaps.mean())
    if len(gaps) < 2:
        return Difference(mean, np.nan, np.nan, "needs two seeds")
    margin = float(stdtrit(len(gaps) - 1, 0.975) * gaps.std(ddof=1) / np.sqrt(len(gaps)))
    verdict = NO_DIFFERENCE if abs(mean) <= margin else "better" if sign * mean > 0 else "worse"
    return Difference(mean, mean - margin, mean + margin, verdict)


def least_class_pixels(trial: Trial) -> int:
    """A class with fewer validation pixels cannot be the worst confusion: its share is mostly chance."""
    return int(np.clip(np.sum(trial.confusion) // 100, 1, 200))


def measure(trials: Sequence[Trial]) -> dict[str, list[float]]:
    totals = Totals.of(np.array([trial.confusion for trial in trials]))
    worst = [worst_confusion(np.array(trial.confusion), least_class_pixels(trial))[0] for trial in trials]
    return {
        "overall_accuracy": totals.overall_accuracy.tolist(),
        "mean_iou": totals.mean_iou.tolist(),
        "worst_confusion": worst,
    }


def summarise(
    trials: Sequence[Trial], baseline: Sequence[Trial] | None, names: Sequence[str], target: float
) -> Mapping[str, Any]:
    own = measure(trials)
    _, pair = worst_confusion(
        np.sum([trial.confusion for trial in trials], axis=0), least_class_pixels(trials[0]) * len(trials)
    )
    arrivals = [
        next((entry["step"] for entry in trial.history if entry["overall_accuracy"] >= target), np.inf)
        for trial in trials
    ]
    return {
        **{name: float(np.mean(values)) for name, values in own.items()},
        "worst_pair": pair and f"{names[pair.reference]} mapped as {names[pair.mapped]}",
        "steps_to_target": float(np.median(arrivals)),
        "seconds": float(np.mean([trial.seconds for trial in trials])),
        "by_seed": own,
        "differences": {
            name: paired_difference(own[name], measure(baseline)[name], sign)._asdict()
            for name, sign in MEASURES.items()
            if baseline
        },
    }

"""Worst confusion against accuracy, as the matrix loss, class weights and logit adjustment each push harder."""

from argparse import Namespace
from collections import defaultdict

import numpy as np
from matplotlib.figure import Figure

from bench.folds import ADJUSTMENTS, trials
from bench.harness import show
from bench.scoring import Figures, figures

_STRENGTHS = (2, 4, 8)
_POWERS = (0.5, 1.0)
_MARKERS = {"matrix loss, by strength": "o", "class weights, by power": "s", "logit adjustment, by amount": "^"}


def tradeoff(options: Namespace) -> None:
    """The first of `--variants` applies to every trial. Writes tradeoff.png in `--work`."""
    matrix, weights, adjustment = _MARKERS
    points = {f"loss: matrix, matrix: {{strength: {value}}}": (matrix, float(value)) for value in _STRENGTHS}
    points |= {f"loss: ce, rarity_weight: {power}": (weights, power) for power in (0.0, *_POWERS)}
    points = {f"{options.variants[0]}, {variant}": point for variant, point in points.items()}
    scores: dict[tuple[str, float], list[Figures]] = defaultdict(list)
    for _, variant, confusions in trials(options, list(points)):
        scores[points[variant]] += map(figures, confusions[:, 0])
        if points[variant] == (weights, 0):  # plain cross-entropy
            for at, amount in enumerate(ADJUSTMENTS):
                scores[adjustment, amount] += map(figures, confusions[:, at])
    show("method", "setting", "accuracy", "mean IoU", "worst confusion")
    figure = Figure((6, 4), dpi=110, layout="constrained")
    axes = figure.subplots()
    for method, marker in _MARKERS.items():
        means = {value: np.mean(each, axis=0) for (name, value), each in scores.items() if name == method}
        for value, mean in means.items():
            show(method, value, *mean)
            axes.annotate(f"{value:g}", mean[::2], xytext=(4, 5), textcoords="offset points")
        axes.plot(*np.array(list(means.values())).T[::2], marker=marker, label=method)
    axes.set(xlabel="Overall accuracy (higher is better)", ylabel="Worst confusion (lower is better)")
    axes.legend()
    figure.savefig(options.work / "tradeoff.png")

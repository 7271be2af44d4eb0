"""Extremely randomised trees on each pixel and its surroundings. They err in other ways than a network does."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from landcover.runs.experience import Reduction, Vectors, reduced
from landcover.support.neighbourhoods import local_mean
from landcover.support.threads import usable_cores
from landcover.training.spots import Spot, surroundings
from landcover.training.store import PixelArray

_MEANS, _DEVIATIONS = (3, 9, 25), (3, 9)
REACH = max(_MEANS) // 2


def context_features(spots: Sequence[Spot], pixels: PixelArray, reductions: Sequence[Reduction]) -> Vectors:
    """The bands, their means and their deviations around each chosen pixel."""
    rows = []
    for image, chosen in surroundings(spots, pixels, REACH):
        columns: list[Vectors] = []
        for layer in reduced(reductions, image):
            means = {side: local_mean(layer, side)[chosen] for side in (1, *_MEANS)}
            columns += means.values()
            variances = [local_mean(layer**2, side)[chosen] - means[side] ** 2 for side in _DEVIATIONS]
            columns += [np.sqrt(variance.clip(0)) for variance in variances]
        rows.append(np.nan_to_num(np.hstack(columns)))
    return np.concatenate(rows)


def vote_of_trees(
    known: Vectors, classes: NDArray[np.uint8], asked: Vectors, class_count: int, trees: int, seed: int
) -> NDArray[np.float32]:
    """Probabilities by (class, asked pixel)."""
    from sklearn.ensemble import ExtraTreesClassifier

    forest = ExtraTreesClassifier(trees, class_weight="balanced", n_jobs=usable_cores(), random_state=seed)
    forest.fit(known, classes).set_params(n_jobs=1)  # threads would add up their votes in any order
    votes = np.zeros((class_count, len(asked)), np.float32)
    votes[forest.classes_] = forest.predict_proba(asked).T
    return votes

"""Chooses the places most worth labelling: doubtful ones, of many kinds, and well apart."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from landcover.support.scores import Floats

GAP = 8
"""The pixels between a suggestion and any other, or any label."""
_SHORTLIST = 40  # places for each suggestion
_OFTEN_CONFUSED = 0.1


class Places(NamedTuple):
    """A sample of the unlabelled pixels."""

    points: Floats
    """(column, row)."""
    rivals: NDArray[np.intp]
    """The likeliest class and the next."""
    doubt: NDArray[np.float32]
    """One less the lead of the likeliest class, averaged nearby so that a mere edge counts for little."""
    unfamiliarity: NDArray[np.float32]
    looks: NDArray[np.float32]
    """Places that look alike lie close together in these columns."""

    @classmethod
    def joined(cls, parts: Sequence["Places"]) -> "Places":
        return cls(*(np.concatenate(column) for column in zip(*parts, strict=True)))

    def take(self, kept: Any) -> "Places":
        columns: list[Any] = [column[kept] for column in self]
        return Places(*columns)


class Stakes(NamedTuple):
    """By pair of classes, in either order."""

    confusion: Floats
    """The larger share of one that validation mapped as the other."""
    costs: Floats


def choose_places(places: Places, stakes: Stakes, count: int) -> Places:
    """Up to `count`, the most useful first. Each stands for a group of doubtful places that look alike."""
    first, second = places.rivals.T
    worth = places.doubt * (1 + stakes.confusion[first, second]) * np.sqrt(stakes.costs[first, second])
    worth = np.maximum(worth, places.unfamiliarity > 1) + 1e-6
    # Drawn by lot, since the very highest would all be of one kind.
    lots = np.random.default_rng(0).exponential(size=len(worth)) / worth**4
    shortlist = np.argsort(lots)[: min(_SHORTLIST * count, max(count, len(worth) // 4))]
    places, worth = places.take(shortlist), worth[shortlist]
    # Grouped apart, since unfamiliar places differ so widely that they would take most groups.
    is_unfamiliar = places.unfamiliarity > 1
    unfamiliar = math.ceil(count * is_unfamiliar.mean())
    groups = _groups(places.looks, worth, np.flatnonzero(is_unfamiliar), unfamiliar)
    groups += _groups(places.looks, worth, np.flatnonzero(~is_unfamiliar), count - unfamiliar)
    groups.sort(key=lambda group: -worth[group].sum())
    groups += [np.argsort(-worth)] * count  # in place of those that lie wholly beside a chosen place
    is_free, chosen = np.ones(len(worth), bool), list[int]()
    for group in groups:
        if len(chosen) < count and len(free := group[is_free[group]]):
            chosen.append(int(free[0]))
            is_free &= np.abs(places.points - places.points[free[0]]).max(axis=1) >= GAP
    return places.take(chosen)


def _groups(looks: NDArray[np.float32], worth: Floats, among: NDArray[np.intp], count: int) -> list[NDArray[np.intp]]:
    """Each with its most typical place first."""
    from sklearn.cluster import KMeans

    looks, worth = looks[among], worth[among]
    if not (count := min(count, len(np.unique(looks, axis=0)))):
        return []
    clusters = KMeans(count, n_init=1, max_iter=20, random_state=0).fit(looks, sample_weight=worth)
    order = np.argsort(np.linalg.norm(looks - clusters.cluster_centers_[clusters.labels_], axis=1) / worth)
    return [among[order[clusters.labels_[order] == group]] for group in range(count)]


def reasons_for(places: Places, stakes: Stakes, names: Sequence[str]) -> list[str]:
    reasons = []
    for pair, unfamiliarity in zip(np.sort(places.rivals).tolist(), places.unfamiliarity, strict=True):
        either = " or ".join(names[position] for position in pair)
        if unfamiliarity > 1:
            reasons.append("unfamiliar: unlike any label")
        elif stakes.costs[*pair] > 1:
            reasons.append(f"costly to confuse: {either}")
        elif stakes.confusion[*pair] >= _OFTEN_CONFUSED:
            reasons.append(f"often confused: {either}")
        else:
            reasons.append(f"uncertain: {either}")
    return reasons

"""A random order in which no group has to wait for a larger one."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import TypeVar

import numpy as np

Item = TypeVar("Item")


def in_turns(groups: Sequence[Sequence[Item]], random: np.random.Generator) -> list[Item]:
    """A random item of each group, then another of each, and so on."""
    shuffled = [[group[at] for at in random.permutation(len(group))] for group in groups]
    return [item for turn in zip_longest(*shuffled) for item in turn if item is not None]

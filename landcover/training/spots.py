"""Chosen pixels of the store, in windows small enough to read with their surroundings."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from landcover.geo.windows import PixelWindow
from landcover.support.neighbourhoods import Image
from landcover.training.data import Chip
from landcover.training.store import PixelArray

_SIDE = 64


class Spot(NamedTuple):
    chip: Chip
    window: PixelWindow
    mask: NDArray[np.bool_]


def find_spots(chips: Sequence[Chip], chosen: Callable[[Chip], NDArray[np.bool_]], side: int = _SIDE) -> list[Spot]:
    """`chosen` marks pixels of a chip's core."""
    spots = []
    for chip in chips:
        mask = chosen(chip)
        for square in chip.core.split(side, side):
            if window := square.around(mask[square.within(chip.core)]):
                spots.append(Spot(chip, window, mask[window.within(chip.core)].copy()))
    return spots


def gather(spots: Sequence[Spot], array: PixelArray) -> NDArray[Any]:
    """The rows of `array` at the chosen pixels. Everything here keeps this order."""
    return np.concatenate([array.take(slice(0)), *(chip.read(array, window)[mask] for chip, window, mask in spots)])


def surroundings(spots: Sequence[Spot], pixels: PixelArray, reach: int) -> Iterator[tuple[Image, NDArray[np.bool_]]]:
    """Each spot's imagery out to `reach`, and the chosen pixels in it."""
    for chip, window, mask in spots:
        yield chip.read(pixels, window.grow(reach), np.nan), np.pad(mask, reach)

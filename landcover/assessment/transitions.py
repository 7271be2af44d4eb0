"""What changed between two maps, with likely flicker kept apart."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from landcover.assessment.classmap import ClassMap
from landcover.assessment.flicker import Flicker
from landcover.geo.measure import on_earth, pixel_hectares
from landcover.geo.windows import PixelWindow
from landcover.legend import UNLABELLED
from landcover.support.progress import progress
from landcover.support.scores import Floats
from landcover.support.threads import in_background, usable_cores


@dataclass(frozen=True)
class Transitions:
    """Hectares (pixels, with no CRS) by (class before, class after)."""

    certain: Floats
    uncertain: Floats


def tally_change(
    before: ClassMap,
    after: ClassMap,
    flicker: Flicker,
    observe: Callable[[PixelWindow, NDArray[np.uint16]], None],
) -> Transitions:
    """Both maps must be in one legend of n classes; `after` is read on the grid of `before`.

    `observe` gets each window as before × n + after, with n² for uncertain change and more for nodata.
    """
    classes, grid = len(before.legend), before.grid
    cells = classes**2

    def work(window: PixelWindow) -> Floats:
        wider = window.grow(flicker.reach).intersect(grid.window) or window
        old, new = before.read(wider), after.read(wider, grid)
        doubtful = flicker.find(wider, old, new)[window.within(wider)]
        old, new = old[window.within(wider)], new[window.within(wider)]
        pairs = old.astype(np.uint16) * classes + new
        both = (old != UNLABELLED) & (new != UNLABELLED)
        observe(window, np.where(both, np.where(doubtful, np.uint16(cells), pairs), np.uint16(cells + 1)))
        area = pixel_hectares(grid, window) if on_earth(grid) else 1.0
        keys = (pairs.astype(np.int32) + cells * doubtful)[both]
        return np.asarray(np.bincount(keys, np.broadcast_to(area, window.shape)[both], 2 * cells), float)

    total, chunks = np.zeros(2 * cells), before.chunks()
    with progress("Comparing", len(chunks)) as advance:
        for part in in_background(work, chunks, min(usable_cores(), 4)):
            total += part
            advance()
    return Transitions(*total.reshape(2, classes, classes))

"""Seamless maps from networks that see further than any halo.

The scene is cut into overlapping tiles on a grid fixed to its corner, and each tile fades into the next.
A tile always holds the same pixels, so a pixel's class does not depend on which window asked for it.
"""

import threading

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from landcover.geo.windows import PixelWindow
from landcover.imagery.scene import Pixels
from landcover.mapping.engines.base import Engine

PITCH = 512
_OVERLAP = 64
_STRIDE = 32
_KEPT_BYTES = 2**27

_distances = np.minimum(np.arange(PITCH + _OVERLAP), np.arange(PITCH + _OVERLAP)[::-1]) + 0.5
_fade = np.sin(np.pi / 2 * np.minimum(_distances / _OVERLAP, 1)) ** 2
_WEIGHTS = np.outer(_fade, _fade).astype(np.float32)


def _cells(window: PixelWindow) -> PixelWindow:
    """The cells whose tiles touch the window. A tile is a cell, and the overlap below it and to its right."""
    top, left = window.row - _OVERLAP, window.col - _OVERLAP
    return PixelWindow(top, left, window.height + _OVERLAP, window.width + _OVERLAP).align(PITCH)


def _tile_of(cells: PixelWindow) -> PixelWindow:
    return cells._replace(height=cells.height + _OVERLAP, width=cells.width + _OVERLAP)


def pixels_needed(window: PixelWindow) -> PixelWindow:
    return _tile_of(_cells(window))


def _part_with_imagery(cell: PixelWindow, valid: NDArray[np.bool_]) -> PixelWindow | None:
    """Of the cell's tile, which `valid` covers. None if the cell itself has no imagery."""
    tile = _tile_of(cell)
    found = tile.around(valid) if valid[cell.within(tile)].any() else None
    return found and found.align(_STRIDE).grow(_STRIDE).intersect(tile)


class Blender:
    """Keeps the latest tiles of one scene, since neighbouring chunks share those at their edges."""

    def __init__(self) -> None:
        self._kept: LRUCache[PixelWindow, NDArray[np.float16]] = LRUCache(_KEPT_BYTES, lambda logits: logits.nbytes)
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """Each worker of a cluster keeps its own."""
        return Blender, ()

    def logits(
        self, window: PixelWindow, pixels: Pixels, whole: PixelWindow, engine: Engine, classes: int
    ) -> NDArray[np.float32]:
        """Logits (classes, rows, columns) of `window`. `pixels` covers `whole`, which holds all that it needs."""
        total, weight = np.zeros((classes, *window.shape), np.float32), np.zeros(window.shape, np.float32)
        # Last first: the chunks that run beside this one will ask for those.
        for cell in reversed(list(_cells(window).split(PITCH, PITCH))):
            tile = _tile_of(cell)
            used = _part_with_imagery(cell, pixels.valid[tile.within(whole)])
            if used and (shared := used.intersect(window)):
                logits = self._tile_logits(used, pixels.values[:, *used.within(whole)], engine)
                fade = _WEIGHTS[shared.within(tile)]
                total[:, *shared.within(window)] += logits[:, *shared.within(used)] * fade
                weight[shared.within(window)] += fade
        return np.divide(total, weight, out=total, where=weight > 0)

    def _tile_logits(self, tile: PixelWindow, values: NDArray[np.float32], engine: Engine) -> NDArray[np.float16]:
        with self._lock:
            logits = self._kept.get(tile)
        if logits is None:
            logits = engine.logits(values).astype(np.float16)
            with self._lock:
                self._kept[tile] = logits
        return logits

"""Which differences between two maps are more likely the maps' doubt than change on the ground."""

import numpy as np
from numpy.typing import NDArray

from landcover.assessment.classmap import ClassMap
from landcover.formats.raster_opening import open_raster
from landcover.geo.windows import PixelWindow
from landcover.legend import UNLABELLED

_MOST_REACH = 512


class Flicker:
    """Both maps are in one legend, and are read on the grid of the first."""

    def __init__(self, maps: tuple[ClassMap, ClassMap], least_confidence: float, least_pixels: int = 1) -> None:
        self._maps, self._least_confidence, self._least_pixels = maps, least_confidence, least_pixels
        paths = [each.beside("probabilities") for each in maps]
        # A legend that regroups a map's classes leaves its probabilities behind.
        usable = all(paths) and all(each.is_own for each in maps)
        self._probabilities = [open_raster(str(path)) for path in paths] if usable else []

    @property
    def reach(self) -> int:
        """The margin that `find` needs around a window, to see whole any patch that is too small."""
        return min(self._least_pixels - 1, _MOST_REACH)

    def find(self, window: PixelWindow, old: NDArray[np.uint8], new: NDArray[np.uint8]) -> NDArray[np.bool_]:
        differs = (old != new) & (old != UNLABELLED) & (new != UNLABELLED)
        if not differs.any():
            return np.zeros(window.shape, bool)
        sureness = self._moved_probability(window) if self._probabilities else self._both_right(window)
        is_sure = differs & ~(sureness < self._least_confidence)
        if self._least_pixels > 1:
            import cv2

            _, patches, facts, _ = cv2.connectedComponentsWithStats(is_sure.view(np.uint8), connectivity=4)
            is_sure &= (facts[:, cv2.CC_STAT_AREA] >= self._least_pixels)[np.asarray(patches, np.intp)]
        return np.asarray(differs & ~is_sure)

    def _both_right(self, window: PixelWindow) -> NDArray[np.float32]:
        """The chance of that, if the maps err independently."""
        sureness = np.ones(window.shape, np.float32)
        for class_map in self._maps:
            if (confidence := class_map.read_confidence(window, self._maps[0].grid)) is not None:
                sureness *= confidence
        return sureness

    def _moved_probability(self, window: PixelWindow) -> NDArray[np.float32]:
        """The least chance that the class changed: doubt that both maps share counts for nothing."""
        shared = np.zeros(window.shape, np.float32)
        bands = [
            dict(zip(raster.dataset().descriptions, raster.indexes, strict=True)) for raster in self._probabilities
        ]
        for name in bands[0].keys() & bands[1].keys():
            both = np.zeros((2, *window.shape), np.float32)
            for values, raster, own in zip(both, self._probabilities, bands, strict=True):
                if piece := raster.read([own[name]], self._maps[0].grid, window):
                    values[piece.window.within(window)] = piece.values[0]
            shared += both.min(axis=0)
        return np.asarray(1 - shared, np.float32)

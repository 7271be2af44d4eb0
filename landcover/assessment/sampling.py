"""A stratified random sample of a map."""

import numpy as np
from numpy.typing import NDArray

from landcover.assessment.classmap import ClassMap
from landcover.geo.measure import class_areas, on_earth, pixel_hectares
from landcover.support.progress import progress
from landcover.support.scores import Floats

LEAST_PER_CLASS = 50


def allocate(wanted: int, sizes: Floats, pixels: NDArray[np.int64]) -> NDArray[np.int64]:
    """In proportion to area, then topped up so that rare classes get usable intervals too."""
    proportional = np.ceil(wanted * sizes / sizes.sum() - 1e-9).astype(np.int64)
    return np.asarray(np.minimum(np.maximum(proportional, LEAST_PER_CLASS), pixels))


def class_sizes(class_map: ClassMap) -> tuple[NDArray[np.int64], Floats]:
    """Pixels, and hectares (pixels again if there is no CRS)."""
    parts = []
    with progress("Measuring classes", len(chunks := class_map.chunks())) as advance:
        for window in chunks:
            area = pixel_hectares(class_map.grid, window) if on_earth(class_map.grid) else 1.0
            parts.append(class_areas(class_map.read(window), len(class_map.legend), area))
            advance()
    pixels, sizes = np.sum(parts, axis=0)
    return pixels.astype(np.int64), sizes


def draw_points(class_map: ClassMap, quotas: NDArray[np.int64], random: np.random.Generator) -> NDArray[np.int64]:
    """Rows of (class, row, column). Each pixel draws a ticket, and each class keeps its lowest."""
    kept, tickets = np.zeros((0, 3), np.int64), np.zeros(0)
    bars = np.zeros(256)
    bars[: len(quotas)] = np.inf
    with progress("Drawing points", len(chunks := class_map.chunks())) as advance:
        for window in chunks:
            classes = class_map.read(window)
            drawn = random.standard_exponential(window.shape)
            if on_earth(class_map.grid):  # a larger pixel is likelier, so that all ground is alike
                drawn /= pixel_hectares(class_map.grid, window)
            rows, cols = np.nonzero(drawn < bars.take(classes))
            kept = np.concatenate([kept, np.column_stack([classes[rows, cols], rows + window.row, cols + window.col])])
            tickets = np.concatenate([tickets, drawn[rows, cols]])
            order = np.lexsort((tickets, kept[:, 0]))
            sorted_classes = kept[order, 0]
            rank = np.arange(len(order)) - np.searchsorted(sorted_classes, sorted_classes)
            last = order[rank == quotas[sorted_classes] - 1]
            bars[kept[last, 0]] = tickets[last]
            winners = order[rank < quotas[sorted_classes]]
            kept, tickets = kept[winners], tickets[winners]
            advance()
    return kept

"""Every patch of a map as a polygon. GDAL traces the whole map at once, so no window cuts a patch."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import shapely
from numpy.typing import NDArray
from rasterio import features

from landcover.assessment.plain_raster import bands_of, create
from landcover.geo.grid import Grid
from landcover.geo.shapes import Shapes
from landcover.support.counting import count_values

_BATCH = 500_000  # corners
_MOST_EDGES = 2_000_000
"""GDAL holds all the polygons of one pass, so a map with more edges is traced a few classes at a time."""

Rings = tuple[NDArray[np.float64], list[int]]
"""A polygon's coordinates, and the length of each ring."""


def trace(plain: Path, grid: Grid) -> Iterator[tuple[Shapes, NDArray[np.uint8]]]:
    """Batches of valid polygons in columns and rows, with their positions in the legend."""
    groups = _class_groups(plain, grid)
    for group in groups:
        path = plain if len(groups) == 1 else _only(plain, grid, group)
        with rasterio.open(path) as raster:
            traced = features.shapes(rasterio.band(raster, 1), rasterio.band(raster, 1))
            while batch := list(_next_batch(traced)):
                outlines, values = zip(*batch, strict=True)
                yield _polygons(outlines), np.array(values, np.uint8) - np.uint8(1)


def _next_batch(traced: Iterator[tuple[dict[str, Any], float]]) -> Iterator[tuple[Rings, float]]:
    corners = 0
    for outline, value in traced:
        points, lengths = _rings(outline)
        yield (points, lengths), value
        if (corners := corners + sum(lengths)) >= _BATCH:
            return


def _class_groups(plain: Path, grid: Grid) -> list[list[int]]:
    edges = np.zeros(256, np.int64)
    with rasterio.open(plain) as raster:
        for window in bands_of(grid):
            values = raster.read(1, window=window.ranges)
            edges += count_values(values[:, 0]) + count_values(values[:, 1:][values[:, 1:] != values[:, :-1]])
    groups: list[list[int]] = [[]]
    for value in (np.flatnonzero(edges[1:]) + 1).tolist():
        if groups[-1] and edges[[*groups[-1], value]].sum() > _MOST_EDGES:
            groups.append([])
        groups[-1].append(value)
    return groups


def _only(plain: Path, grid: Grid, values: list[int]) -> Path:
    kept = np.zeros(256, np.uint8)
    kept[values] = values
    with rasterio.open(plain) as source, create(path := plain.with_name("some_classes.tif"), grid) as target:
        for window in bands_of(grid):
            target.write(kept.take(source.read(1, window=window.ranges)), 1, window=window.ranges)
    return path


def _rings(outline: dict[str, Any]) -> Rings:
    rings = outline["coordinates"]
    return np.fromiter(chain.from_iterable(chain.from_iterable(rings)), float), list(map(len, rings))


def _polygons(outlines: tuple[Rings, ...]) -> Shapes:
    points, lengths = zip(*outlines, strict=True)
    offsets = (np.cumsum([0, *chain.from_iterable(lengths)]), np.cumsum([0, *map(len, lengths)]))
    return np.asarray(
        shapely.from_ragged_array(shapely.GeometryType.POLYGON, np.concatenate(points).reshape(-1, 2), offsets)
    )

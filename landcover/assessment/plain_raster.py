"""A class map as one plain file, for GDAL's own algorithms to stream.

It holds each class's position in the legend plus one, and zero for nodata, so it is also its own mask.
"""

from pathlib import Path
from typing import Any

import numpy as np
import rasterio

from landcover.assessment.classmap import ClassMap
from landcover.geo.grid import Grid
from landcover.geo.windows import PixelWindow
from landcover.support.progress import progress


def create(path: Path, grid: Grid) -> Any:
    """In strips, which GDAL's algorithms read row by row."""
    layout = {"compress": "zstd", "zstd_level": 1, "blockysize": 16, "bigtiff": "if_safer"}
    return rasterio.open(path, "w", "GTiff", grid.width, grid.height, 1, dtype="uint8", **layout)


def bands_of(grid: Grid) -> list[PixelWindow]:
    """Windows from edge to edge, of some megapixels each."""
    return list(grid.window.split(512 if grid.width < 2**15 else 128, grid.width))


def write_plain(class_map: ClassMap, path: Path) -> Path:
    with (
        create(path, class_map.grid) as raster,
        progress("Reading", len(windows := bands_of(class_map.grid))) as advance,
    ):
        for window in windows:
            raster.write(class_map.read(window) + np.uint8(1), 1, window=window.ranges)
            advance()
    return path

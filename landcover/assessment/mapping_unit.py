"""A minimum mapping unit: patches below it join a neighbour."""

import math
from pathlib import Path

import numpy as np
import rasterio
from rasterio import features

from landcover.assessment.classmap import ClassMap
from landcover.assessment.plain_raster import bands_of, create, write_plain
from landcover.errors import LandcoverError
from landcover.geo.measure import on_earth, pixel_hectares
from landcover.geo.windows import PixelWindow
from landcover.support.progress import log

MAX_PIXELS = 2 * 10**9
_MOST_PASSES = 8


def least_pixels(class_map: ClassMap, hectares: float) -> int:
    """The pixels that make up this area even where they are smallest."""
    grid = class_map.grid
    if not on_earth(grid):
        raise LandcoverError(
            f"{class_map.name} has no CRS, so it has no hectares for --min-area.\nGeoreference its imagery."
        )
    corners = (PixelWindow(row, col, 1, 1) for row in (0, grid.height - 1) for col in (0, grid.width - 1))
    smallest = min(float(np.min(pixel_hectares(grid, corner))) for corner in corners)
    if not 0 < hectares < smallest * grid.window.size / 2:
        raise LandcoverError(
            f"--min-area {hectares:g} is not between zero and half the map, "
            f"which spans {smallest * grid.window.size:,.0f} hectares.\n"
            "Give it in hectares: 5,000 square metres are 0.5."
        )
    if hectares <= smallest:
        log.info("One pixel already covers %.3g hectares, so --min-area changes nothing.", smallest)
    return math.ceil(hectares / smallest - 1e-6)


def write_sieved(class_map: ClassMap, hectares: float, scratch: Path) -> Path:
    """As a plain raster. A patch joins its largest neighbour; pixels that meet only at a corner are not one patch."""
    grid, pixels = class_map.grid, least_pixels(class_map, hectares)
    if grid.window.size > MAX_PIXELS:
        raise LandcoverError(
            f"{class_map.name} has over {MAX_PIXELS:,} pixels, too many to sieve.\nClip it into parts."
        )
    plain, values = write_plain(class_map, scratch / "plain.tif"), np.zeros(grid.window.shape, np.uint8)
    # GDAL leaves small patches that have only small neighbours, and those may have large ones in the next pass.
    for number in range(_MOST_PASSES if pixels > 1 else 0):
        log.info("Sieving, pass %d", number + 1)
        with rasterio.open(plain) as source:
            band = rasterio.band(source, 1)
            values = features.sieve(band, pixels, values, mask=band)
            pieces = ((source.read(1, window=each.ranges), values[each.within(grid.window)]) for each in bands_of(grid))
            if all(np.array_equal(*pair) for pair in pieces):
                break
        with create(plain, grid) as result:
            result.write(values, 1)
    return plain

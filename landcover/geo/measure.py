"""True sizes on the ground, whatever the grid's projection."""

from functools import lru_cache
from typing import Any

import numpy as np
from affine import Affine
from numpy.typing import NDArray
from rasterio.crs import CRS

from landcover.geo.grid import WGS84, Grid
from landcover.geo.windows import PixelWindow
from landcover.support.counting import count_values
from landcover.support.scores import Floats

_TRUE_EASTINGS = (100_000, 900_000)  # between which UTM's areas are within 0.5 %
_STEP = 16  # pixels that share one measured area
_LONLAT = Grid(WGS84, Affine.identity(), 1, 1)


def _square_metres(grid: Grid, cols: NDArray[np.float64], rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """The area on the ellipsoid of the pixels centred at these coordinates."""
    import pyproj

    ellipsoid = pyproj.Geod(ellps="WGS84")
    step = 0.01  # of a pixel: it stays on the globe beside a pole, and does not feel the curvature
    lon, lat = _LONLAT.pixels_of(grid, cols, rows)
    right_lon, right_lat = _LONLAT.pixels_of(grid, cols + step, rows)
    down_lon, down_lat = _LONLAT.pixels_of(grid, cols, rows + step)
    right, _, width = ellipsoid.inv(lon, lat, right_lon, right_lat)
    down, _, height = ellipsoid.inv(lon, lat, down_lon, down_lat)
    return np.asarray(np.abs(width * height * np.sin(np.radians(down - right))) / step**2)


def on_earth(grid: Grid) -> bool:
    return grid.crs is not None and (grid.crs.is_geographic or grid.crs.is_projected)


@lru_cache(maxsize=64)
def _nominal_square_metres(grid: Grid) -> float | None:
    """The pixel's area in its own projection, where that is within 0.5 % of the truth.

    It is for UTM, State Plane and Albers, and then our hectares equal those of any GIS.
    """
    if grid.crs is None or not grid.crs.is_projected:
        return None
    nominal = abs(grid.transform.determinant) * grid.crs.linear_units_factor[1] ** 2
    west, _, east, _ = grid.bounds
    if (
        "UTM zone" in grid.crs.to_wkt()
        and grid.crs.linear_units_factor[1] == 1
        and _TRUE_EASTINGS[0] < west < east < _TRUE_EASTINGS[1]
    ):
        return float(nominal)
    cols, rows = np.meshgrid(np.linspace(0, grid.width, 3), np.linspace(0, grid.height, 3))
    close = np.allclose(_square_metres(grid, cols.ravel(), rows.ravel()), nominal, rtol=0.005)
    return float(nominal) if close else None


def pixel_hectares(grid: Grid, window: PixelWindow) -> float | NDArray[np.float64]:
    """Hectares per pixel: one number where it is the same for all, and NaN with no CRS."""
    if grid.sheet is not None:
        hectares = np.zeros(window.shape)
        for place, ground in grid.crop(window).panels():
            hectares[place.within(PixelWindow(0, 0, *window.shape))] = pixel_hectares(ground, ground.window)
        return hectares
    if not on_earth(grid):
        return float("nan")
    if nominal := _nominal_square_metres(grid):
        return nominal / 1e4
    starts = [np.arange(*span, _STEP) for span in window.ranges]
    sizes = [np.minimum(_STEP, span[1] - start) for start, span in zip(starts, window.ranges, strict=True)]
    rows, cols = np.meshgrid(starts[0] + sizes[0] / 2, starts[1] + sizes[1] / 2, indexing="ij")
    coarse = _square_metres(grid, cols.ravel(), rows.ravel()).reshape(rows.shape) / 1e4
    return coarse.repeat(sizes[0], axis=0).repeat(sizes[1], axis=1)


def polygon_hectares(grid: Grid, polygons: NDArray[Any]) -> Floats:
    """Of polygons in the grid's columns and rows. NaN with no CRS."""
    import shapely

    if not on_earth(grid):
        return np.full(len(polygons), np.nan)
    if nominal := _nominal_square_metres(grid):
        return np.asarray(shapely.area(polygons) * nominal / 1e4)
    longitude = float(_LONLAT.pixels_of(grid, grid.width / 2, grid.height / 2)[0])
    equal_area = Grid(CRS.from_dict(proj="cea", lon_0=longitude, datum="WGS84"), Affine.identity(), 1, 1)
    projected = shapely.transform(
        shapely.segmentize(polygons, _STEP), lambda points: np.column_stack(equal_area.pixels_of(grid, *points.T))
    )
    return np.asarray(shapely.area(projected) / 1e4)


def widths_in_metres(grid: Grid) -> tuple[float, float] | None:
    """The grid's width and height on the ground, at the scale of its centre. None if it has no place on earth."""
    import pyproj

    if not on_earth(grid):
        return None
    lon, lat = _LONLAT.pixels_of(grid, grid.width / 2 + np.array([0, 1, 0]), grid.height / 2 + np.array([0, 0, 1]))
    across, down = pyproj.Geod(ellps="WGS84").inv(lon[[0, 0]], lat[[0, 0]], lon[1:], lat[1:])[2]
    return float(across * grid.width), float(down * grid.height)


def north_of(grid: Grid) -> tuple[float, float]:
    """The direction of true north at the grid's centre, in columns and rows."""
    lon, lat = _LONLAT.pixels_of(grid, grid.width / 2, grid.height / 2)
    cols, rows = grid.pixels_of(_LONLAT, [lon, lon], [lat - 1e-4, lat])
    angle = np.arctan2(rows[1] - rows[0], cols[1] - cols[0])
    return float(np.cos(angle)), float(np.sin(angle))


def round_length(length: float) -> float:
    """The longest of 1, 2 or 5 times a power of ten that fits in it."""
    power = 10 ** np.floor(np.log10(length))
    return float(max(factor * power for factor in (1, 2, 5) if factor * power <= length * 1.000001))


def pixel_metres(grid: Grid) -> float | None:
    """The side of a square as large as the central pixel."""
    grid = next((ground for _, ground in grid.panels()), grid)
    centre = PixelWindow(grid.height // 2, grid.width // 2, 1, 1)
    side = float(np.sqrt(np.mean(pixel_hectares(grid, centre)) * 1e4))
    return side if np.isfinite(side) else None


def class_areas(positions: NDArray[np.uint8], classes: int, area: float | Floats) -> tuple[NDArray[np.int64], Floats]:
    """Pixels and hectares by class."""
    pixels = count_values(positions)[:classes]
    if isinstance(area, float):
        return pixels, pixels * area
    return pixels, np.bincount(positions.ravel(), area.ravel(), 256)[:classes].astype(float)

"""The area to map: a vector file, or a box of longitude and latitude."""

import re
from collections.abc import Sequence
from pathlib import Path

import geopandas
import numpy as np
import shapely
from numpy.typing import NDArray

from landcover.errors import LandcoverError
from landcover.geo import shapes, vectors
from landcover.geo.grid import Grid, Window, enclosing
from landcover.geo.imagery import no_overlap
from landcover.output import PathLike

RegionLike = PathLike | Sequence[float]
_NUMBER = r"[-+]?\d*\.?\d+"


def read_region(region: RegionLike, grid: Grid | None, crs: str | None = None) -> geopandas.GeoDataFrame:
    """The region's polygons. `grid` is the imagery's, for the message if they have no CRS."""
    text = str(region) if isinstance(region, str | Path) else ",".join(map(str, np.ravel(np.asarray(region))))
    numbers = text.replace("−", "-").strip("()[] ")
    stated = vectors.parse_crs(crs)
    if re.fullmatch(rf"({_NUMBER}[,; ]*)+", numbers) and not Path(text).exists():
        edges = [float(number) for number in re.findall(_NUMBER, numbers)]
        ordered = len(edges) == 4 and edges[0] < edges[2] and edges[1] < edges[3]
        if not ordered or (stated is None and (np.abs(edges) > [180, 90, 180, 90]).any()):
            raise LandcoverError(
                f"the region {text} is not west,south,east,north in degrees.\n"
                "Write it as --region=-76.8,34.6,-76.5,34.8, or give a vector file."
            )
        frame = geopandas.GeoDataFrame(geometry=[shapely.box(*edges)], crs=stated.to_wkt() if stated else 4326)
    else:
        frame = vectors.with_crs(vectors.read_vector(text), text, stated, grid, "--region-crs")
    polygons = frame.geometry.make_valid().explode().explode()
    polygons = polygons[polygons.geom_type == "Polygon"]
    if polygons.empty:
        raise LandcoverError(f"the region {text} has no polygons.\nGive an outline, or a box as west,south,east,north.")
    # A long straight edge curves in another projection.
    west, south, east, north = polygons.total_bounds
    return geopandas.GeoDataFrame(
        geometry=polygons.segmentize(max(east - west, north - south) / 200).to_numpy(), crs=frame.crs
    )


class Region:
    """A region on one grid. `window` is the part of the grid that it reaches."""

    def __init__(self, region: RegionLike, grid: Grid, imagery: object, crs: str | None = None) -> None:
        frame = read_region(region, grid, crs)
        placed = (
            shapes.to_pixels(frame.geometry, grid) if (frame.crs is None) == (grid.crs is None) else np.array([None])
        )
        inside = shapely.intersection(shapely.make_valid(placed), shapes.box(grid.window))
        inside = inside[shapely.area(inside) > 0]
        if not len(inside):
            raise no_overlap(
                "region", region, vectors.describe_extent(frame), imagery, grid, " --region-crs states the region's."
            )
        left, top, right, bottom = shapely.total_bounds(inside)
        self.window = enclosing(np.round([left, right]), np.round([top, bottom])).intersect(grid.window) or grid.window
        self._tree = shapely.STRtree(inside)

    def touches(self, window: Window) -> bool:
        return bool(len(self._tree.query(shapes.box(window), predicate="intersects")))

    def mask(self, window: Window) -> NDArray[np.bool_]:
        near = self._tree.geometries[self._tree.query(shapes.box(window))]
        return shapes.burn(near, np.ones(len(near), int), window) > 0

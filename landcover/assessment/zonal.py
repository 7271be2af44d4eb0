"""Mapped hectares of each class in each zone. A pixel belongs to every zone that holds its centre."""

from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from landcover.assessment.classmap import ClassMap
from landcover.geo import shapes
from landcover.geo.measure import class_areas, pixel_hectares
from landcover.geo.windows import PixelWindow, enclosing
from landcover.support.progress import progress
from landcover.support.scores import Floats
from landcover.support.threads import in_background


class ZonalAreas(NamedTuple):
    pixels: NDArray[np.int64]
    hectares: Floats
    """Both by (zone, class)."""


def tally_zones(class_map: ClassMap, zones: shapes.Shapes) -> ZonalAreas:
    """`zones` are in the map's columns and rows."""
    tree, classes = shapely.STRtree(zones), len(class_map.legend)
    shapely.prepare(zones)
    found = ZonalAreas(np.zeros((len(zones), classes), np.int64), np.zeros((len(zones), classes)))
    chunks = [chunk for chunk in class_map.chunks() if len(tree.query(shapes.box(chunk)))]
    with progress("Measuring zones", len(chunks)) as advance:
        for chunk, positions in zip(chunks, in_background(class_map.read, chunks), strict=True):
            area = pixel_hectares(class_map.grid, chunk)
            near = tree.query(shapes.box(chunk))
            for zone in near[shapely.intersects(zones[near], shapes.box(chunk))]:
                if (inside := _inside(zones[zone], chunk)) is not None:
                    part, mask = inside
                    own = area if isinstance(area, float) else area[part][mask]
                    pixels, hectares = class_areas(positions[part][mask], classes, own)
                    found.pixels[zone] += pixels
                    found.hectares[zone] += hectares
            advance()
    return found


def _inside(zone: shapely.Geometry, chunk: PixelWindow) -> tuple[tuple[slice, slice], NDArray[np.bool_]] | None:
    left, top, right, bottom = zone.bounds
    if (window := enclosing([left, right], [top, bottom]).intersect(chunk)) is None:
        return None
    return window.within(chunk), shapes.burn(np.array([zone]), np.ones(1, int), window) > 0

"""Zones to sum areas in: counties, reserves, watersheds. They may overlap."""

import re
from itertools import chain
from typing import NamedTuple

import geopandas
import numpy as np
import pandas
import shapely

from landcover.errors import LandcoverError, listing, redact, unknown
from landcover.formats import vectors
from landcover.formats.vector_layers import find_layers
from landcover.geo import shapes
from landcover.geo.grid import Grid
from landcover.geo.mosaic import no_overlap
from landcover.legend.classes import tidy
from landcover.support.paths import PathLike
from landcover.support.progress import log

MAX_ZONES = 200_000
_NAME_FIELDS = (r"^(zone|name)$", r"name|zone|label|title")


class Zones(NamedTuple):
    names: list[str]
    outlines: geopandas.GeoSeries
    """In the file's CRS."""
    placed: shapes.Shapes
    """In the map's columns and rows; None where its projection cannot hold a zone."""


def read_zones(
    path: PathLike, field: str | None, layer: str | None, crs: str | None, grid: Grid, map_name: str
) -> Zones:
    """Features with one name make one zone."""
    name = redact(path)
    if layer is None and len(layers := [each.title for each in find_layers(str(path)).layers]) > 1:
        raise LandcoverError(f"{name} has several layers: {listing(layers)}.\nChoose one with --zone-layer.")
    frame = vectors.with_crs(vectors.read_vector(str(path), layer), name, vectors.parse_crs(crs), grid, "--zone-crs")
    names = _names(frame, field, name)
    geometry = shapely.make_valid(frame.geometry.to_numpy(), method="structure", keep_collapsed=False)
    is_area = np.nan_to_num(shapely.area(geometry)) > 0
    if not is_area.any():
        raise LandcoverError(f"{name} holds no polygons.\nGive the zones as polygons, or buffer your points or lines.")
    if not is_area.all():
        log.info("%s: %d of %d features are no polygons, and are left out.", name, (~is_area).sum(), len(frame))
    members = pandas.Series(geometry[is_area]).groupby(names[is_area].to_numpy(), sort=False)
    if members.ngroups > MAX_ZONES:
        raise LandcoverError(f"{name} has over {MAX_ZONES:,} zones, the limit.\nClip it to the map.")
    joined = members.agg(lambda parts: parts.iloc[0] if len(parts) == 1 else shapely.union_all(parts.to_numpy()))
    outlines = geopandas.GeoSeries(joined.to_numpy(), crs=frame.crs)
    west, south, east, north = shapely.bounds(outlines.to_numpy()).T
    # A long straight edge curves in another projection.
    bendable = geopandas.GeoSeries(outlines.segmentize(np.maximum(east - west, north - south) / 30), crs=frame.crs)
    placed = shapes.to_pixels(bendable, grid)
    if not shapely.intersects(shapely.envelope(placed), shapes.box(grid.window)).any():
        extent = vectors.describe_extent(frame)
        raise no_overlap("zones", name, extent, map_name, grid, " --zone-crs states the zones'.", other="map")
    return Zones(joined.index.tolist(), outlines, placed)


def _names(frame: geopandas.GeoDataFrame, field: str | None, source: str) -> pandas.Series:
    """A feature with no name gets its number."""
    columns = frame.drop(columns=frame.geometry.name)
    numbers = pandas.Series(np.arange(1, len(frame) + 1), frame.index).astype(str)
    if field is None:
        field = _likeliest_field(columns)
        how = f"named by the field '{field}'" if field else "numbered in order"
        log.info("%s: the zones are %s. --zone-field chooses a field.", source, how)
        if field is None:
            return numbers
    matches = [own for own in columns if own == field] or [own for own in columns if own.casefold() == field.casefold()]
    if not matches:
        raise unknown(f"field of {source}", field, list(columns))
    values = columns[matches[0]].convert_dtypes()  # so that 37055 is not written as 37055.0
    names = values.astype("string").fillna("").map(tidy)
    return names.where(names != "", "feature " + numbers)


def _likeliest_field(columns: pandas.DataFrame) -> str | None:
    """Only one that tells every feature apart, since a guess must not merge two counties of one name."""
    distinct = columns.loc[:, [columns[field].astype(str).is_unique for field in columns]]
    named = (field for pattern in _NAME_FIELDS for field in distinct if re.search(pattern, field, re.IGNORECASE))
    texts = (field for field in distinct if pandas.api.types.is_string_dtype(distinct[field]))
    return next(chain(named, texts), None)

"""`polygons`: a map as styled polygons."""

from dataclasses import dataclass
from pathlib import Path

import geopandas
import numpy as np
import shapely
from numpy.typing import NDArray

from landcover.assessment.classmap import ClassMap, open_map
from landcover.assessment.mapping_unit import write_sieved
from landcover.assessment.outlines import trace
from landcover.assessment.plain_raster import write_plain
from landcover.commands.options import PolygonsOptions
from landcover.commands.public import command
from landcover.errors import LandcoverError
from landcover.formats import styles
from landcover.formats.gdal import gdal_session
from landcover.formats.geopackage import StyledLayer, features_on, write_styles
from landcover.formats.vectors import DRIVERS, write_layer
from landcover.geo.measure import on_earth, polygon_hectares
from landcover.geo.shapes import Shapes
from landcover.outputs import claim_file, staged
from landcover.support.progress import log

_BESIDE = {".gpkg": (), ".shp": (".shx", ".dbf", ".prj", ".cpg", ".qml"), ".geojson": (".qml",)}


@dataclass(frozen=True)
class Polygons:
    path: Path
    count: dict[str, int]
    """By class."""


@command(PolygonsOptions)
def polygons(options: PolygonsOptions) -> Polygons:
    """They follow the pixels' edges, with no gaps or overlaps. Returns the file and its polygons by class."""
    suffix = Path(options.out).suffix.lower()
    output = claim_file(options, list(DRIVERS), _BESIDE.get(suffix, ()))
    with gdal_session():
        class_map = open_map(options.map, options.map_legend, options.map_band)
        grid, legend = class_map.grid, class_map.legend
        if suffix == ".geojson" and not on_earth(grid):
            raise LandcoverError(f"{class_map.name} has no CRS, and GeoJSON is in degrees.\nWrite a .gpkg instead.")
        with staged(output.reading(raster.path for raster in class_map.rasters)) as space:
            if options.min_area is None:
                plain = write_plain(class_map, space.scratch / "plain.tif")
            else:
                plain = write_sieved(class_map, options.min_area, space.scratch)
            log.info("Tracing the polygons")
            path, counts = space.result / output.path.name, np.zeros(len(legend), int)
            for outlines, positions in trace(plain, grid):
                table = _table(class_map, outlines, positions, in_degrees=suffix == ".geojson")
                if counts.any():  # the layer has its CRS by now, and looking one up can take a second
                    table = table.set_crs(None, allow_override=True)
                write_layer(table, path, path.stem, append=bool(counts.any()))
                counts += np.bincount(positions, minlength=len(legend))
            if not counts.any():
                raise LandcoverError(f"{class_map.name} is all nodata.\nGive a map with classes in it.")
            renderer = styles.vector_renderer("code", [(item.code, item) for item in legend.classes], opacity=255)
            if suffix == ".gpkg":
                write_styles(path, [StyledLayer(path.stem, None, renderer)])
            else:
                path.with_suffix(".qml").write_text(styles.as_qml(renderer), encoding="utf-8")
    return Polygons(output.path, dict(zip(legend.names, counts.tolist(), strict=True)))


def _table(
    class_map: ClassMap, outlines: Shapes, positions: NDArray[np.uint8], in_degrees: bool
) -> geopandas.GeoDataFrame:
    grid, legend = class_map.grid, class_map.legend
    columns = {
        "code": np.array(legend.codes, np.int32)[positions],
        "class": np.array(legend.names, object)[positions],
        "hectares": polygon_hectares(grid, outlines),
    }
    if in_degrees or not grid.transform.is_rectilinear:
        # Neighbours must share every corner, or rounding would part their edges.
        outlines = shapely.transform(shapely.segmentize(outlines, 1), np.rint)
    table = features_on(grid, outlines, columns)
    return table.set_geometry(table.to_crs(4326).orient_polygons()) if in_degrees else table

"""GeoPackages whose layers open in QGIS already styled."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas
from geopandas import GeoDataFrame

from landcover.formats import styles
from landcover.formats.vectors import write_layer
from landcover.geo.grid import Grid
from landcover.geo.shapes import Shapes, transformed


class StyledLayer(NamedTuple):
    name: str
    table: Any
    """A GeoDataFrame, or a DataFrame for a table with no geometry."""
    renderer: str = ""
    geometry_type: str | None = None


def features_on(grid: Grid, shapes: Sequence[Any] | Shapes, columns: dict[str, Any]) -> GeoDataFrame:
    """Features from geometries in pixel coordinates."""
    # QGIS draws a picture with no georeferencing downwards from zero.
    transform = grid.transform @ grid.transform.scale(1, -1) if grid.unplaced else grid.transform
    geometry = transformed(np.array(shapes, object), transform)
    return GeoDataFrame(columns, geometry=geometry, crs=grid.crs and grid.crs.to_wkt())


def write_geopackage(path: Path, layers: Sequence[StyledLayer]) -> None:
    for layer in layers:
        write_layer(layer.table, path, layer.name, geometry_type=layer.geometry_type)
    write_styles(path, layers)


def write_styles(path: Path, layers: Sequence[StyledLayer]) -> None:
    rows = [
        {
            "f_table_catalog": "",
            "f_table_schema": "",  # QGIS does not match NULL
            "f_table_name": layer.name,
            "f_geometry_column": "geom",
            "styleName": layer.name,
            "styleQML": styles.as_qml(layer.renderer),
            "styleSLD": "",
            "useAsDefault": True,
            "description": "",
            "owner": "",
            "ui": "",
            "update_time": pandas.Timestamp.now("UTC").floor("s"),
        }
        for layer in layers
        if layer.renderer
    ]
    write_layer(pandas.DataFrame(rows), path, "layer_styles")

"""GeoPackages of points, with a drop-down to label them: a sample, or suggestions."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas
import shapely
from affine import Affine
from numpy.typing import NDArray

from landcover.assessment.classmap import ClassMap
from landcover.formats import styles
from landcover.formats.attribute_tables import CHOICES_TAG
from landcover.formats.geopackage import StyledLayer, features_on, write_geopackage
from landcover.geo import shapes
from landcover.geo.grid import WGS84, Grid
from landcover.geo.windows import PixelWindow
from landcover.imagery.scene import Scene
from landcover.labels.layers import SAMPLE_FIELD, SAMPLE_LAYER, SUGGESTIONS_FIELD, SUGGESTIONS_LAYER
from landcover.legend import LandClass, Legend
from landcover.reporting.qgis import MapLayer, write_project
from landcover.reporting.rasters import write_imagery
from landcover.support.scores import Floats

_VIEW = 30  # pixels on each side of a point


def write_sample(path: Path, class_map: ClassMap, drawn: NDArray[np.int64], sizes: Floats) -> None:
    classes, rows, cols = drawn.T
    legend = class_map.legend
    columns = {
        "number": np.arange(1, len(drawn) + 1),
        SAMPLE_FIELD: pandas.array([None] * len(drawn), "string"),
        # A code, not a name: seeing the mapped class would sway whoever labels the point.
        "stratum": np.array(legend.codes)[classes],
        "stratum_size": sizes[classes],
    }
    points = features_on(class_map.grid, shapely.points(cols + 0.5, rows + 0.5), columns)
    write_geopackage(path, [StyledLayer(SAMPLE_LAYER, points, _form(SAMPLE_FIELD, legend, _choices(class_map)))])


def _choices(class_map: ClassMap) -> list[str]:
    return class_map.rasters[0].tags.get(CHOICES_TAG, "").splitlines() or class_map.legend.names


def write_labelling_project(
    points: Path, scratch: Path, class_map: ClassMap, drawn: NDArray[np.int64], scene: Scene
) -> None:
    """It is blind: it has no layer of the map, and hides each point's stratum."""
    grid = class_map.grid
    first = PixelWindow(int(drawn[0, 1]), int(drawn[0, 2]), 1, 1)
    cols, rows = scene.grid.pixels_of(grid, drawn[:, 2], drawn[:, 1])
    around = [
        PixelWindow(int(row), int(col), 1, 1).grow(100)
        for col, row in zip(cols, rows, strict=True)
        if np.isfinite(col + row)
    ]
    _, backdrop = write_imagery(points.with_suffix(".imagery.tif"), scratch, scene, around)
    pixel = features_on(grid, [shapes.box(first)], {}).geometry[0]
    corners = shapely.get_coordinates(pixel)[:4] - shapely.get_coordinates(pixel.centroid)
    style = styles.render(
        "labelling.xml",
        field=SAMPLE_FIELD,
        choices=_choices(class_map),
        corners=corners.tolist(),
        reach=2 * _VIEW * float(corners.max()),
    )
    layer = MapLayer("Sample", "Points to label", points.name, style, True, SAMPLE_LAYER, "Point")
    write_project(points.with_suffix(".qgz"), "Label the sample", grid, [layer, *backdrop], view=first.grow(_VIEW))


def write_suggestions(path: Path, grid: Grid, points: Floats, reasons: Sequence[str], legend: Legend) -> None:
    """`points` are (column, row)."""
    columns = {
        "number": np.arange(1, len(points) + 1),
        SUGGESTIONS_FIELD: pandas.array([None] * len(points), "string"),
        "reason": list(reasons),
    }
    if grid.sheet:  # its places lie in several projections
        lonlat = Grid(WGS84, Affine.identity(), 1, 1)
        pixels = [grid.crop(PixelWindow(int(row), int(col), 1, 1)).panels()[0][1] for col, row in points]
        grid, points = lonlat, np.array([lonlat.pixels_of(pixel, 0.5, 0.5) for pixel in pixels])
    table = features_on(grid, shapely.points(points), columns)
    write_geopackage(path, [StyledLayer(SUGGESTIONS_LAYER, table, _form(SUGGESTIONS_FIELD, legend, legend.names))])


def _form(field: str, legend: Legend, choices: Sequence[str]) -> str:
    categories = [(item.name, item) for item in legend.classes if item.name in choices]
    blank = ("", LandClass(0, "to label", "#ff00ff"))
    return styles.vector_renderer(field, [*categories, blank], points=True, drop_down=(field, choices))

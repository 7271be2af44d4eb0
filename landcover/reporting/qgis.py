"""A QGIS project, written without QGIS. Its paths are relative, so the folder can move."""

import math
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from affine import Affine

from landcover.formats import styles
from landcover.formats.class_raster import companion
from landcover.geo.grid import Grid
from landcover.geo.measure import on_earth, round_length
from landcover.geo.windows import PixelWindow
from landcover.legend import Legend


class MapLayer(NamedTuple):
    group: str
    title: str
    file: str
    renderer: str = ""
    visible: bool = False
    table: str | None = None
    """For a GeoPackage, the layer in it."""
    geometry: str = "Polygon"
    is_printed: bool = False
    """Whether the print layout shows it."""


def write_project(
    path: Path,
    title: str,
    grid: Grid,
    layers: Sequence[MapLayer],
    bookmarks: Sequence[tuple[str, PixelWindow]] = (),
    view: PixelWindow | None = None,
) -> None:
    """`layers` are listed from the top down."""
    if grid.unplaced:  # QGIS draws a plain picture downwards from zero
        grid = replace(grid, transform=Affine.scale(1, -1))
    project = styles.render(
        "project.qgs",
        title=title,
        crs=grid.crs,
        authority=grid.crs and grid.crs.to_authority(confidence_threshold=90),
        layers=layers,
        groups=list(dict.fromkeys(layer.group for layer in layers)),
        view=grid.crop(view or grid.window).bounds,
        layout=_layout(grid) if on_earth(grid) and any(layer.is_printed for layer in layers) else None,
        bookmarks=[(name, grid.crop(window).bounds) for name, window in bookmarks],
    )
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(f"{path.stem}.qgs", project)


def _layout(grid: Grid) -> dict[str, Any]:
    """The map's frame on a page of A4, in millimetres, with round intervals for its grid and its scale bar."""
    assert grid.crs is not None
    west, south, east, north = grid.bounds
    scale = min(195 / (east - west), 160 / (north - south))
    # Rough, since it only sets the length of a segment. QGIS measures the bar itself.
    metres = (
        111_000 * math.cos(math.radians(grid.centre[1])) if grid.crs.is_geographic else grid.crs.linear_units_factor[1]
    )
    interval = round_length(max(east - west, north - south) / 3)
    return {
        "bounds": grid.bounds,
        "size": (scale * (east - west), scale * (north - south)),
        "interval": interval,
        "decimals": max(0, -math.floor(math.log10(interval))),
        "segment": round_length(metres * 25 / scale),
    }


def write_map_project(path: Path, grid: Grid, legend: Legend) -> None:
    """Beside the map at `path`, with those of its companions that exist."""
    layers = [MapLayer("Map", "Land cover", path.name, styles.class_renderer(legend), visible=True, is_printed=True)]
    for kind, title, renderer in (
        ("confidence", "Confidence", styles.confidence_renderer()),
        ("unfamiliar", "Unfamiliar ground", styles.unfamiliar_renderer()),
    ):
        if companion(path, kind).exists():
            layers.insert(0, MapLayer("Map", title, companion(path, kind).name, renderer, visible=kind == "unfamiliar"))
    write_project(path.with_suffix(".qgz"), path.stem, grid, layers)

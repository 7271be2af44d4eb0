"""The files of an areas folder: a table, the zones as a styled GeoPackage, and a page."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import geopandas
import numpy as np
import pandas

from landcover.assessment.area import Estimate
from landcover.assessment.classmap import ClassMap
from landcover.assessment.zone_estimates import LEAST_POINTS
from landcover.errors import counted, listing
from landcover.formats import styles, tables
from landcover.formats.geopackage import StyledLayer, write_geopackage
from landcover.formats.zones import Zones
from landcover.legend import LandClass, Legend
from landcover.reporting import page
from landcover.support.scores import Floats

AREA_FILES = ("areas.html", "areas.csv", "areas.gpkg")
WHOLE_MAP = "whole map"
_MOST_ROWS_SHOWN = 1500
_COVERED = 0.95


class ZoneFigures(NamedTuple):
    name: str
    hectares: Floats
    covered: float
    """The share of the zone that the map has a class for."""
    points: int | None = None
    estimate: Estimate | None = None


def write_areas(
    folder: Path, class_map: ClassMap, zones: Zones, figures: Sequence[ZoneFigures], warnings: Sequence[str]
) -> tuple[list[dict[str, Any]], list[str]]:
    """Returns the table's rows, and what a reader must know of them."""
    legend, notes = class_map.legend, [*warnings, *_notes(figures)]
    rows = [row for zone in figures for row in _rows(zone, legend)]
    tables.write_rows(folder / "areas.csv", rows)
    table = pandas.DataFrame(rows).fillna(np.nan).infer_objects()
    write_geopackage(folder / "areas.gpkg", [_zone_layer(zones, figures, legend), StyledLayer("areas", table)])
    page.write_page(
        folder / "areas.html",
        "areas.html",
        title="Areas by class",
        sources={"Map": Path(class_map.name).name},
        legend=legend,
        zones=figures[: _MOST_ROWS_SHOWN // len(legend)],
        zone_count=len(figures),
        notes=notes,
    )
    return rows, notes


def _rows(zone: ZoneFigures, legend: Legend) -> list[dict[str, Any]]:
    rows, estimate = [], zone.estimate
    for at, item in enumerate(legend.classes):
        row = {"zone": zone.name, "code": item.code, "class": item.name, "mapped_hectares": _rounded(zone.hectares[at])}
        if zone.points is not None:
            ends = (
                [_rounded(end[at]) for end in (estimate.value, estimate.low, estimate.high)] if estimate else [None] * 3
            )
            row |= dict(zip(("estimated_hectares", "low_95", "high_95"), ends, strict=True))
            row |= {"points": zone.points, "too_few": estimate is None}
        rows.append(row | {"share_of_zone_mapped": round(float(zone.covered), 3)})
    return rows


def _rounded(hectares: Any) -> float:
    return round(float(hectares), 4)


def _notes(figures: Sequence[ZoneFigures]) -> list[str]:
    notes = []
    if figures[0].points is None:
        notes.append(
            "These are mapped hectares, which hold the map's errors. "
            "For estimates with intervals, label points from `landcover sample` and give them as --reference."
        )
    elif few := [zone.name for zone in figures if zone.estimate is None]:
        notes.append(
            f"Too few points for an estimate (under {LEAST_POINTS}) in {counted(len(few), 'zone')}: {listing(few)}."
        )
    if partial := [f"{zone.name} ({zone.covered:.0%})" for zone in figures if zone.covered < _COVERED]:
        notes.append(
            f"The map covers only part of {counted(len(partial), 'zone')}, "
            f"and only that part counts: {listing(partial)}."
        )
    return notes


def _zone_layer(zones: Zones, figures: Sequence[ZoneFigures], legend: Legend) -> StyledLayer:
    """Coloured by each zone's largest class."""
    hectares = np.array([zone.hectares for zone in figures])
    columns = {
        "zone": zones.names,
        "largest_class": np.where(hectares.any(axis=1), np.array(legend.names)[hectares.argmax(axis=1)], ""),
        "mapped_hectares": hectares.sum(axis=1),
        **{f"{name} (ha)": own for name, own in zip(legend.names, hectares.T, strict=True)},
    }
    categories = [*((item.name, item) for item in legend.classes), ("", LandClass(0, "not mapped", "#ffffff"))]
    renderer = styles.vector_renderer("largest_class", categories, opacity=150)
    return StyledLayer("zones", geopandas.GeoDataFrame(columns, geometry=zones.outlines), renderer)

"""`areas`: the hectares of each class, in the whole map or in each zone."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from landcover.assessment.classmap import ClassMap, open_map
from landcover.assessment.sample_estimates import NoEstimatesError
from landcover.assessment.tally import OverlayReader, tally_map
from landcover.assessment.training_record import Corrections
from landcover.assessment.zonal import tally_zones
from landcover.assessment.zone_estimates import Design, design_of, estimate_zone
from landcover.commands.options import AreasOptions
from landcover.commands.public import command
from landcover.commands.reference import open_reference
from landcover.errors import LandcoverError
from landcover.formats.gdal import gdal_session
from landcover.formats.geopackage import features_on
from landcover.formats.zones import Zones, read_zones
from landcover.geo import shapes
from landcover.geo.measure import on_earth
from landcover.labels import Labels
from landcover.outputs import claim_folder, staged
from landcover.reporting.areas import AREA_FILES, WHOLE_MAP, ZoneFigures, write_areas


@dataclass(frozen=True)
class Areas:
    folder: Path
    rows: list[dict[str, Any]]
    """One for each zone and class, as in `areas.csv`."""
    notes: list[str]


@command(AreasOptions)
def areas(options: AreasOptions) -> Areas:
    """With a labelled sample of the whole map, it also estimates each area. Returns the folder and its table."""
    output = claim_folder(options, "areas", AREA_FILES)
    with gdal_session():
        class_map = open_map(options.map, options.map_legend, options.map_band)
        if not on_earth(class_map.grid):
            raise LandcoverError(f"{class_map.name} has no CRS, so it has no hectares.\nGeoreference its imagery.")
        zones, sources = _zones(options, class_map), [raster.path for raster in class_map.rasters]
        design, notes = None, list[str]()
        if options.reference is not None:
            reference = open_reference(options.reference, options, options.design, class_map)
            class_map, sources = class_map.in_legend(reference.legend), [*sources, *reference.source.paths]
            design, notes = _design(class_map, reference, options.design)
        with staged(output.reading(sources)) as space:
            pixels, hectares = tally_zones(class_map, zones.placed)
            sizes = np.nan_to_num(shapely.area(zones.placed))
            covered = pixels.sum(axis=1) / sizes.clip(1e-9) if options.zones else np.ones(1)
            figures = [ZoneFigures(*own) for own in zip(zones.names, hectares, covered.clip(0, 1), strict=True)]
            if design:
                figures = _estimated(figures, zones, design)
            rows, notes = write_areas(space.result, class_map, zones, figures, notes)
    return Areas(output.path, rows, notes)


def _zones(options: AreasOptions, class_map: ClassMap) -> Zones:
    grid = class_map.grid
    if options.zones is not None:
        return read_zones(options.zones, options.zone_field, options.zone_layer, options.zone_crs, grid, class_map.name)
    if options.zone_field or options.zone_layer or options.zone_crs:
        raise LandcoverError("no zones were given for the --zone options to describe.\nName their file with --zones.")
    frame = np.array([shapes.box(grid.window)])
    return Zones([WHOLE_MAP], features_on(grid, frame, {}).geometry, frame)


def _design(class_map: ClassMap, reference: Labels, declared: str | None) -> tuple[Design, list[str]]:
    name = reference.source.name
    if declared is None and reference.source.strata() is None:
        raise LandcoverError(
            f"{name} is not a file from `landcover sample`, so it is not known how its places were chosen.\n"
            "If they are a probability sample, say so with --design. Otherwise draw one with `landcover sample`."
        )
    overlays = OverlayReader(class_map, reference, True, True, Corrections())
    tally = tally_map(overlays, lambda seen: None)
    try:
        if not tally.counts.any():
            raise NoEstimatesError("none of its labelled points lies on the map. Give the map that was sampled.")
        return design_of(tally, overlays, declared)
    except NoEstimatesError as reason:
        cause, _, remedy = str(reason).partition(". ")
        raise LandcoverError(f"{name} gives no estimates: {cause}.\n{remedy}") from None


def _estimated(figures: list[ZoneFigures], zones: Zones, design: Design) -> list[ZoneFigures]:
    points, by_map_class = shapely.points(design.points.cols + 0.5, design.points.rows + 0.5), design.follows_map
    owners, found = shapely.STRtree(points).query(zones.placed, predicate="intersects")
    by_zone = np.split(found, np.searchsorted(owners, np.arange(1, len(figures))))
    return [
        own._replace(points=len(inside), estimate=estimate_zone(design, inside, own.hectares, by_map_class))
        for own, inside in zip(figures, by_zone, strict=True)
    ]

"""`predict`: streams imagery through a run's model into a map."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from landcover.commands.corrections import stored_corrections
from landcover.commands.job_facts import imagery_facts
from landcover.commands.options import PredictOptions
from landcover.commands.public import command
from landcover.formats.class_raster import COMPANIONS
from landcover.formats.gdal import close_files, gdal_session
from landcover.imagery.describe import log_inferences
from landcover.interop.from_torchgeo import as_files
from landcover.mapping import matching, separate_maps
from landcover.mapping.chunks import MapJob
from landcover.mapping.outputs import MapWriter, claim_map, claim_maps
from landcover.mapping.streaming import cluster_mapper, local_mapper, write_map
from landcover.outputs import staged
from landcover.reporting.methods import Methods
from landcover.reporting.qgis import write_map_project
from landcover.runs.folder import TRAINED_PIXELS, open_run
from landcover.runs.trained_pixels import TrainedPixels
from landcover.support.progress import log


@dataclass(frozen=True)
class Map:
    path: Path
    pixels: dict[str, int]
    """By class."""
    hectares: dict[str, float] | None = None
    """True areas by class. None for imagery with no CRS."""
    unfamiliar_share: float | None = None
    """Of the map, past the edge of the model's experience. None for a run from before release 0.5.0."""


@command(PredictOptions)
def predict(options: PredictOptions) -> Map:
    """Writes a Cloud Optimized GeoTIFF, and returns its path and its pixels and hectares by class.

    `image` may be a torchgeo dataset. Pictures with no georeferencing, and tiles too far apart for one
    projection, cannot make one map, so for them `out` is a folder.
    """
    out, region = options.out, options.region
    stored = open_run(options.run)
    with gdal_session(), as_files(options.image) as sources:
        scene = matching.resolve_for_run(sources, options, stored)
        log_inferences(scene)
        files = [raster.path for raster in scene.rasters]
        inputs = [*files, region]
        if separate_maps.are_loose(scene):
            separate_maps.check_request(scene, out, region is not None)
            maps = separate_maps.separate(scene)
            output = claim_maps(options, maps, inputs)
        else:
            output = claim_map(options, inputs)
            maps = {output.path.name: scene}
        scale = matching.resolution_scale(scene, stored.info)
        outline = None
        if region is not None:
            from landcover.formats.regions import open_region  # geopandas takes a second to import

            outline = open_region(region, scene.grid, scene.dates[0].source, options.region_crs)

        mapper = (
            cluster_mapper(options.scheduler, options.device, options.precision)
            if options.scheduler
            else local_mapper(stored, options.device, options.precision)
        )
        trained = TrainedPixels.from_json(stored.read(TRAINED_PIXELS))
        corrections = {} if scene.grid.unplaced else stored_corrections(stored.folder)
        tags = {**corrections, **Methods.of_run(stored.info, scene).tags()}
        counts = np.zeros(len(stored.info.legend), np.int64)
        unfamiliar, hectares = np.zeros(2, np.int64), np.zeros(len(counts))
        kinds = COMPANIONS if options.probabilities else ()
        with staged(output, resumable=True, facts=[stored.info.model_dump(), imagery_facts(scene)]) as space:
            for name, part in maps.items():
                job = MapJob(stored, part.on(part.grid.scaled(scale)), part.grid, scale, options.probabilities)
                area = outline.window if outline else part.grid.window
                writer = MapWriter(space.scratch / name, part.grid.crop(area), stored.info, kinds)
                write_map(job, area, writer, mapper, outline)
                writer.finish(space.result / name, separate_maps.trained_here(trained, part, stored), tags)
                counts += writer.classes.counts()
                hectares += writer.hectares()
                unfamiliar += writer.unfamiliar_counts()
            if f"{output.path.stem}.qgz" in output.names:
                write_map_project(space.result / output.path.name, scene.grid.crop(area), stored.info.legend)
            close_files()
    if not counts.any():
        log.warning(
            "the map is empty: %s is all cloud or nodata%s",
            scene.dates[0].source,
            "" if region is None else " in the region",
        )
    pixels = dict(zip(stored.info.legend.names, counts.tolist(), strict=True))
    areas = dict(zip(pixels, hectares.tolist(), strict=True))
    return Map(
        output.path,
        pixels,
        areas if np.isfinite(hectares).all() else None,
        float(unfamiliar[0] / unfamiliar[1]) if unfamiliar[1] else None,
    )

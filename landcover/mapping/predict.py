"""`predict`: streams imagery through a run's model into a map."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from landcover.bridge import Imagery, as_files
from landcover.feedback import log, progress
from landcover.fingerprint import job_key, sampled_hash
from landcover.geo.footprint import TrainedPixels
from landcover.geo.grid import Window
from landcover.geo.imagery import Sources, as_list, open_scene
from landcover.geo.raster import close_files, gdal_session
from landcover.legend import UNLABELLED
from landcover.mapping import matching, pictures
from landcover.mapping.inference import open_engine
from landcover.mapping.outputs import KINDS, MapWriter, optional_files, refuse_to_replace_a_style
from landcover.mapping.windows import MapJob, Mapped
from landcover.models.run import TRAINED_PIXELS, Run, open_run
from landcover.output import PathLike, check_output, staged
from landcover.parallel import in_background

if TYPE_CHECKING:
    from landcover.geo.region import Region, RegionLike

Mapper = Callable[[MapJob, Sequence[Window]], Iterator[tuple[Window, Mapped]]]


@dataclass(frozen=True)
class Map:
    path: Path
    pixels: dict[str, int]
    """By class."""


def predict(
    run: PathLike,
    image: Imagery,
    out: PathLike,
    *,
    extra: Sources | None = None,
    region: "RegionLike | None" = None,
    region_crs: str | None = None,
    probabilities: bool = False,
    scheduler: str | None = None,
    device: str = "auto",
    precision: str = "auto",
    resume: bool = False,
    overwrite: bool = False,
) -> Map:
    """Map `image` with the model in the folder `run`, and write a Cloud Optimized GeoTIFF.

    `region` is a vector file, or (west, south, east, north) in degrees. Several pictures with no
    georeferencing cannot make one map, so for them `out` is a folder.
    """
    stored = open_run(run)
    with gdal_session(), as_files(image) as sources:
        scene = open_scene(sources, extra)
        files = [raster.path for raster in scene.rasters]
        inputs = [run, *files, *as_list(extra), region]
        if loose := pictures.are_loose(scene):
            pictures.check_request(scene, out, region is not None)
            target = check_output(out, inputs, overwrite, folder=True)
        else:
            target = check_output(out, inputs, overwrite, folder=False, suffixes=(".tif", ".tiff"))
            if not overwrite:
                refuse_to_replace_a_style(target)
        scene = matching.match_bands(scene, stored.info)
        if not {sampled_hash(path)[1] for path in files[:50]} <= {seen.sha256 for seen in stored.info.inputs}:
            matching.check_values(scene, stored.info)  # the training imagery itself needs no check
        scale = matching.resolution_scale(scene, stored.info)
        outline = None
        if region is not None:
            from landcover.geo.region import Region

            outline = Region(region, scene.grid, scene.dates[0].source, region_crs)

        key = job_key([stored.info.checksums, region, region_crs, probabilities], [*files, str(region)])
        mapper = _cluster_mapper(scheduler, device, precision) if scheduler else local_mapper(stored, device, precision)
        maps = pictures.separate(scene) if loose else {target.name: scene}
        stale = [file for name in maps for file in optional_files(Path(name))]
        trained = TrainedPixels.from_json(stored.read(TRAINED_PIXELS))
        counts = np.zeros(len(stored.info.legend), np.int64)
        with staged(target, folder=loose, job=key, resume=resume, stale=stale) as space:
            for name, part in maps.items():
                job = MapJob(stored, part.on(part.grid.scaled(scale)), part.grid, scale, probabilities)
                area = outline.window if outline else part.grid.window
                writer = MapWriter(space.scratch / name, part.grid.crop(area), stored.info, KINDS * probabilities)
                write_map(job, area, writer, mapper, outline)
                writer.finish(space.result / name, pictures.trained_here(trained, part, stored))
                counts += writer.classes.counts()
            close_files()
    if not counts.any():
        log.warning(
            "the map is empty: %s is all cloud or nodata%s",
            scene.dates[0].source,
            " in the region" * (region is not None),
        )
    return Map(target, dict(zip(stored.info.legend.names, counts.tolist(), strict=True)))


def local_mapper(run: Run, device: str, precision: str) -> Mapper:
    engine = open_engine(run, device, precision)

    def mapper(job: MapJob, chunks: Sequence[Window]) -> Iterator[tuple[Window, Mapped]]:
        # One reader, so that neighbouring chunks share the blocks that GDAL has decoded.
        reads = in_background(lambda chunk: (chunk, job.read(chunk)), chunks)
        return in_background(lambda read: (read[0], job.classify(*read, engine)), reads, engine.threads)

    return mapper


def _cluster_mapper(scheduler: str, device: str, precision: str) -> Mapper:
    from landcover.mapping.cluster import map_on_cluster

    return lambda job, chunks: map_on_cluster(job, chunks, scheduler, device, precision)


def write_map(
    job: MapJob,
    area: Window,
    writer: MapWriter,
    mapper: Mapper,
    outline: "Region | None" = None,
    chunks: Sequence[Window] | None = None,
) -> None:
    """Map `area`, or only these `chunks` of it, skipping what the writer already has."""
    wanted = [
        chunk
        for chunk in chunks or job.chunks(area)
        if job.has_imagery(chunk) and (not outline or outline.touches(chunk))
    ]
    waiting = [chunk for chunk in wanted if not writer.has(chunk.shift(-area.row, -area.col))]
    if len(waiting) < len(wanted):
        log.info("Resuming: %d of %d windows are done", len(wanted) - len(waiting), len(wanted))
    with progress("Mapping", len(wanted), len(wanted) - len(waiting)) as advance:
        for chunk, mapped in mapper(job, waiting):
            if outline:
                mapped = mapped._replace(classes=np.where(outline.mask(chunk), mapped.classes, np.uint8(UNLABELLED)))
            writer.write(chunk.shift(-area.row, -area.col), mapped)
            advance()

"""`fetch`: from a region and a year to files that `train` takes as they are."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.crs import CRS
from rasterio.transform import from_origin
from rasterio.warp import transform_bounds

from landcover.catalog import composite
from landcover.catalog.client import Catalog, Item, item_time, tokens_kept_out_of_logs
from landcover.catalog.collections import ELEVATION, LABEL_PRODUCTS, MISSIONS, PLANETARY_COMPUTER, SEASONS, Mission
from landcover.errors import LandcoverError, listing, redact, unknown
from landcover.feedback import log, progress
from landcover.fingerprint import job_key
from landcover.geo.grid import WGS84, Bounds, Grid
from landcover.geo.raster import gdal_session
from landcover.geo.region import Region, RegionLike, read_region
from landcover.geo.writing import PartsRaster
from landcover.output import PathLike, check_output, staged

MAX_PIXELS = 3 * 10**9
_CHUNK = 768
_NO_HEIGHT = -9999.0


@dataclass(frozen=True)
class Fetched:
    folder: Path
    gigabytes: float
    """An upper estimate of the download."""
    images: list[Path] = field(default_factory=list)
    """The seasons that have scenes, in order."""
    labels: Path | None = None
    legend: str | None = None
    label_year: int | None = None
    elevation: Path | None = None


@dataclass(frozen=True)
class _Download:
    """One file to write."""

    name: str
    items: Sequence[Item]
    read: Callable[[Sequence[Item], Grid], NDArray[Any]]
    bands: list[str]
    dtype: str
    nodata: float
    scale: float = 1.0

    def items_on(self, grid: Grid) -> list[Item]:
        area = shapely.box(*transform_bounds(grid.crs, WGS84, *grid.bounds)).buffer(0.01)
        return [
            item
            for item in self.items
            if item.geometry is None or area.intersects(shapely.geometry.shape(item.geometry))
        ]


def fetch(
    region: RegionLike,
    year: int,
    out: PathLike,
    *,
    sensor: str = "landsat",
    labels: str = "auto",
    elevation: bool = False,
    catalog: str | None = None,
    region_crs: str | None = None,
    dry_run: bool = False,
    resume: bool = False,
    overwrite: bool = False,
) -> Fetched:
    """Download four seasonal composites of `year`, the nearest year's labels and, if asked, elevation."""
    for kind, name, choices in (("sensor", sensor, [*MISSIONS]), ("labels", labels, ["auto", *LABEL_PRODUCTS, "none"])):
        if name not in choices:
            raise unknown(kind, name, choices)
    if not 1982 <= year <= 2100:
        raise LandcoverError(
            f"there is no imagery for the year {year}.\nLandsat starts in 1982, and Sentinel-2 in 2015."
        )
    target = check_output(out, [region], overwrite, folder=True)
    mission = MISSIONS[sensor]
    with gdal_session(), tokens_kept_out_of_logs():
        grid, bounds = _grid_for(region, region_crs, mission)
        outline = Region(region, grid, "the catalogue", region_crs)
        source = Catalog(catalog or PLANETARY_COMPUTER)
        seasons = _seasons(source, mission, bounds, year)
        label_files, legend = _labels(source, labels, bounds, grid, year)
        heights = _elevation(source, bounds) if elevation else []
        downloads = [*seasons, *label_files, *heights]
        chunks = [chunk for chunk in grid.window.split(_CHUNK, _CHUNK) if outline.mask(chunk).any()]
        size = sum(
            chunk.size
            * len(file.items_on(grid.crop(chunk)))
            * (len(file.bands) + (file in seasons))
            * np.dtype(file.dtype).itemsize
            for file in downloads
            for chunk in chunks
        )
        log.info("Grid: %s × %s pixels of %d m in %s", f"{grid.width:,}", f"{grid.height:,}", mission.metres, grid.crs)
        log.info("Scenes: %s", ", ".join(f"{len(file.items)} in {file.name}" for file in seasons))
        log.info("Download: up to %s MB", f"{size / 1e6:,.0f}" if size > 1e7 else f"{size / 1e6:.1f}")
        if dry_run:
            return Fetched(target, size / 1e9)

        record = {"catalog": source.name, "year": year, "sensor": sensor, "legend": legend, "bounds": bounds}
        record["items"] = {file.name: [_cite(item) for item in file.items] for file in downloads}
        key = job_key([record, region, region_crs], [str(region)])
        with staged(target, folder=True, job=key, resume=resume, stale=["labels.tif", "elevation.tif"]) as space:
            rasters = [
                PartsRaster(space.scratch / file.name, grid, file.dtype, file.nodata, file.bands, scale=file.scale)
                for file in downloads
            ]
            waiting = [
                (file, raster, chunk)
                for file, raster in zip(downloads, rasters, strict=True)
                for chunk in chunks
                if not raster.has(chunk)
            ]
            total = len(downloads) * len(chunks)
            with progress("Downloading", total, total - len(waiting)) as advance:
                for file, raster, chunk in waiting:
                    values = file.read(file.items_on(grid.crop(chunk)), grid.crop(chunk))
                    raster.write(chunk, np.where(outline.mask(chunk), values, np.array(file.nodata, file.dtype)))
                    advance()
            for file, raster in zip(downloads, rasters, strict=True):
                raster.finish(
                    space.result / f"{file.name}.tif", resampling="nearest" if file in label_files else "average"
                )
            (space.result / "items.json").write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
    return Fetched(
        target,
        size / 1e9,
        images=[target / f"{file.name}.tif" for file in seasons if file.items],
        labels=target / "labels.tif" if label_files else None,
        legend=legend,
        label_year=item_time(label_files[0].items[0]).year if label_files else None,
        elevation=target / "elevation.tif" if heights else None,
    )


def _cite(item: Item) -> dict[str, Any]:
    address = item.get_self_href()
    return {
        "id": item.id,
        "collection": item.collection_id,
        "date": item_time(item).date().isoformat(),
        "href": address and redact(address),
    }


def _grid_for(region: RegionLike, crs: str | None, mission: Mission) -> tuple[Grid, Bounds]:
    """The UTM zone of the region's middle. The same region gives the same grid in every year."""
    frame = read_region(region, None, crs)
    try:
        zone = frame.estimate_utm_crs()
    except RuntimeError:
        raise LandcoverError(
            f"the region {region} lies in no UTM zone.\nCheck its CRS and the order west,south,east,north."
        ) from None
    cells = (frame.to_crs(zone).total_bounds - mission.corner) / mission.metres
    (west, south), (east, north) = np.floor(cells[:2]), np.ceil(cells[2:])
    if not (east - west) * (north - south) <= MAX_PIXELS:
        raise LandcoverError(
            f"the region spans over {MAX_PIXELS // 10**9} billion pixels, the limit.\nFetch it in parts."
        )
    origin = from_origin(
        *(np.array([west, north]) * mission.metres + mission.corner).tolist(), mission.metres, mission.metres
    )
    grid = Grid(CRS.from_epsg(zone.to_epsg()), origin, int(north - south), int(east - west))
    return grid, tuple(frame.to_crs(4326).total_bounds.tolist())


def _seasons(source: Catalog, mission: Mission, bounds: Bounds, year: int) -> list[_Download]:
    found = source.search(mission.collection, bounds, f"{year - 1}-12-01T00:00:00Z/{year}-11-30T23:59:59Z")
    chosen = composite.choose_scenes(found, mission, year)
    if not any(chosen.values()):
        kind = f"only scenes over {composite.MOST_CLOUD} % cloud" if found else "no scenes"
        raise LandcoverError(
            f"{source.name} has {kind} in {mission.collection} for {year} over "
            f"{listing(f'{edge:.2f}' for edge in bounds)}.\n"
            "Check the region, or try another --year or --sensor."
        )
    for season, items in chosen.items():
        if not items:
            log.warning(
                "no usable scene in %s, so %s.tif is empty. A model trained on that season maps from the others",
                season,
                season,
            )
        for item in items:
            composite.asset_keys(item, mission)

    def read(items: Sequence[Item], grid: Grid) -> NDArray[Any]:
        return composite.median_composite(source, items, mission, grid)

    bands = list(mission.assets)[:-1]
    return [
        _Download(season, chosen[season], read, bands, "int16", composite.NODATA, composite.REFLECTANCE_STEP)
        for season in SEASONS
    ]


def _reader(
    source: Catalog, asset: str, dtype: str, nodata: float, **options: Any
) -> Callable[[Sequence[Item], Grid], NDArray[Any]]:
    return lambda items, grid: composite.mosaic(source, items, asset, grid, dtype, nodata, **options)


def _labels(source: Catalog, choice: str, bounds: Bounds, grid: Grid, year: int) -> tuple[list[_Download], str | None]:
    names = {"auto": list(LABEL_PRODUCTS), "none": []}.get(choice, [choice])
    for name in names:
        collection, asset = LABEL_PRODUCTS[name]
        items = [item for item in source.search(collection, bounds) if asset in item.assets]
        reader = partial(_reader, source, asset, "uint8", 0)
        for nearest in sorted({item_time(item).year for item in items}, key=lambda other: (abs(other - year), -other)):
            tiles = [item for item in items if item_time(item).year == nearest]
            # C-CAP's items span the nation, but hold classes only near the coast.
            if reader(overviews=True)(tiles, grid.fitted(64)).any():
                return [_Download("labels", tiles, reader(), [f"{name} {nearest}"], "uint8", 0)], name
    if choice in LABEL_PRODUCTS:
        raise LandcoverError(
            f"{source.name} has no {choice} labels for this region.\nTry --labels auto, or --labels none."
        )
    if names:
        log.warning("%s has no labels for this region; bring your own", source.name)
    return [], None


def _elevation(source: Catalog, bounds: Bounds) -> list[_Download]:
    items = [item for item in source.search(ELEVATION.collection, bounds) if ELEVATION.asset in item.assets]
    if not items:
        raise LandcoverError(f"{source.name} has no {ELEVATION.collection} for this region.\nLeave --elevation out.")
    tiles = _reader(source, ELEVATION.asset, "float32", _NO_HEIGHT, resampling="bilinear")

    def read(items: Sequence[Item], grid: Grid) -> NDArray[Any]:
        heights = tiles(items, grid)
        return np.where(heights == _NO_HEIGHT, np.float32(0), heights)  # the product has no tiles over open sea

    return [_Download("elevation", items, read, ["elevation"], "float32", _NO_HEIGHT)]

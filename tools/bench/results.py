"""The time and memory of `areas`, `sieve` and `polygons`, on NLCD's map of Zion mirrored out to size."""

from argparse import Namespace

import geopandas
import numpy as np
import rasterio
import shapely

from bench.harness import landcover, mirror, show

_ZONES = 10_000


def results(options: Namespace) -> None:
    show("megapixels", f"areas, {_ZONES:,} zones", "sieve", "polygons of the sieved map")
    work = options.work
    for megapixels in options.megapixels:
        path = mirror(options.data / "zion" / "nlcd2011.tif", work / f"nlcd-{megapixels}.tif", megapixels)
        with rasterio.open(path) as raster:
            (west, south, east, north), crs = raster.bounds, raster.crs
        centres = shapely.points(np.random.default_rng(0).uniform((west, south), (east, north), (_ZONES, 2)))
        zones = geopandas.GeoSeries(shapely.buffer(centres, (east - west) / 130), crs=crs)
        zones.to_crs(4326).to_file(work / "zones.gpkg")
        show(
            megapixels,
            landcover("areas", path, "--zones", work / "zones.gpkg", "--out", work / "areas"),
            landcover("sieve", path, "--min-area", 0.5, "--out", work / "sieved.tif"),
            landcover("polygons", work / "sieved.tif", "--out", work / "polygons.gpkg"),
        )

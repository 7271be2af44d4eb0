"""Synthetic scenes with all six classes, and helpers to write them as real files."""

import cv2
import geopandas
import numpy as np
import rasterio
import shapely
from rasterio.transform import from_origin

UTM = "EPSG:32618"
WEST, NORTH = 340_005.0, 3_850_005.0
TRANSFORM = from_origin(WEST, NORTH, 30, 30)
NAMES = ["water", "developed", "forest", "cultivated", "barren", "wetland"]
BANDS = ["blue", "green", "red", "nir", "swir1", "swir2"]
# Made-up reflectance × 10,000, one row a class.
SPECTRA = np.array(
    [
        [500, 450, 300, 150, 80, 60],
        [1100, 1200, 1300, 1900, 2000, 1700],
        [250, 450, 300, 3200, 1300, 550],
        [500, 900, 750, 4300, 2500, 1300],
        [1900, 2400, 2900, 3400, 4100, 3600],
        [400, 600, 550, 1800, 1000, 500],
    ]
)


def synthetic_classes(height=96, width=112, seed=0, classes=6):
    """Blobs with the codes 1 to `classes`."""
    noise = np.random.default_rng(seed).random((classes, height // 14 + 2, width // 14 + 2), np.float32)
    return (
        np.argmax(
            [cv2.resize(layer, (width, height), interpolation=cv2.INTER_CUBIC) for layer in noise], axis=0
        ).astype(np.uint8)
        + 1
    )


def synthetic_image(classes, seed=0, noise=60):
    values = SPECTRA[classes - 1].transpose(2, 0, 1)
    return (values + np.random.default_rng(seed).normal(0, noise, values.shape)).clip(1).astype(np.uint16)


def write(path, values, *, crs=UTM, transform=TRANSFORM, names=None, driver="GTiff", colours=None, **profile):
    values = values.reshape(-1, *values.shape[-2:])
    path.parent.mkdir(parents=True, exist_ok=True)
    count, height, width = values.shape
    with rasterio.open(path, "w", driver, width, height, count, crs, transform, values.dtype, **profile) as raster:
        raster.write(values)
        if names:
            raster.descriptions = names
        if colours:
            raster.write_colormap(1, colours)
    return path


def read(path):
    with rasterio.open(path) as raster:
        return raster.read(1) if raster.count == 1 else raster.read()


def shifted(rows, cols):
    return TRANSFORM @ TRANSFORM.translation(cols, rows)


def pixel_box(row, col, height, width):
    return shapely.box(WEST + 30 * col, NORTH - 30 * (row + height), WEST + 30 * (col + width), NORTH - 30 * row)


def pixel_point(row, col):
    return shapely.Point(WEST + 30 * col + 15, NORTH - 30 * row - 15)


def write_features(path, geometry, *, crs=UTM, to_crs=None, layer=None, **columns):
    frame = geopandas.GeoDataFrame(columns, geometry=list(geometry), crs=crs)
    frame = frame.to_crs(to_crs) if to_crs else frame
    if path.suffix == ".parquet":
        frame.to_parquet(path)
    else:
        frame.to_file(path, layer=layer)
    return path


def landsat_product(folder, reflectance, mission="LC08", clouds=None, transform=TRANSFORM, crs=UTM):
    """A Collection 2 Level 2 folder, from six bands of reflectance × 10,000."""
    product = f"{mission}_L2SP_014036_20200601_20200824_02_T1"
    counts = np.rint((reflectance / 1e4 + 0.2) / 0.0000275).astype(np.uint16)
    bands = dict(
        zip((2, 3, 4, 5, 6, 7) if mission > "LC07" and mission[1] == "C" else (1, 2, 3, 4, 5, 7), counts, strict=True)
    )
    place = {"transform": transform, "crs": crs}
    for number, band in ({1: counts[0] // 2} | bands).items():
        write(folder / f"{product}_SR_B{number}.TIF", band, nodata=0, **place)
    write(folder / f"{product}_ST_B10.TIF", counts[0] * 2, nodata=0, **place)
    flags = np.where(np.zeros(counts[0].shape, bool) if clouds is None else clouds, 22280, 21824).astype(np.uint16)
    write(folder / f"{product}_QA_PIXEL.TIF", flags, **place)
    (folder / f"{product}_MTL.txt").write_text("GROUP = LANDSAT_METADATA_FILE")
    return folder

"""The floor under mapping time: decode the imagery and write a finished map again, with no model.

read_and_write.py IMAGE MAP COPY
"""

import sys

import rasterio
import rasterio.shutil

if __name__ == "__main__":
    image, finished, copy = sys.argv[1:]
    with rasterio.Env(GDAL_NUM_THREADS="ALL_CPUS", GDAL_CACHEMAX=2**27), rasterio.open(image) as source:
        for top in range(0, source.height, 512):
            source.read(window=((top, min(top + 512, source.height)), (0, source.width)))
        rasterio.shutil.copy(finished, copy, driver="COG", compress="deflate", level=4, overviews="ignore_existing")

"""`sieve`: applies a minimum mapping unit."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rasterio

from landcover.assessment.classmap import open_map
from landcover.assessment.mapping_unit import write_sieved
from landcover.assessment.plain_raster import bands_of
from landcover.assessment.training_record import kept_tags
from landcover.commands.options import SieveOptions
from landcover.commands.public import command
from landcover.formats.class_raster import ClassRaster
from landcover.formats.gdal import gdal_session
from landcover.geo.measure import class_areas, pixel_hectares
from landcover.mapping.outputs import claim_map
from landcover.outputs import staged
from landcover.reporting.methods import Methods


@dataclass(frozen=True)
class Sieved:
    path: Path
    hectares: dict[str, tuple[float, float]]
    """By class, before and after."""


@command(SieveOptions)
def sieve(options: SieveOptions) -> Sieved:
    """The new map keeps the names, the colours and the training record. Returns it, with each class's hectares."""
    output = claim_map(options, ())
    with gdal_session():
        class_map = open_map(options.map, options.map_legend, options.map_band)
        grid, legend = class_map.grid, class_map.legend
        with staged(output.reading(raster.path for raster in class_map.rasters)) as space:
            result, hectares = ClassRaster(space.scratch / "classes", grid, legend), np.zeros((2, len(legend)))
            with rasterio.open(write_sieved(class_map, options.min_area, space.scratch)) as plain:
                for window in bands_of(grid):
                    result.write(window, after := plain.read(1, window=window.ranges) - np.uint8(1))
                    area = pixel_hectares(grid, window)
                    hectares += [class_areas(each, len(legend), area)[1] for each in (class_map.read(window), after)]
            methods = Methods.of_map(class_map.rasters[0]).sieved(options.min_area)
            result.finish(space.result / output.path.name, {**kept_tags(class_map.rasters), **methods.tags()})
    return Sieved(
        output.path, {name: (old, new) for name, old, new in zip(legend.names, *hectares.tolist(), strict=True)}
    )

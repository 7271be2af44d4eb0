"""`sample`: a stratified random sample of a map, ready to label in QGIS."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from landcover.assessment.classmap import open_map
from landcover.assessment.sampling import allocate, class_sizes, draw_points
from landcover.commands.options import SampleOptions
from landcover.commands.public import command
from landcover.commands.reference import open_backdrop
from landcover.errors import LandcoverError
from landcover.formats.gdal import gdal_session
from landcover.outputs import claim_file, staged
from landcover.reporting.forms import write_labelling_project, write_sample

MAX_POINTS = 100_000


@dataclass(frozen=True)
class Sample:
    path: Path
    points: dict[str, int]
    """By map class."""
    project: Path | None = None
    """The QGIS project to label them in, if `image` was given."""


@command(SampleOptions)
def sample(options: SampleOptions) -> Sample:
    """Draws enough points in each class for the standard error. Returns the file and its points by class."""
    standard_error, expected_accuracy, seed = options.standard_error, options.expected_accuracy, options.seed
    if not (0 < standard_error < 0.5 and 0 < expected_accuracy < 1) or seed < 0:
        raise LandcoverError(
            "--standard-error and --expected-accuracy are shares, and --seed is not negative.\n"
            "For one percentage point, write --standard-error 0.01."
        )
    wanted = math.ceil(expected_accuracy * (1 - expected_accuracy) / standard_error**2 - 1e-9)
    if wanted > MAX_POINTS:
        raise LandcoverError(f"that takes {wanted:,} points; the limit is {MAX_POINTS:,}.\nRaise --standard-error.")
    output = claim_file(options, [".gpkg"], (".qgz", ".imagery.tif") if options.image else ())
    with gdal_session():
        class_map = open_map(options.map, options.map_legend, options.map_band)
        scene = open_backdrop(options.image, options, class_map)
        rasters = [*class_map.rasters, *(scene.rasters if scene else [])]
        with staged(output.reading(raster.path for raster in rasters)) as space:
            pixels, sizes = class_sizes(class_map)
            if not pixels.any():
                raise LandcoverError(f"{class_map.name} is all nodata.\nGive a map with classes in it.")
            quotas = allocate(wanted, sizes, pixels)
            random = np.random.default_rng(seed)
            drawn = random.permutation(draw_points(class_map, quotas, random))
            write_sample(space.result / output.path.name, class_map, drawn, sizes)
            if scene:
                write_labelling_project(space.result / output.path.name, space.scratch, class_map, drawn, scene)
    points = {name: int(quota) for name, quota in zip(class_map.legend.names, quotas, strict=True) if quota}
    return Sample(output.path, points, output.path.with_suffix(".qgz") if scene else None)

"""Opens the labels and the imagery that a map is to be judged by."""

import numpy as np

from landcover.assessment.classmap import ClassMap
from landcover.assessment.uncertainty import DESIGNS
from landcover.config import LabelOptions, ReadingOptions
from landcover.errors import LandcoverError, unknown
from landcover.geo.alignment import overlap
from landcover.geo.mosaic import no_overlap
from landcover.imagery.describe import log_inferences
from landcover.imagery.resolve import resolve_scene
from landcover.imagery.scene import Scene
from landcover.labels import Labels, open_labels
from landcover.legend.files import load_crosswalk
from landcover.support.paths import Paths


def open_reference(paths: Paths, options: LabelOptions, design: str | None, class_map: ClassMap) -> Labels:
    if design is not None and design not in DESIGNS:
        raise unknown("design", design, DESIGNS)
    crosswalk, grids = load_crosswalk(options.legend), [class_map.grid]
    labels = open_labels(
        paths, options, crosswalk, grids, class_map.rasters, imagery=class_map.name, target=class_map.legend
    )
    most_pixels = np.inf if labels.source.is_points else 1.5 * labels.source.feature_count or 0.1 * labels.spanned
    if design is not None and labels.pixels > most_pixels:
        raise LandcoverError(
            f"--design describes a sample of single pixels, but {labels.source.name} marks areas "
            f"({labels.pixels:,} pixels).\n"
            "Leave --design out, or give one point for each sample."
        )
    return labels


def open_backdrop(image: Paths | None, options: ReadingOptions, class_map: ClassMap) -> Scene | None:
    if image is None:
        return None
    scene = resolve_scene(image, None, options)
    log_inferences(scene)
    if not overlap(class_map.grid, scene.grid):
        raise no_overlap("map", class_map.name, class_map.grid.describe_extent(), scene.dates[0].source, scene.grid)
    return scene

"""`sample`: a stratified random sample of a map, ready to label in QGIS."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from landcover import styles
from landcover.assessment.classmap import ClassMap, open_map
from landcover.assessment.confusion import Floats
from landcover.assessment.tally import class_areas
from landcover.errors import LandcoverError
from landcover.feedback import progress
from landcover.geo.measure import on_earth, pixel_hectares
from landcover.geo.raster import gdal_session
from landcover.legend import LandClass
from landcover.output import PathLike, check_output, staged

LEAST_PER_CLASS = 50
MAX_POINTS = 100_000
CHOICES_TAG = "LANDCOVER_REFERENCE_CLASSES"
"""In a map's tags: the names that a person may give a point, one a line, if not the map's own."""


@dataclass(frozen=True)
class Sample:
    path: Path
    points: dict[str, int]
    """By map class."""


def sample(
    map: PathLike,
    out: PathLike,
    *,
    standard_error: float = 0.02,
    expected_accuracy: float = 0.8,
    seed: int = 0,
    map_legend: PathLike | None = None,
    overwrite: bool = False,
) -> Sample:
    """Draw points in each class of `map`, enough for this standard error of overall accuracy."""
    if not (0 < standard_error < 0.5 and 0 < expected_accuracy < 1) or seed < 0:
        raise LandcoverError(
            "--standard-error and --expected-accuracy are shares, and --seed is not negative.\n"
            "For one percentage point, write --standard-error 0.01."
        )
    wanted = math.ceil(expected_accuracy * (1 - expected_accuracy) / standard_error**2 - 1e-9)
    if wanted > MAX_POINTS:
        raise LandcoverError(f"that takes {wanted:,} points; the limit is {MAX_POINTS:,}.\nRaise --standard-error.")
    target = check_output(out, [map], overwrite, folder=False, suffixes=[".gpkg"])
    with gdal_session(), staged(target, folder=False) as space:
        class_map = open_map(map, map_legend)
        pixels, sizes = _class_sizes(class_map)
        if not pixels.any():
            raise LandcoverError(f"{class_map.name} is all nodata.\nGive a map with classes in it.")
        quotas = allocate(wanted, sizes, pixels)
        random = np.random.default_rng(seed)
        drawn = _draw(class_map, quotas, random)
        _write(space.result / target.name, class_map, random.permutation(drawn), sizes)
    return Sample(
        target, {name: int(quota) for name, quota in zip(class_map.legend.names, quotas, strict=True) if quota}
    )


def allocate(wanted: int, sizes: Floats, pixels: NDArray[np.int64]) -> NDArray[np.int64]:
    """In proportion to area, then topped up so that rare classes get usable intervals too."""
    proportional = np.ceil(wanted * sizes / sizes.sum()).astype(np.int64)
    return np.asarray(np.minimum(np.maximum(proportional, LEAST_PER_CLASS), pixels))


def _class_sizes(class_map: ClassMap) -> tuple[NDArray[np.int64], Floats]:
    """Pixels, and hectares (pixels again if there is no CRS)."""
    parts = []
    with progress("Measuring classes", len(chunks := class_map.chunks())) as advance:
        for window in chunks:
            area = pixel_hectares(class_map.grid, window) if on_earth(class_map.grid) else 1.0
            parts.append(class_areas(class_map.read(window), len(class_map.legend), area))
            advance()
    pixels, sizes = np.sum(parts, axis=0)
    return pixels.astype(np.int64), sizes


def _draw(class_map: ClassMap, quotas: NDArray[np.int64], random: np.random.Generator) -> NDArray[np.int64]:
    """Rows of (class, row, column). Each pixel draws a ticket, and each class keeps its lowest."""
    kept, tickets = np.zeros((0, 3), np.int64), np.zeros(0)
    bars = np.zeros(256)
    bars[: len(quotas)] = np.inf
    with progress("Drawing points", len(chunks := class_map.chunks())) as advance:
        for window in chunks:
            classes = class_map.read(window)
            drawn = random.standard_exponential(window.shape)
            if on_earth(class_map.grid):  # a larger pixel is likelier, so that all ground is alike
                drawn /= pixel_hectares(class_map.grid, window)
            rows, cols = np.nonzero(drawn < bars.take(classes))
            kept = np.concatenate([kept, np.column_stack([classes[rows, cols], rows + window.row, cols + window.col])])
            tickets = np.concatenate([tickets, drawn[rows, cols]])
            order = np.lexsort((tickets, kept[:, 0]))
            sorted_classes = kept[order, 0]
            rank = np.arange(len(order)) - np.searchsorted(sorted_classes, sorted_classes)
            last = order[rank == quotas[sorted_classes] - 1]
            bars[kept[last, 0]] = tickets[last]
            winners = order[rank < quotas[sorted_classes]]
            kept, tickets = kept[winners], tickets[winners]
            advance()
    return kept


def _write(path: Path, class_map: ClassMap, drawn: NDArray[np.int64], sizes: Floats) -> None:
    import pandas
    import shapely

    from landcover.geo.geopackage import StyledLayer, features_on, write_geopackage
    from landcover.labels.features import SAMPLE_FIELD, SAMPLE_LAYER

    classes, rows, cols = drawn.T
    legend = class_map.legend
    columns = {
        "number": np.arange(1, len(drawn) + 1),
        SAMPLE_FIELD: pandas.array([None] * len(drawn), "string"),
        # A code, not a name: seeing the mapped class would sway whoever labels the point.
        "stratum": np.array(legend.codes)[classes],
        "stratum_size": sizes[classes],
    }
    choices = class_map.rasters[0].tags.get(CHOICES_TAG, "").splitlines() or legend.names
    categories = [(item.name, item) for item in legend.classes if item.name in choices]
    renderer = styles.vector_renderer(
        SAMPLE_FIELD,
        [*categories, ("", LandClass(0, "to label", "#ff00ff"))],
        points=True,
        drop_down=(SAMPLE_FIELD, choices),
    )
    points = features_on(class_map.grid, shapely.points(cols + 0.5, rows + 0.5), columns)
    write_geopackage(path, [StyledLayer(SAMPLE_LAYER, points, renderer)])

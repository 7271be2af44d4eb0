"""Measures the bands under the training labels, and decides how each enters the network."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from landcover.errors import LandcoverError
from landcover.imagery.describe import as_record
from landcover.models.classifier import Compression
from landcover.runs.info import Normalisation
from landcover.runs.statistics import LayerStatistics
from landcover.training.data import TrainingData

_STATISTICS_VALUES = 2_000_000
_LONG_TAIL, _RADAR_TAIL = 20, 3  # times the median
_POLARISATION = re.compile(r"(?<![a-z])[vh]{2}(?![a-z])", re.IGNORECASE)


class Bands(NamedTuple):
    normalisation: Normalisation
    compressions: list[Compression | None]


def measure_bands(data: TrainingData) -> Bands:
    """Statistics of the training pixels alone."""
    scene = data.inputs.scene
    sample, _ = data.sample(_STATISTICS_VALUES // scene.band_count)
    stacks = scene.by_layer(sample, axis=1)
    measured = []
    compressions: list[Compression | None] = []
    for layer, stack in zip(scene.layers, stacks, strict=True):
        if not len(clear := stack[np.isfinite(stack).all(axis=1)]):
            raise LandcoverError(f"{layer.source} is all cloud or nodata under the training labels.\nLeave it out.")
        granule = layer.granules[0]
        fills = [band.raster.nodata[band.index - 1] for band in granule.bands]
        source = {
            "scale": [band.scale for band in granule.bands],
            "offset": [band.offset for band in granule.bands],
            "nodata": [fill if fill is not None and np.isfinite(fill) else None for fill in fills],
            "reading": as_record(layer),
        }
        measured.append(LayerStatistics.measure(clear, bands=layer.band_names, sensor=granule.sensor, **source))
        compressions += map(compression_of, clear.T, layer.band_names)
    dates = len(scene.dates)
    return Bands(Normalisation(dates=measured[:dates], extras=measured[dates:], flags_extras=True), compressions)


def compression_of(values: NDArray[np.float32], name: str | None = None) -> Compression | None:
    """For radar power, and any other positive band whose few brightest pixels would leave the rest no contrast."""
    low, median, high = np.percentile(values, [5, 50, 99.9]).tolist()
    # Removing thermal noise leaves a few pixels of radar power at zero or below.
    if low <= 0 or high < median * (_RADAR_TAIL if _POLARISATION.search(name or "") else _LONG_TAIL):
        return None
    logarithms = np.log(values.clip(0, high) + low / 2)
    return Compression(low / 2, float(logarithms.mean()), float(logarithms.std()))

"""Measures a model's experience from the pixels that it trains on."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from landcover.runs.experience import REACH, Experience, Reduction, Vectors, looks
from landcover.training.bands import Bands
from landcover.training.data import TrainingData
from landcover.training.spots import find_spots, gather, surroundings
from landcover.training.store import PixelArray

_MOST_COMPONENTS = 12
_SAMPLED_PIXELS, _EXAMPLES = 4000, 256
_RIDGE, _LEAST_VARIANCE = 0.05, 1e-4


def reductions_of(bands: Bands) -> list[Reduction]:
    """Bands stay apart unless a layer has many, which give way to their principal components."""
    compressions, reductions = iter(bands.compressions), []
    for layer in bands.normalisation.layers:
        scalings = [next(compressions) or (0, *plain) for plain in zip(layer.mean, layer.deviation, strict=True)]
        knee, mean, deviation = np.array(scalings, np.float32).T
        matrix = np.eye(len(mean))
        if len(mean) > _MOST_COMPONENTS:
            variances, axes = np.linalg.eigh(layer.correlation)
            matrix = (axes / np.sqrt(variances.clip(0) + _RIDGE))[:, -_MOST_COMPONENTS:]
        reductions.append(Reduction(knee, mean, (matrix / deviation[:, None]).astype(np.float32)))
    return reductions


def measure_experience(data: TrainingData, labels: PixelArray, bands: Bands) -> Experience:
    """Every labelled place counts about equally, so that a single added point is remembered."""
    from sklearn.cluster import kmeans_plusplus

    each = max(1, _SAMPLED_PIXELS // int(np.count_nonzero(data.counts)))
    spots = find_spots(data.chips, lambda chip: data.even_sample(chip, labels, each))
    classes, places = gather(spots, labels), gather(spots, data.block_numbers)
    reductions = reductions_of(bands)
    seen = [looks(reductions, *spot) for spot in surroundings(spots, data.pixels, REACH)]
    layers = [np.concatenate(layer) for layer in zip(*seen, strict=True)]
    centres = [_class_medians(layer, classes) for layer in layers]
    whitenings = [_whitening(layer - centre) for layer, centre in zip(layers, centres, strict=True)]
    placed = [layer @ whitening for layer, whitening in zip(layers, whitenings, strict=True)]
    filled = [
        np.where(np.isnan(layer), centre @ whitening, layer)
        for layer, centre, whitening in zip(placed, centres, whitenings, strict=True)
    ]
    _, kept = kmeans_plusplus(np.hstack(filled), min(_EXAMPLES, len(classes)), random_state=0, n_local_trials=1)
    experience = Experience(reductions, whitenings, [layer[kept] for layer in filled], 1.0)
    apart = experience.distances(placed, barred=places[kept, None] == places)
    return replace(experience, edge=_edge(apart, classes, places, typical=sum(map(len, whitenings)) ** 0.5))


def _class_medians(vectors: Vectors, classes: NDArray[np.uint8]) -> Vectors:
    """Of each pixel's class, over the pixels that have this layer."""
    present, medians = ~np.isnan(vectors[:, 0]), np.zeros((int(classes.max()) + 1, vectors.shape[1]), np.float32)
    for position in np.unique(classes[present]):
        medians[position] = np.median(vectors[present & (classes == position)], axis=0)
    return medians[classes]


def _whitening(residuals: Vectors) -> NDArray[np.float32]:
    residuals = np.nan_to_num(residuals).astype(float)
    # Capped, or one mislabelled polygon would hide all that lies between its two classes.
    lengths = np.linalg.norm(residuals, axis=1, keepdims=True).clip(1e-9)
    residuals *= np.minimum(1, np.quantile(lengths, 0.8) / lengths)
    variances, axes = np.linalg.eigh(residuals.T @ residuals / len(residuals))
    return np.asarray(axes / np.sqrt(variances + _RIDGE * variances.mean() + _LEAST_VARIANCE), np.float32)


def _edge(apart: NDArray[np.float32], classes: NDArray[np.uint8], places: NDArray[np.int32], typical: float) -> float:
    """From each pixel's distance to the examples of other places: what all but the oddest place stay under.

    `typical` is how far a pixel lies from its class's centre, which must do where no class has two places.
    """
    pairs = np.unique(np.column_stack([classes, places]), axis=0)
    has_company = (np.bincount(pairs[:, 0]) > 1)[classes] & np.isfinite(apart)
    if not has_company.any():
        return 2 * typical
    return max(float(np.quantile(apart[has_company], np.clip(1 - 1 / len(pairs), 0.95, 0.99))), 1.0)

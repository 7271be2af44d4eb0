"""The independent places that validate a model."""

import numpy as np

from landcover.legend import UNLABELLED
from landcover.support.units import Units
from landcover.training.data import TrainingData


def validation_units(data: TrainingData) -> Units:
    """The features that are scored or, if a raster gives some of the labels, the blocks."""
    labels, names = data.inputs.labels, data.legend.names
    if data.folds is not None:
        classes_of_features = data.counts[data.counts.any(axis=1)].argmax(axis=1)
        return Units.of_features(classes_of_features, names, False)._replace(kind=labels.source.feature_kind)
    if not labels.are_features:
        return Units.of_blocks(data.counts[data.held], names)
    classes = np.full(labels.source.feature_count, UNLABELLED, np.uint8)
    for chip in data.chips:
        held = data.validation_labels(chip)
        if (held != UNLABELLED).any() and (features := labels.read(chip.grid, chip.core).features) is not None:
            scored = (held != UNLABELLED) & (features >= 0)
            classes[features[scored]] = held[scored]
    return Units.of_features(classes[classes != UNLABELLED], names, labels.source.is_points)

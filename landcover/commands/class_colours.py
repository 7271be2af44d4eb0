"""Colours each class whose name and labels suggest none by its look in the imagery."""

from dataclasses import replace

import numpy as np

from landcover.legend import UNLABELLED, Legend
from landcover.legend.colours import colour_of_name, default_colour, hex_colour
from landcover.reporting.stretch import Stretch
from landcover.training.inputs import TrainingInputs

_MOST_EXTENTS, _MOST_VALUES = 4, 2**22
_SATURATION = 2.0  # since the mean of much ground is dull


def with_natural_colours(inputs: TrainingInputs, earlier: Legend | None) -> TrainingInputs:
    """A class of the `earlier` legend keeps its colour."""
    labels, legend = inputs.labels, inputs.labels.legend
    stated = {source.meaning(entry).colour for source, _ in labels.sources for entry in range(len(source.values))}
    known = {item.name: item.colour for item in earlier.classes} if earlier else {}
    classes = [
        replace(item, colour=known.get(item.name, item.colour)) if item.colour not in stated else item
        for item in legend.classes
    ]
    free = [
        at
        for at, item in enumerate(classes)
        if not (item.colour in stated or item.name in known or colour_of_name(item.name))
    ]
    if free:
        looks, taken = _looks(inputs), [item.colour for at, item in enumerate(classes) if at not in free]
        for at in free:
            taken.append(default_colour(classes[at].name, taken, looks.get(at)))
            classes[at] = replace(classes[at], colour=taken[-1])
    return replace(inputs, labels=replace(labels, legend=replace(legend, classes=tuple(classes))))


def _looks(inputs: TrainingInputs) -> dict[int, str]:
    """By position in the legend, for the classes that a sample of the labelled ground holds."""
    extents, stretch = inputs.labels.extents, None
    sums, counts = np.zeros((3, 256)), np.zeros(256)
    for grid, window in extents[:: 1 + len(extents) // _MOST_EXTENTS]:
        view = grid.crop(window).fitted(int((_MOST_VALUES / _MOST_EXTENTS / inputs.scene.band_count) ** 0.5) * 2)
        pixels = inputs.zones[grid].on(view).read(sampling="preview")
        stretch = stretch or Stretch.fit(inputs.scene, pixels)
        classes = inputs.labels.read(view, view.window, "preview").entries[pixels.valid]
        sums += [np.bincount(classes, band[pixels.valid], 256) for band in stretch.render(pixels)[:3]]
        counts += np.bincount(classes, minlength=256)
    means = sums / counts.clip(1)
    vivid = (means + (_SATURATION - 1) * (means - means.mean(axis=0))).clip(20, 235).astype(int)
    return {at: hex_colour(vivid[:, at].tolist()) for at in np.flatnonzero(counts[:UNLABELLED]).tolist()}

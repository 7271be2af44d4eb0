"""What a model's labelled pixels looked like, and how far other pixels lie from them.

This follows Meyer and Pebesma's (2021) area of applicability: the distance to the nearest labelled
example, over the distance at which labelled places usually lie from one another.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from landcover.runs.folder import EXPERIENCE, Run
from landcover.support.neighbourhoods import Image, calm_mean

REACH = 4
_MOST_DEVIATIONS = 1000.0
_BATCH = 1024  # pixels, whose distances then stay in the processor's cache

Vectors = NDArray[np.float32]
"""(pixels, dimensions)."""


class Reduction(NamedTuple):
    """Turns one layer's bands into a few standardised components."""

    knee: NDArray[np.float32]
    """A band with a knee above zero enters as ln(value + knee)."""
    mean: NDArray[np.float32]
    matrix: NDArray[np.float32]

    def __call__(self, bands: Image) -> Image:
        if (logged := self.knee > 0).any():
            bands = bands.copy()
            bands[..., logged] = np.log(bands[..., logged].clip(0) + self.knee[logged])
        with np.errstate(over="ignore", invalid="ignore"):
            return np.asarray(((bands - self.mean) @ self.matrix).clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS))


def reduced(reductions: Sequence[Reduction], image: Image) -> list[Image]:
    """One image for each layer."""
    layers = np.split(image, np.cumsum([len(each.mean) for each in reductions])[:-1], axis=-1)
    return [reduce(layer) for reduce, layer in zip(reductions, layers, strict=True)]


def looks(reductions: Sequence[Reduction], image: Image, at: Any) -> list[Vectors]:
    """For each layer, the pixels that `at` picks, each with the mean of its surroundings."""
    return [
        np.concatenate([layer[at], calm_mean(layer, REACH, at)], -1).reshape(-1, 2 * layer.shape[-1])
        for layer in reduced(reductions, image)
    ]


@dataclass(frozen=True)
class Experience:
    """Each list has one entry for each date or extra layer."""

    reductions: list[Reduction]
    whitenings: list[NDArray[np.float32]]
    """They shrink the directions in which one class varies anyway."""
    examples: list[Vectors]
    edge: float
    """The distance at which unfamiliarity is one."""

    def place(self, image: Image, at: Any) -> list[Vectors]:
        """The pixels that `at` picks, in the space of the examples."""
        return [own @ matrix for own, matrix in zip(looks(self.reductions, image, at), self.whitenings, strict=True)]

    @cached_property
    def _terms(self) -> NDArray[np.float32]:
        lengths = [np.square(examples).sum(axis=1, keepdims=True) for examples in self.examples]
        return np.hstack([*(-2 * examples for examples in self.examples), *lengths])

    def distances(self, places: Sequence[Vectors], barred: NDArray[np.bool_] | None = None) -> NDArray[np.float32]:
        """To the nearest example, over the layers that a pixel has. `barred` is by (example, pixel)."""
        has_layer = np.column_stack([~np.isnan(layer[:, 0]) for layer in places])
        known = [np.where(has[:, None], layer, np.float32(0)) for layer, has in zip(places, has_layer.T, strict=True)]
        vectors = np.hstack([*known, has_layer], dtype=np.float32)
        nearest = np.zeros(len(vectors), np.float32)
        for start in range(0, len(vectors), _BATCH):
            batch = slice(start, start + _BATCH)
            squares = self._terms @ vectors[batch].T
            if barred is not None:
                squares[barred[:, batch]] = np.inf
            nearest[batch] = squares.min(axis=0)
        nearest += sum(np.einsum("ij,ij->i", layer, layer) for layer in known)
        return np.asarray(np.sqrt(nearest.clip(0) * len(places) / has_layer.sum(axis=1).clip(1)), np.float32)

    def unfamiliarity(self, image: Image, rows: NDArray[np.intp], cols: NDArray[np.intp]) -> NDArray[np.float32]:
        """Of these pixels, which lie `REACH` or more inside the image."""
        side, shape = 2 * REACH + 1, rows.shape
        if rows.size * side**2 < image[..., 0].size:  # only the squares around them are needed
            squares = sliding_window_view(image, (side, side), (0, 1))[rows.ravel() - REACH, cols.ravel() - REACH]
            image = np.moveaxis(squares, 1, -1).reshape(rows.size * side, side, -1)
            rows, cols = REACH + side * np.arange(rows.size), np.full(rows.size, REACH)
        return np.asarray(self.distances(self.place(image, (rows, cols))).reshape(shape) / self.edge, np.float32)

    def to_bytes(self) -> bytes:
        arrays = {"edge": np.array([self.edge], np.float32)}
        for at, layer in enumerate(zip(self.reductions, self.whitenings, self.examples, strict=True)):
            reduction, whitening, examples = layer
            own = reduction._asdict() | {"whitening": whitening, "examples": examples}
            arrays |= {f"{name}{at}": np.ascontiguousarray(array) for name, array in own.items()}
        return safetensors.numpy.save(arrays)


def load_experience(run: Run) -> Experience | None:
    """None for runs before format 5."""
    if EXPERIENCE not in run.info.checksums:
        return None
    arrays, layers = safetensors.numpy.load(run.read(EXPERIENCE)), range(len(run.info.normalisation.layers))
    return Experience(
        [Reduction(*(arrays[f"{name}{at}"] for name in Reduction._fields)) for at in layers],
        [arrays[f"whitening{at}"] for at in layers],
        [arrays[f"examples{at}"] for at in layers],
        float(arrays["edge"][0]),
    )


def tempered(probabilities: NDArray[np.float32], unfamiliarity: NDArray[np.float32]) -> NDArray[np.float32]:
    """Past the edge of experience, probabilities (classes, ...) fade towards equal chances, in the same order."""
    trust = 1 / np.square(np.maximum(unfamiliarity, 1))
    return np.asarray(trust * probabilities + (1 - trust) / len(probabilities), np.float32)

"""Maps a chunk of a scene with no seams.

Each window is widened to the network's stride, counted from the scene's corner, and then by a
halo as wide as the network can see. So a pixel's class does not depend on which window held it.
smp networks see further than any halo, and `blending` makes their maps seamless.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from landcover.errors import LandcoverError
from landcover.geo.grid import Grid
from landcover.geo.windows import PixelWindow
from landcover.imagery.scene import Pixels, Scene
from landcover.legend import UNLABELLED
from landcover.mapping import blending
from landcover.mapping.engines.base import Decision, Engine
from landcover.runs.folder import Run
from landcover.support.progress import log

_SIDE = 512
_SMALLEST_SIDE = 32
_TOO_LITTLE_MEMORY = "the device has too little free memory for this model.\nClose other programs, or use --device cpu."


class Mapped(NamedTuple):
    classes: NDArray[np.uint8]
    """Positions in the legend; `UNLABELLED` where there is no imagery."""
    probabilities: NDArray[np.float32] | None
    """One band for each class of the legend."""


@dataclass(frozen=True)
class MapJob:
    """`scene` is at the model's resolution, whose pixels are `scale` times those of the map's `grid`."""

    run: Run
    scene: Scene
    grid: Grid
    scale: float = 1.0
    probabilities: bool = False
    _blender: blending.Blender = field(default_factory=blending.Blender, init=False, compare=False)

    def chunks(self, area: PixelWindow) -> list[PixelWindow]:
        """Pieces of the map to read, classify and write as one."""
        height, width = self.scene.chunk_shape(_SIDE)
        if self.probabilities:
            width = max(_SIDE, min(width, 2**24 // (len(self.run.info.legend) * height)))
        if self.run.info.is_blended:  # square and on the tiles' grid, so that few tiles fall in two chunks
            height = width = blending.PITCH * max(1, round((height * width) ** 0.5 / blending.PITCH))
        zoom = min(self.scale, 2.0)
        return list(area.split(max(round(height * zoom), 16), max(round(width * zoom), 16)))

    def _model_pixels(self, chunk: PixelWindow) -> list[NDArray[np.intp]]:
        """The scene's row under each row of the chunk, and likewise for columns."""
        return [((np.arange(*span) + 0.5) / self.scale).astype(np.intp) for span in chunk.ranges]

    def _core(self, chunk: PixelWindow) -> PixelWindow:
        rows, cols = self._model_pixels(chunk)
        return PixelWindow(int(rows[0]), int(cols[0]), int(rows[-1] - rows[0]) + 1, int(cols[-1] - cols[0]) + 1)

    def _padded(self, window: PixelWindow) -> PixelWindow:
        if self.run.info.is_blended:
            return blending.pixels_needed(window)
        return window.align(self.run.info.stride).grow(self.run.info.halo)

    def has_imagery(self, chunk: PixelWindow) -> bool:
        return self.scene.covers(self._core(chunk))

    def read(self, chunk: PixelWindow) -> Pixels:
        return self.scene.read(self._padded(self._core(chunk)))

    def classify(self, chunk: PixelWindow, pixels: Pixels, engine: Engine) -> Mapped:
        core = self._core(chunk)
        mapped = self._classify(core, pixels, engine)
        if self.scale == 1:
            return mapped
        rows, cols = self._model_pixels(chunk)
        at: Any = (..., (rows - core.row)[:, None], cols - core.col)
        return Mapped(mapped.classes[at], None if mapped.probabilities is None else mapped.probabilities[at])

    def _classify(self, core: PixelWindow, pixels: Pixels, engine: Engine) -> Mapped:
        positions = np.array(self.run.info.output_positions, np.uint8)
        valid = pixels.valid[core.within(self._padded(core))]
        classes = np.zeros(core.shape, np.uint8)
        probabilities = np.zeros((len(self.run.info.legend), *core.shape), np.float32) if self.probabilities else None
        decide = self._blended if self.run.info.is_blended else self._by_window
        for window, decision in decide(core, pixels, engine):
            classes[window.within(core)] = positions.take(decision.outputs)
            if probabilities is not None:
                probabilities[positions, *window.within(core)] = decision.probabilities
        classes[~valid] = UNLABELLED
        return Mapped(classes, probabilities)

    def _by_window(self, core: PixelWindow, pixels: Pixels, engine: Engine) -> Iterator[tuple[PixelWindow, Decision]]:
        whole, waiting = self._padded(core), list(core.split(*engine.window))
        while waiting:
            square = waiting.pop()
            if (window := square.around(pixels.valid[square.within(whole)])) is None:
                continue
            padded = self._padded(window)
            values = pixels.values[:, *padded.within(whole)]
            try:
                yield window, engine.decide(values, window.within(padded), self.probabilities)
            except MemoryError:
                waiting += window.split(*_shrink(engine, window))

    def _blended(self, core: PixelWindow, pixels: Pixels, engine: Engine) -> Iterator[tuple[PixelWindow, Decision]]:
        try:
            logits = self._blender.logits(core, pixels, self._padded(core), engine, len(self.run.info.output_codes))
            yield core, engine.decide_from(logits, self.probabilities)
        except MemoryError as error:
            raise LandcoverError(_TOO_LITTLE_MEMORY) from error


def _shrink(engine: Engine, failed: PixelWindow) -> tuple[int, int]:
    side = max(failed.shape) // 2
    if side < _SMALLEST_SIDE:
        raise LandcoverError(_TOO_LITTLE_MEMORY)
    if side < max(engine.window):
        engine.window = (min(engine.window[0], side), min(engine.window[1], side))
        log.warning("out of memory; going on with windows of %d × %d pixels", *engine.window)
    return engine.window

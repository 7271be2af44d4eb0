"""Maps a chunk of a scene with no seams.

Each window is widened to the network's stride, counted from the scene's corner, and then by a
halo as wide as the network can see. So a pixel's class does not depend on which window held it.
smp networks see further than any halo, and `blending` makes their maps seamless.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from landcover.errors import LandcoverError
from landcover.geo.grid import Grid
from landcover.geo.windows import PixelWindow, union
from landcover.imagery.scene import Pixels, Scene
from landcover.legend import UNLABELLED
from landcover.mapping import blending
from landcover.mapping.engines.base import Decision, Engine
from landcover.runs.experience import REACH, Experience, load_experience, tempered
from landcover.runs.folder import Run
from landcover.support.neighbourhoods import Image
from landcover.support.progress import log

_SIDE = 512
_SMALLEST_SIDE = 32
_WIDEST_PITCH = 37
_TOO_LITTLE_MEMORY = "the device has too little free memory for this model.\nClose other programs, or use --device cpu."


class Mapped(NamedTuple):
    classes: NDArray[np.uint8]
    """Positions in the legend; `UNLABELLED` where there is no imagery."""
    probabilities: NDArray[np.float32] | None
    """One band for each class of the legend."""
    unfamiliarity: NDArray[np.float32] | None = None
    """NaN where it was not measured. None for a run that has no record of its experience."""


@dataclass(frozen=True)
class MapJob:
    """`scene` is at the model's resolution, whose pixels are `scale` times those of the map's `grid`."""

    run: Run
    scene: Scene
    grid: Grid
    scale: float = 1.0
    probabilities: bool = False
    _blender: blending.Blender = field(default_factory=blending.Blender, init=False, compare=False)

    @cached_property
    def experience(self) -> Experience | None:
        return load_experience(self.run)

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

    def _needed(self, core: PixelWindow) -> PixelWindow:
        return union([self._padded(core), core.align(2).grow(REACH)])

    def has_imagery(self, chunk: PixelWindow) -> bool:
        return self.scene.covers(self._core(chunk))

    def read(self, chunk: PixelWindow) -> Pixels:
        return self.scene.read(self._needed(self._core(chunk)))

    def classify(self, chunk: PixelWindow, pixels: Pixels, engine: Engine) -> Mapped:
        core = self._core(chunk)
        mapped = self._classify(core, pixels, engine)
        if self.scale == 1:
            return mapped
        rows, cols = self._model_pixels(chunk)
        at: Any = (..., (rows - core.row)[:, None], cols - core.col)
        return Mapped(mapped.classes[at], *(None if layer is None else layer[at] for layer in mapped[1:]))

    def surroundings(self, window: PixelWindow, core: PixelWindow, pixels: Pixels) -> Image:
        """From the pixels that were read for `core`, those within the experience's reach of `window`."""
        return np.moveaxis(pixels.values[:, *window.grow(REACH).within(self._needed(core))], 0, -1)

    def _classify(self, core: PixelWindow, pixels: Pixels, engine: Engine) -> Mapped:
        positions = np.array(self.run.info.output_positions, np.uint8)
        valid = pixels.valid[core.within(self._needed(core))]
        classes = np.zeros(core.shape, np.uint8)
        probabilities = np.zeros((len(self.run.info.legend), *core.shape), np.float32) if self.probabilities else None
        decide = self._blended if self.run.info.is_blended else self._by_window
        unfamiliarity = np.full(core.shape, np.nan, np.float32) if self.experience else None
        for window, (outputs, shares) in decide(core, pixels, engine):
            here = window.within(core)
            classes[here] = positions.take(outputs)
            if unfamiliarity is not None:
                self._measure_unfamiliarity(window, core, pixels, unfamiliarity[here])
                shares = None if shares is None else tempered(shares, unfamiliarity[here])
            if probabilities is not None:
                probabilities[positions, *here] = shares
        classes[~valid] = UNLABELLED
        return Mapped(classes, probabilities, unfamiliarity)

    def _measure_unfamiliarity(
        self, window: PixelWindow, core: PixelWindow, pixels: Pixels, out: NDArray[np.float32]
    ) -> None:
        assert self.experience
        if not self.probabilities:  # a sample is enough for its share
            pitch = min(_WIDEST_PITCH, 1 + max(self.scene.grid.window.shape) // 64)
            rows, cols = np.mgrid[: window.height : pitch, : window.width : pitch]
            out[rows, cols] = self.experience.unfamiliarity(
                self.surroundings(window, core, pixels), rows + REACH, cols + REACH
            )
            return
        # One pixel with imagery stands for each square of four. All would take three times as long as the network.
        even = window.align(2)
        valid = pixels.valid[even.within(self._needed(core))]
        down = ~(valid[::2, ::2] | valid[::2, 1::2])
        right = ~np.where(down, valid[1::2, ::2], valid[::2, ::2])
        rows, cols = np.mgrid[: even.height : 2, : even.width : 2] + REACH
        coarse = self.experience.unfamiliarity(self.surroundings(even, core, pixels), rows + down, cols + right)
        out[:] = coarse.repeat(2, 0).repeat(2, 1)[window.within(even)]

    def _by_window(self, core: PixelWindow, pixels: Pixels, engine: Engine) -> Iterator[tuple[PixelWindow, Decision]]:
        whole, waiting = self._needed(core), list(core.split(*engine.window))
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
            logits = self._blender.logits(core, pixels, self._needed(core), engine, len(self.run.info.output_codes))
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

"""What a map says of its model's training, beside the trained pixels: whether it has a record, and the corrections."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from landcover.formats.attribute_tables import CHOICES_TAG, MODEL_TAG, UNFAMILIAR_TAG, UNTRAINED_TAG
from landcover.formats.cog import Tags
from landcover.formats.gdal import reading
from landcover.formats.raster import Raster
from landcover.geo.grid import Grid
from landcover.geo.windows import PixelWindow
from landcover.runs.trained_pixels import TrainedPixels

_DOMAIN, _KEY = "LANDCOVER_CORRECTIONS", "GROUND"


def records_training(raster: Raster) -> bool:
    """False for another tool's map, and for one of ours that another tool has rewritten."""
    with reading(raster.path):
        return all(raster.dataset().tags(ns=domain) for domain in TrainedPixels().tags())


def correction_tags(text: str) -> Tags:
    """For a map, from the text of `Corrections.to_json`."""
    return {_DOMAIN: {_KEY: text}}


@dataclass
class Corrections:
    """The ground that a model's corrections gave to each class. Reports hand it on to the next round."""

    by_class: dict[str, TrainedPixels] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.by_class)

    def add(self, name: str, grid: Grid, mask: NDArray[np.bool_]) -> None:
        if window := grid.window.around(mask):
            self.by_class.setdefault(name, TrainedPixels()).add(grid.crop(window), mask[window.within(grid.window)])

    def read(self, grid: Grid, window: PixelWindow) -> NDArray[np.bool_]:
        corrected = np.zeros(window.shape, bool)
        for ground in self.by_class.values():
            corrected |= ground.read(grid, window)
        return corrected

    def where(self, keeps: Callable[[Grid], bool]) -> "Corrections":
        """Those whose piece of ground passes the test."""
        kept = {name: [mask for mask in ground.masks if keeps(mask[0])] for name, ground in self.by_class.items()}
        return Corrections({name: TrainedPixels(masks) for name, masks in kept.items() if masks})

    def masks(self) -> Iterator[tuple[str, Grid, NDArray[np.bool_]]]:
        for name, ground in self.by_class.items():
            for grid, bits in ground.masks:
                yield name, grid, TrainedPixels([(grid, bits)]).read(grid, grid.window)

    def to_json(self) -> str:
        return json.dumps({name: ground.to_json() for name, ground in self.by_class.items()})

    @classmethod
    def from_json(cls, text: str) -> "Corrections":
        return cls({name: TrainedPixels.from_json(ground) for name, ground in json.loads(text).items()})

    @classmethod
    def from_maps(cls, maps: Iterable[Raster]) -> "Corrections":
        """Each map of a run holds all its corrections, so the first that has any speaks for a folder of tiles."""
        for raster in maps:
            with reading(raster.path):
                if text := raster.dataset().tags(ns=_DOMAIN).get(_KEY):
                    return cls.from_json(text)
        return cls()


def kept_tags(maps: Sequence[Raster]) -> Tags:
    """What a map made from these must still say. Its training ground stays unknown if that of any is."""
    first, corrections = maps[0].tags, Corrections.from_maps(maps)
    tags = {"": {key: first[key] for key in (UNTRAINED_TAG, CHOICES_TAG, UNFAMILIAR_TAG, MODEL_TAG) if key in first}}
    trained = TrainedPixels.from_maps(maps).tags() if all(map(records_training, maps)) else {}
    return {**tags, **trained, **(correction_tags(corrections.to_json()) if corrections else {})}

"""The labelled pixels that a model trained on, small enough to travel inside a map."""

import base64
import json
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
from affine import Affine
from numpy.typing import NDArray
from rasterio.crs import CRS

from landcover.formats.cog import Tags
from landcover.formats.gdal import reading
from landcover.formats.raster import Raster
from landcover.geo.alignment import overlap, resample_mask
from landcover.geo.grid import Grid
from landcover.geo.mosaic import TileIndex
from landcover.geo.windows import PixelWindow

_DOMAIN, _KEY = "LANDCOVER", "TRAINED_PIXELS"


@dataclass
class TrainedPixels:
    """Compressed bit masks, each on its own grid."""

    masks: list[tuple[Grid, bytes]] = field(default_factory=list)
    _indexes: dict[Grid, TileIndex] = field(default_factory=dict, repr=False)

    def add(self, grid: Grid, mask: NDArray[np.bool_]) -> None:
        for window, ground in grid.panels():
            if (part := mask[window.within(grid.window)]).any():
                self.masks.append((ground, zlib.compress(np.packbits(part).tobytes())))

    def joined(self, other: "TrainedPixels") -> "TrainedPixels":
        return TrainedPixels(list(dict.fromkeys([*self.masks, *other.masks])))

    def on(self, grid: Grid) -> "TrainedPixels":
        return TrainedPixels([(own, bits) for own, bits in self.masks if overlap(grid, own)])

    def moved(self, shift: Affine) -> "TrainedPixels":
        """For pictures with no georeferencing, whose place on a sheet changes."""
        return TrainedPixels([(replace(own, transform=shift @ own.transform), bits) for own, bits in self.masks])

    def read(self, grid: Grid, window: PixelWindow) -> NDArray[np.bool_]:
        trained = np.zeros(window.shape, bool)
        if not self.masks:
            return trained
        if grid not in self._indexes:
            self._indexes[grid] = TileIndex(grid, [own for own, _ in self.masks])
        for position, part in self._indexes[grid].touching(window):
            own, bits = self.masks[position]
            mask = np.unpackbits(np.frombuffer(zlib.decompress(bits), np.uint8), count=own.window.size)
            trained[part.within(window)] |= resample_mask(
                mask.view(bool).reshape(own.window.shape), own, grid.crop(part)
            )
        return trained

    def to_json(self) -> str:
        systems = list(dict.fromkeys(grid.crs for grid, _ in self.masks))
        masks = [
            [
                systems.index(grid.crs),
                grid.transform.to_gdal(),
                grid.height,
                grid.width,
                base64.b64encode(bits).decode(),
            ]
            for grid, bits in self.masks
        ]
        return json.dumps({"crs": [crs and crs.to_wkt() for crs in systems], "masks": masks})

    @classmethod
    def from_json(cls, text: str | bytes) -> "TrainedPixels":
        stored = json.loads(text)
        systems = [wkt and CRS.from_wkt(wkt) for wkt in stored["crs"]]
        return cls(
            [
                (Grid(systems[crs], Affine.from_gdal(*transform), height, width), base64.b64decode(bits))
                for crs, transform, height, width, bits in stored["masks"]
            ]
        )

    def tags(self) -> Tags:
        # In a domain of its own, so that a GIS does not print it among the layer's properties.
        return {_DOMAIN: {_KEY: self.to_json()}}

    @classmethod
    def from_maps(cls, maps: Iterable[Raster]) -> "TrainedPixels":
        """What these maps say of themselves; nothing for another tool's."""
        masks = []
        for raster in maps:
            with reading(raster.path):
                text = raster.dataset().tags(ns=_DOMAIN).get(_KEY)
                laid_out = raster.grid.crs is None and raster.dataset().transform.is_identity
            if text:
                masks += cls.from_json(text).moved(raster.grid.transform if laid_out else Affine.identity()).masks
        return cls(masks)

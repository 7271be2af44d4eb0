"""A raster of classes with its palette, QGIS style and attribute table."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from landcover.formats import styles
from landcover.formats.attribute_tables import legend_tag
from landcover.formats.cog import PartsRaster, Tags
from landcover.geo.grid import Grid
from landcover.geo.windows import PixelWindow
from landcover.legend import Legend
from landcover.support.counting import count_values

COMPANIONS = ("probabilities", "confidence", "unfamiliar")


def code_type(legend: Legend) -> tuple[str, int]:
    """The smallest unsigned type that holds the codes and, as its maximum, nodata."""
    dtype = np.min_scalar_type(max(legend.codes, default=0) + 1)
    return dtype.name, int(np.iinfo(dtype).max)


class ClassRaster:
    """A styled raster of class codes, written from positions in its legend."""

    def __init__(self, folder: Path, grid: Grid, legend: Legend, title: str = "class") -> None:
        self.legend = legend
        dtype, nodata = code_type(legend)
        self.parts = PartsRaster(folder, grid, dtype, nodata, [title])
        self._codes = np.full(max(256, len(legend) + 1), nodata, dtype)
        self._codes[: len(legend)] = legend.codes

    def write(self, window: PixelWindow, positions: NDArray[np.unsignedinteger[Any]]) -> None:
        """Any position past the legend's end is nodata."""
        counts = count_values(positions, len(self._codes))[: len(self.legend)]
        np.save(self.parts.folder / "counts_{}_{}.npy".format(*window), counts)
        self.parts.write(window, self._codes.take(positions, mode="clip"))

    def counts(self) -> NDArray[np.int64]:
        """Pixels by class."""
        return sum(
            (np.load(path) for path in self.parts.folder.glob("counts_*.npy")), np.zeros(len(self.legend), np.int64)
        )

    def finish(self, path: Path, tags: Tags | None = None, shown: Legend | None = None) -> None:
        """`shown` lists the classes for the style and attribute table, if not all of them."""
        shown, tags = self.legend if shown is None else shown, tags or {}
        if self.parts.dtype != "uint32":  # GeoTIFF has no palette for it
            self.parts.palette = {item.code: item.rgb for item in shown.classes}
        self.parts.finish(path, {**tags, "": {**legend_tag(shown), **tags.get("", {})}}, "nearest")
        counts = dict(reversed(list(zip(self.legend.codes, self.counts().tolist(), strict=True))))
        write_sidecars(path, shown, counts)


def write_sidecars(path: Path, legend: Legend, counts: Mapping[int, int]) -> None:
    """The QGIS style and the attribute table of a class raster."""
    path.with_suffix(".qml").write_text(styles.class_style(legend), encoding="utf-8")
    Path(f"{path}.aux.xml").write_text(styles.attribute_table(legend, counts), encoding="utf-8")


def companion(map_path: Path, kind: str) -> Path:
    """Where a map keeps each of `COMPANIONS`."""
    return map_path.with_suffix(f".{kind}.tif")

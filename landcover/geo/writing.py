"""Writes a raster of any size window by window, and finishes it as a Cloud Optimized GeoTIFF."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, SubElement

import numpy as np
import rasterio.shutil
from numpy.typing import NDArray
from rasterio.dtypes import dtype_rev, typename_fwd
from rasterio.io import MemoryFile

from landcover import styles
from landcover.feedback import log
from landcover.geo.categories import legend_tag
from landcover.geo.grid import Grid, Window
from landcover.geo.raster import GDAL_ERRORS
from landcover.geo.strays import OWN_OUTPUT_TAG
from landcover.legend import Legend
from landcover.output import replacing

Tags = Mapping[str, Mapping[str, str]]
"""Metadata by GDAL domain; '' is the ordinary one."""


@dataclass
class PartsRaster:
    """Each window is a small file of its own, so that a killed job loses no finished window."""

    folder: Path
    grid: Grid
    dtype: str
    nodata: float
    band_names: Sequence[str]
    palette: Mapping[int, tuple[int, ...]] = field(default_factory=dict)
    scale: float = 1.0

    def __post_init__(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)

    def _path(self, window: Window) -> Path:
        return self.folder / "{}_{}_{}_{}.tif".format(*window)

    def has(self, window: Window) -> bool:
        return self._path(window).exists()

    def write(self, window: Window, values: NDArray[Any]) -> None:
        """`values` is (rows, columns) or (bands, rows, columns)."""
        shape = {"height": window.height, "width": window.width, "count": len(self.band_names)}
        layout = {"tiled": True, "compress": "zstd", "zstd_level": 1, "interleave": "band", "num_threads": 1}
        # Through memory, because GDAL does not report every failure of a full disk.
        with MemoryFile() as memory, replacing(self._path(window)) as draft:
            with memory.open(driver="GTiff", dtype=self.dtype, **shape, **layout) as part:
                part.write(values.reshape(-1, *window.shape))
            draft.write_bytes(memory.getbuffer())

    def finish(self, path: Path, tags: Tags | None = None, resampling: str = "average") -> None:
        if self.grid.window.size > 10**8:
            log.info("Compressing %s", path.name)
        mosaic = self.folder / "mosaic.vrt"
        ElementTree(self._mosaic(tags or {})).write(mosaic, encoding="utf-8")
        options = {
            "compress": "deflate",
            "level": 1 if self.dtype == "float32" else 4,
            "overview_resampling": resampling,
        }
        try:
            rasterio.shutil.copy(mosaic, path, driver="COG", bigtiff="if_safer", copy_src_mdd="yes", **options)
            with rasterio.open(path) as written:
                written.read(window=((self.grid.height - 1, self.grid.height), (self.grid.width - 1, self.grid.width)))
        except GDAL_ERRORS as error:
            raise OSError(str(error)) from error

    def _mosaic(self, tags: Tags) -> Element:
        root = Element("VRTDataset", rasterXSize=str(self.grid.width), rasterYSize=str(self.grid.height))
        if self.grid.crs is not None:
            SubElement(root, "SRS").text = self.grid.crs.to_wkt()
        if not self.grid.unplaced:
            SubElement(root, "GeoTransform").text = ",".join(
                repr(float(term)) for term in self.grid.transform.to_gdal()
            )
        for domain, items in {**tags, "": {OWN_OUTPUT_TAG: "yes", **tags.get("", {})}}.items():
            metadata = SubElement(root, "Metadata", domain=domain)
            for key, text in items.items():
                SubElement(metadata, "MDI", key=key).text = text
        for index, name in enumerate(self.band_names, 1):
            band = SubElement(root, "VRTRasterBand", dataType=typename_fwd[dtype_rev[self.dtype]], band=str(index))
            SubElement(band, "Description").text = name
            SubElement(band, "NoDataValue").text = str(self.nodata)
            if self.scale != 1:
                SubElement(band, "Scale").text = str(self.scale)
            if self.palette:
                SubElement(band, "ColorInterp").text = "Palette"
                table = SubElement(band, "ColorTable")
                for code in range(max(self.palette) + 1):
                    channels = (*self.palette.get(code, (0, 0, 0)), 255)
                    SubElement(table, "Entry", {f"c{at}": str(level) for at, level in enumerate(channels, 1)})
            for part in sorted(self.folder.glob("[0-9]*.tif")):
                row, col, height, width = part.stem.split("_")
                source = SubElement(band, "SimpleSource")
                SubElement(source, "SourceFilename", relativeToVRT="1").text = part.name
                SubElement(source, "SourceBand").text = str(index)
                SubElement(source, "SrcRect", xOff="0", yOff="0", xSize=width, ySize=height)
                SubElement(source, "DstRect", xOff=col, yOff=row, xSize=width, ySize=height)
        return root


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

    def write(self, window: Window, positions: NDArray[np.unsignedinteger[Any]]) -> None:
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
    """Where a map keeps its 'confidence' or 'probabilities'."""
    return map_path.with_suffix(f".{kind}.tif")


def count_values(values: NDArray[Any], size: int = 256) -> NDArray[np.int64]:
    """`bincount`, with bytes counted in pairs, which halves the work."""
    flat = values.ravel()
    if flat.dtype != np.uint8:
        return np.bincount(flat, minlength=size)
    even = len(flat) - len(flat) % 2
    pairs = np.bincount(flat[:even].view(np.uint16), minlength=2**16).reshape(256, 256)
    counts = pairs.sum(axis=0) + pairs.sum(axis=1) + np.bincount(flat[even:], minlength=256)
    return np.pad(counts, (0, max(size - 256, 0)))

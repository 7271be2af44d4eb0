"""A class map from landcover or any other tool, opened for reading."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from landcover.errors import LandcoverError, listing, redact
from landcover.formats.attribute_tables import UNFAMILIAR_TAG, UNTRAINED_TAG, tagged_legend
from landcover.formats.class_raster import COMPANIONS, companion
from landcover.formats.files import find_rasters
from landcover.formats.raster import Raster
from landcover.formats.raster_opening import open_raster
from landcover.geo.alignment import overlap
from landcover.geo.grid import Grid
from landcover.geo.mosaic import lay_out, mosaic_grid, no_overlap
from landcover.geo.windows import PixelWindow
from landcover.labels import Labels
from landcover.labels.classify import classify, meanings_of
from landcover.labels.doubts import Target
from landcover.labels.matching import match
from landcover.labels.rasters import RasterLabels
from landcover.labels.source import LabelSource
from landcover.labels.survey import CELL, survey
from landcover.legend import Crosswalk, Legend
from landcover.legend.classes import MAX_CLASSES
from landcover.legend.files import load_crosswalk
from landcover.runs.trained_pixels import TrainedPixels
from landcover.support.paths import PathLike
from landcover.support.progress import log


@dataclass(frozen=True)
class ClassMap:
    name: str
    grid: Grid
    rasters: list[Raster]
    classes: Labels
    confidence: Raster | None
    trained: TrainedPixels
    is_own: bool
    """One file that landcover wrote, read in its own legend."""

    @property
    def legend(self) -> Legend:
        return self.classes.legend

    @property
    def untrained(self) -> list[str]:
        """Classes that the map's model had no example of."""
        return self.rasters[0].tags.get(UNTRAINED_TAG, "").splitlines()

    @property
    def unfamiliar_share(self) -> float | None:
        """None unless the map is one file that records it."""
        share = self.rasters[0].tags.get(UNFAMILIAR_TAG)
        return float(share) if share and len(self.rasters) == 1 else None

    def beside(self, kind: str) -> Path | None:
        """The file of one of its `COMPANIONS`, if it has that."""
        return _beside(self.rasters, kind)

    def overview(self, coarse: Grid) -> NDArray[np.uint8]:
        return self.classes.read(coarse, coarse.window, "preview").entries

    def chunks(self) -> list[PixelWindow]:
        return sorted(self.grid.window.split(CELL, CELL))

    def in_legend(self, legend: Legend) -> "ClassMap":
        return replace(self, classes=self.classes.in_legend(legend))

    def read(self, window: PixelWindow, grid: Grid | None = None) -> NDArray[np.uint8]:
        ((source, _),) = self.classes.sources
        known = len(source.values)
        positions = self.classes.read(grid or self.grid, window).entries
        if self.is_own and len(source.values) > known:
            raise LandcoverError(
                f"{self.name} has values that its own legend lacks: {listing(source.values[known:])}.\n"
                "If you edited the map, describe its classes with --map-legend."
            )
        return positions

    def read_confidence(self, window: PixelWindow, grid: Grid | None = None) -> NDArray[np.float32] | None:
        if self.confidence is None:
            return None
        values = np.full(window.shape, np.nan, np.float32)
        if piece := self.confidence.read([1], grid or self.grid, window):
            values[piece.window.within(window)] = piece.values[0]
        return values


def open_map(
    path: PathLike, map_legend: PathLike | None = None, band: int | None = None, band_option: str = "--map-band"
) -> ClassMap:
    name, paths = redact(path), find_rasters(path)
    if len(paths) > 1:
        paths = [path for path in paths if not path.endswith(tuple(f".{kind}.tif" for kind in COMPANIONS))]
    rasters = [open_raster(path) for path in paths]
    if len(rasters) > 1 and rasters[0].grid.unplaced:
        sheet = lay_out([raster.grid for raster in rasters])
        rasters = [replace(raster, grid=grid) for raster, grid in zip(rasters, sheet, strict=True)]
    grid = mosaic_grid([raster.grid for raster in rasters])
    source = RasterLabels(name, rasters, band, band_option, is_map=True)
    crosswalk, own = load_crosswalk(map_legend), tagged_legend(rasters[0])
    is_own = own is not None and crosswalk is None and len(rasters) == 1
    if own is not None and is_own:
        if len(own) > MAX_CLASSES:
            raise LandcoverError(
                f"{name} has {len(own):,} classes; the limit is {MAX_CLASSES}.\n"
                "If it is a map of change, make it from maps whose classes are grouped with --map-legend."
            )
        entries = source.register(np.array(sorted(own.codes)))
    elif not (entries := survey(source, [grid]).entries):
        raise LandcoverError(f"{name} is all nodata.\nGive a map with classes in it.")
    if crosswalk is None and own is not None and all(tagged_legend(raster) == own for raster in rasters[1:]):
        crosswalk = Crosswalk(own, {code: code for code in own.codes})
    legend, lookup = classify(source, entries, crosswalk)
    if not len(legend):
        raise LandcoverError(f"{name} is all unclassified.\nGive a map with classes in it.")
    _log_notes(source)
    confidence = open_raster(str(beside)) if (beside := _beside(rasters, "confidence")) else None
    return ClassMap(
        name, grid, rasters, Labels(legend, [(source, lookup)]), confidence, TrainedPixels.from_maps(rasters), is_own
    )


def _beside(rasters: list[Raster], kind: str) -> Path | None:
    path = companion(Path(rasters[0].path), kind)
    return path if len(rasters) == 1 and path.exists() else None


def in_one_legend(
    before: ClassMap, after: ClassMap, map_legend: PathLike | None, quiet: bool = False
) -> tuple[ClassMap, ClassMap]:
    if not overlap(before.grid, after.grid):
        raise no_overlap("map", after.name, after.grid.describe_extent(), before.name, before.grid, other="earlier map")
    ((source, _),) = after.classes.sources
    crosswalk = load_crosswalk(map_legend)
    meanings = meanings_of(source, range(len(source.values)), crosswalk)
    target = Target(before.legend, before.name, "--map-legend", "--map-legend", "--after-band", is_complete=True)
    source.notes.clear()  # those so far were shown when it was opened
    legend, lookup = match(source, meanings, target, crosswalk)
    if not quiet:
        _log_notes(source)
    return before.in_legend(legend), replace(after, classes=Labels(legend, [(source, lookup)]))


def _log_notes(source: LabelSource) -> None:
    for note in source.notes:
        log.info("%s: %s.", source.name, note)

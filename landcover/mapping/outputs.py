"""The files of one map: classes and, if asked, probabilities, confidence and unfamiliarity."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from landcover.errors import LandcoverError
from landcover.formats import styles
from landcover.formats.attribute_tables import MODEL_TAG, UNFAMILIAR_TAG, UNTRAINED_TAG
from landcover.formats.class_raster import COMPANIONS, ClassRaster, companion
from landcover.formats.cog import PartsRaster, Tags
from landcover.formats.digests import UNREADABLE
from landcover.formats.seals import stored_seal
from landcover.geo.grid import Grid
from landcover.geo.measure import class_areas, pixel_hectares
from landcover.geo.windows import PixelWindow
from landcover.legend import UNLABELLED
from landcover.mapping.chunks import Mapped
from landcover.outputs import Output, claim_file, claim_files
from landcover.outputs.ownership import objection
from landcover.runs.folder import EXPERIENCE, WEIGHTS
from landcover.runs.info import RunInfo
from landcover.runs.trained_pixels import TrainedPixels
from landcover.support.scores import Floats

_SUFFIXES = (".tif", ".tiff")
_STYLES = {"confidence": styles.confidence_renderer, "unfamiliar": styles.unfamiliar_renderer}
_BESIDE = (".qml", *(f".{kind}.tif" for kind in COMPANIONS), *(f".{kind}.qml" for kind in _STYLES))
_STEPS, _UNFAMILIAR_STEPS = 2**14, 2**7  # rounding to these halves the files' size


def claim_map(options: Any, sources: Iterable[object]) -> Output:
    """Its probabilities and confidence go with an earlier map, since they would be read as the new one's."""
    path = Path(options.out).expanduser().resolve()
    spellings = (*_SUFFIXES, *map(str.upper, _SUFFIXES)) if path.suffix.lower() in _SUFFIXES else ()
    for twin in map(path.with_suffix, spellings):
        if _is_own(twin) and not (path.exists() and twin.samefile(path)):
            raise LandcoverError(
                f"{options.out} would share its style and its confidence with the map {twin}.\nChoose another --out."
            )
    # A project that the user has saved stays. It shows the new map, since it names the same file.
    project = path.with_suffix(".qgz")
    is_users = os.path.lexists(project) and objection(path.parent, project.name, {}, seals=True, earlier=False)
    return claim_file(options, _SUFFIXES, _BESIDE if is_users else (*_BESIDE, ".qgz"), sources)


def _is_own(raster: Path) -> bool:
    with suppress(*UNREADABLE):
        return stored_seal(raster) is not None
    return False


def claim_maps(options: Any, names: Iterable[str], sources: Iterable[object]) -> Output:
    """For a folder with a map of each picture."""
    files = [file for name in names for file in (name, *(Path(name).stem + ending for ending in _BESIDE))]
    return claim_files(options, files, sources)


class MapWriter:
    def __init__(self, scratch: Path, grid: Grid, info: RunInfo, kinds: tuple[str, ...]) -> None:
        self._scratch, self._grid, self._info = scratch, grid, info
        self.classes = ClassRaster(scratch / "classes", grid, info.legend)
        bands = {"probabilities": info.legend.names, "confidence": ["confidence"], "unfamiliar": ["unfamiliarity"]}
        self._companions = {
            kind: PartsRaster(scratch / kind, grid, "float32", np.nan, bands[kind])
            for kind in kinds
            if kind != "unfamiliar" or EXPERIENCE in info.checksums
        }

    def has(self, window: PixelWindow) -> bool:
        return self.classes.parts.has(window)

    def write(self, window: PixelWindow, mapped: Mapped) -> None:
        nodata = mapped.classes == UNLABELLED
        for kind, raster in self._companions.items():
            values: Any = mapped.unfamiliarity if kind == "unfamiliar" else mapped.probabilities
            values = values.max(axis=0) if kind == "confidence" else values
            steps = _UNFAMILIAR_STEPS if kind == "unfamiliar" else _STEPS
            raster.write(window, np.where(nodata, np.float32(np.nan), np.round(values * steps) / steps))
        if mapped.unfamiliarity is not None:
            measured = mapped.unfamiliarity[(mapped.unfamiliarity >= 0) & ~nodata]
            np.save(self._scratch / "unfamiliar_{}_{}.npy".format(*window), [np.sum(measured > 1), len(measured)])
        _, hectares = class_areas(mapped.classes, len(self._info.legend), pixel_hectares(self._grid, window))
        np.save(self._scratch / "hectares_{}_{}.npy".format(*window), hectares)
        self.classes.write(window, mapped.classes)  # last, since it marks the window as done

    def hectares(self) -> Floats:
        """By class. NaN with no CRS."""
        return sum(map(np.load, self._scratch.glob("hectares_*.npy")), np.zeros(len(self._info.legend)))

    def unfamiliar_counts(self) -> NDArray[np.int64]:
        """The pixels past the edge of the model's experience, and all that were measured."""
        return sum(map(np.load, self._scratch.glob("unfamiliar_*.npy")), np.zeros(2, np.int64))

    def finish(self, path: Path, trained: TrainedPixels, more_tags: Tags | None = None) -> None:
        untrained = [item.name for item in self._info.legend.classes if item.code not in self._info.output_codes]
        unfamiliar, measured = self.unfamiliar_counts()
        plain = {UNTRAINED_TAG: "\n".join(untrained), MODEL_TAG: self._info.checksums[WEIGHTS][:16]} | (
            {UNFAMILIAR_TAG: f"{unfamiliar / measured:.4f}"} if measured else {}
        )
        self.classes.finish(path, {"": plain, **trained.on(self._grid).tags(), **(more_tags or {})})
        for kind, raster in self._companions.items():
            raster.finish(companion(path, kind))
            if kind in _STYLES:
                companion(path, kind).with_suffix(".qml").write_text(styles.as_qml(_STYLES[kind]()), encoding="utf-8")

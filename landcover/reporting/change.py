"""The files of a change folder: a from-to map, a transition table, a QGIS project and a page."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from landcover.assessment.classmap import ClassMap
from landcover.assessment.confusion import Pair, ranked_pairs, row_shares
from landcover.assessment.transitions import Transitions
from landcover.formats import styles, tables
from landcover.formats.attribute_tables import CHOICES_TAG, MODEL_TAG
from landcover.formats.class_raster import ClassRaster
from landcover.formats.gdal import close_files
from landcover.formats.raster_opening import open_raster
from landcover.geo.grid import Grid
from landcover.geo.measure import on_earth
from landcover.geo.windows import PixelWindow
from landcover.legend import LandClass, Legend
from landcover.reporting import page
from landcover.reporting.pictures import class_picture, data_url
from landcover.reporting.qgis import MapLayer, write_project
from landcover.reporting.rasters import pair_code, ranked_classes
from landcover.support.json_types import to_json_types

_AXES = "before (rows) \\ after (columns)"


class ChangeRasters:
    """The from-to map, and a copy of both maps on its grid."""

    def __init__(self, scratch: Path, maps: tuple[ClassMap, ClassMap]) -> None:
        self._maps, legend, grid = maps, maps[0].legend, maps[0].grid
        every_pair = [Pair(*pair) for pair in np.ndindex(len(legend), len(legend))]
        self._from_to = ClassRaster(scratch / "change", grid, Legend(tuple(_classes(legend, every_pair))), "change")
        self._copies = {name: ClassRaster(scratch / name, grid, legend) for name in ("Before", "After")}

    def observe(self, window: PixelWindow, kinds: NDArray[np.uint16]) -> None:
        self._from_to.write(window, kinds)
        for raster, class_map in zip(self._copies.values(), self._maps, strict=True):
            raster.write(window, class_map.read(window, self._maps[0].grid))

    def finish(self, folder: Path, found: Transitions) -> Legend:
        """Write the rasters and their project. Returns the changes that occur, largest first."""
        legend = self._maps[0].legend
        steady = [Pair(at, at) for at in np.flatnonzero(np.diag(found.certain)).tolist()]
        shown = Legend(tuple(_classes(legend, ranked_pairs(found.certain) + steady, bool(found.uncertain.any()))))
        choices = "\n".join(self._from_to.legend.names[:-1])
        self._from_to.finish(folder / "change.tif", {"": {CHOICES_TAG: choices}}, shown)
        layers = [
            MapLayer("Change", "Change", "change.tif", styles.class_renderer(shown), visible=True, is_printed=True)
        ]
        for name, raster in self._copies.items():
            raster.finish(folder / f"{name.lower()}.tif")
            layers.append(MapLayer("Maps", name, f"{name.lower()}.tif", styles.class_renderer(legend)))
        write_project(folder / "change.qgz", "Land-cover change", self._maps[0].grid, layers)
        return shown


def _classes(legend: Legend, pairs: list[Pair], uncertain: bool = True) -> list[LandClass]:
    """A class for each pair. Unchanged ground is pale, so that change stands out."""
    classes = ranked_classes(legend, pairs, "to")
    for at, (old, new) in enumerate(pairs):
        if old == new:
            pale = "#" + bytes(225 + channel // 9 for channel in legend.classes[old].rgb).hex()
            classes[at] = LandClass(classes[at].code, f"{legend.names[old]} unchanged", pale)
    beyond = 10 ** len(str(pair_code(legend, Pair(len(legend) - 1, len(legend) - 1))))
    return [*classes, LandClass(beyond, "uncertain change", "#aaaaaa")] if uncertain else classes


def _change_picture(path: Path, coarse: Grid, shown: Legend) -> Image.Image:
    """Drawn from the codes, since there may be more transitions than a class map can hold."""
    pixels = np.zeros((*coarse.window.shape, 4), np.uint8)
    if piece := open_raster(str(path)).read([1], coarse, coarse.window, "preview"):
        colours = {item.code: (*item.rgb, 255) for item in shown.classes}
        codes, inverse = np.unique(piece.values[0], return_inverse=True)
        table = np.array([colours.get(code, (0, 0, 0, 0)) for code in codes.tolist()], np.uint8)
        pixels[piece.window.within(coarse.window)] = table[inverse]
    return Image.fromarray(pixels)


def write_change_figures(
    folder: Path,
    maps: tuple[ClassMap, ClassMap],
    found: Transitions,
    shown: Legend,
    min_confidence: float,
    min_area: float | None = None,
    between_rounds: bool = False,
) -> dict[str, Any]:
    legend, everything = maps[0].legend, found.certain + found.uncertain
    changed = found.certain - np.diag(np.diag(found.certain))
    models = {class_map.rasters[0].tags.get(MODEL_TAG) for class_map in maps}
    summary = {
        "classes": [{"code": item.code, "name": item.name} for item in legend.classes],
        "unit": "hectares" if on_earth(maps[0].grid) else "pixels",
        "axes": {"rows": "before", "columns": "after"},
        "transitions": found.certain,
        "uncertain_transitions": found.uncertain,
        "maps_with_confidence": sum(class_map.confidence is not None for class_map in maps),
        "min_confidence": min_confidence,
        "min_area": min_area,
        "same_model": None if None in models else len(models) == 1,
        "compared": everything.sum(),
        "changed": changed.sum(),
        "uncertain": found.uncertain.sum(),
        "per_class": [
            {
                "name": name,
                "before": everything[at].sum(),
                "after": everything[:, at].sum(),
                "lost": changed[at].sum(),
                "gained": changed[:, at].sum(),
            }
            for at, name in enumerate(legend.names)
        ],
        "largest": [
            {
                "from": legend.names[old],
                "to": legend.names[new],
                "area": changed[old, new],
                "uncertain": found.uncertain[old, new],
            }
            for old, new in ranked_pairs(changed)[:10]
        ],
    }
    tables.write_json(folder / "change.json", summary)
    tables.write_matrix(folder / "transitions.csv", f"{summary['unit']}: {_AXES}", legend.names, found.certain.round(4))
    tables.write_matrix(folder / "uncertain.csv", f"{summary['unit']}: {_AXES}", legend.names, found.uncertain.round(4))
    coarse = maps[0].grid.fitted(640)
    pictures = {
        "Before": class_picture(maps[0].overview(coarse), legend),
        "After": class_picture(maps[1].overview(coarse), legend),
        "Change": _change_picture(folder / "change.tif", coarse, shown),
    }
    page.write_page(
        folder / "change.html",
        "change.html",
        title="How the map moved in this round" if between_rounds else "Land-cover change",
        between_rounds=between_rounds,
        sources={"Before": Path(maps[0].name).name, "After": Path(maps[1].name).name},
        summary=to_json_types(summary),
        legend=legend,
        shown=shown,
        shares=row_shares(everything),
        pictures={caption: data_url(picture) for caption, picture in pictures.items()},
    )
    close_files()
    return dict(to_json_types(summary))

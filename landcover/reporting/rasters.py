"""The rasters of a report folder. It holds its own copy of each, so that it can be sent on."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from landcover.assessment.classmap import ClassMap
from landcover.assessment.confusion import Pair
from landcover.assessment.metrics import Assessment
from landcover.assessment.tally import Overlay, pair_of
from landcover.formats import styles
from landcover.formats.class_raster import ClassRaster, write_sidecars
from landcover.formats.cog import PartsRaster
from landcover.geo.windows import PixelWindow
from landcover.imagery.scene import Scene
from landcover.legend import LandClass, Legend
from landcover.reporting.qgis import MapLayer
from landcover.reporting.stretch import Stretch
from landcover.support.threads import in_background

# Okabe and Ito's colours, which colour-blind readers can tell apart, then Tol's.
PAIR_COLOURS = (
    "#d55e00",
    "#0072b2",
    "#cc79a7",
    "#f0e442",
    "#009e73",
    "#56b4e9",
    "#e69f00",
    "#332288",
    "#882255",
    "#999933",
)
MINOR_PAIR_COLOUR = "#555555"
_IMAGERY_SIDE = 4096


def pair_code(legend: Legend, pair: Pair) -> int:
    """The two class codes side by side: 63 is class 6 mapped as class 3."""
    codes = legend.codes if legend.codes[-1] < 10_000 else range(1, len(legend) + 1)
    return int(codes[pair.reference] * 10 ** len(str(codes[-1])) + codes[pair.mapped])


def ranked_classes(legend: Legend, pairs: Sequence[Pair], joint: str = "mapped as") -> list[LandClass]:
    """A class for each pair, with the strong colours on the first."""
    return [
        LandClass(
            pair_code(legend, pair),
            pair.describe(legend.names, joint),
            PAIR_COLOURS[rank] if rank < len(PAIR_COLOURS) else MINOR_PAIR_COLOUR,
        )
        for rank, pair in enumerate(pairs)
    ]


class ReportRasters:
    def __init__(self, scratch: Path, class_map: ClassMap) -> None:
        self._class_map, legend, grid = class_map, class_map.legend, class_map.grid
        self._correct = LandClass(0, "correct", "#c8c8c8")
        pairs = [pair_of(kind, len(legend)) for kind in range(1, len(legend) ** 2 + 1)]
        kinds = [self._correct, *ranked_classes(legend, pairs)]
        self._confusion = ClassRaster(scratch / "confusion", grid, Legend(tuple(kinds)), "confusion")
        self._reference = ClassRaster(scratch / "reference", grid, legend, "reference")
        self._map = None if class_map.is_own else ClassRaster(scratch / "map", grid, legend)

    def observe(self, seen: Overlay) -> None:
        if self._map is not None:
            self._map.write(seen.window, seen.mapped)
        if seen.reference.min() < seen.classes:
            self._reference.write(seen.window, seen.reference)
            self._confusion.write(seen.window, np.where(seen.scored, seen.mistakes(), np.uint16(2**16 - 1)))

    def finish(self, folder: Path, assessment: Assessment) -> list[MapLayer]:
        class_map, legend = self._class_map, self._class_map.legend
        tally = assessment.tally
        shown = Legend((*ranked_classes(legend, assessment.mistakes), self._correct))
        jobs = [(self._confusion, "confusion.tif", shown), (self._reference, "reference.tif", legend)]
        if self._map is not None:
            jobs.append((self._map, "map.tif", legend))
        else:
            copy_raster(class_map.rasters[0].path, folder / "map.tif")
            write_sidecars(
                folder / "map.tif", legend, dict(zip(legend.codes, tally.mapped_pixels.tolist(), strict=True))
            )
        for raster, name, classes in jobs:
            raster.finish(folder / name, shown=classes)
        layers = [
            MapLayer("Confusion", "Confusion", "confusion.tif", styles.class_renderer(shown, veiled=0), visible=True),
            MapLayer("Classes", "Map", "map.tif", styles.class_renderer(legend), is_printed=True),
            MapLayer("Classes", "Map, faded", "map.tif", styles.class_renderer(legend, opacity=0.3), visible=True),
            MapLayer("Classes", "Reference", "reference.tif", styles.class_renderer(legend)),
        ]
        if class_map.confidence is not None:
            shutil.copyfile(class_map.confidence.path, folder / "confidence.tif")
            layers.append(MapLayer("Classes", "Confidence", "confidence.tif", styles.confidence_renderer()))
        if unfamiliar := class_map.beside("unfamiliar"):
            shutil.copyfile(unfamiliar, folder / "unfamiliar.tif")
            layers.insert(
                1, MapLayer("Classes", "Unfamiliar ground", "unfamiliar.tif", styles.unfamiliar_renderer(), True)
            )
        return layers


def copy_raster(source: str, target: Path) -> None:
    if Path(source).is_file():
        shutil.copyfile(source, target)
    else:  # a URL, or inside an archive
        import rasterio.shutil

        rasterio.shutil.copy(source, target, driver="COG", overview_resampling="nearest")


def write_imagery(
    path: Path, scratch: Path, scene: Scene, places: Sequence[PixelWindow] = ()
) -> tuple[Stretch, list[MapLayer]]:
    """An 8-bit backdrop in true and false colour. A large scene is reduced or, given `places`, cut down to them."""
    stretch = Stretch.fit(scene, scene.on(scene.grid.fitted(512)).read(sampling="preview"))
    reduced = scene.on(scene.grid.fitted(_IMAGERY_SIDE))
    windows = sorted(reduced.grid.window.split(*reduced.chunk_shape(512)))
    if places and reduced.grid.width < scene.grid.width:
        squares = {square for place in places for square in place.align(256).split(256, 256)}
        reduced, windows = scene, sorted(filter(None, map(scene.grid.window.intersect, squares)))
    names = ["red", "green", "blue", "near infrared"][: len(stretch.bands)]
    raster = PartsRaster(scratch / "imagery", reduced.grid, "uint8", 0, names)
    for window, pixels in zip(
        windows, in_background(lambda window: reduced.read(window, "preview"), windows), strict=True
    ):
        raster.write(window, stretch.render(pixels))
    raster.finish(path)
    views = {"True colour": (1, 2, 3), "False colour": (4, 1, 2)}
    return stretch, [
        MapLayer(
            "Imagery",
            f"{title} (bands {', '.join(str(stretch.bands[band - 1] + 1) for band in bands)})",
            path.name,
            styles.composite_renderer(bands),
            visible=title == "True colour",
        )
        for title, bands in views.items()
        if max(bands) <= len(names)
    ]

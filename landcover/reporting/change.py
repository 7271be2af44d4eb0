"""`change`: a from-to map, a transition table, a QGIS project and a page, from two maps."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from landcover import styles
from landcover.assessment.classmap import ClassMap, open_map
from landcover.assessment.confusion import Pair, ranked_pairs, row_shares
from landcover.assessment.metrics import plain
from landcover.assessment.sampling import CHOICES_TAG
from landcover.assessment.transitions import Transitions, tally_change
from landcover.errors import LandcoverError
from landcover.geo.grid import Window, overlap
from landcover.geo.imagery import no_overlap
from landcover.geo.measure import on_earth
from landcover.geo.raster import close_files, gdal_session
from landcover.geo.writing import ClassRaster
from landcover.labels import Labels
from landcover.labels.classify import match
from landcover.legend import LandClass, Legend, load_fold
from landcover.output import PathLike, check_output, staged
from landcover.reporting import page, tables
from landcover.reporting.pictures import class_picture, data_url
from landcover.reporting.qgis import MapLayer, write_project
from landcover.reporting.rasters import pair_code, ranked_classes

_AXES = "before (rows) \\ after (columns)"


@dataclass(frozen=True)
class Change:
    folder: Path
    summary: dict[str, Any]
    """The content of `change.json`."""


def change(
    before: PathLike,
    after: PathLike,
    out: PathLike,
    *,
    min_confidence: float = 0.5,
    map_legend: PathLike | None = None,
    overwrite: bool = False,
) -> Change:
    """Map what changed, on the grid of `before`.

    Where the maps have confidence rasters and their product is under `min_confidence`, a
    difference counts as uncertain change.
    """
    if not 0 <= min_confidence <= 1:
        raise LandcoverError(f"--min-confidence is a share, not {min_confidence:g}.\nGive a number from 0 to 1.")
    target = check_output(out, [before, after, map_legend], overwrite, folder=True)
    with gdal_session(), staged(target, folder=True) as space:
        maps = _in_one_legend(open_map(before, map_legend), open_map(after, map_legend), map_legend)
        legend, grid, folder = maps[0].legend, maps[0].grid, space.result
        every_pair = [Pair(*pair) for pair in np.ndindex(len(legend), len(legend))]
        from_to = ClassRaster(space.scratch / "change", grid, Legend(tuple(_classes(legend, every_pair))), "change")
        copies = {name: ClassRaster(space.scratch / name, grid, legend) for name in ("Before", "After")}

        def observe(window: Window, kinds: NDArray[np.uint16]) -> None:
            from_to.write(window, kinds)
            for raster, class_map in zip(copies.values(), maps, strict=True):
                raster.write(window, class_map.read(window, grid))

        found = tally_change(*maps, min_confidence, observe)
        if not (found.certain + found.uncertain).any():
            raise LandcoverError(
                f"{before} and {after} have no mapped ground in common.\nGive two maps of the same place."
            )
        steady = [Pair(at, at) for at in np.flatnonzero(np.diag(found.certain)).tolist()]
        shown = Legend(tuple(_classes(legend, ranked_pairs(found.certain) + steady, bool(found.uncertain.any()))))
        choices = "\n".join(from_to.legend.names[:-1])
        from_to.finish(folder / "change.tif", {"": {CHOICES_TAG: choices}}, shown)
        layers = [MapLayer("Change", "Change", "change.tif", styles.class_renderer(shown), visible=True)]
        for name, raster in copies.items():
            raster.finish(folder / f"{name.lower()}.tif")
            layers.append(MapLayer("Maps", name, f"{name.lower()}.tif", styles.class_renderer(legend)))
        write_project(folder / "change.qgz", "Land-cover change", grid, layers)
        return Change(target, _write_figures(folder, maps, found, shown, min_confidence))


def _in_one_legend(before: ClassMap, after: ClassMap, map_legend: PathLike | None) -> tuple[ClassMap, ClassMap]:
    if not overlap(before.grid, after.grid):
        raise no_overlap("map", after.name, after.grid.describe_extent(), before.name, before.grid, other="earlier map")
    source = after.classes.source
    legend, lookup = match(source, range(len(source.values)), load_fold(map_legend), before.legend)
    return before.in_legend(legend), replace(after, classes=Labels(legend, [(source, lookup)]))


def _classes(legend: Legend, pairs: list[Pair], uncertain: bool = True) -> list[LandClass]:
    """A class for each pair. Unchanged ground is pale, so that change stands out."""
    classes = ranked_classes(legend, pairs, "to")
    for at, (old, new) in enumerate(pairs):
        if old == new:
            pale = "#" + bytes(225 + channel // 9 for channel in legend.classes[old].rgb).hex()
            classes[at] = LandClass(classes[at].code, f"{legend.names[old]} unchanged", pale)
    beyond = 10 ** len(str(pair_code(legend, Pair(len(legend) - 1, len(legend) - 1))))
    return classes + [LandClass(beyond, "uncertain change", "#aaaaaa")] * uncertain


def _write_figures(
    folder: Path, maps: tuple[ClassMap, ClassMap], found: Transitions, shown: Legend, min_confidence: float
) -> dict[str, Any]:
    legend, everything = maps[0].legend, found.certain + found.uncertain
    changed = found.certain - np.diag(np.diag(found.certain))
    summary = {
        "classes": [{"code": item.code, "name": item.name} for item in legend.classes],
        "unit": "hectares" if on_earth(maps[0].grid) else "pixels",
        "axes": {"rows": "before", "columns": "after"},
        "transitions": found.certain,
        "uncertain_transitions": found.uncertain,
        "maps_with_confidence": sum(class_map.confidence is not None for class_map in maps),
        "min_confidence": min_confidence,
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
    written = open_map(folder / "change.tif")
    pictures = {"Before": maps[0], "After": maps[1], "Change": written}
    page.write_page(
        folder / "change.html",
        "change.html",
        title="Land-cover change",
        sources={"Before": Path(maps[0].name).name, "After": Path(maps[1].name).name},
        summary=plain(summary),
        legend=legend,
        shown=shown,
        shares=row_shares(everything),
        pictures={
            caption: data_url(class_picture(class_map.overview(coarse), class_map.legend))
            for caption, class_map in pictures.items()
        },
    )
    close_files()
    return dict(plain(summary))

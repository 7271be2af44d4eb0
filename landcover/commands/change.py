"""`change`: what changed between two maps."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from landcover.assessment.classmap import in_one_legend, open_map
from landcover.assessment.flicker import Flicker
from landcover.assessment.mapping_unit import least_pixels
from landcover.assessment.transitions import tally_change
from landcover.commands.options import ChangeOptions
from landcover.commands.public import command
from landcover.errors import LandcoverError
from landcover.formats.gdal import gdal_session
from landcover.outputs import claim_folder, staged
from landcover.reporting.change import ChangeRasters, write_change_figures

_FILES = (
    *("change.qgz", "change.html", "change.json", "transitions.csv", "uncertain.csv"),
    *(stem + ending for stem in ("change", "before", "after") for ending in (".tif", ".qml")),
)


@dataclass(frozen=True)
class Change:
    folder: Path
    summary: dict[str, Any]
    """The content of `change.json`."""


@command(ChangeOptions)
def change(options: ChangeOptions) -> Change:
    """The change is mapped on the grid of `before`. Returns the folder and its figures."""
    if not 0 <= options.min_confidence <= 1:
        raise LandcoverError(
            f"--min-confidence is a share, not {options.min_confidence:g}.\nGive a number from 0 to 1."
        )
    output = claim_folder(options, "change", _FILES)
    with gdal_session():
        before = open_map(options.before, options.map_legend, options.before_band, "--before-band")
        after = open_map(options.after, options.map_legend, options.after_band, "--after-band")
        maps = in_one_legend(before, after, options.map_legend)
        with staged(output.reading(raster.path for each in maps for raster in each.rasters)) as space:
            rasters = ChangeRasters(space.scratch, maps)
            pixels = 1 if options.min_area is None else least_pixels(before, options.min_area)
            found = tally_change(*maps, Flicker(maps, options.min_confidence, pixels), rasters.observe)
            if not (found.certain + found.uncertain).any():
                raise LandcoverError(
                    f"{before.name} and {after.name} have no mapped ground in common.\nGive two maps of the same place."
                )
            shown = rasters.finish(space.result, found)
            return Change(
                output.path,
                write_change_figures(space.result, maps, found, shown, options.min_confidence, options.min_area),
            )

"""How the map moved between the run that `train --from` started from and the new one."""

from pathlib import Path
from typing import Any

from landcover.assessment.classmap import in_one_legend
from landcover.assessment.flicker import Flicker
from landcover.assessment.transitions import tally_change
from landcover.commands.labelled_ground import LabelledGround
from landcover.commands.options import TrainOptions
from landcover.errors import LandcoverError
from landcover.mapping import matching
from landcover.outputs import mark_as_output
from landcover.reporting.change import ChangeRasters, write_change_figures
from landcover.runs.folder import MOVED, Run
from landcover.support.paths import as_list
from landcover.support.progress import log


def write_moved(
    run: Run, earlier: Run, options: TrainOptions, ground: LabelledGround, scratch: Path
) -> dict[str, Any] | None:
    """None if the earlier run cannot map this imagery."""
    try:
        scene = matching.resolve_for_run(as_list(options.image), options, earlier)
        scale = matching.resolution_scale(scene, earlier.info)
        before = ground.plain_map(earlier, scratch / "earlier round.tif", scene, scale)
        maps = in_one_legend(before, ground.plain_map(run, scratch / "this round.tif", ground.scene), None, quiet=True)
    except LandcoverError as error:
        log.warning(
            "the map of %s cannot be compared with the new one: %s", options.from_run, str(error).splitlines()[0]
        )
        return None
    folder, rasters = run.folder / MOVED, ChangeRasters(scratch / MOVED, maps)
    folder.mkdir()
    found = tally_change(*maps, Flicker(maps, 0), rasters.observe)
    summary = write_change_figures(folder, maps, found, rasters.finish(folder, found), 0, between_rounds=True)
    mark_as_output(folder, "change")
    return summary | {"covers_scene": ground.covers_scene}

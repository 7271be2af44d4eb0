"""`suggest`: the places most worth labelling next."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from landcover.assessment.confusion import row_shares
from landcover.assessment.suggestions import GAP, Places, Stakes, choose_places, reasons_for
from landcover.commands.options import SuggestOptions
from landcover.commands.public import command
from landcover.config import USUAL_COST
from landcover.errors import LandcoverError
from landcover.formats.gdal import gdal_session
from landcover.formats.regions import open_region
from landcover.geo.region import Region
from landcover.geo.windows import PixelWindow
from landcover.imagery.describe import log_inferences
from landcover.interop.from_torchgeo import as_files
from landcover.legend import UNLABELLED
from landcover.mapping import matching, separate_maps
from landcover.mapping.chunks import MapJob
from landcover.mapping.engines import open_engine
from landcover.mapping.engines.base import Engine
from landcover.outputs import claim_file, staged
from landcover.reporting.forms import write_suggestions
from landcover.runs.experience import REACH
from landcover.runs.folder import REPORT, TRAINED_PIXELS, Run, open_run
from landcover.runs.trained_pixels import TrainedPixels
from landcover.support.progress import log, progress
from landcover.support.threads import in_background

MAX_SUGGESTIONS = 1000
_SIDE = 256
_MOST_MAPPED, _SAMPLED = 6_000_000, 40_000  # pixels


@dataclass(frozen=True)
class Suggestions:
    path: Path
    reasons: dict[str, int]
    """How many points have each."""


@command(SuggestOptions)
def suggest(options: SuggestOptions) -> Suggestions:
    """Filled in, whole or in part, the file serves as further `labels`. Returns it, with its points by reason."""
    if not 1 <= options.count <= MAX_SUGGESTIONS:
        raise LandcoverError(f"--count runs from 1 to {MAX_SUGGESTIONS:,}.\nA few dozen points make a good round.")
    output, run = claim_file(options, [".gpkg"]), open_run(options.run)
    with gdal_session(), as_files(options.image) as sources:
        scene = matching.resolve_for_run(sources, options, run)
        log_inferences(scene)
        source, trained = scene.dates[0].source, TrainedPixels.from_json(run.read(TRAINED_PIXELS))
        if scene.grid.unplaced and not scene.grid.sheet:
            if separate_maps.are_loose(scene):
                raise LandcoverError(f"the pictures in {source} have no georeferencing to place points by.\nGive one.")
            trained = separate_maps.trained_here(trained, scene, run)
        grid = scene.grid.scaled(matching.resolution_scale(scene, run.info))
        region = None if options.region is None else open_region(options.region, grid, source, options.region_crs)
        with staged(output.reading(raster.path for raster in scene.rasters)) as space:
            job = MapJob(run, scene.on(grid), grid, probabilities=True)
            found = list(_sample_places(job, open_engine(run, options.device), trained, region))
            if not found:
                raise LandcoverError(
                    f"{source} has no unlabelled ground with imagery{'' if region is None else ' in the region'}.\n"
                    "Give imagery, or a region, that reaches past the labels."
                )
            stakes = _stakes(run)
            chosen = choose_places(Places.joined(found), stakes, options.count)
            reasons = reasons_for(chosen, stakes, run.info.legend.names)
            write_suggestions(space.result / output.path.name, grid, chosen.points, reasons, run.info.legend)
    if len(reasons) < options.count:
        log.info("Only %d places lie far enough from the labels and from one another.", len(reasons))
    return Suggestions(output.path, dict(Counter(reasons).most_common()))


def _sample_places(job: MapJob, engine: Engine, trained: TrainedPixels, region: Region | None) -> Iterator[Places]:
    """Of a large scene, only random squares are mapped."""
    area = region.window if region else job.grid.window
    squares = [
        each for each in area.split(_SIDE, _SIDE) if job.has_imagery(each) and (not region or region.touches(each))
    ]
    squares = [squares[at] for at in np.random.default_rng(0).permutation(len(squares))]
    mapped = min(sum(square.size for square in squares), _MOST_MAPPED)
    share, usable = min(1.0, _SAMPLED / max(mapped, 1)), 0.0

    def work(square: PixelWindow) -> Places:
        near = np.ones((2 * GAP - 1, 2 * GAP - 1), np.uint8)
        labelled = cv2.dilate(trained.read(job.grid, square.grow(GAP)).view(np.uint8), near)[GAP:-GAP, GAP:-GAP]
        wanted = (labelled == 0) & (np.random.default_rng(square).random(square.shape) < share)
        return _places_in(job, engine, square, wanted & region.mask(square) if region else wanted)

    with progress("Looking", len(squares)) as advance:
        for places in in_background(work, squares, engine.threads):
            advance()
            if len(places.doubt):
                yield places
            if (usable := usable + len(places.doubt) / share) >= _MOST_MAPPED:
                return


def _places_in(job: MapJob, engine: Engine, square: PixelWindow, wanted: NDArray[np.bool_]) -> Places:
    pixels = job.read(square)
    classes, probabilities, unfamiliarity = job.classify(square, pixels, engine)
    assert probabilities is not None
    rows, cols = np.nonzero(wanted & (classes != UNLABELLED))
    second, first = np.partition(probabilities, -2, axis=0)[-2:]
    doubt = cv2.blur(np.where(classes == UNLABELLED, np.float32(0), 1 - first + second), (5, 5))
    looks = chances = probabilities[:, rows, cols].T
    if job.experience:
        layers = job.experience.place(job.surroundings(square, square, pixels), (rows + REACH, cols + REACH))
        looks = np.nan_to_num(np.hstack(layers))
    return Places(
        np.column_stack([cols + square.col + 0.5, rows + square.row + 0.5]),
        np.argsort(-chances, axis=1)[:, :2],
        np.asarray(doubt[rows, cols], np.float32),
        np.zeros(len(rows), np.float32) if unfamiliarity is None else unfamiliarity[rows, cols],
        looks,
    )


def _stakes(run: Run) -> Stakes:
    legend = run.info.legend
    confusion, costs = np.zeros((len(legend), len(legend))), np.ones((len(legend), len(legend)))
    with suppress(OSError, ValueError, KeyError):  # a run works without its report
        counts = np.array(json.loads((run.folder / REPORT / "metrics.json").read_bytes())["confusion"])
        confusion = np.nan_to_num(row_shares(counts.reshape(confusion.shape)))
    for cost in run.info.config.get("costs") or []:
        costs[legend.position(cost["reference"]), legend.position(cost["mapped"])] = cost.get("cost", USUAL_COST)
    return Stakes(np.maximum(confusion, confusion.T), np.maximum(costs, costs.T))

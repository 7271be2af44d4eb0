"""Fills the run folder once training is over."""

from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import numpy as np
import shapely

from landcover.config import TrainConfig
from landcover.errors import redact
from landcover.formats import styles, tables
from landcover.formats.geopackage import StyledLayer, features_on, write_geopackage
from landcover.geo import shapes
from landcover.geo.measure import pixel_metres
from landcover.geo.windows import PixelWindow
from landcover.legend import LandClass
from landcover.legend.colours import PLAIN
from landcover.runs import folder as layout
from landcover.runs.folder import Run, write_run
from landcover.runs.info import Ancestor, Calibration, Fingerprint, RunInfo
from landcover.runs.onnx_export import ExportError, mapping_graphs
from landcover.runs.probes import STEP, Probes
from landcover.runs.weights import to_safetensors
from landcover.support.fingerprints import sampled_hash
from landcover.support.paths import as_list
from landcover.support.progress import log
from landcover.support.turns import in_turns
from landcover.training.calibration import fit_calibrator
from landcover.training.course import Trained
from landcover.training.data import TrainingData
from landcover.training.experience import measure_experience
from landcover.training.folds import FOLDS

_EXAMPLES, _PATCHES, _PATCH_MARGIN = 1000, 8, 40


def write_results(folder: Path, config: TrainConfig, trained: Trained, earlier: Run | None) -> Run:
    """Calibrate the model, and write it with its history and its split."""
    data, winner, outcome = trained.data, trained.winner, trained.winner.outcome
    outcome.validated.calibrator = outcome.final.calibrator = fit_calibrator(*outcome.scores)
    info = _describe(config, trained, earlier)
    labels = data.all_labels if winner.plans[0].last_steps else data.training_labels
    files = {
        layout.WEIGHTS: to_safetensors(outcome.final.state_dict()),
        layout.TRAINED_PIXELS: data.footprint(labels).joined(data.inputs.seen).to_json().encode(),
        layout.EXPERIENCE: measure_experience(data, labels, winner.plans[0].bands).to_bytes(),
        layout.PROBES: _probes(data).to_bytes(),
    }
    side = 64 * max(-(-plan.recipe.tile_size // 32) for plan in winner.plans)  # a multiple of every stride
    try:
        files[layout.GRAPH], files[layout.CALIBRATION_GRAPH] = mapping_graphs(outcome.final, side)
    except ExportError as error:
        log.warning("%s has no ONNX form, so torch will make its maps, more slowly: %s", info.model, error)
    run = write_run(folder, info, files)
    history = {
        "classes": data.legend.names,
        "matrix_axes": {"rows": "reference", "columns": "map"},
        "best_step": outcome.best_step,
        "history": outcome.history,
    }
    tables.write_json(folder / layout.HISTORY, history)
    write_geopackage(folder / layout.SPLIT, _split_layers(data))
    return run


def _probes(data: TrainingData) -> Probes:
    """Patches lie around labels of each class in turn, where the imagery is known to have data."""
    random = np.random.default_rng(0)
    drawn = [
        (chip, position, int(row)) for chip, position, rows in data.draw(data.all_labels, _PATCHES) for row in rows
    ]
    by_class = [[spot for spot in drawn if spot[1] == position] for position in range(len(data.legend))]
    patches = []
    for chip, _, row in in_turns(by_class, random)[:_PATCHES]:
        centre = PixelWindow(chip.window.row, chip.window.col, 1, 1).shift(*divmod(row - chip.start, chip.window.width))
        window = centre.grow(_PATCH_MARGIN).intersect(chip.window) or centre
        for part, ground in chip.grid.crop(window).panels()[:1]:
            if ground.crs is not None:
                values = chip.read(data.pixels, part.shift(window.row, window.col))[::STEP, ::STEP]
                patches.append((ground, values.reshape(-1, values.shape[-1])))
    return Probes(data.sample(_EXAMPLES)[0], patches)


def _describe(asked: TrainConfig, trained: Trained, earlier: Run | None) -> RunInfo:
    data, winner = trained.data, trained.winner
    scene, labels = data.inputs.scene, data.inputs.labels
    origins = {
        raster.path: (raster.grid.transform.c, raster.grid.transform.f)
        for raster in scene.rasters
        if scene.grid.unplaced and not scene.grid.sheet
    }
    networks = [plan.recipe.architecture for plan in winner.plans]
    # Under `best` and in a committee, each network has its own settings.
    config = (asked if asked.effort == "best" or trained.held_out else winner.plans[0].resolved()).to_dict()
    config |= {key: list(map(redact, as_list(config[key]))) for key in ("image", "extra", "labels", "corrections")}
    return RunInfo(
        landcover_version=version("landcover"),
        model=" + ".join(network.model for network in networks),
        networks=networks,
        stride=winner.network.stride,
        halo=winner.network.halo,
        bands=[name for layer in scene.layers for name in layer.band_names],
        resolution=pixel_metres(scene.grid),
        normalisation=winner.plans[0].bands.normalisation,
        legend=labels.legend,
        output_codes=data.legend.codes,
        calibration=Calibration(
            **{key: value.tolist() for key, value in winner.outcome.final.calibrator.state_dict().items()}
        ),
        seed=asked.seed,
        config=config,
        plan={"traits": asdict(trained.traits), "candidates": winner.tried},
        started_from=Ancestor(name=earlier.folder.name, weights=earlier.info.checksums[layout.WEIGHTS])
        if earlier
        else None,
        inputs=[
            Fingerprint(name=Path(redact(path)).name, size=size, sha256=digest, origin=origins.get(path))
            for path in data.inputs.paths
            for size, digest in [sampled_hash(path)]
        ],
    )


def _split_layers(data: TrainingData) -> list[StyledLayer]:
    grid, used = data.inputs.scene.grid, data.counts.sum(axis=1) > 0
    centres = data.inputs.labels.source.centres(grid)
    if data.folds is not None and centres is not None:
        folds = [LandClass(0, f"fold {at + 1}", PLAIN[at]) for at in range(FOLDS)]
        table = features_on(grid, shapely.points(centres[used]), {"split": [folds[at].name for at in data.folds[used]]})
        renderer = styles.vector_renderer("split", [(fold.name, fold) for fold in folds], points=True)
        return [StyledLayer("feature_centres", table, renderer)]
    roles = np.where(data.held, "validation", "training")
    colours = [
        (role, LandClass(0, role, colour)) for role, colour in (("training", "#0072b2"), ("validation", "#e69f00"))
    ]
    squares = np.array([shapes.box(window) for window in data.blocks.windows()])
    table = features_on(grid, squares[used], {"split": roles[used], "labelled_pixels": data.counts.sum(axis=1)[used]})
    layers = [StyledLayer("blocks", table, styles.vector_renderer("split", colours, opacity=90))]
    if centres is not None and (blocks := data.blocks.of_features) is not None:
        table = features_on(grid, shapely.points(centres[used[blocks]]), {"split": roles[blocks[used[blocks]]]})
        layers.append(StyledLayer("feature_centres", table, styles.vector_renderer("split", colours, points=True)))
    return layers

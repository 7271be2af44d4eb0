"""Fills the run folder once training is over."""

from importlib.metadata import version
from pathlib import Path

import numpy as np
import shapely
import torch

from landcover import styles
from landcover.assessment.classmap import open_map
from landcover.assessment.metrics import Metrics
from landcover.errors import redact
from landcover.feedback import log
from landcover.fingerprint import sampled_hash
from landcover.geo import shapes
from landcover.geo.footprint import TrainedPixels
from landcover.geo.geopackage import StyledLayer, features_on, write_geopackage
from landcover.geo.measure import pixel_metres
from landcover.geo.scene import Footprints
from landcover.legend import LandClass
from landcover.mapping.outputs import MapWriter
from landcover.mapping.predict import local_mapper, write_map
from landcover.mapping.windows import MapJob
from landcover.models import run as layout
from landcover.models.classifier import Classifier
from landcover.models.device import Hardware
from landcover.models.onnx import open_session
from landcover.models.run import Calibration, Fingerprint, Run, RunInfo, write_run
from landcover.models.weights import to_onnx, to_safetensors
from landcover.reporting import tables
from landcover.reporting.report import RunFacts, write_report
from landcover.training.calibration import fit_calibrator
from landcover.training.data import TrainingData, describe_split
from landcover.training.loop import Outcome
from landcover.training.plan import Plan


def write_results(
    folder: Path, scratch: Path, plan: Plan, data: TrainingData, outcome: Outcome, hardware: Hardware
) -> Metrics:
    """Write the model, its history, the split and the validation report, whose metrics are returned."""
    outcome.validated.calibrator = outcome.final.calibrator = fit_calibrator(*outcome.scores)
    info = _describe(plan, data, outcome)
    trained = data.footprint(data.all_labels if plan.last_steps else data.training_labels)
    run = write_run(
        folder, info, _model_files(outcome.final, plan) | {layout.TRAINED_PIXELS: trained.to_json().encode()}
    )
    history = {
        "classes": data.legend.names,
        "matrix_axes": {"rows": "reference", "columns": "map"},
        "best_step": outcome.best_step,
    }
    tables.write_json(folder / layout.HISTORY, history | {"history": outcome.history})
    _write_split(folder / layout.SPLIT, data)

    notes = [
        "These validation blocks chose the checkpoint and set its confidence, so they are no independent test.",
        *describe_split(data),
    ]
    if plan.last_steps:
        run = write_run(scratch / "validated", info, _model_files(outcome.validated, plan))
        trained = data.footprint(data.training_labels)
        notes.insert(
            1,
            "The figures describe the model before its last fit on all labels; "
            "the stored model has since seen these blocks.",
        )
    class_map = open_map(_map_labelled_ground(run, scratch, data, trained, hardware))
    (folder / layout.REPORT).mkdir()
    facts = RunFacts(notes, outcome.history, data.legend.names)
    return write_report(
        folder / layout.REPORT, scratch / "report", class_map, data.sources.labels, data.sources.scene, run=facts
    )


def _describe(plan: Plan, data: TrainingData, outcome: Outcome) -> RunInfo:
    scene, labels = data.sources.scene, data.sources.labels
    origins = {
        raster.path: (raster.grid.transform.c, raster.grid.transform.f)
        for raster in scene.rasters
        if scene.grid.unplaced
    }
    config = plan.resolved().model_dump(mode="json")
    config |= {key: list(map(redact, config[key])) for key in ("image", "extra")}
    config |= {key: config[key] and redact(config[key]) for key in ("labels", "corrections")}
    return RunInfo(
        landcover_version=version("landcover"),
        model=plan.config.model,
        stride=plan.recipe.stride,
        halo=plan.recipe.halo,
        bands=[name for layer in scene.layers for name in layer.band_names],
        resolution=pixel_metres(scene.grid),
        normalisation=plan.normalisation,
        legend=labels.legend,
        output_codes=data.legend.codes,
        calibration=Calibration(
            **{key: value.tolist() for key, value in outcome.final.calibrator.state_dict().items()}
        ),
        seed=plan.config.seed,
        config=config,
        inputs=[
            Fingerprint(name=Path(redact(path)).name, size=size, sha256=digest, origin=origins.get(path))
            for path in data.sources.paths
            for size, digest in [sampled_hash(path)]
        ],
    )


def _model_files(model: Classifier, plan: Plan) -> dict[str, bytes]:
    files = {layout.WEIGHTS: to_safetensors(model.state_dict())}
    if graph := _checked_graph(model, plan):
        calibration = to_onnx(model.calibrator, len(model.calibrator.by_class), 8, any_size=True)
        files |= {layout.GRAPH: graph, layout.CALIBRATION_GRAPH: calibration}
    return files


@torch.no_grad()
def _checked_graph(model: Classifier, plan: Plan) -> bytes | None:
    """The ONNX form, if it agrees with torch at another size than it was traced at."""
    model = model.cpu().eval()
    side = plan.tile_size
    probe = model.mean + model.deviation * torch.randn(1, model.inputs.bands, side + 32, side + 64)
    try:
        graph = to_onnx(model, model.inputs.bands, side, any_size=True)
        (logits,) = open_session(graph, 1).run(None, {"pixels": probe.numpy()})
        if np.allclose(logits, model(probe).numpy(), atol=1e-2, rtol=1e-3):
            return graph
    except Exception:  # the exporter and the runtime raise errors of many types
        log.debug("ONNX export failed", exc_info=True)
    log.info("%s has no ONNX form for every size, so maps will be made with torch", plan.config.model)
    return None


def _map_labelled_ground(
    run: Run, scratch: Path, data: TrainingData, trained: TrainedPixels, hardware: Hardware
) -> Path:
    scene = data.sources.scene
    job = MapJob(run, scene, scene.grid, probabilities=True)
    labelled = Footprints(scene.grid, [patch.grid.crop(patch.core) for patch in data.patches])
    chunks = [chunk for chunk in job.chunks(scene.grid.window) if labelled.touching(chunk)]
    writer = MapWriter(scratch / "map", scene.grid, run.info, ("confidence",))
    write_map(job, scene.grid.window, writer, local_mapper(run, str(hardware.device), "auto"), chunks=chunks)
    writer.finish(scratch / "map.tif", trained)
    return scratch / "map.tif"


def _write_split(path: Path, data: TrainingData) -> None:
    grid, used = data.sources.scene.grid, data.counts.sum(axis=1) > 0
    roles = np.where(data.held, "validation", "training")
    colours = [
        (role, LandClass(0, role, colour)) for role, colour in (("training", "#0072b2"), ("validation", "#e69f00"))
    ]
    squares = np.array([shapes.box(window) for window in data.blocks.windows()])
    table = features_on(grid, squares[used], {"split": roles[used], "labelled_pixels": data.counts.sum(axis=1)[used]})
    layers = [StyledLayer("blocks", table, styles.vector_renderer("split", colours, opacity=90))]
    if (centres := data.sources.labels.source.centres(grid)) is not None and (
        blocks := data.blocks.of_features
    ) is not None:
        table = features_on(grid, shapely.points(centres[used[blocks]]), {"split": roles[blocks[used[blocks]]]})
        layers.append(StyledLayer("feature_centres", table, styles.vector_renderer("split", colours, points=True)))
    write_geopackage(path, layers)

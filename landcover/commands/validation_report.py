"""The report that `train` ends with: it maps the labelled ground, and scores what the model had not seen."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from landcover.assessment.metrics import Metrics
from landcover.commands.labelled_ground import LabelledGround
from landcover.geo.windows import PixelWindow
from landcover.legend import UNLABELLED
from landcover.mapping.chunks import MapJob, Mapped
from landcover.mapping.streaming import Mapper
from landcover.outputs import mark_as_output
from landcover.reporting.cross_validation import CrossValidation
from landcover.reporting.report import RunFacts, write_report
from landcover.runs import folder as layout
from landcover.runs.folder import Run, write_run
from landcover.runs.trained_pixels import TrainedPixels
from landcover.runs.weights import to_safetensors
from landcover.training.course import Trained
from landcover.training.data import TrainingData
from landcover.training.distillation import HeldOut
from landcover.training.loading import describe_split


def write_validation_report(run: Run, scratch: Path, trained: Trained, ground: LabelledGround, share: float) -> Metrics:
    """`share` is that of the labels held back, where there are no folds."""
    data, outcome, units = trained.data, trained.winner.outcome, trained.units
    folder, by_feature = run.folder / layout.REPORT, None
    if trained.held_out is not None and data.folds is not None:
        source, folds = data.inputs.labels.source, len(data.used_folds)
        no_headline, is_stored_model = units.fold_shortfall(folds), False
        class_map = ground.map(
            run, scratch / "map.tif", TrainedPixels(), _as_held_out(ground.mapper(run), trained.held_out, data)
        )
        notes = []
        if folds > 1:
            features = source.features(class_map.grid)
            by_feature = CrossValidation(
                features, data.folds, data.counts, trained.held_out.by_feature, data.legend.names, source.feature_kind
            )
            notes = [*by_feature.notes(), "Under the labels, the report's map shows what those models mapped."]
    else:
        no_headline, is_stored_model = units.validation_shortfall(share), outcome.validated is outcome.final
        notes = _block_notes(trained, is_stored_model)
        scored = run
        if not is_stored_model:
            files = {layout.WEIGHTS: to_safetensors(outcome.validated.state_dict())}
            scored = write_run(
                scratch / "validated", run.info, files | {layout.EXPERIENCE: run.read(layout.EXPERIENCE)}
            )
        class_map = ground.map(scored, scratch / "map.tif", data.footprint(data.training_labels), ground.mapper(scored))
    notes += describe_split(data)
    if not ground.covers_scene:
        notes.append("The report's map covers only the ground around the labels. `landcover predict` maps all of it.")
    is_whole_map = ground.covers_scene and is_stored_model
    facts = RunFacts(notes, outcome.history, data.legend.names, units, no_headline, is_whole_map, by_feature)
    folder.mkdir()
    metrics = write_report(folder, scratch / "report", class_map, data.inputs.labels, data.inputs.scene, run=facts)
    mark_as_output(folder, "report")
    return metrics


def _block_notes(trained: Trained, is_stored_model: bool) -> list[str]:
    if not trained.units.number:
        return []
    notes = ["These validation blocks chose the checkpoint and set its confidence, so they are no independent test."]
    if (count := sum("skipped" not in each for each in trained.winner.tried)) > 1 and not trained.units.too_few:
        notes.append(f"They also chose among {count} networks, which flatters the figures a little.")
    if not is_stored_model:
        notes.append(
            "The figures describe the model before its last fit on all labels; "
            "the stored model has since seen these blocks."
        )
    return notes


def _as_held_out(mapper: Mapper, held_out: HeldOut, data: TrainingData) -> Mapper:
    """Under the labels, only the votes of members that had not seen them may show."""
    grid, labels = data.inputs.scene.grid, data.inputs.labels
    places = [np.zeros((2, 0))]
    for chip, window, mask in held_out.spots:
        rows, cols = np.nonzero(mask)
        places.append(np.array(grid.pixels_of(chip.grid.crop(window), cols + 0.5, rows + 0.5)))
    cols, rows = np.floor(np.hstack(places)).astype(int)
    positions = np.array([labels.legend.codes.index(code) for code in data.legend.codes], np.uint8)

    def patched(job: MapJob, chunks: Sequence[PixelWindow]) -> Iterator[tuple[PixelWindow, Mapped]]:
        for chunk, mapped in mapper(job, chunks):
            assert mapped.probabilities is not None
            (top, bottom), (left, right) = chunk.ranges
            here = (rows >= top) & (rows < bottom) & (cols >= left) & (cols < right)
            at, classes = (rows[here] - top, cols[here] - left), positions[held_out.mapped[here]]
            mapped.classes[labels.read(grid, chunk).entries != UNLABELLED] = UNLABELLED
            mapped.classes[at] = classes
            mapped.probabilities[:, *at] = 0
            mapped.probabilities[classes, *at] = held_out.confidence[here]
            yield chunk, mapped

    return patched

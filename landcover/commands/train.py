"""`train`: from imagery and labels to a run folder."""

import shutil
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from landcover.commands.class_colours import with_natural_colours
from landcover.commands.corrections import store_corrections, stored_corrections
from landcover.commands.job_facts import training_facts
from landcover.commands.options import TrainOptions
from landcover.commands.public import command
from landcover.commands.training_job import claim_training_folder, datasets_as_files
from landcover.formats.gdal import close_files, gdal_session
from landcover.losses.table import check_losses
from landcover.outputs import Output, Workspace, staged
from landcover.reporting.files import report_files
from landcover.runs import folder as layout
from landcover.runs.folder import Run, open_run
from landcover.support.paths import as_list
from landcover.support.progress import log
from landcover.training.inputs import TrainingInputs, open_inputs

_FILES = (
    *(layout.INFO, layout.WEIGHTS, layout.GRAPH, layout.CALIBRATION_GRAPH, layout.TRAINED_PIXELS, layout.PROBES),
    *(
        layout.EXPERIENCE,
        layout.HISTORY,
        layout.SPLIT,
        *(f"{layout.REPORT}/{name}" for name in report_files(has_imagery=True, has_figures=False)),
    ),
)
_MOST_COMPARED = 30_000_000  # pixels; of a larger scene, two rounds are compared only around the labels


@dataclass(frozen=True)
class TrainedRun:
    """Usable as the `run` of `predict`."""

    folder: Path
    validation: dict[str, Any]
    """The content of `report/metrics.json`; empty on all but the first process under `torchrun`."""
    moved: dict[str, Any] | None = None
    """With `from_run`, the content of `moved/change.json`: how each class's area moved since that run."""

    def __fspath__(self) -> str:
        return str(self.folder)


@command(TrainOptions)
def train(options: TrainOptions) -> TrainedRun:
    """`image` and `labels` may be torchgeo datasets, and one dataset that yields both may stand for both.

    Returns the run folder, which holds a report on the labels that the model had not seen.
    """
    check_losses([options.loss], options.loss_settings)
    with gdal_session(), datasets_as_files(options) as options:
        output = claim_training_folder(options, "train", _FILES)
        if options.from_run is None:
            return _train(options, open_inputs(options), output, None)
        from landcover.commands.earlier_run import open_later_round, with_its_model  # these need geopandas

        earlier = open_run(options.from_run)
        options = with_its_model(options, earlier)
        with tempfile.TemporaryDirectory(prefix="landcover-") as scratch:
            inputs = open_later_round(options, earlier, Path(scratch))
        return _train(options, inputs, output, earlier)


def _train(options: TrainOptions, inputs: TrainingInputs, output: Output, earlier: Run | None) -> TrainedRun:
    output = output.reading(inputs.paths)
    if options.legend is None:
        inputs = with_natural_colours(inputs, earlier.info.legend if earlier else None)
    # torch takes seconds to import, so mistakes in the files are found first.
    from landcover.commands.labelled_ground import LabelledGround
    from landcover.commands.moved_hectares import write_moved
    from landcover.commands.validation_report import write_validation_report
    from landcover.models.device import choose_hardware
    from landcover.reporting.methods import Methods
    from landcover.training import ranks
    from landcover.training.course import Course
    from landcover.training.results import write_results

    course = Course(options, inputs, earlier)
    with ExitStack() as stack:
        hardware = stack.enter_context(ranks.joined(choose_hardware(options.device, options.precision)))
        space = Workspace(output)
        if ranks.rank() == 0:
            facts = [training_facts(inputs), earlier and earlier.info.checksums]
            stack.enter_context(staged(output, resumable=True, facts=facts))
            work = space.scratch / "work"
            shutil.rmtree(work, ignore_errors=True)
            stack.callback(shutil.rmtree, work, ignore_errors=True)
            stack.callback(close_files)
        else:
            work = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="landcover-")))
        ranks.gathered(None)  # no process looks for a checkpoint before the first has cleared stale ones

        trained = course.train(hardware, space.scratch, work / "pixels")
        if ranks.rank():
            return TrainedRun(output.path, {})
        log.info("Writing the model and its validation report")
        run = write_results(space.result, options, trained, earlier)
        first_correction = len(as_list(options.labels))
        store_corrections(run.folder, inputs.labels, first_correction, inputs.scene.grid, earlier)
        tags = {**stored_corrections(run.folder), **Methods.of_run(run.info, inputs.scene).tags()}
        ground = LabelledGround(run, trained.data, hardware, tags)
        metrics = write_validation_report(run, work, trained, ground, options.validation_share)
        if earlier is None:
            return TrainedRun(output.path, metrics)
        ground = LabelledGround(run, trained.data, hardware, {}, whole_below=_MOST_COMPARED)
        return TrainedRun(output.path, metrics, write_moved(run, earlier, options, ground, work))

"""`train`: from imagery and labels to a run folder."""

import shutil
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from landcover.commands.corrections import store_corrections
from landcover.commands.job_facts import training_facts
from landcover.commands.options import TrainOptions
from landcover.commands.public import command
from landcover.commands.training_job import claim_training_folder, datasets_as_files
from landcover.config import TrainConfig
from landcover.formats.gdal import close_files, gdal_session
from landcover.losses.table import check_losses
from landcover.outputs import Output, Workspace, staged
from landcover.reporting.files import report_files
from landcover.runs import folder as layout
from landcover.support.paths import as_list
from landcover.support.progress import log
from landcover.training.inputs import TrainingInputs, open_inputs

_FILES = (
    *(layout.INFO, layout.WEIGHTS, layout.GRAPH, layout.CALIBRATION_GRAPH, layout.TRAINED_PIXELS, layout.PROBES),
    *(layout.HISTORY, layout.SPLIT, *(f"{layout.REPORT}/{name}" for name in report_files(has_imagery=True))),
)


@dataclass(frozen=True)
class TrainedRun:
    """Usable as the `run` of `predict`."""

    folder: Path
    validation: dict[str, Any]
    """The content of `report/metrics.json`; empty on all but the first process under `torchrun`."""

    def __fspath__(self) -> str:
        return str(self.folder)


@command(TrainOptions)
def train(options: TrainOptions) -> TrainedRun:
    """`image` and `labels` may be torchgeo datasets, and one dataset that yields both may stand for both.

    Returns the run folder, which holds a report on its validation blocks.
    """
    check_losses([options.loss], options.loss_settings)
    with gdal_session(), datasets_as_files(options) as options:
        output = claim_training_folder(options, "train", _FILES)
        inputs = open_inputs(options)
        return TrainedRun(output.path, _train(options, inputs, output.reading(inputs.paths)))


def _train(config: TrainConfig, inputs: TrainingInputs, output: Output) -> dict[str, Any]:
    # torch takes seconds to import, so mistakes in the files are found first.
    from landcover.commands.validation_report import write_validation_report
    from landcover.models.device import choose_hardware
    from landcover.training import ranks
    from landcover.training.candidates import list_candidates, train_candidates
    from landcover.training.data import describe_split, load_data
    from landcover.training.plan import context_needed
    from landcover.training.results import write_results
    from landcover.training.traits import measure_traits
    from landcover.training.units import validation_units

    traits = measure_traits(inputs)
    candidates = list_candidates(config, traits, inputs.scene)
    with ExitStack() as stack:
        hardware = stack.enter_context(ranks.joined(choose_hardware(config.device, config.precision)))
        space = Workspace(output)
        if ranks.rank() == 0:
            stack.enter_context(staged(output, resumable=True, facts=training_facts(inputs)))
            work = space.scratch / "work"
            shutil.rmtree(work, ignore_errors=True)
            stack.callback(shutil.rmtree, work, ignore_errors=True)
            stack.callback(close_files)
        else:
            work = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="landcover-")))
        ranks.gathered(None)  # no process looks for a checkpoint before the first has cleared stale ones

        margin = context_needed(candidates, traits)
        data = load_data(inputs, margin, config.validation_share, config.memory_gb, work / "pixels")
        log.info("Split: %s", " ".join(describe_split(data)))
        log.info("Training on %s, with the %s loss on %s", traits.describe(), config.loss, hardware)
        units = validation_units(data)
        winner = train_candidates(candidates, config, data, hardware, space.scratch, can_judge=not units.too_few)
        if ranks.rank():
            return {}
        log.info("Writing the model and its validation report")
        run = write_results(space.result, config, traits, data, winner)
        store_corrections(run.folder, inputs.labels, len(as_list(config.corrections)))
        no_headline = units.validation_shortfall(config.validation_share)
        return write_validation_report(run, work, data, winner, hardware, units, no_headline)

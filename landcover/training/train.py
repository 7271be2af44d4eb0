"""`train`: from imagery and labels to a run folder."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from landcover.bridge import Imagery, Source, as_files, is_dataset
from landcover.config import TrainConfig, load_config
from landcover.errors import LandcoverError
from landcover.feedback import log
from landcover.fingerprint import job_key
from landcover.geo.imagery import Sources as Paths
from landcover.geo.raster import close_files, gdal_session
from landcover.models import run as layout
from landcover.output import PathLike, Workspace, check_output, staged
from landcover.training.sources import Sources, open_sources

_CHECKPOINT = "checkpoint.safetensors"


@dataclass(frozen=True)
class TrainedRun:
    """Usable as the `run` of `predict`."""

    folder: Path
    validation: dict[str, Any]
    """The content of `report/metrics.json`; empty on all but the first process under `torchrun`."""

    def __fspath__(self) -> str:
        return str(self.folder)


def train(
    image: "Imagery | None" = None,
    labels: "Source | None" = None,
    out: PathLike | None = None,
    *,
    config: PathLike | None = None,
    extra: Paths | None = None,
    legend: PathLike | None = None,
    label_field: str | None = None,
    label_band: int | None = None,
    label_crs: str | None = None,
    label_layer: str | None = None,
    corrections: PathLike | None = None,
    loss: str | None = None,
    model: str | None = None,
    weights: str | None = None,
    steps: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    **settings: Any,
) -> TrainedRun:
    """Train a model, and write the run folder `out` with a report on its validation blocks.

    A list of `image`s is a time series. `image` and `labels` may be torchgeo datasets, and one
    dataset that yields both may stand for both. `settings` are any other keys of the config file.
    """
    flags = {key: value for key, value in locals().items() if key in TrainConfig.model_fields} | settings
    with gdal_session(), configured(config, flags) as chosen:
        target = checked_target(chosen, config, overwrite)
        return TrainedRun(target, _train(chosen, open_sources(chosen), target, resume))


@contextmanager
def configured(file: PathLike | None, flags: dict[str, Any]) -> Iterator[TrainConfig]:
    """The config, with any torchgeo datasets among the flags turned into files."""
    image, labels = flags["image"], flags["labels"]
    with (
        as_files(image) as images,
        as_files(image if labels is None and is_dataset(image) else labels, "mask") as masks,
    ):
        yield load_config(file, flags | {"image": images or None, "labels": masks[0] if masks else None})


def checked_target(config: TrainConfig, file: PathLike | None, overwrite: bool) -> Path:
    if missing := [f"--{key}" for key in ("image", "labels", "out") if not getattr(config, key)]:
        raise LandcoverError(
            f"{' and '.join(missing)} must be given.\nAdd what is missing to the command or to the --config file."
        )
    inputs = [*config.image, *config.extra, config.labels, config.corrections, config.legend, file]
    return check_output(str(config.out), inputs, overwrite, folder=True)


def training_key(config: TrainConfig, sources: Sources, *more: object) -> str:
    # Files count by their stamps, so the same job resumes from another working folder.
    settings = config.model_dump(
        exclude={"image", "extra", "labels", "corrections", "legend", "out", "memory_gb", "device"}
    )
    lookups = [lookup.tolist() for _, lookup in sources.labels.sources]
    # Another release may have other defaults, which a checkpoint must not be mixed with.
    return job_key([settings, sources.labels.legend, lookups, more, version("landcover")], sources.paths)


def _train(config: TrainConfig, sources: Sources, target: Path, resume: bool) -> dict[str, Any]:
    # torch takes seconds to import, so mistakes in the files are found first.
    from landcover.losses import parse_loss
    from landcover.models.device import choose_hardware
    from landcover.reporting.places import refuse_to_lose_corrections
    from landcover.training import plan as planning
    from landcover.training import ranks
    from landcover.training.data import describe_split, load_data
    from landcover.training.loop import fit_within_memory
    from landcover.training.results import write_results

    parse_loss(config.loss)
    planning.check_costs_apply(config)
    refuse_to_lose_corrections(target / layout.REPORT)
    recipe = planning.choose_recipe(config, sources)
    with ExitStack() as stack:
        hardware = stack.enter_context(ranks.joined(choose_hardware(config.device, config.precision)))
        space = Workspace(target)
        if ranks.rank() == 0:
            stack.enter_context(
                staged(
                    target,
                    folder=True,
                    job=training_key(config, sources),
                    resume=resume,
                    stale=[layout.GRAPH, layout.CALIBRATION_GRAPH],
                )
            )
            work = space.scratch / "work"
            shutil.rmtree(work, ignore_errors=True)
            stack.callback(shutil.rmtree, work, ignore_errors=True)
            stack.callback(close_files)
        else:
            work = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="landcover-")))
        ranks.gathered(None)  # no process looks for a checkpoint before the first has cleared stale ones

        data = load_data(
            sources, planning.context_needed(config, recipe), config.validation_share, config.memory_gb, work / "pixels"
        )
        plan = planning.make_plan(config, data, planning.measure_bands(data), hardware)
        log.info("Split: %s", " ".join(describe_split(data)))
        last_fit = f", then {plan.last_steps} on all labels" * bool(plan.last_steps)
        log.info(
            "Training %s with the %s loss on %s: %d steps%s", config.model, config.loss, hardware, plan.steps, last_fit
        )
        plan, outcome = fit_within_memory(plan, data, hardware, space.scratch / _CHECKPOINT)
        if ranks.rank():
            return {}
        log.info("Writing the model and its validation report")
        return write_results(space.result, work, plan, data, outcome, hardware)

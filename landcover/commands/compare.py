"""`compare`: losses and models over several seeds, on one split and with equal budgets."""

import json
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from landcover.assessment.confusion import Pair
from landcover.assessment.ranking import Trial
from landcover.commands.job_facts import training_facts
from landcover.commands.options import CompareOptions
from landcover.commands.public import command
from landcover.commands.training_job import claim_training_folder, datasets_as_files
from landcover.config import TrainConfig
from landcover.errors import LandcoverError
from landcover.formats.gdal import gdal_session
from landcover.losses import build_loss
from landcover.losses.table import check_losses, find_costs
from landcover.models.device import Hardware, choose_hardware
from landcover.models.table import CLASSICAL
from landcover.outputs import staged
from landcover.reporting.comparison import COMPARISON_FILES, Ground, write_comparison
from landcover.reporting.recommendation import Contender, recommend
from landcover.support.progress import log
from landcover.support.staging import replacing
from landcover.support.units import Units
from landcover.training.bands import measure_bands
from landcover.training.baselines import score_baseline
from landcover.training.data import TrainingData
from landcover.training.inputs import open_inputs
from landcover.training.loading import describe_split, load_data
from landcover.training.loop import Fit
from landcover.training.losses import make_loss, named_costs
from landcover.training.plan import choose_recipe, context_needed, make_plan
from landcover.training.recipes import recipe_for
from landcover.training.traits import Traits, measure_traits
from landcover.training.units import validation_units

MAX_SEEDS = 100
_CURVE_POINTS = 10


@dataclass(frozen=True)
class Comparison:
    folder: Path
    rows: list[dict[str, Any]]
    """One for each contender, as in `comparison.json`."""
    no_headline: str | None
    """Why the scores should not be quoted, if too few labels were held back."""
    recommendation: str


@command(CompareOptions)
def compare(options: CompareOptions) -> Comparison:
    """Trains every model with every loss, and sets each against plain cross-entropy. Returns the table of scores."""
    seeds, target_accuracy = options.seeds, options.target_accuracy
    if not 1 <= seeds <= MAX_SEEDS or not 0 < (target_accuracy or 0.5) <= 1:
        raise LandcoverError(f"--seeds runs from 1 to {MAX_SEEDS}, and --target-accuracy from 0 to 1.\nTry --seeds 3.")
    if options.effort == "best":
        raise LandcoverError("compare has no --effort best, which makes its own choice of model.\nUse quick or normal.")
    loss_names = _names(["ce", *_names(options.losses)])
    check_losses(loss_names, options.loss_settings)
    with gdal_session(), datasets_as_files(options) as chosen:
        output = claim_training_folder(chosen, "compare", COMPARISON_FILES)
        model_names = _names(options.models or chosen.model)
        networks = [name for name in model_names if name not in CLASSICAL] or ["compact"]
        contenders = [Contender(model, loss) for model in networks for loss in loss_names]
        contenders += [Contender(model, None) for model in model_names if model in CLASSICAL]
        contenders += [
            each._replace(control=True) for each in contenders if each.loss and _config_for(chosen, each, 0).costs
        ]
        inputs = open_inputs(chosen)
        configs = [_config_for(chosen, Contender(model, "ce"), 0) for model in networks]
        traits = measure_traits(inputs)
        margin = context_needed([choose_recipe(each, traits) for each in configs], traits)
        hardware = choose_hardware(chosen.device, chosen.precision)
        with staged(output.reading(inputs.paths), resumable=True, facts=training_facts(inputs)) as space:
            try:
                data = load_data(inputs, margin, chosen.validation_share, chosen.memory_gb, space.scratch / "pixels")
                if not data.held.any():
                    raise LandcoverError(
                        f"{chosen.labels} has too few labels to hold any back.\nLabel each class in more places."
                    )
                log.info("Split: %s", " ".join(describe_split(data)))
                units = validation_units(data)
                if no_headline := units.validation_shortfall(chosen.validation_share):
                    log.warning(
                        "the validation ground is only %s, which is too few to tell the contenders apart", units
                    )
                bench = _Bench(chosen, configs[0], traits, data, hardware, space.scratch, units)
                trials = {
                    contender: [bench.trial(contender, seed) for seed in range(seeds)] for contender in contenders
                }
            finally:
                shutil.rmtree(space.scratch / "pixels", ignore_errors=True)
            facts = [
                *describe_split(data),
                f"Each network had {bench.budget.steps} steps of {bench.step_pixels:,} pixels.",
            ]
            origin = {
                "Imagery": Path(inputs.scene.dates[0].source).name,
                "Labels": Path(inputs.labels.source.name).name,
            }
            named = [Pair(*pair) for pair in named_costs(chosen, data.legend)]
            ground = Ground(data.legend.names, units, no_headline, facts, origin)
            advice = recommend(trials, {model: bench.length(model) for model in networks}, bool(no_headline))
            rows = write_comparison(space.result, trials, named, target_accuracy, ground, advice)
    return Comparison(output.path, rows, no_headline, advice)


def _names(names: str | Sequence[str]) -> list[str]:
    items = names.split(",") if isinstance(names, str) else names
    return list(dict.fromkeys("".join(item.lower().split()) for item in items if item.strip()))


def _config_for(config: TrainConfig, contender: Contender, seed: int) -> TrainConfig:
    """Pretrained weights and named costs go only to the contenders that can take them."""
    changes: dict[str, Any] = {
        "model": contender.model,
        "loss": contender.loss,
        "seed": config.seed + seed,
        "last_fit": False,
    }
    if ":" not in contender.model:
        changes["weights"] = None
    if contender.control or find_costs(build_loss(str(contender.loss), 2)) is None:
        changes["costs"] = []
    return replace(config, **changes)


class _Bench:
    """Runs trials, and keeps each result so that a resumed comparison skips it."""

    def __init__(
        self,
        config: TrainConfig,
        first: TrainConfig,
        traits: Traits,
        data: TrainingData,
        hardware: Hardware,
        scratch: Path,
        units: Units,
    ) -> None:
        self.config, self.data, self.hardware, self.scratch = config, data, hardware, scratch
        self.traits, self.units, self.bands = traits, units, measure_bands(data)
        self.budget = choose_recipe(first, traits)
        self.step_pixels = self.budget.batch_size * self.budget.tile_size**2
        make_loss(config, data)  # mistakes in `costs` should not wait for the first matrix trial

    def length(self, model: str) -> float:
        """The pixels that a trial shows this model, as a share of those that `train` would by default."""
        usual = recipe_for(model, self.traits)
        return self.budget.steps * self.step_pixels / (usual.steps * usual.batch_size * usual.tile_size**2)

    def trial(self, contender: Contender, seed: int) -> Trial:
        path = self.scratch / f"{str(contender).encode().hex()}-{seed}.json"
        if path.exists():
            log.info("%s, seed %d: done already", contender, seed)
            return Trial(*json.loads(path.read_bytes()))
        started = time.perf_counter()
        if contender.loss is None:
            confusion, history = (
                score_baseline(contender.model, self.config.seed + seed, self.data, self.bands.normalisation),
                [],
            )
        else:
            config = _config_for(self.config, contender, seed)
            recipe = choose_recipe(config, self.traits)
            recipe = replace(
                recipe,
                steps=self.budget.steps,
                batch_size=max(2, self.step_pixels // recipe.tile_size**2),
                validations=_CURVE_POINTS,
            )
            plan = make_plan(recipe, config, self.bands, holds_back=True)
            # The last step is scored: the best one would have been picked on the pixels that judge it.
            outcome = Fit(plan, self.data, self.hardware, keep_best=False).run(f"{contender}, seed {seed}")
            confusion, history = outcome.scores.confusion(), outcome.history
        trial = Trial(confusion.tolist(), history, time.perf_counter() - started)
        with replacing(path) as draft:
            draft.write_text(json.dumps(trial), encoding="utf-8")
        result = "done" if self.units.too_few else f"accuracy {confusion.trace() / confusion.sum():.3f}"
        log.info("%s, seed %d: %s", contender, seed, result)
        return trial

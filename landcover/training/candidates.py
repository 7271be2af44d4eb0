"""Trains each network that the effort allows, and keeps the one, or the ensemble, that validates best."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from landcover.config import TrainConfig
from landcover.errors import LandcoverError
from landcover.imagery.scene import Scene
from landcover.models.classifier import Classifier
from landcover.models.device import Hardware
from landcover.models.ensemble import Ensemble
from landcover.models.table import Network, joined
from landcover.runs.folder import Run
from landcover.support.json_types import to_json_types
from landcover.support.progress import log
from landcover.support.scores import Totals
from landcover.training import recipes
from landcover.training.bands import measure_bands
from landcover.training.data import TrainingData
from landcover.training.forecast import Forecast
from landcover.training.loop import Outcome, fit_within_memory
from landcover.training.plan import Plan, choose_recipe, make_plan, overruled
from landcover.training.recipes import Recipe
from landcover.training.traits import Traits
from landcover.training.validation import Scores

_PRETRAINED_MODEL = "unet:tu-resnet18"
_NOISE = 0.005
"""Merits this close are a tie, which goes to the larger ensemble, since it varies less on new ground."""


@dataclass(frozen=True)
class Winner:
    plans: list[Plan]
    """One for each network in it."""
    outcome: Outcome
    tried: list[dict[str, Any]]
    """Every candidate, with its scores or the reason that it was skipped."""

    @property
    def network(self) -> Network:
        return joined([plan.network for plan in self.plans])


def list_candidates(config: TrainConfig, traits: Traits, scene: Scene, earlier: Run | None = None) -> list[Recipe]:
    """The first is what `normal` trains, and the only one that starts from an earlier run."""
    first = choose_recipe(config, traits, earlier)
    if config.effort != "best":
        return [first]
    others = [recipes.enlarged(choose_recipe(config, traits))]
    if config.model == "compact":
        others.append(recipes.other_reach(first, traits))
        for weights in filter(None, ("imagenet", _satellite_weights(scene))):
            others.append(recipes.recipe_for(_PRETRAINED_MODEL, traits, weights=weights))
    return [first, *(overruled(recipe, config) for recipe in others)]


def _satellite_weights(scene: Scene) -> str | None:
    sensor = (scene.dates[0].granules[0].sensor or "").lower()
    return "landsat" if "landsat" in sensor else "sentinel2" if "sentinel" in sensor else None


def train_candidates(
    candidates: Sequence[Recipe],
    config: TrainConfig,
    data: TrainingData,
    hardware: Hardware,
    scratch: Path,
    can_judge: bool,
    earlier: Run | None = None,
) -> Winner:
    """`can_judge` says whether enough ground is held back to tell the candidates apart."""
    bands = measure_bands(data)
    trained: dict[int, tuple[Plan, Outcome]] = {}
    tried = []
    for number, recipe in enumerate(candidates):
        seeded = replace(config, seed=(config.seed + number) % 2**32)
        plan = make_plan(recipe, seeded, bands, bool(data.held.any()), None if number else earlier)
        title = "Plan" if len(candidates) == 1 else f"Candidate {number + 1} of {len(candidates)}"
        log.info("%s: %s", title, plan.describe())
        checkpoint = scratch / f"checkpoint{number or ''}.safetensors"
        if recipe.weights != config.weights and not can_judge:
            tried.append(_skipped(number, plan, "too few labels are held back to tell whether it helps."))
            continue
        forecast = Forecast(recipe.steps + plan.last_steps)
        try:
            trained[number] = plan, outcome = fit_within_memory(plan, data, hardware, checkpoint, forecast, can_judge)
        except LandcoverError as error:
            if number == 0:
                raise
            tried.append(_skipped(number, plan, str(error).splitlines()[0]))
            continue
        tried.append(plan.record() | (_figures(outcome.scores) if can_judge else {}))
    kept = list(trained)
    if can_judge and len(trained) > 1:
        kept = choose({number: outcome.scores for number, (_, outcome) in trained.items()})
    if len(candidates) > 1:
        grounds = "by validation" if can_judge else "since too few labels are held back to choose"
        log.info("Kept candidate %s, %s", " + ".join(str(number + 1) for number in kept), grounds)
    tried = [to_json_types(entry | {"kept": number in kept}) for number, entry in enumerate(tried)]
    return Winner([trained[number][0] for number in kept], _together([trained[number][1] for number in kept]), tried)


def _skipped(number: int, plan: Plan, cause: str) -> dict[str, Any]:
    log.warning("skipped candidate %d, %s: %s", number + 1, plan.recipe.name, cause)
    return plan.record() | {"skipped": cause}


def _figures(scores: Scores) -> dict[str, float]:
    totals = Totals.of(scores.own_confusion())
    return {"overall_accuracy": float(totals.overall_accuracy), "mean_iou": float(totals.mean_iou)}


def _merit(scores: Scores) -> float:
    return sum(_figures(scores).values()) / 2


def _mean(members: Sequence[Scores]) -> Scores:
    return Scores(torch.stack([member.logits for member in members]).mean(0), members[0].labels)


def choose(scores: dict[int, Scores]) -> list[int]:
    """Of the best candidate, the best two together, the best three and so on, the best."""
    ranked = sorted(scores, key=lambda number: -_merit(scores[number]))
    groups = [ranked[:size] for size in range(1, len(ranked) + 1)]
    merits = [_merit(_mean([scores[number] for number in group])) for group in groups]
    tied = [group for group, merit in zip(groups, merits, strict=True) if merit >= max(merits) - _NOISE]
    return sorted(tied[-1])


def _together(outcomes: Sequence[Outcome]) -> Outcome:
    """The history is the first one's."""
    if len(outcomes) == 1:
        return outcomes[0]
    final = _ensemble([outcome.final for outcome in outcomes])
    is_refitted = any(outcome.validated is not outcome.final for outcome in outcomes)
    validated = _ensemble([outcome.validated for outcome in outcomes]) if is_refitted else final
    return replace(outcomes[0], validated=validated, final=final, scores=_mean([each.scores for each in outcomes]))


def _ensemble(models: Sequence[Classifier]) -> Classifier:
    """They share their normalisation and their costs."""
    together = deepcopy(models[0])
    together.network = Ensemble(model.network for model in models)
    return together.eval()

"""Training from few features: a committee maps a sample of the scene, and one network learns that map.

That network maps as fast as any other, and the committee's folds score every feature once.
"""

import math
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.stats import binomtest
from torch import Tensor

from landcover.config import TrainConfig
from landcover.models.classifier import weigh_by_cost
from landcover.models.device import Hardware
from landcover.runs.folder import Run
from landcover.support.json_types import to_json_types
from landcover.support.progress import log
from landcover.training import trees
from landcover.training.bands import measure_bands
from landcover.training.calibration import matching_sharpness
from landcover.training.candidates import Winner
from landcover.training.data import TrainingData
from landcover.training.forecast import Forecast
from landcover.training.loop import Outcome, fit_within_memory
from landcover.training.plan import Plan, context_needed, make_plan, overruled
from landcover.training.recipes import CommitteeRecipe
from landcover.training.spots import Spot, gather
from landcover.training.traits import Traits
from landcover.training.unlabelled import Ground, sample_ground
from landcover.training.validation import Scores, logits_at
from landcover.training.voting import Committee

_TINY = 1e-4


class HeldOut(NamedTuple):
    """What each pixel of `spots` was mapped as by the members that had not seen it."""

    spots: list[Spot]
    mapped: NDArray[np.uint8]
    confidence: NDArray[np.float32]
    by_feature: NDArray[np.int64]
    """Pixels by (feature, mapped class)."""


def margin_for(recipe: CommitteeRecipe, config: TrainConfig, traits: Traits, earlier: Run | None) -> int:
    networks = [overruled(each, config, start) for each in (recipe.member, recipe.student) for start in (None, earlier)]
    return max(trees.REACH, context_needed(networks, traits))


def distil(
    recipe: CommitteeRecipe,
    config: TrainConfig,
    data: TrainingData,
    margin: int,
    hardware: Hardware,
    scratch: Path,
    earlier: Run | None = None,
) -> tuple[Winner, HeldOut]:
    bands = measure_bands(data)
    # Members that started from a run which saw these labels could not be scored on them.
    member, student = (
        make_plan(overruled(own, config, start), config, bands, holds_back=False, earlier=start)
        for own, start in ((recipe.member, None if data.seen_pixels else earlier), (recipe.student, earlier))
    )
    committee = Committee(member, recipe.trees, data, hardware, scratch)
    log.info(
        "Plan: %s A committee of %d such networks and %d trees maps a sample of the scene, "
        "and one more network learns that map in %d steps.",
        *(member.describe(), committee.size, recipe.trees, student.recipe.steps),
    )
    ground = sample_ground(data, 2 * student.recipe.tile_size, margin)
    votes = committee.vote(ground, Forecast(committee.size * member.recipe.steps + student.recipe.steps))

    shares = votes.on_ground[:, ground.is_typical].mean(1, keepdim=True)
    sway = recipe.share_power * (shares + _TINY).log()
    on_ground, on_labels = (
        recipe.sureness * ((each + _TINY).log() + sway) for each in (votes.on_ground, votes.on_labels)
    )
    features = gather(votes.spots, data.block_numbers)
    factor = _confidence_factor(on_labels, gather(votes.spots, data.all_labels), features, data)
    student, outcome = _learn(student, data, ground, on_ground * factor, hardware, scratch)

    if (costs := outcome.final.costs) is not None:
        on_labels = weigh_by_cost(on_labels[None, :, :, None], costs.cpu())[0, :, :, 0]
    confidence, mapped = (each.numpy() for each in (on_labels * factor).softmax(0).max(0))
    by_feature = np.zeros_like(data.counts)
    np.add.at(by_feature, (features, mapped), 1)
    facts = {"networks": committee.size, "trees": recipe.trees, "share_power": recipe.share_power, **member.record()}
    tried = [to_json_types(student.record() | {"kept": True, "committee": facts})]
    return Winner([student], outcome, tried), HeldOut(votes.spots, mapped.astype(np.uint8), confidence, by_feature)


def _confidence_factor(
    logits: Tensor, classes: NDArray[np.uint8], features: NDArray[np.int32], data: TrainingData
) -> float:
    """What brings the vote's confidence within the range of accuracies that the folds allow.

    A few dozen features measure accuracy too roughly to do more. One pixel stands for each.
    """
    shuffled = np.random.default_rng(0).permutation(len(features))
    picked = shuffled[np.unique(features[shuffled], return_index=True)[1]]
    picked = picked[data.scored_counts[classes[picked]] > 0]
    if not len(picked):
        return 1.0
    logits = logits[:, picked]
    right = int((logits.argmax(0).numpy() == classes[picked]).sum())
    low, high = binomtest(right, len(picked)).proportion_ci(0.9, "wilson")
    own = float(logits.softmax(0).amax(0).mean())
    # Polygons are drawn on clear examples, so their accuracy is no ground for more confidence.
    wanted = min(max(own, low) if data.inputs.labels.source.is_points else own, high)
    return math.exp(matching_sharpness(logits[None], wanted))


def _learn(
    plan: Plan, data: TrainingData, ground: Ground, vote: Tensor, hardware: Hardware, scratch: Path
) -> tuple[Plan, Outcome]:
    """Its scores are against classes drawn by the vote's probabilities, which calibrates it to the vote."""
    taught = ground.labelled(data, vote.argmax(0).to(torch.uint8).numpy())
    plan, outcome = fit_within_memory(plan, taught, hardware, scratch / "checkpoint.safetensors", None)
    logits = logits_at(ground.spots, ground.pixels, outcome.final, plan.network.stride, plan.network.halo, hardware)
    drawn = torch.multinomial(vote.softmax(0).T, 1, generator=torch.Generator().manual_seed(0))[:, 0].to(torch.uint8)
    return plan, replace(outcome, scores=Scores(logits[:, ground.is_typical], drawn[ground.is_typical]))

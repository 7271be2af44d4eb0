"""Accuracy on folds of the training labels, for tuning. The test labels are never read.

Trials skip the export and the report, so they take a fraction of a `train`'s time.
"""

import hashlib
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import fields, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
import yaml
from numpy.typing import NDArray

from bench import scenes
from bench.harness import show
from bench.scoring import figures
from landcover.config import TrainConfig
from landcover.formats.gdal import gdal_session
from landcover.models.device import choose_hardware
from landcover.support.counting import count_pairs
from landcover.training.bands import measure_bands
from landcover.training.data import TrainingData
from landcover.training.inputs import open_inputs
from landcover.training.loading import load_data
from landcover.training.loop import Fit
from landcover.training.plan import choose_recipe, make_plan
from landcover.training.split import choose_validation
from landcover.training.traits import Traits, measure_traits
from landcover.training.validation import Validator

_FOLDS = 4
_MARGIN = 96
ADJUSTMENTS = (0.0, 0.25, 0.5, 0.75)
"""Each trial is also scored with this much of the log of each class's share taken off its logits."""


@lru_cache(1)
def _load(scene: Path) -> tuple[TrainConfig, Traits, TrainingData]:
    config = TrainConfig(scenes.dates(scene), scenes.labels(scene, "train"), label_field=scenes.label_field(scene))
    with gdal_session():
        inputs = open_inputs(config, quiet=True)
        return config, measure_traits(inputs), load_data(inputs, _MARGIN, 0.2, np.inf, Path())


def _blocks_of_fold(data: TrainingData, fold: int) -> NDArray[np.bool_]:
    """Whole blocks or whole polygons, with about a quarter of each class."""
    left = np.ones(len(data.counts), bool)
    for number in range(_FOLDS - 1):
        chosen = choose_validation(data.counts * left[:, None], 1 / (_FOLDS - number))
        if number == fold:
            return chosen
        left &= ~chosen
    return left


def changed(target: Any, changes: dict[str, Any]) -> Any:
    """`target` with those changes that name its fields, which are taken out of `changes`."""
    return replace(target, **{key.name: changes.pop(key.name) for key in fields(target) if key.name in changes})


def _trial(scene: Path, variant: str, number: int, work: Path) -> NDArray[np.int64]:
    """The fold's confusion matrix under each of `ADJUSTMENTS`. `number` is the seed, and picks the fold."""
    path = work / f"{scene.name}-{hashlib.sha256(variant.encode()).hexdigest()[:12]}-{number}.npy"
    if path.exists():
        return np.asarray(np.load(path))
    config, traits, whole = _load(scene)
    scored = _blocks_of_fold(whole, number % _FOLDS)
    data = whole.without(scored)
    data = data.holding(choose_validation(data.counts, config.validation_share))
    shares = (data.training_counts + 1) / data.training_counts.sum()

    changes = yaml.safe_load(f"{{{variant}}}")
    if power := changes.pop("rarity_weight", 0):
        changes["class_weights"] = dict(zip(data.legend.names, shares**-power, strict=True))
    config = changed(replace(config, seed=number), changes)
    recipe = changed(choose_recipe(config, traits), changes)
    shape = recipe.architecture.shape and changed(recipe.architecture.shape, changes)
    recipe = replace(recipe, validations=1, architecture=replace(recipe.architecture, shape=shape))
    if changes:
        raise SystemExit(f"no config, recipe or shape has {list(changes)}")

    plan, hardware = make_plan(recipe, config, measure_bands(data), holds_back=True), choose_hardware()
    model = Fit(plan, data, hardware).run().final
    judge = Validator(whole.holding(scored), plan.network.stride, plan.network.halo)
    logits, labels = (each.numpy() for each in judge.score(model, hardware))
    mapped = [(logits - amount * np.log(shares)[:, None]).argmax(axis=0) for amount in ADJUSTMENTS]
    np.save(path, confusions := np.array([count_pairs(labels, each, len(shares)) for each in mapped]))
    return confusions


def trials(options: Namespace, variants: list[str]) -> Iterator[tuple[str, str, NDArray[np.int64]]]:
    """For each scene and variant, confusions by (trial, adjustment)."""
    threads = max(1, torch.get_num_threads() // options.jobs)
    with ProcessPoolExecutor(options.jobs, initializer=torch.set_num_threads, initargs=(threads,)) as pool:
        started = {
            (name, variant): [
                pool.submit(_trial, options.data / name, variant, number, options.work)
                for number in range(options.seeds)
            ]
            for name in options.scenes
            for variant in variants
        }
        for (name, variant), futures in started.items():
            yield name, variant, np.array([future.result() for future in futures])


def folds(options: Namespace) -> None:
    show("scene", "variant", "accuracy", "mean IoU", "worst confusion", "the same, with the trials pooled")
    for name, variant, confusions in trials(options, options.variants):
        plain = confusions[:, 0]
        pooled = " / ".join(f"{value:.3f}" for value in figures(plain.sum(axis=0)))
        show(name, variant, *np.mean([figures(each) for each in plain], axis=0), pooled)

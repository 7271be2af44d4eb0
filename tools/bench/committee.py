"""Few labels, for tuning: training by a committee, with no export and no report.

The network is scored on all the dense training labels. The test labels are never read.
"""

import hashlib
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import numpy as np
import rasterio
import torch
import yaml

from bench.few_labels import draw
from bench.folds import changed
from bench.harness import show
from bench.scoring import confidence_gap, confusion_of, figures
from landcover.config import TrainConfig
from landcover.formats.gdal import gdal_session
from landcover.models.device import choose_hardware
from landcover.training.calibration import fit_calibrator
from landcover.training.course import Course
from landcover.training.inputs import open_inputs


def _trial(scene: Path, kind: str, variant: str, seed: int, work: Path) -> list[float]:
    changes = yaml.safe_load(f"{{{variant}}}")
    of_student, of_vote = changes.pop("student", {}), changes.pop("vote", {})
    # Variants that differ only in the student or the vote share their members' checkpoints.
    folder = work / f"{scene.name}-{kind}-{seed}-{hashlib.sha256(repr(changes).encode()).hexdigest()[:12]}"
    folder.mkdir(exist_ok=True)
    (folder / "checkpoint.safetensors").unlink(missing_ok=True)
    draw(scene / "train.tif", kind, seed).to_file(folder / "labels.gpkg")
    config = TrainConfig(scene / "image", folder / "labels.gpkg", effort=changes.pop("effort", "normal"))
    config = replace(config, loss=changes.pop("loss", config.loss))
    inputs = open_inputs(config, quiet=True)
    course = Course(config, inputs)
    assert course.committee
    recipes = {}
    for name, own in (("member", changes), ("student", of_student)):
        recipe = changed(getattr(course.committee, name), own)
        recipes[name] = replace(
            recipe, architecture=replace(recipe.architecture, shape=changed(recipe.architecture.shape, own))
        )
        if own:
            raise SystemExit(f"no recipe or shape has {list(own)}")
    course.committee = course.committee._replace(**recipes, **of_vote)
    trained = course.train(choose_hardware(), folder, folder)

    outcome, window = trained.winner.outcome, inputs.scene.grid.window
    padded = window.align(trained.winner.network.stride)
    with torch.no_grad():
        logits = outcome.final(torch.from_numpy(inputs.scene.read(padded).values)[None])[..., *window.within(padded)]
    confidence, outputs = (each.numpy() for each in fit_calibrator(*outcome.scores)(logits)[0].max(0))
    with rasterio.open(scene / "train.tif") as raster:
        truth = raster.read(1, masked=True).filled(0)
    mapped = np.array(trained.data.legend.codes)[outputs]
    return [*figures(confusion_of(mapped, truth)), confidence_gap(confidence[truth > 0], (mapped == truth)[truth > 0])]


def committee(options: Namespace) -> None:
    """A variant changes the members, or the `student: {...}`, or the `vote: {...}`."""
    show("variant", "labels", "accuracy / mean IoU / worst confusion / calibration error", *options.scenes)
    with gdal_session():
        for variant in options.variants:
            for kind in options.kinds:
                scores = [
                    np.mean(
                        [
                            _trial(options.data / name, kind, variant, seed, options.work)
                            for seed in range(options.seeds)
                        ],
                        0,
                    )
                    for name in options.scenes
                ]
                rows = (" / ".join(f"{value:.3f}" for value in row) for row in (np.mean(scores, axis=0), *scores))
                show(variant, kind, *rows)

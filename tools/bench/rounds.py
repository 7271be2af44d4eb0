"""What helps between rounds of labelling: finding a class that the labels lack, and suggesting where to label."""

import math
from argparse import Namespace
from pathlib import Path

import geopandas
import numpy as np
import pandas
import rasterio
from sklearn.metrics import roc_auc_score

from bench.few_labels import draw, draws, trained_map
from bench.harness import landcover, read, running, show, threads_for
from bench.scoring import figures, score_map
from landcover.config import TrainConfig
from landcover.formats.gdal import gdal_session
from landcover.runs.experience import REACH
from landcover.training.bands import measure_bands
from landcover.training.experience import measure_experience
from landcover.training.inputs import open_inputs
from landcover.training.loading import load_data

_SUGGESTED, _RANDOM = 100, 200
_LEAST_PIXELS, _MEASURED = 200, 40_000


def _aurocs(scene: Path, ground: str, seed: int, work: Path) -> list[float]:
    """For each class in turn. A model's experience does not depend on its network, so none is trained."""
    squares, found = draw(scene / "train.tif", "squares", seed), []
    truth = read(scene / f"{ground}.tif").filled(0)
    rows, cols = np.argwhere(truth)[:: math.ceil(np.count_nonzero(truth) / _MEASURED)].T
    for code in squares["class"].unique():
        if np.count_nonzero(truth == code) < _LEAST_PIXELS:
            continue
        squares[squares["class"] != code].to_file(labels := work / f"{scene.name}-{seed}-without-{code}.gpkg")
        inputs = open_inputs(TrainConfig(scene / "image", labels), quiet=True)
        data = load_data(inputs, REACH, None, np.inf, work)
        experience = measure_experience(data, data.all_labels, measure_bands(data))
        pixels = inputs.scene.read(inputs.scene.grid.window.grow(REACH))
        unfamiliarity = experience.unfamiliarity(np.moveaxis(pixels.values, 0, -1), rows + REACH, cols + REACH)
        found.append(roc_auc_score(truth[rows, cols] == code, unfamiliarity))
    return found


def unfamiliar(options: Namespace) -> None:
    show("scene", "AUROC for a class left out of the labels")
    with gdal_session():
        for name in options.scenes:
            scores = [_aurocs(options.data / name, options.ground, seed, options.work) for seed in draws(options)]
            show(name, float(np.mean(np.concatenate(scores))))


def _answered(points: geopandas.GeoSeries, dense: Path) -> geopandas.GeoDataFrame:
    with rasterio.open(dense) as raster:
        codes = [int(code) for (code,) in raster.sample(points.get_coordinates().to_numpy())]
    return geopandas.GeoDataFrame({"class": codes}, geometry=points.to_numpy(), crs=points.crs)


def _round(options: Namespace, name: str, seed: int) -> list[float]:
    """Both kinds of point lie on the ground of train.tif, which gives their classes."""
    scene = options.data / name
    dense, work = scene / "train.tif", options.work / f"{name}-squares-{seed}"
    squares = draw(dense, "squares", seed)
    maps = [trained_map(options, scene, squares, work)]
    places = ("--image", scene / "image", "--region", dense, "--count", _SUGGESTED, "--out", work / "next.gpkg")
    landcover("suggest", work / "run", *places, **threads_for(options.jobs))
    suggested = _answered(geopandas.read_file(work / "next.gpkg", layer="suggestions").geometry, dense)
    for kind, points in (("suggested", suggested), ("random", draw(dense, "points", seed)[:_RANDOM])):
        labels = pandas.concat([squares, points.to_crs(squares.crs)], ignore_index=True)
        maps.append(trained_map(options, scene, labels[labels["class"] > 0], options.work / f"{name}-{kind}-{seed}"))
    return [figure for made in maps for figure in figures(score_map(made, scene / f"{options.ground}.tif"))[:2]]


def suggest(options: Namespace) -> None:
    show("scene", "accuracy / mean IoU: squares alone", f"with {_SUGGESTED} suggested", f"with {_RANDOM} at random")
    for name in options.scenes:
        scores = np.mean([_round(options, name, seed) for seed in draws(options)], axis=0).reshape(-1, 2)
        show(name, *(f"{accuracy:.3f} / {iou:.3f}" for accuracy, iou in scores))


def round_times(options: Namespace) -> None:
    """Against the `--release` that is given, on each scene's first draw of squares."""
    older = running(options.release)
    show("scene", "seconds: that release trains", "and maps", "a first training", "a quick round, with its map")
    for name in options.scenes:
        scene, work = options.data / name, options.work
        draw(scene / "train.tif", "squares", 0).to_file(work / "squares.gpkg")
        draw(scene / "train.tif", "points", 0)[:30].to_file(work / "points.gpkg")
        image, labels = ("--image", scene / "image"), ("--labels", work / "squares.gpkg")
        costs = [
            landcover("train", *image, *labels, "--out", work / "older", **older),
            landcover("predict", work / "older", *image, "--out", work / "older.tif", **older),
            landcover("train", *image, *labels, "--out", work / "first"),
        ]
        more = ("--labels", work / "points.gpkg", "--from", work / "first", "--effort", "quick")
        later = landcover("train", *image, *labels, *more, "--out", work / "second").seconds
        later += landcover("predict", work / "second", *image, "--out", work / "second.tif").seconds
        show(name, *(f"{seconds:.0f}" for seconds in (*(cost.seconds for cost in costs), later)))

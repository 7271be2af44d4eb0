"""Accuracy from a few squares or points drawn out of a scene's dense training labels."""

from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import geopandas
import numpy as np
import rasterio
import shapely
from scipy.ndimage import minimum_filter

from bench.harness import landcover, running, show, threads_for
from bench.scoring import calibration_error, figures, score_map

_SQUARES, _GAP, _POINTS = 6, 12, 300
_FIRST_TEST_DRAW = 100  # so that the final figures come from draws that nothing was tuned on


def draw(dense: Path, kind: str, seed: int) -> geopandas.GeoDataFrame:
    """Six squares a class, 3 to 7 pixels wide and wholly inside it; or points at random."""
    with rasterio.open(dense) as raster:
        classes, transform, crs = raster.read(1), raster.transform, raster.crs
    random, drawn = np.random.default_rng(seed), []
    if kind == "points":
        for row, col in random.choice(np.argwhere(classes > 0), _POINTS, replace=False):
            drawn.append((shapely.Point(transform @ (col + 0.5, row + 0.5)), classes[row, col]))
    free = np.ones(classes.shape, bool)
    for code in np.repeat(np.unique(classes[classes > 0]), _SQUARES if kind == "squares" else 0):
        half = int(random.integers(1, 4))
        if len(spots := np.argwhere(minimum_filter(classes == code, 2 * half + 1, mode="constant") & free)):
            row, col = random.choice(spots)
            free[max(row - _GAP, 0) : row + _GAP, max(col - _GAP, 0) : col + _GAP] = False
            corners = (*(transform @ (col - half, row - half)), *(transform @ (col + half + 1, row + half + 1)))
            drawn.append((shapely.box(*corners), code))
    shapes, codes = zip(*drawn, strict=True)
    return geopandas.GeoDataFrame({"class": np.array(codes, int)}, geometry=list(shapes), crs=crs)


def trained_map(options: Namespace, scene: Path, labels: geopandas.GeoDataFrame, work: Path) -> Path:
    """Trains into `work/run`, unless that was done before, and returns the map."""
    if not (work / "map.tif").exists():
        work.mkdir(exist_ok=True)
        labels.to_file(work / "labels.gpkg")
        environment = threads_for(options.jobs)
        if options.release:
            environment |= running(options.release)
        image = ("--image", scene / "image")
        landcover("train", *image, "--labels", work / "labels.gpkg", "--out", work / "run", **environment)
        landcover("predict", work / "run", *image, "--out", work / "map.tif", "--probabilities", **environment)
    return work / "map.tif"


def draws(options: Namespace) -> range:
    first = _FIRST_TEST_DRAW if options.ground == "test" else 0
    return range(first, first + options.seeds)


def _trial(options: Namespace, name: str, kind: str, seed: int) -> list[float]:
    scene = options.data / name
    mapped = trained_map(options, scene, draw(scene / "train.tif", kind, seed), options.work / f"{name}-{kind}-{seed}")
    truth = scene / f"{options.ground}.tif"
    return [*figures(score_map(mapped, truth)), calibration_error(mapped, truth)]


def few(options: Namespace) -> None:
    """Each seed is another draw."""
    show("scene", "labels", "accuracy", "mean IoU", "worst confusion", "calibration error")
    with ThreadPoolExecutor(options.jobs) as pool:
        trials = {
            (name, kind): pool.map(partial(_trial, options, name, kind), draws(options))
            for name in options.scenes
            for kind in options.kinds
        }
        for (name, kind), scores in trials.items():
            show(name, kind, *np.mean(list(scores), axis=0))

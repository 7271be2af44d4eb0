"""Accuracy from a few squares or points drawn out of a scene's dense training labels. For tuning."""

from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import geopandas
import numpy as np
import rasterio
import shapely
from scipy.ndimage import minimum_filter

from bench.harness import landcover, show
from bench.scoring import Figures, figures, score_map

_SQUARES, _GAP, _POINTS = 6, 12, 300


def _draw(dense: Path, kind: str, seed: int, out: Path) -> None:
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
    geopandas.GeoDataFrame({"class": np.array(codes, int)}, geometry=list(shapes), crs=crs).to_file(out)


def _trial(options: Namespace, name: str, kind: str, seed: int) -> Figures:
    scene, work = options.data / name, options.work / f"{name}-{kind}-{seed}"
    if not (work / "map.tif").exists():
        work.mkdir(exist_ok=True)
        _draw(scene / "train.tif", kind, seed, work / "labels.gpkg")
        threads = {"OMP_NUM_THREADS": "1"} if options.jobs > 1 else {}
        landcover(
            "train", "--image", scene / "image", "--labels", work / "labels.gpkg", "--out", work / "run", **threads
        )
        landcover("predict", work / "run", "--image", scene / "image", "--out", work / "map.tif")
    return figures(score_map(work / "map.tif", scene / "train.tif"))


def few(options: Namespace) -> None:
    """Each seed is another draw. The map is scored on all of train.tif, of which the labels are a tiny part."""
    show("scene", "labels", "accuracy", "mean IoU", "worst confusion")
    with ThreadPoolExecutor(options.jobs) as pool:
        trials = {
            (name, kind): pool.map(partial(_trial, options, name, kind), range(options.seeds))
            for name in options.scenes
            for kind in ("squares", "points")
        }
        for (name, kind), scores in trials.items():
            show(name, kind, *np.mean(list(scores), axis=0))

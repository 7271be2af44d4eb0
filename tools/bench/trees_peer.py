"""The strongest classical peer: trees on each pixel's bands, their local means and their local deviations.

trees_peer.py SCENE FOLDER [SEED]    trains on the scene's train labels, and maps its test ground into FOLDER
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

sys.path.insert(0, str(Path(__file__).parents[1]))
from bench import scenes
from bench.scoring import burn, rasters

_FOREST_PIXELS, _MOST_PIXELS = 10_000, 200_000


def _features(paths: list[Path], wanted: NDArray[np.bool_]) -> NDArray[np.float32]:
    columns = []
    for path in paths:
        with rasterio.open(path) as raster:
            for band in raster.read(masked=True, out_dtype="float32"):
                band = band.filled(band.mean() if band.count() else 0)
                means = {sigma: gaussian_filter(band, sigma) for sigma in (1, 3, 8)}
                variances = [gaussian_filter(band**2, sigma) - means[sigma] ** 2 for sigma in (1, 3)]
                columns += [layer[wanted] for layer in (band, *means.values())]
                columns += [np.sqrt(variance[wanted].clip(0)) for variance in variances]
    return np.stack(columns, axis=1)


def _tiles(scene: Path, part: str) -> Iterator[tuple[str, list[Path], NDArray[Any], dict[str, Any]]]:
    """Each file of labels: its name, the imagery under it, its classes and their grid."""
    labels = scenes.labels(scene, part)
    for path in rasters(labels):
        images = [image for date in scenes.dates(scene) for image in rasters(date)]
        images = [image for image in images if image.name == path.name] if labels.is_dir() else images
        with rasterio.open(images[0] if path.suffix == ".gpkg" else path) as raster:
            is_vector = path.suffix == ".gpkg"
            classes = burn(path, scenes.FIELD, raster) if is_vector else raster.read(1, masked=True).filled(0)
            yield path.name, images, classes, {key: raster.profile[key] for key in ("crs", "transform")}


def main(scene: str, folder: str, seed: str = "0") -> None:
    random, tiles = np.random.default_rng(int(seed)), list(_tiles(Path(scene), "train"))
    labelled = sum(np.count_nonzero(classes) for _, _, classes, _ in tiles)
    values, truth = [], []
    for _, images, classes, _ in tiles:
        picked = (classes > 0) & (random.random(classes.shape) < _MOST_PIXELS / labelled)
        values.append(_features(images, picked))
        truth.append(classes[picked])
    codes = np.concatenate(truth)
    if labelled < _FOREST_PIXELS:
        trees = RandomForestClassifier(100, n_jobs=-1, random_state=int(seed)).fit(np.concatenate(values), codes)
    else:
        weights = (np.bincount(codes)[codes] / len(codes)) ** -0.4
        trees = HistGradientBoostingClassifier(l2_regularization=1, random_state=int(seed))
        trees.fit(np.concatenate(values), codes, weights / weights.mean())
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, images, classes, place in _tiles(Path(scene), "test"):
        mapped = np.zeros(classes.shape, np.uint8)
        if classes.any():
            mapped[classes > 0] = trees.predict(_features(images, classes > 0))
        with rasterio.open(Path(folder) / name, "w", "GTiff", *mapped.shape[::-1], 1, dtype="uint8", **place) as out:
            out.write(mapped, 1)


if __name__ == "__main__":
    main(*sys.argv[1:])

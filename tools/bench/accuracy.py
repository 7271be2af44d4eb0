"""Accuracy on held-out ground: from dense labels, and from a few polygons or points."""

import json
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import geopandas
import numpy as np
import rasterio
from rasterio.features import rasterize
from scipy.ndimage import distance_transform_edt

from bench.harness import SCENES, landcover, peer, read, score, score_files, show, stack


def _threads(options: Namespace) -> dict[str, str]:
    return {"OMP_NUM_THREADS": "1"} if options.jobs > 1 else {}


def _trial(options: Namespace, name: str, loss: str, seed: int) -> dict[str, float]:
    scene, work = options.data / name, options.work / f"{name}-{loss}-{seed}"
    result = work / "scores.json"
    if not result.exists():
        landcover(
            "train",
            "--image",
            scene / "image",
            "--labels",
            scene / "train.tif",
            "--out",
            work / "run",
            "--loss",
            loss,
            "--seed",
            seed,
            **_threads(options),
        )
        landcover("predict", work / "run", "--image", scene / "image", "--out", work / "map.tif", "--probabilities")
        right, confidence = (read(work / "map.tif") == read(scene / "test.tif")), read(work / "map.confidence.tif")
        right, confidence = right.compressed(), confidence.data[~np.ma.getmaskarray(right)]
        gaps = np.bincount(np.minimum(confidence * 15, 14).astype(int), confidence - right)
        result.write_text(
            json.dumps(
                score_files(work / "map.tif", scene / "test.tif")
                | {"calibration error": np.abs(gaps).sum() / len(right)}
            )
        )
    return dict(json.loads(result.read_text()))


def dense(options: Namespace) -> None:
    """Train on each scene's train.tif with no other option, and score on its test.tif."""
    show("loss", "scene", "accuracy", "mean IoU", "worst confusion", "calibration error", "mean IoU by seed")
    with ThreadPoolExecutor(options.jobs) as pool:
        trials = {
            (loss, name): [pool.submit(_trial, options, name, loss, seed) for seed in range(options.seeds)]
            for loss in options.losses.split(",")
            for name in SCENES
        }
        for (loss, name), runs in trials.items():
            scores = np.array([list(run.result().values()) for run in runs])
            show(loss, name, *scores.mean(axis=0), " ".join(f"{value:.3f}" for value in scores[:, 1]))


def sparse(options: Namespace) -> None:
    """Raleigh from its polygons and from its points, scored more than 3 pixels from any label."""
    scene, work = options.data / "raleigh", options.work
    image, truth = stack(scene / "image", work / "raleigh.tif"), read(scene / "strata.tif")
    show("labels", "model", "accuracy", "mean IoU over all classes", "over those with 200 pixels")
    for kind in ("polygons", "points"):
        labels, burnt = scene / f"landsat96_{kind}.shp", work / f"{kind}.tif"
        with rasterio.open(image) as raster:
            features = geopandas.read_file(labels).to_crs(raster.crs)
            marks = rasterize(
                zip(features.geometry, features["id"], strict=True),
                raster.shape,
                transform=raster.transform,
                dtype="uint8",
            )
            scored = (distance_transform_edt(marks == 0) > 3) & (raster.read(1) > 0) & ~truth.mask
            with rasterio.open(burnt, "w", **raster.profile | {"count": 1, "dtype": "uint8"}) as target:
                target.write(marks, 1)
        results: dict[str, list[list[float]]] = {"landcover": [], "forest": []}
        for seed in range(options.seeds):
            maps: dict[str, Path] = {name: work / f"{kind}-{name}-{seed}.tif" for name in results}
            landcover(
                "train",
                "--image",
                scene / "image",
                "--labels",
                labels,
                "--label-field",
                "id",
                "--out",
                work / kind,
                "--seed",
                seed,
            )
            landcover("predict", work / kind, "--image", scene / "image", "--out", maps["landcover"])
            peer("forest", "train", image, burnt, work / "forest.joblib", seed)
            peer("forest", "predict", work / "forest.joblib", image, maps["forest"])
            for name, path in maps.items():
                mapped, real = read(path).data[scored], truth.data[scored]
                every = np.mean(
                    [
                        np.sum((real == code) & (mapped == code)) / np.sum((real == code) | (mapped == code))
                        for code in np.unique(real)
                    ]
                )
                figures = score(mapped, real)
                results[name].append([figures["accuracy"], float(every), figures["mean IoU"]])
        for name, rows in results.items():
            show(kind, name, *np.mean(rows, axis=0))

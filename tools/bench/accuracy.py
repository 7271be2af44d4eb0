"""Accuracy on the test ground: from dense labels, and from a few polygons or points."""

from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import rasterio
from scipy.ndimage import distance_transform_edt

from bench import scenes
from bench.harness import landcover, peer, read, show, stack, threads_for
from bench.scoring import burn, calibration_error, confusion_of, figures, rasters, score_map

_COST = 3
_MOST_CONFIDENCE_FILES = 50
# With the codes of the reference and of the mapped class.
_COSTLY = {
    "zion": ("wetland as forest", 6, 3),
    "raleigh": ("developed as forest", 2, 3),
    "delta": ("wetland as cultivated", 6, 4),
}


def _map(options: Namespace, name: str, variant: str, seed: int) -> Path:
    """Train on a scene and map it, unless that is done already. `variant` is a loss, a config file or `trees`."""
    scene = options.data / name
    work: Path = options.work / f"{name}-{Path(variant).name}-{seed}"
    made, done = work / ("map" if variant == "trees" or _has_several_crss(scene) else "map.tif"), work / "seconds"
    if done.exists():
        return made
    threads = threads_for(options.jobs)
    if variant == "trees":
        cost = peer("trees", scene, made, seed, **threads)
    else:
        images = [word for date in scenes.dates(scene) for word in ("--image", date)]
        field = ["--label-field", scenes.FIELD] if scenes.label_field(scene) else []
        choices = ["--config" if variant.endswith(".yaml") else "--loss", variant, "--seed", seed]
        labels = ["--labels", scenes.labels(scene, "train"), *field]
        cost = landcover("train", *images, *labels, "--out", work / "run", *choices, **threads)
        confidence = ["--probabilities"] if len(rasters(scenes.dates(scene)[0])) < _MOST_CONFIDENCE_FILES else []
        landcover("predict", work / "run", *images, "--out", made, *confidence, **threads)
    done.write_text(f"{cost.seconds:.0f}")
    return made


def _has_several_crss(scene: Path) -> bool:
    """Then `predict` writes a folder with a map of each tile."""
    found = set()
    for path in rasters(scenes.labels(scene, "test")) if scenes.labels(scene, "test").is_dir() else []:
        with rasterio.open(path) as raster:
            found.add(raster.crs.to_wkt())
    return len(found) > 1


def dense(options: Namespace) -> None:
    """Train on each scene's train labels with no other option, and score on its test labels."""
    columns = ("accuracy", "mean IoU", "worst confusion", "calibration error", "mean IoU by seed", "seconds")
    show("loss", "scene", *columns)
    with ThreadPoolExecutor(options.jobs) as pool:
        trials = {
            (loss, name): pool.map(partial(_map, options, name, loss), range(options.seeds))
            for loss in options.losses.split(",")
            for name in options.scenes
        }
        for (loss, name), made in trials.items():
            maps, test = list(made), scenes.labels(options.data / name, "test")
            scores = np.array([[*figures(score_map(path, test)), calibration_error(path, test)] for path in maps])
            by_seed = " ".join(f"{value:.3f}" for value in scores[:, 1])
            show(loss, name, *scores.mean(axis=0), by_seed, (maps[0].parent / "seconds").read_text())


def costs(options: Namespace) -> None:
    """Name one mistake on each scene, and measure it and its opposite on test.tif."""
    show("scene", "mistake", "cost", "its share", "its opposite", "accuracy", "calibration error")
    for name, (mistake, reference, mapped) in _COSTLY.items():
        test, config = options.data / name / "test.tif", options.work / f"{name}-costs.yaml"
        config.write_text(f"costs: {{reference: {reference}, mapped: {mapped}, cost: {_COST}}}")
        for variant, shown in (("matrix", 1), (str(config), _COST)):
            with ThreadPoolExecutor(options.jobs) as pool:
                maps = pool.map(partial(_map, options, name, variant), range(options.seeds))
            scores = []
            for path in maps:
                counts = score_map(path, test)
                shares = [
                    counts[true, wrong] / counts[true].sum()
                    for true, wrong in ((reference, mapped), (mapped, reference))
                ]
                scores.append([*shares, figures(counts).accuracy, calibration_error(path, test)])
            show(name, mistake, shown, *np.mean(scores, axis=0))


def sparse(options: Namespace) -> None:
    """Raleigh from its polygons and from its points, scored more than 3 pixels from any label."""
    scene, work = options.data / "raleigh", options.work
    image, truth = stack(scene / "image", work / "raleigh.tif"), read(scene / "strata.tif")
    show("labels", "model", "accuracy", "mean IoU over all classes", "over those with 200 pixels")
    for kind in ("polygons", "points"):
        labels, burnt = scene / f"landsat96_{kind}.shp", work / f"{kind}.tif"
        with rasterio.open(image) as raster:
            marks = burn(labels, "id", raster)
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
                scores = figures(confusion_of(mapped, real))
                results[name].append([scores.accuracy, float(every), scores.mean_iou])
        for name, rows in results.items():
            show(kind, name, *np.mean(rows, axis=0))

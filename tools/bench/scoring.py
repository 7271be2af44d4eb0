"""Scores maps. It is written apart from the product's own metrics, so that it judges every contender alike."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import geopandas
import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.features import rasterize
from rasterio.vrt import WarpedVRT

from bench import scenes

_CODES = 256


class Figures(NamedTuple):
    accuracy: float
    mean_iou: float
    worst_confusion: float


def figures(confusion: NDArray[Any]) -> Figures:
    """Over the classes with 200 pixels, or with 0.5 % of a smaller test set than 40,000. Rows are the truth."""
    pixels, right = confusion.sum(axis=1), confusion.diagonal()
    counted = pixels >= np.clip(0.005 * pixels.sum(), 3, 200)
    unions = pixels + confusion.sum(axis=0) - right
    mistakes = (confusion - np.diag(right))[counted] / pixels[counted, None]
    return Figures(
        float(right.sum() / pixels.sum()), float(np.mean(right[counted] / unions[counted])), float(mistakes.max())
    )


def confusion_of(mapped: NDArray[Any], truth: NDArray[Any]) -> NDArray[np.int64]:
    """By code. Zero in `truth` is unlabelled."""
    cells = truth[truth > 0].astype(np.int64) * _CODES + mapped[truth > 0]
    return np.bincount(cells, minlength=_CODES**2).reshape(_CODES, _CODES)


def rasters(path: Path) -> list[Path]:
    return sorted(path.glob("*.tif")) if path.is_dir() else [path]


def burn(labels: Path, field: str, raster: Any) -> NDArray[np.uint8]:
    features = geopandas.read_file(labels).to_crs(raster.crs)
    shapes = zip(features.geometry, features[field], strict=True)
    return np.asarray(rasterize(shapes, raster.shape, transform=raster.transform, dtype="uint8"))


def with_truth(layer: Path, labels: Path) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    """The values of a map, and the labels on the same pixels. Either may be a folder of tiles."""
    for path in rasters(labels):
        with rasterio.open(layer / path.name if layer.is_dir() else layer) as source:
            if path.suffix == ".gpkg":
                yield source.read(1), burn(path, scenes.FIELD, source)
                continue
            with rasterio.open(path) as truth:
                grid = {key: truth.profile[key] for key in ("crs", "transform", "width", "height")}
                with WarpedVRT(source, **grid) as aligned:
                    yield aligned.read(1), truth.read(1, masked=True).filled(0)


def score_map(classes: Path, labels: Path) -> NDArray[np.int64]:
    return np.asarray(sum(confusion_of(*pair) for pair in with_truth(classes, labels)))


def calibration_error(classes: Path, labels: Path) -> float:
    """Not a number for a map with no confidence."""
    if not (beside := classes.with_suffix(".confidence.tif")).exists():
        return np.nan
    right = np.concatenate([(mapped == truth)[truth > 0] for mapped, truth in with_truth(classes, labels)])
    confidence = np.concatenate([values[truth > 0] for values, truth in with_truth(beside, labels)])
    return confidence_gap(confidence[np.isfinite(confidence)], right[np.isfinite(confidence)])


def confidence_gap(confidence: NDArray[Any], right: NDArray[np.bool_]) -> float:
    """The expected calibration error, over fifteen bins."""
    gaps = np.bincount(np.minimum(confidence * 15, 14).astype(int), confidence - right)
    return float(np.abs(gaps).sum() / len(right))

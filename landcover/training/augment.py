"""Changes to a batch of tiles, made in place on pixels (N, H, W, bands) and labels (N, H, W)."""

import threading
import warnings
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from landcover.errors import LandcoverError, unknown
from landcover.legend import UNLABELLED
from landcover.models.table import Channels
from landcover.runs.info import Normalisation
from landcover.training.bands import Bands
from landcover.training.tiles import Augment

Tiles = NDArray[np.float32]
TileLabels = NDArray[np.uint8]


def lose_dates(channels: Channels, share: float = 0.3) -> Augment:
    """Hide dates in some tiles, so that the network learns to map through cloud."""

    def augment(pixels: Tiles, labels: TileLabels, random: np.random.Generator) -> None:
        dated = channels.dates * channels.bands_per_date
        for tile in np.flatnonzero(random.random(len(pixels)) < share):
            for date in random.choice(channels.dates, random.integers(1, channels.dates), replace=False):
                pixels[tile, :, :, date * channels.bands_per_date : (date + 1) * channels.bands_per_date] = np.nan
        labels[np.isnan(pixels[..., : dated : channels.bands_per_date]).all(axis=-1)] = UNLABELLED

    return augment


def lose_extras(normalisation: Normalisation, share: float = 0.25) -> Augment:
    """Hide an extra layer in some tiles, so that the network learns to map its gaps from the imagery."""
    edges = np.cumsum([len(layer.mean) for layer in normalisation.layers])[len(normalisation.dates) - 1 :]

    def augment(pixels: Tiles, labels: TileLabels, random: np.random.Generator) -> None:
        for first, stop in pairwise(edges):
            pixels[random.random(len(pixels)) < share, :, :, first:stop] = np.nan

    return augment


def add_noise(bands: Bands, noise: float = 0.3, shift: float = 0.15) -> Augment:
    """Noise on each pixel and a shift for each tile, in standard deviations: few labels are soon memorised."""
    mean = np.array(bands.normalisation.per_band("mean"), np.float32)
    deviation = np.array(bands.normalisation.per_band("deviation"), np.float32)
    compressed = {at: compression for at, compression in enumerate(bands.compressions) if compression}
    for at, compression in compressed.items():
        mean[at], deviation[at] = compression.mean, compression.deviation

    def augment(pixels: Tiles, labels: TileLabels, random: np.random.Generator) -> None:
        for at, compression in compressed.items():  # these are disturbed as the network sees them
            pixels[..., at] = np.log(pixels[..., at].clip(0) + compression.knee)
        count = len(pixels)
        pixels += (pixels - mean) * (shift * random.standard_normal((count, 1, 1, 1), np.float32))
        pixels += deviation * (
            shift * random.standard_normal((count, 1, 1, len(mean)), np.float32)
            + noise * random.standard_normal(pixels.shape, np.float32)
        )
        for at, compression in compressed.items():
            pixels[..., at] = np.exp(pixels[..., at]) - compression.knee

    return augment


def cutmix(pixels: Tiles, labels: TileLabels, random: np.random.Generator) -> None:
    """Paste blobs of each tile into the next. Drawn polygons avoid edges, and a map is full of them."""
    import cv2

    count, side = labels.shape[:2]
    coarse = random.random((count * (side // 4 + 2), side // 4 + 2), np.float32)
    blobs = (
        cv2.resize(coarse, None, fx=4, fy=4).reshape(count, -1, 4 * coarse.shape[1])[:, 3 : side + 3, 3 : side + 3]
        > 0.5
    )
    np.copyto(pixels, np.roll(pixels, 1, axis=0), where=blobs[..., None])
    np.copyto(labels, np.roll(labels, 1, axis=0), where=blobs)


def thin_labels(most: int) -> Augment:
    """Keep about `most` labelled pixels of each tile, so that a polygon does not drown out a point."""

    def augment(pixels: Tiles, labels: TileLabels, random: np.random.Generator) -> None:
        labelled = np.count_nonzero(labels != UNLABELLED, axis=(1, 2), keepdims=True)
        labels[random.random(labels.shape) * labelled > most] = UNLABELLED

    return augment


def from_config(
    steps: Sequence[str | Mapping[str, Mapping[str, Any] | None]], normalisation: Normalisation, side: int
) -> Augment:
    """The config's albumentations transforms. They see each band scaled from 0 to 1, as they expect."""
    import albumentations

    known = {
        name.lower(): kind
        for name, kind in vars(albumentations).items()
        if isinstance(kind, type) and issubclass(kind, albumentations.BasicTransform)
    }
    low = np.array(normalisation.per_band("low"), np.float32)
    span = np.maximum(np.array(normalisation.per_band("high"), np.float32) - low, 1e-12)
    # Headroom, since many transforms clip to 0 and 1.
    low, span = low - span / 4, 1.5 * span
    transforms = []
    for name, arguments in (
        item for step in steps for item in ({step: None} if isinstance(step, str) else step).items()
    ):
        if name.lower() not in known:
            raise unknown("augment transform", name, known)
        transforms.append(_checked(name, known[name.lower()], arguments or {}, side, len(low)))
    pipeline, lock = albumentations.Compose(transforms), threading.Lock()

    def augment(pixels: Tiles, labels: TileLabels, random: np.random.Generator) -> None:
        with lock:
            pipeline.set_random_seed(int(random.integers(2**31)))
            for tile, classes in zip(pixels, labels, strict=True):
                # Ground that a transform brings in from outside arrives as 0, so 0 must mean "nothing".
                masks = np.dstack([classes + np.uint8(1), ~np.isnan(tile)]).astype(np.uint8)
                changed = pipeline(image=np.nan_to_num((tile - low) / span, nan=0.5), mask=masks)
                tile[:] = np.where(changed["mask"][..., 1:], changed["image"].reshape(tile.shape) * span + low, np.nan)
                classes[:] = changed["mask"][..., 0] - np.uint8(1)

    return augment


def _checked(name: str, kind: Any, arguments: Mapping[str, Any], side: int, bands: int) -> Any:
    """Build a transform and try it, so that a mistake shows before training."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "Argument")  # albumentations only warns of a misspelt one
            warnings.filterwarnings("ignore", "(?!Argument)")
            transform = kind(**arguments)
            tile = np.full((side, side, bands), 0.5, np.float32)
            tried = kind(**{**arguments, "p": 1})(image=tile, mask=np.ones((side, side, bands + 1), np.uint8))
        if tried["image"].size != tile.size or tried["image"].shape[:2] != (side, side):
            raise ValueError("it changes the tile's size")
    except Exception as error:  # albumentations and OpenCV raise errors of many types
        cause = " ".join(str(error).split())[:300]
        raise LandcoverError(
            f"the augment transform {name} cannot be used on {bands}-band tiles: {cause}\n"
            "Correct it in the config, or remove it."
        ) from error
    return transform

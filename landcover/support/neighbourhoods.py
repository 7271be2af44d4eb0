"""Means over the squares around each pixel."""

from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.float32]
"""(rows, columns, channels). A pixel has all its channels, or is NaN in all."""

_FAINT = np.float32(1e-20)  # the weight of a pixel itself, for one with gaps all around


def local_mean(image: Image, side: int) -> Image:
    """Gaps count for nothing, so a pixel beside nodata is not drawn towards zero."""
    import cv2  # late, since only some commands need it

    def mean(values: Image) -> Image:
        return np.asarray(cv2.blur(values, (side, side)), np.float32).reshape(values.shape)

    if side == 1:
        return image
    gaps = np.isnan(image[..., :1])
    if not gaps.any():
        return mean(image)
    present = np.maximum(mean((~gaps).astype(np.float32)), 0.5 / side**2)
    return np.where(gaps, image, mean(np.where(gaps, np.float32(0), image)) / present)


def calm_mean(image: Image, reach: int, at: Any) -> NDArray[np.float32]:
    """At the pixels that `at` picks, the mean of the calmest squares that have the pixel in a corner (after Kuwahara).

    A pixel beside an edge is thus averaged with its own side. `reach` is even; no picked pixel is nearer the border.
    """
    means = local_mean(image, reach + 1)
    squares = local_mean(np.einsum("ijk,ijk->ij", image, image)[..., None], reach + 1)[..., 0]
    calm = np.nan_to_num(1 / np.square((squares - np.einsum("ijk,ijk->ij", means, means)).clip(0) + 1e-3))
    height, width = calm.shape
    centres = np.arange(height * width).reshape(height, width)[at]
    total, weight = _FAINT * image[at], np.full(centres.shape, _FAINT, np.float32)
    for rows, cols in product((-reach // 2, reach // 2), repeat=2):
        corner = centres + rows * width + cols
        own = calm.take(corner)
        total += np.nan_to_num(means.reshape(height * width, -1).take(corner, axis=0)) * own[..., None]
        weight += own
    return np.asarray(total / weight[..., None], np.float32)

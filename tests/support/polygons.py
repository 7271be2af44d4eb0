"""A few polygons on the synthetic scene, as a user would draw them."""

import numpy as np
from scipy.ndimage import minimum_filter

from tests.support.synthetic import NAMES, pixel_box, write_features


def draw_squares(classes, each=5, codes=range(1, 7), seed=0):
    """(row, column, code) of squares of 3 pixels, each inside its class and clear of the others."""
    random, free, squares = np.random.default_rng(seed), np.ones(classes.shape, bool), []
    for code in np.repeat(codes, each):
        row, col = random.choice(np.argwhere(minimum_filter(classes == code, 5, mode="constant") & free))
        free[max(row - 4, 0) : row + 5, max(col - 4, 0) : col + 5] = False
        squares.append((row - 1, col - 1, code))
    return squares


def write_squares(path, squares):
    boxes = [pixel_box(row, col, 3, 3) for row, col, _ in squares]
    return write_features(path, boxes, **{"class": [NAMES[code - 1] for _, _, code in squares]})

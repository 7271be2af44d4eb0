import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import landcover
from landcover.geo.windows import PixelWindow
from landcover.imagery.scene import Pixels
from landcover.mapping import blending
from tests.support.synthetic import pixel_box, read, synthetic_classes, synthetic_image, write, write_features

SCENE = PixelWindow(0, 0, 1100, 1200)
WHOLE = blending.pixels_needed(SCENE)


class SeesEverything:
    """The worst case: every logit is shifted by the mean of its whole tile."""

    def __init__(self):
        self.calls = 0

    def logits(self, values):
        self.calls += 1
        return np.nan_to_num(values + np.nanmean(values))


def ramp():
    values = np.full((1, *WHOLE.shape), np.nan, np.float32)
    values[:, *SCENE.within(WHOLE)] = np.indices(SCENE.shape).sum(axis=0) / 500
    return Pixels(**dict.fromkeys(Pixels._fields) | {"values": values, "valid": ~np.isnan(values[0])})


PIXELS = ramp()
ALL_AT_ONCE = blending.Blender().logits(SCENE, PIXELS, WHOLE, SeesEverything(), 1)


def test_tiles_that_disagree_leave_no_step():
    assert np.ptp(ALL_AT_ONCE - PIXELS.values[:, *SCENE.within(WHOLE)]) > 2
    assert max(np.abs(np.diff(ALL_AT_ONCE, axis=axis)).max() for axis in (1, 2)) < 0.03


@given(st.integers(0, 1099), st.integers(0, 1199), st.integers(1, 500), st.integers(1, 500))
def test_a_window_gets_the_logits_of_the_whole_scene(row, col, height, width):
    window = PixelWindow(row, col, height, width).intersect(SCENE)
    assert blending.pixels_needed(window).intersect(WHOLE) == blending.pixels_needed(window)
    logits = blending.Blender().logits(window, PIXELS, WHOLE, SeesEverything(), 1)
    assert_array_equal(logits, ALL_AT_ONCE[:, *window.within(SCENE)])


def test_neighbouring_chunks_compute_each_tile_once():
    blender, engine = blending.Blender(), SeesEverything()
    for chunk in SCENE.split(300, 300):
        blender.logits(chunk, PIXELS, WHOLE, engine, 1)
    assert engine.calls == 9


@pytest.mark.slow
def test_an_smp_map_is_the_same_for_a_region(synthetic, tmp_path, quick_train):
    """This decoder normalises over its whole input."""
    run = quick_train(synthetic.image, synthetic.labels, model="fpn:resnet18", steps=10, batch_size=2)
    image = write(tmp_path / "wide.tif", synthetic_image(synthetic_classes(120, 900, seed=3)))
    region = write_features(tmp_path / "region.gpkg", [pixel_box(30, 480, 50, 130)])
    landcover.predict(run, image, tmp_path / "all.tif", probabilities=True)
    landcover.predict(run, image, tmp_path / "part.tif", probabilities=True, region=region)
    whole, part = (read(tmp_path / f"{name}.probabilities.tif") for name in ("all", "part"))
    assert_allclose(part, whole[:, 30:80, 480:610], atol=1e-4)

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import landcover
from landcover import LandcoverError
from tests.assessment.test_samples import label_from
from tests.support.programs import open_in_qgis
from tests.support.synthetic import BANDS, read, shifted, synthetic_image, write


@pytest.fixture(scope="module")
def changed(tmp_path_factory):
    """Forest turns to wetland surely in 20 rows, and doubtfully in 10 more. The later map is on a wider grid."""
    folder = tmp_path_factory.mktemp("change")
    before = np.full((100, 100), 3, np.uint8)
    before[90:] = 1
    after, confidence = before.copy(), np.full((100, 100), 0.9, np.float32)
    after[:30], confidence[20:30] = 6, 0.5
    write(folder / "before.confidence.tif", np.full_like(confidence, 0.9))
    write(folder / "after.confidence.tif", np.pad(confidence, 5), transform=shifted(-5, -5))
    maps = (
        write(folder / "before.tif", before),
        write(folder / "after.tif", np.pad(after, 5), transform=shifted(-5, -5), nodata=0),
    )
    return landcover.change(*maps, folder / "change", map_legend="enc6")


def test_flicker_is_kept_apart_from_change(changed, open_page):
    assert read(changed.folder / "change.tif")[[0, 25, 50, 95], 0].tolist() == [36, 100, 33, 11]
    assert_allclose(changed.summary["transitions"][2], [0, 0, 540, 0, 0, 180])
    assert (changed.summary["changed"], changed.summary["uncertain"]) == pytest.approx((180, 90))
    assert "forest,0.0,0.0,540.0,0.0,0.0,180.0" in (changed.folder / "transitions.csv").read_text("utf-8-sig")
    assert "forest to wetland: 180 hectares" in open_page(changed.folder / "change.html").inner_text("#summary")


def test_the_project(changed, tmp_path):
    layers = open_in_qgis(changed.folder / "change.qgz", tmp_path)["layers"]
    assert [name for name, layer in layers.items() if layer["valid"]] == ["Change", "Before", "After"]
    assert [label for label, _ in layers["Change"]["legend"]] == [
        "forest to wetland",
        "water unchanged",
        "forest unchanged",
        "uncertain change",
    ]


def test_a_transition_gets_an_interval(changed, tmp_path):
    truth = np.full((100, 100), 2)
    truth[:25], truth[90:], truth[60:64] = 1, 3, 4
    points = landcover.sample(changed.folder / "change.tif", tmp_path / "points.gpkg").path
    label_from(points, truth, ["forest to wetland", "forest unchanged", "water unchanged", "forest to barren"])
    rows = landcover.report(changed.folder / "change.tif", points, tmp_path / "report").metrics["area_adjusted"][
        "per_class"
    ]
    areas = {row["name"]: row["hectares"] for row in rows}
    for name, hectares in {"forest to wetland": 225, "forest to barren": 36}.items():
        assert abs(areas[name]["estimate"] - hectares) < 3 * areas[name]["standard_error"]


def test_a_map_has_not_changed_from_itself_and_other_ground_is_refused(synthetic, mapped, tmp_path):
    assert landcover.change(mapped, mapped, tmp_path / "same").summary["changed"] == 0
    with pytest.raises(LandcoverError, match="do not overlap"):
        landcover.change(
            mapped, write(tmp_path / "far.tif", synthetic.classes, transform=shifted(500, 0)), tmp_path / "far"
        )


def test_every_transition_between_two_bands_of_many_classes(tmp_path):
    before, after = np.indices((40, 40), np.uint8) + 1
    years = write(tmp_path / "years.tif", np.stack([before, after]))
    with pytest.raises(LandcoverError, match=r"no band 3\.\nChoose --after-band"):
        landcover.change(years, years, tmp_path / "change", before_band=1, after_band=3)
    made = landcover.change(years, years, tmp_path / "change", before_band=1, after_band=2)
    assert_array_equal(read(made.folder / "change.tif"), 100 * before.astype(int) + after)
    assert made.summary["changed"] == pytest.approx(0.09 * 40 * 39)
    with pytest.raises(LandcoverError, match="has 1,600 classes; the limit is 200"):
        landcover.sample(made.folder / "change.tif", tmp_path / "points.gpkg")


def test_small_patches_are_uncertain_also_across_windows(tmp_path):
    before = np.ones((1100, 20), np.uint8)
    after = before.copy()
    after[5:7, 2:4], after[1021:1027, 2], after[1022:1027, 9] = 2, 2, 2
    maps = write(tmp_path / "before.tif", before), write(tmp_path / "after.tif", after)
    summary = landcover.change(*maps, tmp_path / "change", min_area=0.5, map_legend="enc6").summary
    assert (summary["changed"], summary["uncertain"], summary["same_model"]) == (
        pytest.approx(0.54),
        pytest.approx(0.81),
        None,
    )


def test_two_models_find_real_change_and_are_said_to_differ(synthetic, run, mapped, tmp_path, quick_train, open_page):
    """Another model maps the same ground, but for a patch that has turned to water."""
    pixels = synthetic.pixels.copy()
    pixels[:, 30:60, 30:60] = synthetic_image(np.ones((30, 30), np.uint8))
    other = quick_train(synthetic.image, synthetic.labels, legend="enc6", steps=200)
    later = landcover.predict(
        other, write(tmp_path / "later.tif", pixels, names=BANDS), tmp_path / "map.tif", probabilities=True
    )
    made = landcover.change(mapped, later.path, tmp_path / "change")
    codes, flooded = read(made.folder / "change.tif"), np.zeros(synthetic.classes.shape, bool)
    flooded[30:60, 30:60] = synthetic.classes[30:60, 30:60] != 1
    assert ((codes % 10 == 1) & (codes != 11))[flooded].mean() > 0.9
    assert made.summary["same_model"] is False
    assert "different models" in open_page(made.folder / "change.html").inner_text("#summary")
    assert landcover.change(mapped, mapped, tmp_path / "same").summary["same_model"] is True

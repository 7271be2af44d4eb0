"""`sieve` and `polygons`."""

import geopandas
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from rasterio import features
from scipy import ndimage

import landcover
from landcover import LandcoverError
from landcover.assessment import outlines
from landcover.assessment.classmap import open_map
from tests.support.programs import open_in_qgis
from tests.support.synthetic import NAMES, TRANSFORM, UTM, read, synthetic_classes, write

SMALL_MAPS = arrays(np.uint8, (12, 14), elements=st.integers(0, 3), fill=st.nothing()).filter(np.any)


def patch_sizes(classes):
    return np.concatenate(
        [np.bincount(ndimage.label(classes == code)[0].ravel())[1:] for code in set(classes.ravel()) - {0, 255}]
    )


def speckled(height, width):
    classes, random = synthetic_classes(height, width), np.random.default_rng(0)
    classes = np.where(random.random(classes.shape) < 0.3, random.integers(1, 7, classes.shape), classes).astype(
        np.uint8
    )
    classes[40:60, 30:50] = 0
    return classes


def test_sieving_leaves_no_small_patch_and_moves_nothing_else(tmp_path):
    classes = speckled(600, 90)
    made = landcover.sieve(write(tmp_path / "map.tif", classes, nodata=0), 0.9, tmp_path / "sieved.tif")
    after = read(made.path)
    assert patch_sizes(after).min() == 10 and ((after == 255) == (classes == 0)).all()
    for code in range(1, 7):
        patches = ndimage.label(classes == code)[0]
        assert (after[(patches > 0) & (np.bincount(patches.ravel()) >= 10)[patches]] == code).all()
        assert made.hectares[f"class {code}"] == pytest.approx(
            [0.09 * (each == code).sum() for each in (classes, after)]
        )


def test_a_sieved_map_keeps_its_names_and_its_training_record(synthetic, mapped, tmp_path):
    sieved = landcover.sieve(mapped, 1, tmp_path / "sieved.tif").path
    assert open_map(sieved).legend == open_map(mapped).legend
    before, after = (
        landcover.report(path, synthetic.labels, tmp_path / f"on-{path.stem}") for path in (mapped, sieved)
    )
    assert after.metrics["pixels"] == before.metrics["pixels"] and after.metrics["training_ground"] == "recorded"
    assert "Patches under 1 ha were merged" in (after.folder / "methods.txt").read_text("utf-8")
    foreign = landcover.sieve(synthetic.labels, 1, tmp_path / "foreign.tif").path
    assert landcover.report(foreign, synthetic.labels, tmp_path / "report").metrics["training_ground"] == "unknown"


@pytest.mark.parametrize(
    ("hectares", "crs", "message"), [(5000, UTM, "in hectares"), (0, UTM, "between zero"), (1, None, "no CRS")]
)
def test_an_impossible_unit_is_refused(synthetic, tmp_path, hectares, crs, message):
    with pytest.raises(LandcoverError, match=message):
        landcover.sieve(write(tmp_path / "map.tif", synthetic.classes, crs=crs), hectares, tmp_path / "sieved.tif")


def check_polygons(table, classes):
    assert table.is_valid.all() and len(table) == len(patch_sizes(classes))
    assert table["hectares"].sum() == pytest.approx(0.09 * np.count_nonzero(classes))
    table = table.to_crs(UTM)
    assert table.area.sum() == pytest.approx(900 * np.count_nonzero(classes), rel=1e-5)
    burnt = features.rasterize(zip(table.geometry, table["code"], strict=True), classes.shape, transform=TRANSFORM)
    assert (burnt == classes).all()


@given(classes=SMALL_MAPS)
def test_polygons_are_valid_and_give_the_map_back(tmp_path_factory, classes):
    folder = tmp_path_factory.mktemp("polygons")
    made = landcover.polygons(write(folder / "map.tif", classes, nodata=0), folder / "map.gpkg")
    check_polygons(geopandas.read_file(made.path, layer="map"), classes)


@pytest.mark.parametrize("suffix", [".gpkg", ".shp", ".geojson"])
def test_each_format_is_styled_and_uncut(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(outlines, "_BATCH", 10_000)
    monkeypatch.setattr(outlines, "_MOST_EDGES", 5000)
    classes = speckled(530, 52)
    path = write(tmp_path / "map.tif", classes, nodata=0)
    for overwrite in (False, True):
        made = landcover.polygons(path, tmp_path / f"land{suffix}", map_legend="enc6", overwrite=overwrite)
    table = geopandas.read_file(made.path, layer="land")
    check_polygons(table, classes)
    assert (table["class"] == np.array(NAMES)[table["code"] - 1]).all() and sum(made.count.values()) == len(table)
    assert suffix != ".geojson" or (table.crs == 4326 and shapely.coverage_is_valid(table.geometry.to_numpy()))
    assert open_in_qgis(made.path, tmp_path / "pictures")["legend"][0] == ["water", "#466b9f"]


def test_polygons_take_a_minimum_area(tmp_path):
    made = landcover.polygons(
        write(tmp_path / "map.tif", speckled(90, 90), nodata=0), tmp_path / "map.gpkg", min_area=0.5
    )
    assert geopandas.read_file(made.path, layer="map")["hectares"].between(0.5, np.inf).all()

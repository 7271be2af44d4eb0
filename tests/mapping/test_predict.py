import json
import shutil

import numpy as np
import pytest
import rasterio
import rasterio.warp
from affine import Affine
from numpy.testing import assert_allclose, assert_array_equal
from rio_cogeo import cog_validate

import landcover
from landcover import LandcoverError
from landcover.mapping.engines.onnx_engine import OnnxEngine
from tests.support.synthetic import (
    BANDS,
    NORTH,
    TRANSFORM,
    UTM,
    WEST,
    landsat_product,
    pixel_box,
    read,
    shifted,
    synthetic_classes,
    synthetic_image,
    write,
    write_features,
)


@pytest.fixture
def predict(run, tmp_path):
    def predict(image, model=run, **options):
        return read(landcover.predict(model, image, tmp_path / "map.tif", overwrite=True, **options).path)

    return predict


@pytest.fixture(scope="module")
def noisy():
    """Noisy enough that many pixels are close calls, which a seam would tip."""
    return synthetic_image(synthetic_classes(603, 717, seed=3), noise=450)


def test_the_map_is_a_styled_cog_on_the_image_grid(noisy, tmp_path, predict):
    mapped = predict(write(tmp_path / "image.tif", noisy), probabilities=True)
    for name in ("map.tif", "map.confidence.tif", "map.probabilities.tif"):
        assert cog_validate(tmp_path / name, strict=True, quiet=True)[0]
    with rasterio.open(tmp_path / "map.tif") as made:
        assert (made.transform, made.crs.to_epsg(), made.shape, made.dtypes, made.nodata) == (
            TRANSFORM,
            32618,
            (603, 717),
            ("uint8",),
            255,
        )
        assert made.colormap(1)[1][:3] == (0x46, 0x6B, 0x9F)
    assert f"<F>6</F><F>{(mapped == 6).sum()}</F><F>wetland</F>" in (tmp_path / "map.tif.aux.xml").read_text()
    probabilities = read(tmp_path / "map.probabilities.tif")
    assert_allclose(probabilities.sum(axis=0), 1, atol=3e-4)
    assert_array_equal(np.take_along_axis(probabilities, mapped[None] - 1, 0)[0], read(tmp_path / "map.confidence.tif"))
    predict(tmp_path / "image.tif")
    assert sorted(path.name for path in tmp_path.glob("map*")) == ["map.qgz", "map.qml", "map.tif", "map.tif.aux.xml"]


def test_large_codes_and_overviews_that_invent_no_class(synthetic, noisy, tmp_path, quick_train, predict):
    codes = np.array([0, 11, 95, 255, 1000, 2253], np.uint16)
    run = quick_train(synthetic.image, write(tmp_path / "labels.tif", codes[synthetic.classes - 1]))
    predict(write(tmp_path / "image.tif", noisy), run)
    with rasterio.open(tmp_path / "map.tif", overview_level=0) as overview:
        assert (overview.dtypes[0], overview.nodata) == ("uint16", 65535)
        assert set(np.unique(overview.read())) == set(codes)


def test_the_map_does_not_depend_on_window_region_tiling_or_engine(noisy, tmp_path, predict, monkeypatch):
    image = write(tmp_path / "image.tif", noisy)
    whole = predict(image)
    region = write_features(tmp_path / "region.gpkg", [pixel_box(101, 203, 311, 419)], to_crs=4326)
    assert (predict(image, region=region) == whole[101:412, 203:622]).mean() > 0.9999
    write(tmp_path / "tiles" / "a.tif", noisy[:, :, :333])
    write(tmp_path / "tiles" / "b.tif", noisy[:, :, 333:], transform=shifted(0, 333))
    assert_array_equal(predict(tmp_path / "tiles"), whole)
    assert (predict(image, precision="bfloat16", region=region) == whole[101:412, 203:622]).mean() > 0.98
    monkeypatch.setattr(OnnxEngine, "window", (75, 130))
    assert (predict(image) == whole).mean() > 0.99999


def test_regions_are_cut_to_their_outline(synthetic, mapped, tmp_path, predict):
    corner = write_features(tmp_path / "l.geojson", [pixel_box(10, 10, 30, 10), pixel_box(30, 20, 10, 500)])
    cut = predict(synthetic.image, region=corner)
    assert cut.shape == (30, 102) and (cut[:20, 10:] == 255).all()
    assert_array_equal(cut[20:], read(mapped)[30:40, 10:])
    box = rasterio.warp.transform_bounds(UTM, 4326, *pixel_box(20, 20, 40, 40).bounds)
    assert_array_equal(predict(synthetic.image, region=box), predict(synthetic.image, region=",".join(map(str, box))))
    for region, message in [
        ("10,50,11,51", r"(?s)do not overlap.*10\.00°E"),
        ("1,2,3", "west,south,east,north"),
        ("-76,35,-77,36", "west,south"),
    ]:
        with pytest.raises(LandcoverError, match=message):
            predict(synthetic.image, region=region)


@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        (UTM, Affine(30, 0, WEST, 0, 30, NORTH)),
        (UTM, TRANSFORM @ Affine.rotation(25)),
        (UTM, Affine(28, 0, WEST, 0, -32, NORTH)),
        ("EPSG:4326", Affine(0.00033, 0, -76.7, 0, -0.00027, 34.7)),
    ],
)
def test_unusual_grids_overlay_exactly(synthetic, mapped, tmp_path, predict, crs, transform):
    with rasterio.open(write(tmp_path / "image.tif", synthetic.pixels, crs=crs, transform=transform), "r+") as image:
        image.update_tags(AREA_OR_POINT="Point")
    assert_array_equal(predict(tmp_path / "image.tif"), read(mapped))
    with rasterio.open(tmp_path / "map.tif") as made, rasterio.open(tmp_path / "image.tif") as image:
        assert made.crs == image.crs and made.transform.almost_equals(image.transform, 1e-9)


def test_gaps_are_nodata_and_do_not_spread(synthetic, tmp_path, predict, caplog):
    pixels = synthetic.pixels.astype(np.float32)
    pixels[2, 40], pixels[0, 5, 5] = np.nan, np.inf
    gaps = ~np.isfinite(pixels).all(axis=0)
    mapped = predict(write(tmp_path / "gaps.tif", pixels), probabilities=True)
    assert_array_equal(mapped == 255, gaps)
    assert_array_equal(np.isnan(read(tmp_path / "map.confidence.tif")), gaps)
    assert (mapped == synthetic.classes)[[39, 41]].mean() > 0.8
    assert (predict(write(tmp_path / "cloud.tif", pixels * np.nan)) == 255).all()
    assert "the map is empty" in caplog.text


def test_finer_imagery_is_read_at_the_model_resolution(synthetic, mapped, tmp_path, predict, caplog):
    fine = write(
        tmp_path / "fine.tif", synthetic.pixels.repeat(3, 1).repeat(3, 2), transform=TRANSFORM @ Affine.scale(1 / 3)
    )
    assert_array_equal(predict(fine), read(mapped).repeat(3, 0).repeat(3, 1))
    assert "model's resolution of 30 m" in caplog.text
    coarse = write(tmp_path / "coarse.tif", synthetic.pixels[:, ::2, ::2], transform=TRANSFORM @ Affine.scale(2))
    assert (predict(coarse) == synthetic.classes[::2, ::2]).mean() > 0.85


def test_bands_are_matched_by_name_and_scale(synthetic, mapped, tmp_path, predict):
    shuffled = write(
        tmp_path / "shuffled.tif",
        np.concatenate([synthetic.pixels[::-1], synthetic.pixels[:1]]) * 4,
        names=[*BANDS[::-1], "thermal"],
    )
    with rasterio.open(shuffled, "r+") as image:
        image.scales = [0.25] * 7
    assert_array_equal(predict(shuffled), read(mapped))


@pytest.mark.parametrize(
    ("change", "names", "message"),
    [
        (lambda pixels: pixels / np.float32(1e4), BANDS, "scaled differently"),
        (lambda pixels: (pixels // 20).astype(np.uint8), None, "scaled differently"),
        (lambda pixels: pixels * np.float32(3.6) + 7273, None, "scaled differently"),
        (lambda pixels: pixels[::-1], None, "another order.*6, 5, 4, 3, 2, 1"),
        (lambda pixels: pixels[:4], None, "has 4 bands.*trained on 6"),
        (lambda pixels: pixels, [*BANDS[:5], "thermal"], "Missing: swir2"),
    ],
)
def test_imagery_that_would_give_a_wrong_map_is_refused(synthetic, tmp_path, predict, change, names, message):
    with pytest.raises(LandcoverError, match=f"other.tif.*{message}"):
        predict(write(tmp_path / "other.tif", change(synthetic.pixels), names=names))
    assert not list(tmp_path.glob("map*"))


@pytest.mark.parametrize("code", range(1, 7))
def test_a_scene_of_one_class_is_not_refused(tmp_path, predict, code):
    assert (predict(write(tmp_path / "one.tif", synthetic_image(np.full((40, 40), code)))) == code).mean() > 0.9


def test_a_landsat_5_model_maps_landsat_8_and_warns_of_strange_imagery(
    synthetic, tmp_path, quick_train, predict, caplog
):
    run = quick_train(landsat_product(tmp_path / "old", synthetic.pixels, "LT05"), synthetic.labels, steps=150)
    assert (predict(landsat_product(tmp_path / "new", synthetic.pixels), run) == synthetic.classes).mean() > 0.97
    assert "unlike the training imagery" not in caplog.text
    predict(
        landsat_product(tmp_path / "hazy", synthetic.pixels + np.array([1500, 900, 500, 0, 0, 0])[:, None, None]), run
    )
    assert "unlike the training imagery" in caplog.text


def test_a_window_too_large_for_memory_is_halved(noisy, tmp_path, predict, monkeypatch, caplog):
    whole, decide = predict(write(tmp_path / "image.tif", noisy)), OnnxEngine.decide

    def small_card(engine, pixels, *arguments):
        if max(pixels.shape) > 250:
            raise MemoryError
        return decide(engine, pixels, *arguments)

    monkeypatch.setattr(OnnxEngine, "decide", small_card)
    assert (predict(tmp_path / "image.tif") == whole).mean() > 0.99999
    assert "out of memory" in caplog.text


def test_a_moved_run_works_and_a_damaged_one_is_named(synthetic, run, mapped, tmp_path, predict):
    copy = shutil.copytree(run.folder, tmp_path / "moved")
    assert_array_equal(predict(synthetic.image, copy), read(mapped))
    (copy / "model.onnx").write_bytes(b"cut")
    with pytest.raises(LandcoverError, match=r"model.onnx is damaged"):
        predict(synthetic.image, copy)
    info = json.loads((copy / "run.json").read_text())
    for text, message in [
        ("{", "is damaged"),
        ("[]", "is damaged"),
        (json.dumps(info | {"halo": "x"}), "is damaged.*halo"),
        (json.dumps(info | {"format_version": 99}), "is in format 99"),
    ]:
        (copy / "run.json").write_text(text)
        with pytest.raises(LandcoverError, match=f"run.json {message}"):
            predict(synthetic.image, copy)
    assert_array_equal(read(tmp_path / "map.tif"), read(mapped))


def test_inputs_are_never_overwritten(synthetic, run, tmp_path):
    image = write(tmp_path / "tiles" / "a.tif", synthetic.pixels)
    for source in (image, image.parent):
        with pytest.raises(LandcoverError, match="is the input"):
            landcover.predict(run, source, image, overwrite=True)
    assert_array_equal(read(image), synthetic.pixels)
    (tmp_path / "roads.qml").write_text("my own style")
    with pytest.raises(LandcoverError, match=r"roads.qml already exists"):
        landcover.predict(run, image, tmp_path / "roads.tif")


def test_a_map_saved_among_the_imagery_is_no_band(synthetic, run, mapped, tmp_path):
    write(tmp_path / "a.tif", synthetic.pixels)
    for _ in range(2):
        landcover.predict(run, tmp_path, tmp_path / "map.tif", probabilities=True, overwrite=True)
    assert_array_equal(read(tmp_path / "map.tif"), read(mapped))

"""One round on a few polygons, then a second from it. The first has no wetland, and one wrong polygon."""

import json
from types import SimpleNamespace

import geopandas
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from rasterio.crs import CRS
from sklearn.metrics import roc_auc_score

import landcover
from landcover import LandcoverError
from landcover.cli import app
from landcover.geo.grid import Grid
from landcover.geo.windows import PixelWindow
from landcover.runs.folder import TRAINED_PIXELS, open_run
from landcover.runs.trained_pixels import TrainedPixels
from landcover.training import voting
from landcover.training.folds import FOLDS, folds_of
from tests.support.polygons import draw_squares, write_squares
from tests.support.programs import open_in_qgis
from tests.support.synthetic import (
    BANDS,
    NAMES,
    TRANSFORM,
    UTM,
    pixel_box,
    read,
    shifted,
    synthetic_classes,
    synthetic_image,
    write,
    write_features,
)

SHORT = {"steps": 40, "batch_size": 8}
WETLAND, WRONG = 6, 12


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder, classes = tmp_path_factory.mktemp("few"), synthetic_classes(160, 192, seed=3)
    image = write(folder / "image.tif", synthetic_image(classes), names=BANDS, nodata=0)
    squares = draw_squares(classes, 6, range(1, 6))
    squares[WRONG] = (*squares[WRONG][:2], 1)  # forest, labelled as water
    labels = write_squares(folder / "polygons.gpkg", squares)
    row, col, _ = draw_squares(classes, 1, [4], seed=9)[0]
    fix = write_features(folder / "fix.gpkg", [pixel_box(row, col, 3, 3)], **{"class": ["cultivated"]})
    run = landcover.train(image, labels, folder / "run", corrections=fix, **SHORT)
    made = landcover.predict(run, image, folder / "map.tif", probabilities=True)
    return SimpleNamespace(
        folder=folder, classes=classes, image=image, labels=labels, run=run, made=made, fixed=(row, col)
    )


@pytest.fixture(scope="module")
def second(first):
    path = landcover.suggest(first.run, first.image, first.folder / "next.gpkg", count=24).path
    asked = geopandas.read_file(path, layer="suggestions")
    cols, rows = (axis.astype(int) for axis in ~TRANSFORM @ (asked.geometry.x.to_numpy(), asked.geometry.y.to_numpy()))
    answers = np.array(NAMES, object)[first.classes[rows, cols] - 1]
    answers[-3:] = None
    filled = first.folder / "filled.gpkg"
    asked.assign(**{"class": answers}).to_file(filled, layer="suggestions")
    run = landcover.train(first.image, [first.labels, filled], first.folder / "later", from_run=first.run, **SHORT)
    made = landcover.predict(run, first.image, first.folder / "later.tif", probabilities=True)
    return SimpleNamespace(path=path, asked=asked, rows=rows, cols=cols, run=run, made=made)


def names_in(made, run):
    legend = open_run(run).info.legend
    return np.vectorize(dict(zip(legend.codes, legend.names, strict=True)).get)(read(made.path))


def verdicts(run):
    return geopandas.read_file(run.folder / "report" / "confusion.gpkg", layer="cross_validation")


def trained_mask(run, shape):
    grid = Grid(CRS.from_user_input(UTM), TRANSFORM, *shape)
    return TrainedPixels.from_json(open_run(run).read(TRAINED_PIXELS)).read(grid, grid.window)


def test_a_few_polygons_give_a_good_map(first):
    right = names_in(first.made, first.run) == np.array(NAMES)[first.classes - 1]
    assert right[first.classes != WETLAND].mean() > 0.9


def test_every_polygon_is_scored_once_and_the_wrong_one_is_named(first, open_page):
    folds = first.run.validation["cross_validation"]
    assert (folds["features"], folds["folds"], first.run.validation["pixels"]["scored"]) == (31, FOLDS, 31 * 9)
    assert sum(row["features"] for row in folds["per_class"]) == 31 and folds["right"] >= 28
    named = {"file": "polygons.gpkg", "feature": WRONG + 1, "labelled": "water", "mapped": "forest"}
    assert any(named.items() <= row.items() for row in folds["contradicted"])
    page = open_page(first.run.folder / "report" / "report.html")
    assert f"{folds['right']} of 31 labelled polygons" in page.inner_text("#summary")
    assert "scores the labelled places, not the map" in page.inner_text("#summary")
    assert "polygons.gpkg" in page.inner_text("#contradicted")


def test_random_labels_score_as_chance(first, tmp_path):
    """Any leak between the folds would show, since the members learn such labels by heart."""
    squares = draw_squares(first.classes, 6)
    codes = np.random.default_rng(0).permutation([code for _, _, code in squares])
    shuffled = [(row, col, code) for (row, col, _), code in zip(squares, codes, strict=True)]
    run = landcover.train(first.image, write_squares(tmp_path / "random.gpkg", shuffled), tmp_path / "run", **SHORT)
    assert run.validation["cross_validation"]["right"] <= 12 and run.validation["overall_accuracy"] < 0.35
    landcover.predict(run, first.image, tmp_path / "map.tif", probabilities=True)
    assert read(tmp_path / "map.confidence.tif").mean() < 0.5


@given(
    st.lists(st.tuples(st.integers(0, 3000), st.integers(0, 3000)), min_size=2, max_size=30),
    st.tuples(st.integers(0, 99), st.integers(0, 99)),
)
def test_a_feature_keeps_its_fold_among_others_and_in_a_crop(places, corner):
    grid, centres = Grid(CRS.from_user_input(UTM), TRANSFORM, 3000, 3000), np.array(places) + 0.25
    folds = folds_of(grid, centres)
    assert (folds_of(grid, centres[1:]) == folds[1:]).all()
    assert (folds_of(grid.crop(PixelWindow(*corner, 50, 50)), centres - corner[::-1]) == folds).all()


@pytest.mark.parametrize("spacing", [32, 160, 320])
def test_a_regular_sample_meets_every_fold(spacing):
    centres = np.mgrid[:12, :12].reshape(2, -1).T * spacing + 3.0
    assert np.bincount(folds_of(Grid(None, TRANSFORM, 4000, 4000), centres), minlength=FOLDS).min() > 15


@pytest.mark.parametrize("apart", [True, False])
def test_one_polygon_of_each_class_gives_a_map_and_no_accuracy(first, tmp_path, apart):
    classes = np.ones((64, 96), np.uint8)
    classes[:, 16:] = 3
    image = write(tmp_path / "image.tif", synthetic_image(classes))
    boxes = [pixel_box(10, 12, 3, 3), pixel_box(10, 70 if apart else 17, 3, 3)]
    labels = write_features(tmp_path / "two.gpkg", boxes, **{"class": [1, 3]})
    run = landcover.train(image, labels, tmp_path / "run", **SHORT)
    assert ("only 2 polygons" if apart else "too close together") in run.validation["no_headline"]
    assert (read(landcover.predict(run, image, tmp_path / "map.tif").path) == classes).mean() > 0.95


def test_inspect_shows_the_folds_and_parts_count_apart(first, tmp_path):
    frame = geopandas.read_file(first.labels).dissolve("class").reset_index()
    frame.to_file(tmp_path / "merged.gpkg")
    assert len(frame) == 5
    assert (
        "in 30 polygons train. They are cross-validated in 5"
        in landcover.inspect(first.image, tmp_path / "merged.gpkg").facts["Split"]
    )
    assert "blocks of" in landcover.inspect(first.image, first.labels, last_fit=False).facts["Split"]


def test_an_interrupted_committee_goes_on_to_the_same_model(first, tmp_path, monkeypatch, caplog):
    def train(name):
        return landcover.train(first.image, first.labels, tmp_path / name, steps=5, batch_size=4)

    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(voting.Committee, "_spots_of", interrupt)
        train("resumed")
    weights = [(train(name).folder / "weights.safetensors").read_bytes() for name in ("resumed", "whole")]
    assert "Resuming from step 5" in caplog.text and weights[0] == weights[1]


def test_a_class_with_no_labels_is_unfamiliar_and_unsure(first):
    unfamiliarity, confidence = (read(first.folder / f"map.{kind}.tif") for kind in ("unfamiliar", "confidence"))
    missing = first.classes == WETLAND
    assert roc_auc_score(missing.ravel(), unfamiliarity.ravel()) > 0.9
    assert np.median(unfamiliarity[missing]) > 1 > np.median(unfamiliarity[~missing])
    assert confidence[missing].mean() < 0.5 < np.median(confidence[~missing])
    assert first.made.unfamiliar_share == pytest.approx((unfamiliarity > 1).mean(), abs=0.005)
    assert np.allclose(read(first.folder / "map.probabilities.tif").sum(axis=0), 1, atol=1e-3)


def test_a_plain_map_and_the_reports_give_the_unfamiliar_share(first, tmp_path, capsys):
    app(
        ["predict", str(first.run.folder), "--image", str(first.image), "--out", str(tmp_path / "map.tif")],
        standalone_mode=False,
    )
    assert "of the map is unlike any ground" in capsys.readouterr().out
    assert not (tmp_path / "map.unfamiliar.tif").exists()
    reference = write_squares(tmp_path / "reference.gpkg", draw_squares(first.classes, 3, range(1, 6), seed=5))
    shares = [landcover.report(tmp_path / "map.tif", reference, tmp_path / "report").metrics, first.run.validation]
    assert [each["unfamiliar_share"] for each in shares] == pytest.approx([first.made.unfamiliar_share] * 2, abs=0.03)


def test_unfamiliarity_does_not_depend_on_the_window(first, tmp_path):
    region = write_features(tmp_path / "region.gpkg", [pixel_box(33, 51, 40, 45)])
    landcover.predict(first.run, first.image, tmp_path / "part.tif", region=region, probabilities=True)
    whole = read(first.folder / "map.unfamiliar.tif")[33:73, 51:96]
    assert np.abs(read(tmp_path / "part.unfamiliar.tif") - whole).max() < 0.01


def test_a_clouded_date_is_not_unfamiliar(synthetic, tmp_path, quick_train):
    later = synthetic_image(synthetic.classes, seed=1)
    run = quick_train([synthetic.image, write(tmp_path / "later.tif", later, nodata=0, names=BANDS)], synthetic.labels)
    later[:, :48] = 0
    clouded = write(tmp_path / "clouded.tif", later, nodata=0, names=BANDS)
    landcover.predict(run, [synthetic.image, clouded], tmp_path / "map.tif", probabilities=True)
    assert (read(tmp_path / "map.unfamiliar.tif")[:48] > 1).mean() < 0.05


def test_qgis_shows_the_verdicts_the_unfamiliar_ground_and_the_suggestions(first, second, tmp_path):
    layers = open_in_qgis(second.run.folder / "report" / "report.qgz", tmp_path)["layers"]
    assert all(layer["valid"] for layer in layers.values())
    assert {"Unfamiliar ground", "Your labels, cross-validated"} <= layers.keys()


def test_suggestions_are_spread_out_away_from_labels_and_find_the_missing_class(first, second):
    asked = second.asked
    assert asked["number"].tolist() == list(range(1, 25)) and asked["class"].isna().all()
    points, labels = asked.geometry.to_numpy(), geopandas.read_file(first.labels).union_all()
    assert np.sort(shapely.distance(points[:, None], points))[:, 1].min() >= 8 * 30
    assert shapely.distance(points, labels).min() >= 7 * 30
    on_wetland = first.classes[second.rows, second.cols] == WETLAND
    assert on_wetland[0] and not on_wetland.all()  # the largest gap in the labels first, but not only that
    assert asked["reason"][on_wetland].str.startswith("unfamiliar").mean() > 0.7


def test_suggest_keeps_to_its_region_and_refuses_what_it_cannot_do(first, tmp_path):
    region = write_features(tmp_path / "region.gpkg", [pixel_box(20, 20, 60, 60)])
    path = landcover.suggest(first.run, first.image, tmp_path / "next.gpkg", count=500, region=region).path
    asked = geopandas.read_file(path, layer="suggestions")
    assert 10 < len(asked) < 70 and asked.within(pixel_box(20, 20, 60, 60)).all()
    with pytest.raises(LandcoverError, match="--count runs from 1"):
        landcover.suggest(first.run, first.image, tmp_path / "none.gpkg", count=0)
    with pytest.raises(LandcoverError, match="no unlabelled ground"):
        landcover.suggest(first.run, first.image, tmp_path / "none.gpkg", region=first.labels)


def test_a_later_round_learns_a_new_class_and_says_what_moved(first, second):
    before, after = (open_run(run).info.legend for run in (first.run, second.run))
    assert after.classes[:5] == before.classes and after.names[5] == "wetland"
    assert (names_in(second.made, second.run) == "wetland")[first.classes == WETLAND].mean() > 0.8
    assert second.made.unfamiliar_share < first.made.unfamiliar_share / 2
    moved = {row["name"]: (row["before"], row["after"]) for row in second.run.moved["per_class"]}
    for name in NAMES:
        assert moved[name] == pytest.approx((0.09 * first.made.pixels.get(name, 0), 0.09 * second.made.pixels[name]))
    assert (second.run.folder / "moved" / "change.qgz").exists()


def test_a_later_round_keeps_the_folds_and_the_corrections_and_still_tests_blind(first, second):
    earlier, later = (table[table["file"] == "polygons.gpkg"] for table in (verdicts(first.run), verdicts(second.run)))
    assert earlier["fold"].tolist() == later["fold"].tolist()
    assert later["verdict"].iloc[WRONG] == "contradicted"
    assert "the corrections of run" in set(verdicts(second.run)["file"])
    assert (second.run.folder / "corrections.json").read_text() == (first.run.folder / "corrections.json").read_text()
    plan = json.loads((second.run.folder / "run.json").read_text())
    assert plan["started_from"]["name"] == "run"
    assert "earlier run" not in plan["plan"]["candidates"][0]["committee"]["reason"]


def test_a_later_round_refuses_to_forget(first, tmp_path):
    only_new = write_squares(tmp_path / "new.gpkg", draw_squares(first.classes, 2, seed=7))
    other = write(tmp_path / "other.tif", synthetic_image(first.classes)[:4], names=BANDS[:4])
    for image, labels, options, message in (
        (first.image, only_new, {}, "would forget them"),
        (other, first.labels, {}, "trained on other bands"),
        (first.image, first.labels, {"model": "linear"}, "is a compact model"),
    ):
        with pytest.raises(LandcoverError, match=message):
            landcover.train(image, labels, tmp_path / "run", from_run=first.run, **options)


def test_ground_that_the_earlier_run_trained_on_never_validates(synthetic, tmp_path, quick_train):
    west = np.where(np.arange(112) < 60, synthetic.classes, np.uint8(0))
    earlier = quick_train(synthetic.image, write(tmp_path / "west.tif", west, nodata=0), "earlier", steps=200)
    later = quick_train(synthetic.image, synthetic.labels, from_run=earlier, model="compact", steps=1, last_fit=False)
    seen, scored = trained_mask(earlier, west.shape), read(later.folder / "report" / "confusion.tif") < 255
    assert scored.sum() > 1000 and not (seen & scored).any()
    assert later.validation["overall_accuracy"] > 0.9  # after one step, so from the earlier weights


def test_a_run_starts_another_scene_and_remembers_its_ground(synthetic, run, tmp_path):
    classes = synthetic_classes(160, 192, seed=3)
    image = write(tmp_path / "far.tif", synthetic_image(classes), names=BANDS, transform=shifted(0, 500))
    labels = geopandas.read_file(write_squares(tmp_path / "here.gpkg", draw_squares(classes, 2)))
    labels.set_geometry(labels.translate(500 * 30)).to_file(tmp_path / "far.gpkg")
    later = landcover.train(image, tmp_path / "far.gpkg", tmp_path / "run", from_run=run, steps=3, batch_size=4)
    assert "earlier run" in open_run(later).info.plan["candidates"][0]["committee"]["reason"]
    assert (trained_mask(later, (96, 112)) == trained_mask(run, (96, 112))).all()


def test_a_thin_stroke_in_a_gap_is_unfamiliar(first, tmp_path):
    pixels = synthetic_image(first.classes)
    pixels[:, :30] = 0
    pixels[:, 11, 20:60] = pixels[:, 5:20, 71] = 9000
    image = write(tmp_path / "logo.tif", pixels, names=BANDS, nodata=0)
    landcover.predict(first.run, image, tmp_path / "map.tif", probabilities=True)
    assert (read(tmp_path / "map.unfamiliar.tif")[:30][pixels[0, :30] > 0] > 2).all()

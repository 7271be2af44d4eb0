import json

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import landcover
from landcover import LandcoverError
from landcover.config import TrainConfig
from landcover.mapping.engines.torch_engine import TorchEngine
from landcover.models.device import choose_hardware
from landcover.runs.folder import open_run
from landcover.runs.info import Normalisation
from landcover.runs.statistics import LayerStatistics
from landcover.training import recipes
from landcover.training.augment import add_noise
from landcover.training.bands import Bands, compression_of
from landcover.training.candidates import choose
from landcover.training.inputs import open_inputs
from landcover.training.plan import choose_recipe
from landcover.training.step import Trainer
from landcover.training.traits import Traits, measure_traits
from landcover.training.validation import Scores
from tests.support.programs import missing
from tests.support.synthetic import (
    TRANSFORM,
    pixel_box,
    read,
    synthetic_classes,
    synthetic_image,
    write,
    write_features,
)

ANY_TRAITS = st.builds(
    Traits,
    st.integers(2, 10**10),
    st.integers(2, 10**10),
    st.floats(1, 1000),
    st.floats(0, 1, allow_subnormal=False),  # ONNX Runtime turns those off
    st.booleans(),
    st.integers(1, 300),
    st.integers(1, 12),
    st.none() | st.floats(0.05, 500),
)


def stored(run):
    return json.loads((run.folder / "run.json").read_text())


def pixels_seen(recipe):
    return recipe.steps * recipe.batch_size * recipe.tile_size**2


def test_objects_measure_the_same_as_polygons_and_as_a_raster(synthetic, tmp_path):
    corners = [(row, col) for row in range(0, 90, 15) for col in range(0, 90, 15)]
    codes, classes = [1 + at % 2 for at in range(len(corners))], np.zeros_like(synthetic.classes)
    for (row, col), code in zip(corners, codes, strict=True):
        classes[row : row + 10, col : col + 10] = code
    polygons = write_features(tmp_path / "fields.gpkg", [pixel_box(*at, 10, 10) for at in corners], label=codes)
    drawn, burnt, dense = (
        measure_traits(open_inputs(TrainConfig(synthetic.image, labels)))
        for labels in (polygons, write(tmp_path / "fields.tif", classes, nodata=0), synthetic.labels)
    )
    assert drawn == burnt
    assert (drawn.object_size, drawn.objects, drawn.shared_edges, drawn.has_few_fields) == (10, 36, 0, True)
    assert dense.shared_edges > 0.8 and not dense.has_few_fields


@pytest.mark.parametrize(
    ("traits", "levels", "coarseness", "steps", "last_fit"),
    [
        (Traits(1_200_000, 1_600_000, 6, 0.9, False, 4, 1, 30), 4, 1, 640, False),
        (Traits(24_000_000, 30_000_000, 60, 0.9, False, 6, 1, 30), 4, 1, 2560, False),
        (Traits(100_000, 190_000, 20, 0.1, False, 3, 1, 10), 2, 1, 400, True),
        (Traits(7_000, 10_000, 10, 0.8, False, 65, 5, 10), 3, 1, 500, False),
        (Traits(500, 10**8, 1, 0, True, 6, 1, 30), 4, 1, 240, True),
        (Traits(900, 500_000, 5, 0, False, 4, 1, 0.6), 4, 1, 240, True),
        (Traits(280_000, 480_000, 33, 0.1, False, 4, 1, 0.6), 4, 2, 900, True),
        (Traits(70_000_000, 80_000_000, 56, 0.9, False, 3, 1, None), 3, 4, 3200, False),
    ],
    ids=["dense", "large", "fields", "small", "points", "aerial squares", "aerial", "large aerial"],
)
def test_each_kind_of_data_gets_its_plan(traits, levels, coarseness, steps, last_fit):
    recipe = recipes.recipe_for("compact", traits)
    shape = recipe.architecture.shape
    assert (len(shape.widths), shape.coarseness, recipe.steps, recipe.last_fit) == (levels, coarseness, steps, last_fit)


@given(ANY_TRAITS, st.sampled_from(["compact", "rcnn", "linear", "unet:resnet18"]))
def test_any_data_gets_a_plan_and_quick_is_under_a_fifth_of_it(traits, model):
    normal, quick = (choose_recipe(TrainConfig(model=model, effort=effort), traits) for effort in ("normal", "quick"))
    assert normal.weights is None and quick.architecture == normal.architecture
    assert quick.batch_size >= 2 and 0 < pixels_seen(quick) < pixels_seen(normal) / 5


@given(ANY_TRAITS, st.integers(4, 512))
def test_your_settings_overrule_the_plan_and_tiles_fit_the_network(traits, side):
    recipe = choose_recipe(TrainConfig(steps=7, flips=0.0, last_fit=False, tile_size=side, effort="quick"), traits)
    stride = recipe.architecture.shape.stride
    assert (recipe.steps, recipe.flips, recipe.last_fit) == (7, 0, False)
    assert recipe.tile_size % stride == 0 and 0 <= recipe.tile_size - side < stride


def test_the_plan_is_printed_and_stored_and_an_edit_to_the_network_is_refused(synthetic, tmp_path, caplog):
    run = landcover.train(synthetic.image, synthetic.labels, tmp_path / "run", effort="Quick")
    assert "Plan: compact of 3 levels" in caplog.text and "150 steps of 12 tiles" in caplog.text
    assert "Expected time: about" in caplog.text
    assert run.validation["overall_accuracy"] > 0.95
    info = stored(run)
    (plan,) = info["plan"]["candidates"]
    assert (plan["steps"], info["plan"]["traits"]["labelled_pixels"]) == (150, synthetic.classes.size)
    assert [plan["architecture"]] == info["networks"]
    info["networks"][0]["shape"]["coarseness"] = 2
    (run.folder / "run.json").write_text(json.dumps(info))
    with pytest.raises(LandcoverError, match="'networks' is not as training wrote it"):
        open_run(run)


def agrees_with_torch(run, pixels, mapped):
    halo = open_run(run).info.halo
    padded = np.pad(np.float32(pixels), ((0, 0), (halo, halo), (halo, halo)), constant_values=np.nan)
    engine = TorchEngine(open_run(run), choose_hardware("cpu", "float32"))
    return (engine.decide(padded, np.s_[halo:-halo, halo:-halo], False).outputs + 1 == mapped).mean() > 0.999


def test_large_objects_in_fine_imagery_get_a_coarse_network(tmp_path):
    classes = synthetic_classes(56, 56, classes=3).repeat(4, 0).repeat(4, 1)
    pixels, place = synthetic_image(classes, noise=900), {"transform": TRANSFORM @ TRANSFORM.scale(1 / 50)}
    image, labels = write(tmp_path / "image.tif", pixels, **place), write(tmp_path / "labels.tif", classes, **place)
    run = landcover.train(image, labels, tmp_path / "run", steps=60, batch_size=8)
    assert stored(run)["networks"][0]["shape"]["coarseness"] == 2
    mapped = read(landcover.predict(run, image, tmp_path / "map.tif").path)
    assert (mapped == classes).mean() > 0.93
    assert agrees_with_torch(run, pixels, mapped)


def test_radar_power_enters_as_its_logarithm(tmp_path, quick_train, caplog):
    """The three dark classes lie 7 dB apart, and a bright town squeezes them together."""
    classes = synthetic_classes(classes=4)
    classes[(classes == 4) & (np.indices(classes.shape)[0] > 40)] = 1
    decibels = np.array([-26, -19, -12, 8])[classes - 1] + np.random.default_rng(0).normal(0, 2, (2, *classes.shape))
    power = np.float32(10 ** (decibels / 10))
    image = write(tmp_path / "power.tif", power, names=["VV", "VH"])
    run = quick_train(image, write(tmp_path / "labels.tif", classes), steps=150)
    assert "logarithm of" in caplog.text and len(stored(run)["plan"]["candidates"][0]["logarithm_of"]) == 2
    mapped = read(landcover.predict(run, image, tmp_path / "map.tif").path)
    assert (mapped == classes).mean() > 0.95
    engine = TorchEngine(open_run(run), choose_hardware("cpu", "float32"))
    assert (engine.decide(power, np.s_[:, :], False).outputs + 1 == mapped).mean() > 0.999
    assert compression_of(decibels.ravel()) is None and compression_of(synthetic_image(classes)[3].ravel()) is None


def test_few_radar_labels_get_their_noise_in_the_logarithm():
    values = np.float32(10 ** np.random.default_rng(0).normal(-1.5, 0.7, (5000, 1)))
    statistics = LayerStatistics.measure(values, bands=["VV"], sensor=None, scale=[1], offset=[0], nodata=[None])
    compression = compression_of(values[:, 0])
    dark = np.full((200, 4, 4, 1), 0.01, np.float32)
    add_noise(Bands(Normalisation(dates=[statistics], extras=[]), [compression]))(dark, None, np.random.default_rng(0))
    assert np.log(dark + compression.knee).std() / compression.deviation == pytest.approx(0.35, abs=0.05)


def test_held_out_confusion_teaches_the_loss_only_after_it_has_scored(tmp_path, quick_train, monkeypatch):
    classes = np.array([3, 6, 1], np.uint8)[synthetic_classes(classes=3) - 1]
    image = write(tmp_path / "image.tif", synthetic_image(classes, noise=700))
    seen, step = [], Trainer.step

    def spy(trainer, *batch):
        seen.append(trainer.loss.origin.clone())
        return step(trainer, *batch)

    monkeypatch.setattr(Trainer, "step", spy)
    run = quick_train(image, write(tmp_path / "labels.tif", classes), last_fit=True)
    assert all(torch.equal(origin, seen[0]) for origin in seen[:60])
    counts = torch.tensor(run.validation["confusion"]).float()
    shares = (counts / counts.sum(1, keepdim=True)).fill_diagonal_(0)
    assert shares.max() > 0.1
    torch.testing.assert_close(seen[60] - seen[0], 3 * shares.T, atol=0.03, rtol=0.05)


def scores_of(*wrong):
    """Each candidate is right on 100 pixels, except narrowly wrong on its own slice of them."""
    labels, found = torch.arange(100) % 2, {}
    for number, (spots, lead) in enumerate(wrong):
        logits = torch.eye(2)[labels].T.clone()
        logits[:, spots] = lead * (1 - logits[:, spots])
        found[number] = Scores(logits, labels.byte())
    return found


def test_candidates_join_only_where_that_does_no_harm():
    assert choose(scores_of((np.s_[:10], 0.5), (np.s_[10:20], 0.5))) == [0, 1]
    assert choose(scores_of((np.s_[:60], 9), (np.s_[90:], 0.5))) == [1]
    assert choose(scores_of((np.s_[:10], 0.5), (np.s_[20:80], 9), (np.s_[10:20], 0.5))) == [0, 2]


def test_best_skips_what_it_cannot_download_and_stores_an_ensemble(tmp_path, monkeypatch, caplog):
    def offline(*arguments, **options):
        raise LandcoverError("cannot build the model: no route to the hub\nCheck the network.")

    monkeypatch.setattr("landcover.models.table.build_library_network", offline)
    monkeypatch.setattr("landcover.training.candidates._NOISE", 1)  # every group ties, so the largest wins
    classes = synthetic_classes()
    pixels = synthetic_image(classes, noise=300)
    image, labels = write(tmp_path / "image.tif", pixels), write(tmp_path / "labels.tif", classes)
    run = landcover.train(image, labels, tmp_path / "run", effort="best", steps=40, batch_size=8, last_fit=True)
    assert (
        "skipped candidate 4, unet:tu-resnet18 from imagenet weights: cannot build the model: no route" in caplog.text
    )
    info = stored(run)
    assert [each["kept"] for each in info["plan"]["candidates"]] == [True, True, True, False]
    assert len({json.dumps(network) for network in info["networks"]}) == 3
    assert "model.onnx" in info["checksums"]
    singles = [each["overall_accuracy"] for each in info["plan"]["candidates"][:3]]
    assert run.validation["overall_accuracy"] > np.mean(singles) > 0.7
    assert "among 3 networks" in " ".join(run.validation["notes"])
    assert agrees_with_torch(run, pixels, read(landcover.predict(run, image, tmp_path / "map.tif").path))


@pytest.mark.parametrize(("name", "is_compressed"), [("VV", True), ("Gamma0_vh", True), ("nir", False), (None, False)])
def test_speckled_farmland_is_known_as_radar_by_its_band_name(name, is_compressed):
    power = np.random.default_rng(0).gamma(2, 0.05, 10_000).astype(np.float32) - 0.004
    assert power.min() < 0
    assert (compression_of(power, name) is not None) == is_compressed


@pytest.mark.slow
def test_best_can_keep_a_pretrained_network_beside_compact_ones(synthetic, tmp_path, monkeypatch):
    monkeypatch.setattr("landcover.training.candidates._NOISE", 1)
    run = landcover.train(synthetic.image, synthetic.labels, tmp_path / "run", effort="best", steps=30, batch_size=3)
    info = stored(run)
    if "skipped" in info["plan"]["candidates"][-1]:
        missing("the ImageNet weights cannot be downloaded")
    assert info["model"] == "compact + compact + compact + unet:tu-resnet18" and "model.onnx" in info["checksums"]
    assert (read(landcover.predict(run, synthetic.image, tmp_path / "map.tif").path) == synthetic.classes).mean() > 0.85

import json
import shutil

import geopandas
import numpy as np
import pytest
import rasterio.features
import safetensors.torch
import torch
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import landcover
from landcover import LandcoverError
from landcover.training.step import Trainer
from landcover.training.validation import Scores
from tests.support.synthetic import (
    BANDS,
    NAMES,
    TRANSFORM,
    pixel_box,
    pixel_point,
    read,
    shifted,
    synthetic_classes,
    synthetic_image,
    write,
    write_features,
)


def weights_of(run):
    return (run.folder / "weights.safetensors").read_bytes()


def validation_mask(run, shape=(96, 112)):
    blocks = geopandas.read_file(run.folder / "split.gpkg", layer="blocks").query("split == 'validation'")
    return rasterio.features.geometry_mask(blocks.geometry, shape, TRANSFORM, invert=True)


def agreement(run, image, classes, tmp_path, **options):
    return (read(landcover.predict(run, image, tmp_path / "map.tif", overwrite=True, **options).path) == classes).mean()


def test_the_run_folder(run, synthetic):
    info = json.loads((run.folder / "run.json").read_text())
    held = validation_mask(run)
    assert (info["format_version"], info["bands"], info["resolution"]) == (5, BANDS, 30)
    assert_allclose(info["normalisation"]["dates"][0]["mean"], synthetic.pixels[:, ~held].mean(axis=1), rtol=1e-3)
    assert 0.12 < held.mean() < 0.3
    assert run.validation["title"] == "Validation report"
    assert run.validation["pixels"]["scored"] == held.sum()
    assert run.validation["overall_accuracy"] > 0.9
    history = json.loads((run.folder / "history.json").read_text())
    (best,) = (entry for entry in history["history"] if entry["step"] == history["best_step"])
    assert run.validation["mean_iou"] == pytest.approx(best["mean_iou"], abs=0.002)
    assert not np.allclose(best["costs"], 1)
    assert not list(synthetic.folder.glob("*.partial"))
    assert b"landcover/models" not in (run.folder / "model.onnx").read_bytes()


@pytest.mark.parametrize(
    ("last", "kept"),
    [([[70, 20], [1, 9]], 5), ([[90, 0], [9, 1]], 6), ([[80, 10], [0, 10]], 6), ([[85, 5], [5, 5]], 6)],
    ids=["worse on both", "lower mean IoU", "higher mean IoU", "a tie"],
)
def test_an_earlier_checkpoint_must_win_on_both_scores(tmp_path, quick_train, monkeypatch, last, kept):
    confusions = iter([[[50, 40], [5, 5]]] * 4 + [[[85, 5], [5, 5]], last])
    monkeypatch.setattr(Scores, "confusion", lambda scores: np.array(next(confusions)))
    classes = synthetic_classes(classes=2)
    image, labels = write(tmp_path / "image.tif", synthetic_image(classes)), write(tmp_path / "labels.tif", classes)
    run = quick_train(image, labels, steps=6)
    assert json.loads((run.folder / "history.json").read_text())["best_step"] == kept


@pytest.mark.parametrize("last_fit", [False, True])
def test_validation_labels_reach_the_loss_only_in_a_last_fit(synthetic, tmp_path, quick_train, monkeypatch, last_fit):
    rows, cols = np.indices(synthetic.classes.shape, np.uint16)
    image = write(
        tmp_path / "image.tif", np.stack([rows, cols, *synthetic.pixels]), nodata=60000
    )  # each pixel says where it is
    seen, step = [], Trainer.step

    def spy(trainer, pixels, labels, lr_factor):
        seen.append((pixels[:, 0][labels != 255].long(), pixels[:, 1][labels != 255].long(), labels[labels != 255]))
        return step(trainer, pixels, labels, lr_factor)

    monkeypatch.setattr(Trainer, "step", spy)
    run = quick_train(image, synthetic.labels, last_fit=last_fit)
    held = validation_mask(run)
    for row, col, classes in seen:
        assert_array_equal(synthetic.classes[row, col], classes + 1)
    assert not any(held[row, col].any() for row, col, _ in seen[:60])
    assert any(held[row, col].any() for row, col, _ in seen[60:]) == last_fit
    assert run.validation["pixels"]["scored"] == held.sum()


def test_the_seed_decides_the_model_and_the_disk_cache_does_not(synthetic, quick_train, caplog):
    options = {"model": "compact", "steps": 6, "batch_size": 4, "augment": ["RandomBrightnessContrast"]}
    changes = [{}, {"memory_gb": 1e-5}, {"seed": 1}]
    first, cached, other = (
        weights_of(quick_train(synthetic.image, synthetic.labels, f"run{at}", **options, **change))
        for at, change in enumerate(changes)
    )
    assert first == cached != other
    assert "cached on disk" in caplog.text


def test_rare_and_absent_classes(synthetic, tmp_path, quick_train):
    classes = synthetic.classes.clip(1, 4)
    classes[1:3, 1:3] = 5
    image = write(tmp_path / "image.tif", synthetic_image(classes))
    run = quick_train(image, write(tmp_path / "labels.tif", classes), legend="enc6", steps=150)
    notes = " ".join(run.validation["notes"])
    assert "never predicted: wetland" in notes
    assert "Could not be validated, for lack of reference pixels: barren" in notes
    assert [row["iou"] is None for row in run.validation["per_class"]] == [False] * 4 + [True] * 2
    mapped = read(landcover.predict(run, synthetic.image, tmp_path / "map.tif").path)
    assert mapped.max() == 5
    assert (mapped[synthetic.classes == 5] == 5).mean() > 0.9


def test_polygons_are_split_whole_and_train_a_useful_model(synthetic, tmp_path, quick_train):
    spots = [
        (row, col)
        for row in range(0, 92, 7)
        for col in range(0, 108, 7)
        if np.ptp(synthetic.classes[row : row + 3, col : col + 3]) == 0
    ][::3]
    names = [NAMES[synthetic.classes[spot] - 1] for spot in spots]
    labels = write_features(
        tmp_path / "labels.gpkg",
        [pixel_box(*spot, 3, 3) for spot in spots] + [pixel_box(500, 0, 3, 3)],
        label=[*names, "water"],
    )
    run = quick_train(synthetic.image, labels, legend="enc6", steps=150)
    held = geopandas.read_file(run.folder / "split.gpkg", layer="feature_centres").query("split == 'validation'")
    assert run.validation["pixels"]["scored"] == 9 * len(held) > 0
    assert f"of {len(spots) + 1} features (left out: 1 outside the imagery)" in " ".join(run.validation["notes"])
    assert agreement(run, synthetic.image, synthetic.classes, tmp_path) > 0.85


def test_one_point_a_class_trains_without_validation(synthetic, tmp_path, quick_train):
    points = [pixel_point(*np.argwhere(synthetic.classes == code)[0]) for code in (1, 5)]
    run = quick_train(synthetic.image, write_features(tmp_path / "two.geojson", points, label=[1, 5]))
    assert run.validation["overall_accuracy"] is None
    assert agreement(run, synthetic.image, synthetic.classes, tmp_path) == pytest.approx(
        np.isin(synthetic.classes, (1, 5)).mean(), abs=0.01
    )


def test_an_image_smaller_than_a_tile(tmp_path, quick_train):
    classes = np.repeat([[1] * 6 + [5] * 7], 11, axis=0).astype(np.uint8)
    image = write(tmp_path / "image.tif", synthetic_image(classes))
    run = quick_train(image, write(tmp_path / "labels.tif", classes), model="compact", steps=40, batch_size=4)
    assert agreement(run, image, classes, tmp_path) > 0.95


def test_tiles_in_two_zones_and_an_extra_layer(synthetic, tmp_path, quick_train):
    """Only elevation tells the two classes apart."""
    east, west = (
        rasterio.transform.from_origin(226_000, 3_990_000, 30, 30),
        rasterio.transform.from_origin(760_000, 3_990_000, 30, 30),
    )
    high = (synthetic.classes > 3).astype(np.uint8)
    for name, place in {"a": {"transform": east}, "b": {"crs": "EPSG:32617", "transform": west}}.items():
        write(tmp_path / "image" / f"{name}.tif", synthetic_image(np.ones_like(high)), **place)
        write(tmp_path / "heights" / f"{name}.tif", high.astype(np.float32) * 3, **place)
        write(tmp_path / "labels" / f"{name}.tif", high, **place)
    run = quick_train(tmp_path / "image", tmp_path / "labels", extra=tmp_path / "heights")
    assert run.validation["overall_accuracy"] > 0.98
    assert geopandas.read_file(run.folder / "split.gpkg").labelled_pixels.sum() == 2 * high.size
    with pytest.raises(LandcoverError, match="trained with 1 --extra, but 0"):
        landcover.predict(run, tmp_path / "image", tmp_path / "map.tif")


@pytest.mark.parametrize("masks", ["colours", "palette"])
def test_pictures_with_no_georeferencing(tmp_path, quick_train, masks):
    colours = np.array([[0, 0, 255], [255, 0, 0], [0, 128, 0]], np.uint8)
    for folder in ("images", "masks"):
        (tmp_path / folder).mkdir()
    truth = [synthetic_classes(40 + at, 50, seed=at, classes=3) for at in range(5)]
    for at, classes in enumerate(truth):
        Image.fromarray((synthetic_image(classes)[1:4] // 20).astype(np.uint8).transpose(1, 2, 0)).save(
            tmp_path / "images" / f"img_{at}.png"
        )
        mask = Image.fromarray(colours[classes - 1] if masks == "colours" else classes)
        if masks == "palette":
            mask.putpalette([0, 0, 0, *colours.ravel()])
        mask.save(tmp_path / "masks" / f"mask_00{at}.png")
    run = quick_train(tmp_path / "images", tmp_path / "masks", last_fit=False)
    with pytest.raises(landcover.LandcoverError, match="no georeferencing to place a region by"):
        landcover.predict(run, tmp_path / "images", tmp_path / "maps", region=(1, 1, 20, 20))
    landcover.predict(run, tmp_path / "images", tmp_path / "maps")
    for at, classes in enumerate(truth):
        with rasterio.open(tmp_path / "maps" / f"img_{at}.tif") as made:
            shown = np.array([made.colormap(1)[code][:3] for code in range(4)])[made.read(1)]
        assert (shown == colours[classes - 1]).all(axis=-1).mean() > 0.97
    report = landcover.report(tmp_path / "maps", tmp_path / "masks", tmp_path / "report")
    assert report.metrics["pixels"]["scored"] == run.validation["pixels"]["scored"]


@pytest.mark.parametrize(("model", "steps"), [("compact", 80), pytest.param("rcnn", 70, marks=pytest.mark.slow)])
def test_classes_that_differ_only_in_the_order_of_their_seasons(tmp_path, quick_train, model, steps):
    classes = synthetic_classes(64, 64, classes=3)
    seasons = [
        synthetic_image(np.array([3, 4, 5], np.uint8)[(classes + season) % 3], seed=season) for season in range(3)
    ]
    dates = [write(tmp_path / f"{at}.tif", pixels, nodata=0) for at, pixels in enumerate(seasons)]
    run = quick_train(
        dates, write(tmp_path / "labels.tif", classes), model=model, steps=steps, batch_size=6, tile_size=16
    )
    assert agreement(run, dates, classes, tmp_path) > 0.93
    assert agreement(run, dates[1:] + dates[:1], classes, tmp_path) > 0.93  # put back in order
    seasons[1][:, :40] = 0
    write(dates[1], seasons[1], nodata=0)
    assert agreement(run, dates, classes, tmp_path) > 0.88


def test_a_named_cost_makes_that_mistake_rarer(tmp_path, quick_train):
    classes = np.array([3, 6], np.uint8)[synthetic_classes(classes=2) - 1]
    image = write(tmp_path / "image.tif", synthetic_image(classes, noise=900))
    labels = write(tmp_path / "labels.tif", classes)
    costs = [[], [{"reference": "Wetland", "mapped": "forest", "cost": 3}]]
    plain, costly = (
        quick_train(image, labels, f"run{at}", legend="enc6", costs=cost).validation["confusion"][5][2]
        for at, cost in enumerate(costs)
    )
    assert costly < 0.6 * plain


@pytest.mark.parametrize("loss", ["matrix", "mpce-paper", "hinge"])
def test_confidence_is_calibrated_on_other_ground(tmp_path, quick_train, loss):
    files = []
    for seed in (0, 1):
        classes = synthetic_classes(200, 200, seed)
        files.append(
            [
                write(tmp_path / f"{name}{seed}.tif", values, transform=shifted(300 * seed, 0))
                for name, values in (("image", synthetic_image(classes, seed, 600)), ("labels", classes))
            ]
        )
    run = quick_train(*files[0], loss=loss, steps=200)
    landcover.predict(run, files[1][0], tmp_path / "map.tif", probabilities=True)
    metrics = landcover.report(tmp_path / "map.tif", files[1][1], tmp_path / "report").metrics
    assert metrics["overall_accuracy"] < 0.9
    assert metrics["calibration_error"] < 0.04


def test_corrections_overrule_the_labels(synthetic, tmp_path, quick_train):
    wrong = np.where(synthetic.classes == 6, np.uint8(3), synthetic.classes)
    outlines = [
        shape for shape, _ in rasterio.features.shapes(synthetic.classes, synthetic.classes == 6, transform=TRANSFORM)
    ]
    shapes = geopandas.GeoDataFrame.from_features(
        [{"geometry": shape, "properties": {}} for shape in outlines]
    ).geometry
    corrections = write_features(tmp_path / "fixes.gpkg", shapes, label=["wetland"] * len(shapes))
    run = quick_train(
        synthetic.image, write(tmp_path / "labels.tif", wrong), legend="enc6", corrections=corrections, steps=150
    )
    assert agreement(run, synthetic.image, synthetic.classes, tmp_path) > 0.97


def test_albumentations_move_labels_with_pixels(synthetic, quick_train):
    augment = [{"Affine": {"rotate": [-40, 40], "translate_percent": 0.3, "p": 1}}, "horizontalflip"]
    assert (
        quick_train(
            synthetic.image, synthetic.labels, augment=augment, tile_size=16, batch_size=8, steps=100
        ).validation["overall_accuracy"]
        > 0.93
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "matrx"}, "Did you mean 'matrix'"),
        ({"model": "compat"}, "Did you mean 'compact'"),
        ({"model": "compact-strided"}, "only opens runs"),
        ({"matrix": {"bound": 1}}, "bound lies above 1"),
        ({"matrix": {"form": "hinge"}}, "matrix.form cannot be 'hinge'"),
        ({"costs": {"reference": 6, "maped": 3}}, "Did you mean 'mapped'"),
        ({"model": "forest"}, "landcover compare"),
        ({"model": "unet:resnet19"}, "Did you mean 'resnet18'"),
        ({"weights": "imagenet"}, "no pretrained weights"),
        ({"device": "cuda:99"}, "no cuda:99 device"),
        ({"effort": "hard"}, "effort cannot be 'hard'"),
        ({"steps": 0}, "steps cannot be 0"),
        ({"stepz": 3}, "Did you mean 'steps'"),
        ({"augment": ["HorizontalFlop"]}, "Did you mean 'horizontalflip'"),
        ({"augment": [{"GaussNoise": {"sigma": 1}}]}, "GaussNoise cannot be used"),
        ({"augment": [{"Resize": {"height": 5, "width": 5}}]}, "changes the tile's size"),
        ({"costs": [{"reference": "wetlnd", "mapped": "forest"}], "legend": "enc6"}, "Did you mean 'wetland'"),
        ({"costs": [{"reference": 6, "mapped": 3, "cost": 9}]}, "below the bound"),
        ({"costs": [{"reference": 6, "mapped": 3}], "loss": "ce"}, "`costs` would do nothing"),
        ({"matrix": {"strength": 2}, "loss": "matrix-poster"}, "`matrix.strength` would do nothing"),
        ({"mpce_floor": 0.5}, "`mpce_floor` would do nothing"),
    ],
)
def test_bad_settings_leave_nothing_behind(synthetic, tmp_path, quick_train, options, message):
    with pytest.raises(LandcoverError, match=message):
        quick_train(synthetic.image, synthetic.labels, **options)
    assert list(tmp_path.iterdir()) == []


def test_data_that_cannot_train(synthetic, tmp_path, quick_train):
    stack = write(tmp_path / "stack.tif", np.concatenate([synthetic.pixels, synthetic.classes[None]]))
    with pytest.raises(LandcoverError, match="both as imagery and as labels"):
        quick_train(stack, stack, label_band=7)
    with pytest.raises(LandcoverError, match=r"one.tif gives a single class"):
        quick_train(synthetic.image, write(tmp_path / "one.tif", np.ones_like(synthetic.classes)))
    with pytest.raises(LandcoverError, match=r"blank.tif is all cloud or nodata"):
        quick_train(write(tmp_path / "blank.tif", synthetic.pixels * 0, nodata=0), synthetic.labels)


def test_a_loss_that_turns_nan_keeps_the_last_good_checkpoint(synthetic, tmp_path, quick_train, monkeypatch):
    calls, step = [], Trainer.step

    def diverge(trainer, pixels, labels, lr_factor):
        calls.append(lr_factor)
        return step(trainer, pixels, labels, lr_factor if len(calls) < 25 else float("nan"))

    monkeypatch.setattr(Trainer, "step", diverge)
    with pytest.raises(LandcoverError, match=r"stopped being a number by step 30\. The last good checkpoint is kept"):
        quick_train(synthetic.image, synthetic.labels)
    (checkpoint,) = tmp_path.rglob("*.safetensors")
    assert all(tensor.isfinite().all() for tensor in safetensors.torch.load_file(checkpoint).values())
    assert not (tmp_path / "run").exists()


def test_running_out_of_memory_halves_the_batch(synthetic, quick_train, monkeypatch):
    step = Trainer.step

    def small_card(trainer, pixels, labels, lr_factor):
        if len(pixels) > 8:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return step(trainer, pixels, labels, lr_factor)

    monkeypatch.setattr(Trainer, "step", small_card)
    assert (
        json.loads((quick_train(synthetic.image, synthetic.labels).folder / "run.json").read_text())["config"][
            "batch_size"
        ]
        == 8
    )


def test_overwriting_needs_the_flag_and_spares_other_files(synthetic, run, tmp_path, quick_train):
    shutil.copytree(run.folder, tmp_path / "run")
    (tmp_path / "run" / "notes.txt").write_text("mine")
    with pytest.raises(LandcoverError, match="--overwrite"):
        quick_train(synthetic.image, synthetic.labels)
    assert weights_of(quick_train(synthetic.image, synthetic.labels, overwrite=True)) != weights_of(run)
    assert (tmp_path / "run" / "notes.txt").read_text() == "mine"
    with pytest.raises(LandcoverError, match="holds the input"):
        landcover.train(synthetic.image, synthetic.labels, synthetic.folder, overwrite=True)


def test_flags_overrule_the_config_whose_paths_start_beside_it(synthetic, tmp_path):
    shutil.copy(synthetic.image, tmp_path)
    (tmp_path / "job.yaml").write_text(
        f"Image: image.tif\nlabels: '{synthetic.labels}'\nout: run\nmodel: Linear\nsteps: 900\nbatch-size: 4\nseed:\n"
    )
    config = json.loads((landcover.train(config=tmp_path / "job.yaml", steps=7).folder / "run.json").read_text())[
        "config"
    ]
    assert (config["steps"], config["batch_size"], config["model"], config["seed"]) == (7, 4, "linear", 0)
    (tmp_path / "job.yaml").write_text("matrix:\n  decai: 0.1")
    with pytest.raises(LandcoverError, match=r"job.yaml: unknown setting 'decai'. Did you mean 'decay'"):
        landcover.train(config=tmp_path / "job.yaml")


def test_a_failed_export_is_reported_and_the_model_is_kept(synthetic, tmp_path, quick_train, monkeypatch, caplog):
    def fail(*arguments, **options):
        raise RuntimeError("no rule for this layer")

    monkeypatch.setattr(torch.onnx, "export", fail)
    run = quick_train(synthetic.image, synthetic.labels)
    assert [
        "no rule for this layer" in record.message for record in caplog.records if record.levelname == "WARNING"
    ] == [True]
    assert agreement(run, synthetic.image, synthetic.classes, tmp_path) > 0.9
    with pytest.raises(LandcoverError, match="no ONNX form: no rule for this layer"):
        landcover.export(run, tmp_path / "model.onnx")

import csv
import shutil
import sqlite3
import subprocess
import sys

import geopandas
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from sklearn.metrics import confusion_matrix

import landcover
from landcover import LandcoverError
from tests.support.programs import QGIS_VERSIONS, open_in_qgis
from tests.support.synthetic import NAMES, pixel_box, read, shifted, synthetic_classes, write, write_features

ODD_NAMES = ["Marécage <b>salé</b>", "A & \"B\" 'C'", "=1+1", "</style><script>alert(1)</script>", "{{ 7*7 }}", "]]>"]


def rows_of(path):
    return list(csv.reader(path.read_text("utf-8-sig").splitlines()))


def colours_in(picture):
    pixels = np.array(Image.open(picture).convert("RGBA")).reshape(-1, 4)
    return {"#" + bytes(colour[:3]).hex() for colour in np.unique(pixels[pixels[:, 3] == 255], axis=0)}


def test_another_tools_map_across_several_windows(tmp_path):
    truth = synthetic_classes(1100, 1200)
    truth[990:1090, 990:1090] = 6
    mapped = np.roll(truth, 1, axis=0)
    mapped[1000:1080, 1000:1070] = 3  # over the corner where four windows meet
    mapped[:7], truth[:, :5] = 0, 0
    nlcd = write(tmp_path / "map.tif", np.array([0, 11, 22, 41, 82, 31, 95], np.uint8)[mapped], nodata=0)
    report = landcover.report(
        nlcd, write(tmp_path / "truth.tif", truth), tmp_path / "report", legend="enc6", map_legend="nlcd"
    )
    both = (mapped > 0) & (truth > 0)
    expected = confusion_matrix(truth[both], mapped[both])
    assert report.metrics["classes"][5] == {"code": 6, "name": "wetland"}
    assert report.metrics["confusion"] == expected.tolist()
    assert report.metrics["pixels"]["reference_without_map"] == 7 * 1195
    assert (
        report.metrics["intervals"]["overall_accuracy"][0]
        < report.overall_accuracy
        < report.metrics["intervals"]["overall_accuracy"][1]
    )
    assert rows_of(report.folder / "confusion.csv")[::6] == [
        ["reference (rows) \\ map (columns)", *NAMES],
        ["wetland", *map(str, expected[5])],
    ]
    assert_array_equal(
        read(report.folder / "confusion.tif"), np.where(both, (10 * truth + mapped) * (truth != mapped), 255)
    )
    worst = geopandas.read_file(report.folder / "confusion.gpkg", layer="confused_patches").iloc[0]
    assert (worst.reference, worst.mapped, worst.hectares) == ("wetland", "forest", pytest.approx(80 * 70 * 0.09))
    assert worst.geometry.equals(pixel_box(1000, 1000, 80, 70))
    assert geopandas.read_file(report.folder / "confusion.gpkg", layer="block_accuracy").pixels.sum() == both.sum()


def test_absent_classes_are_undefined_and_a_missed_class_is_zero(tmp_path):
    files = [
        write(tmp_path / f"{name}.tif", np.array([values], np.uint8))
        for name, values in (("map", [1, 1, 1, 3]), ("truth", [1, 1, 2, 1]))
    ]
    report = landcover.report(*files, tmp_path / "report", legend="enc6", map_legend="enc6")
    figures = [
        [row[key] for key in ("users_accuracy", "producers_accuracy", "iou")] for row in report.metrics["per_class"]
    ]
    assert figures[1:4] == [[None, 0, 0], [0, None, None], [None, None, None]]
    assert report.mean_iou == 0.25


def test_training_pixels_are_left_out_even_of_a_renamed_map(synthetic, run, mapped, tmp_path):
    alone = shutil.copy(mapped, tmp_path / "renamed.tif")
    metrics = landcover.report(alone, synthetic.labels, tmp_path / "default").metrics
    assert metrics["confusion"] == run.validation["confusion"]
    assert metrics["pixels"]["left_out_as_training"] + metrics["pixels"]["scored"] == synthetic.classes.size
    everything = landcover.report(alone, synthetic.labels, tmp_path / "all", include_training=True).metrics
    assert (everything["title"], everything["pixels"]["scored"]) == (
        "Training accuracy: not a test",
        synthetic.classes.size,
    )
    trained_only = np.where(read(run.folder / "report" / "confusion.tif") == 255, synthetic.classes, np.uint8(0))
    with pytest.raises(LandcoverError, match="trained on every pixel"):
        landcover.report(alone, write(tmp_path / "trained.tif", trained_only, nodata=0), tmp_path / "none")


def test_unlabelled_ground_in_the_training_image_is_scored(synthetic, tmp_path, quick_train):
    half = write(tmp_path / "half.tif", synthetic.classes[:48])
    landcover.predict(quick_train(synthetic.image, half, last_fit=True), synthetic.image, tmp_path / "map.tif")
    assert (
        landcover.report(tmp_path / "map.tif", synthetic.labels, tmp_path / "report").metrics["pixels"]["scored"]
        == 48 * 112
    )


def test_a_reference_in_another_scheme_or_place_is_refused(synthetic, mapped, tmp_path):
    ccap = write(tmp_path / "ccap.tif", np.array([21, 2, 3, 4, 5, 6], np.uint8)[synthetic.classes - 1])
    with pytest.raises(LandcoverError, match=r"(?s)ccap.tif.*21.*--legend ccap"):
        landcover.report(mapped, ccap, tmp_path / "report")
    with pytest.raises(LandcoverError, match="do not overlap"):
        landcover.report(
            mapped, write(tmp_path / "far.tif", synthetic.classes, transform=shifted(500, 0)), tmp_path / "report"
        )
    assert not list(tmp_path.glob("report*"))


def test_chosen_polygons_get_no_interval(synthetic, tmp_path):
    polygons = write_features(tmp_path / "few.gpkg", [pixel_box(0, 0, 4, 4), pixel_box(80, 90, 4, 4)], label=[1, 2])
    assert (
        "chosen places"
        in landcover.report(synthetic.labels, polygons, tmp_path / "report").metrics["intervals"]["explanation"]
    )


def test_a_label_error_is_found_corrected_and_never_overwritten(synthetic, mapped, tmp_path, quick_train, caplog):
    wrong = synthetic.classes.copy()
    row, col = next(
        spot
        for spot in np.argwhere(wrong == 1)
        if (wrong[spot[0] : spot[0] + 8, spot[1] : spot[1] + 8] == 1).sum() == 64
    )
    wrong[row : row + 8, col : col + 8] = 5
    labels = write(tmp_path / "wrong.tif", wrong)
    package = landcover.report(mapped, labels, tmp_path / "report").folder / "confusion.gpkg"
    suspects = geopandas.read_file(package, layer="label_errors")
    assert (suspects.reference[0], suspects.mapped[0]) == ("barren", "water")
    suspects.loc[0, "corrected"] = "water"
    suspects.to_file(package, layer="label_errors")
    run = quick_train(synthetic.image, labels, legend="enc6", corrections=package)
    assert (read(run.folder / "report" / "reference.tif") != wrong).sum() == suspects.pixels[0] > 50
    with pytest.raises(LandcoverError, match=r"confusion.gpkg has been edited"):
        landcover.report(mapped, labels, tmp_path / "report", overwrite=True)


@pytest.fixture(scope="module")
def odd_report(synthetic, tmp_path_factory):
    folder = tmp_path_factory.mktemp("odd")
    with (folder / "legend.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("value", "class"), *enumerate(ODD_NAMES, 1)])
    shifted_map = write(folder / "map.tif", np.roll(synthetic.classes, 3, axis=0))
    return landcover.report(
        shifted_map,
        synthetic.labels,
        folder / "report",
        legend=folder / "legend.csv",
        map_legend=folder / "legend.csv",
        image=synthetic.image,
    )


def test_odd_names_stay_text_in_the_page_and_tables(odd_report, open_page):
    page = open_page(odd_report.folder / "report.html")
    assert page.locator("#classes th[scope=row]").all_inner_texts() == ODD_NAMES
    assert page.locator("b, script").count() == 0
    assert rows_of(odd_report.folder / "confusion.csv")[0][1:] == [
        f"'{name}" if name[0] == "=" else name for name in ODD_NAMES
    ]
    with sqlite3.connect(odd_report.folder / "confusion.gpkg") as package:
        assert [name for (name,) in package.execute("select name from class_accuracy")] == ODD_NAMES


@pytest.mark.parametrize("version", QGIS_VERSIONS)
def test_odd_names_stay_text_in_qgis(odd_report, tmp_path, version):
    layer = open_in_qgis(odd_report.folder / "map.tif", tmp_path, version)
    assert [label for label, _ in layer["legend"]] == ODD_NAMES
    if version == "current":
        assert [row[2] for row in layer["attribute_table"]] == ODD_NAMES


@pytest.mark.parametrize("version", QGIS_VERSIONS)
def test_the_project_opens_styled_after_a_move(run, tmp_path, version):
    moved = shutil.copytree(run.folder / "report", tmp_path / "else where é")
    hidden = run.folder.joinpath("report").rename(run.folder / "hidden")
    try:
        project = open_in_qgis(moved / "report.qgz", tmp_path / "pictures", version)
    finally:
        hidden.rename(run.folder / "report")
    layers = project["layers"]
    assert project["opened"] and project["crs"] == "EPSG:32618"
    assert all(layer["valid"] for layer in layers.values())
    assert {name: layer["renderer"] for name, layer in layers.items()} == {
        "Largest confused patches": "categorizedSymbol",
        "Accuracy by block": "graduatedSymbol",
        "Likely label errors": "categorizedSymbol",
        "Confusion": "paletted",
        "Map": "paletted",
        "Map, faded": "paletted",
        "Unfamiliar ground": "singlebandpseudocolor",
        "Reference": "paletted",
        "Confidence": "singlebandpseudocolor",
        "True colour (bands 3, 2, 1)": "multibandcolor",
        "False colour (bands 4, 3, 2)": "multibandcolor",
        "Confusion matrix": None,
        "Accuracy by class": None,
    }
    assert [label for label, _ in layers["Map"]["legend"]] == NAMES
    assert colours_in(layers["Map"]["picture"]) == {colour for _, colour in layers["Map"]["legend"]}
    pairs = [f"{pair['reference']} mapped as {pair['mapped']}" for pair in run.validation["confused_pairs"]]
    assert [label for label, _ in layers["Confusion"]["legend"]] == [*pairs, "correct"]
    assert layers["Confusion"]["legend"][0][1] in colours_in(project["picture"])
    assert min(len(colours_in(layers[name]["picture"])) for name in ("Confidence", "True colour (bands 3, 2, 1)")) > 20
    worst = geopandas.read_file(moved / "confusion.gpkg", layer="confused_patches").iloc[0]
    west, south, east, north = project["bookmarks"][f"01 {worst.confusion}"]
    assert west < worst.geometry.centroid.x < east and south < worst.geometry.centroid.y < north


@pytest.mark.parametrize("version", QGIS_VERSIONS)
def test_geopackages_carry_their_styles_and_drop_downs(odd_report, mapped, tmp_path, version):
    patches = open_in_qgis(f"{odd_report.folder / 'confusion.gpkg'}|layername=confused_patches", tmp_path, version)
    assert patches["renderer"] == "categorizedSymbol" and " mapped as " in patches["legend"][0][0]
    points = open_in_qgis(landcover.sample(mapped, tmp_path / "points.gpkg").path, tmp_path, version)
    assert points["choices"]["reference"][1:] == NAMES
    assert "#ff00ff" in colours_in(points["picture"])


def test_the_page_of_a_run(run, open_page):
    page = open_page(run.folder / "report" / "report.html")
    assert page.title() == "Validation report"
    assert f"{100 * run.validation['overall_accuracy']:.1f}" in page.inner_text("#summary")
    assert "no independent test" in page.inner_text("#summary")
    assert [int(cell.replace(",", "")) for cell in page.locator("#counts td[style]").all_inner_texts()] == np.ravel(
        run.validation["confusion"]
    ).tolist()
    titles = set(page.locator(".chart strong").all_inner_texts())
    assert titles >= {
        "Reliability",
        "Validation scores",
        "Cost of the same mistakes",
        "Spectra: median and middle half",
    }
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0) && document.images.length > 4")
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
    assert page.pdf().startswith(b"%PDF")


def test_report_and_predict_do_not_import_torch(synthetic, run, tmp_path):
    script = (
        "import sys, landcover; run, image, labels, out = sys.argv[1:]\n"
        "landcover.predict(run, image, out + '/map.tif', device='cpu'); "
        "landcover.report(out + '/map.tif', labels, out + '/report')\n"
        "landcover.inspect(image, labels, out + '/look.png'); sys.exit('torch' in sys.modules)"
    )
    assert (
        subprocess.run(
            [sys.executable, "-c", script, run.folder, synthetic.image, synthetic.labels, tmp_path]
        ).returncode
        == 0
    )

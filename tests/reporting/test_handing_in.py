"""Layouts, figures, methods, and the project that a sample is labelled in."""

import json

import geopandas
import numpy as np
import pytest
from PIL import Image

import landcover
from landcover.legend.colours import KNOWN_COLOURS
from tests.assessment.test_samples import label_from
from tests.support.programs import open_in_qgis, run_in_qgis_window
from tests.support.synthetic import NAMES, pixel_box, write


def holds_colours(picture, colours):
    pixels = np.asarray(Image.open(picture).convert("RGB"))
    return all((pixels == list(bytes.fromhex(colour[1:]))).all(axis=-1).sum() > 1000 for colour in colours)


@pytest.fixture(scope="module")
def report(synthetic, mapped, tmp_path_factory):
    return landcover.report(
        mapped, synthetic.labels, tmp_path_factory.mktemp("figures") / "report", image=synthetic.image
    )


@pytest.mark.parametrize("version", ["debian", "current"])
def test_a_map_and_a_report_have_a_print_layout(mapped, report, tmp_path, version):
    for project in (mapped.with_suffix(".qgz"), report.folder / "report.qgz"):
        (layout,) = open_in_qgis(project, tmp_path / project.stem, version)["layouts"]
        assert layout["legend"] == NAMES and layout["has_grid"] and layout["linked"] == [True, True]
        assert layout["extent"] == pytest.approx(pixel_box(0, 0, 96, 112).bounds, abs=1)
        assert holds_colours(layout["picture"], KNOWN_COLOURS.values())


def test_a_report_holds_figures_to_print(report):
    assert holds_colours(report.folder / "map.png", KNOWN_COLOURS.values())
    for name in ("map", "confusion"):
        assert Image.open(report.folder / f"{name}.png").info["dpi"] == pytest.approx((300, 300), abs=0.1)
        assert (report.folder / f"{name}.pdf").read_bytes().startswith(b"%PDF")


def test_the_methods_say_what_was_done_and_no_more(synthetic, mapped, report, tmp_path, open_page):
    text = (report.folder / "methods.txt").read_text("utf-8")
    for fact in ("6 classes", "6 bands of imagery at 30 m (image.tif)", "labels.tif", "training pixels left out"):
        assert fact in text
    assert f"{100 * report.overall_accuracy:.1f} %" in text and "Ronneberger, O." in text
    assert not any(word in text for word in ("Olofsson", "trees", "Zhou", "last steps", str(synthetic.folder)))
    assert text.split("\n")[0] in open_page(report.folder / "report.html").inner_text("#methods")
    points = landcover.sample(mapped, tmp_path / "points.gpkg").path
    label_from(points, synthetic.classes, NAMES)
    sampled = landcover.report(mapped, points, tmp_path / "sampled").folder / "methods.txt"
    assert "Olofsson, P." in sampled.read_text("utf-8")
    other = landcover.report(write(tmp_path / "other.tif", synthetic.classes), synthetic.labels, tmp_path / "other")
    assert "U-Net" not in (other.folder / "methods.txt").read_text("utf-8")


@pytest.mark.parametrize("version", ["debian", "current"])
def test_a_sample_is_labelled_blind_point_by_point(synthetic, mapped, tmp_path, version):
    made = landcover.sample(mapped, tmp_path / "points.gpkg", image=synthetic.image)
    layers = open_in_qgis(made.project, tmp_path / "pictures", version)["layers"]
    assert [layer["group"] for layer in layers.values() if layer["valid"]] == ["Sample", "Imagery", "Imagery"]
    said = run_in_qgis_window(
        "qgis_labeller.py", made.project, tmp_path / "profile", version, LABELLER_OUT=str(tmp_path)
    )
    assert (tmp_path / "seen.json").exists(), said
    seen, points = json.loads((tmp_path / "seen.json").read_text()), geopandas.read_file(made.path, layer="sample")
    assert np.allclose([form["centre"] for form in seen], points.get_coordinates()[:3], rtol=0, atol=1)
    assert all(form["fields"] == ["number", "reference"] for form in seen)
    assert points["reference"].dropna().to_dict() == {0: "wetland", 1: "wetland"}

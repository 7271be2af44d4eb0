import geopandas
import numpy as np
import pytest
from numpy.testing import assert_allclose
from rasterio.transform import from_origin

import landcover
from landcover import LandcoverError
from tests.support.synthetic import NAMES, TRANSFORM, pixel_point, read, write, write_features


def label_from(path, classes, names=NAMES, share=1.0):
    """Fill in the first points of a sample, as a person would in QGIS."""
    points = geopandas.read_file(path, layer="sample")
    cols, rows = ~TRANSFORM @ (points.geometry.x.to_numpy(), points.geometry.y.to_numpy())
    points["reference"] = np.where(
        points.number <= share * len(points),
        np.array(names, object)[classes[rows.astype(int), cols.astype(int)] - 1],
        None,
    )
    points.to_file(path, layer="sample")
    return points


def test_the_worked_example_of_olofsson(tmp_path, open_page):
    counts = [[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]]  # rows are the map
    rows = [100, 75, 1600, 3225]
    classes = np.repeat(np.arange(1, 5, dtype=np.uint8), rows)[:, None].repeat(2000, 1)
    points = [
        (pixel_point(top, 3 * at), truth)
        for top, own in zip(np.cumsum([0, *rows]), counts, strict=False)
        for at, truth in enumerate(np.repeat([1, 2, 3, 4], own))
    ]
    reference = write_features(
        tmp_path / "points.gpkg", [point for point, _ in points], label=[truth for _, truth in points]
    )
    report = landcover.report(
        write(tmp_path / "map.tif", classes, compress="deflate"), reference, tmp_path / "report", design="stratified"
    )
    adjusted = report.metrics["area_adjusted"]

    def figures(name):
        return [[row[name]["estimate"], row[name]["margin_95"]] for row in adjusted["per_class"]]

    assert_allclose(
        figures("hectares"), [[21157.8, 6157.6], [11686.2, 3755.8], [285769.9, 15509.8], [581386.2, 16281.7]], atol=0.06
    )
    assert_allclose(
        figures("users_accuracy"), [[0.88, 0.074], [0.7333, 0.1008], [0.9273, 0.0397], [0.9631, 0.0205]], atol=6e-5
    )
    assert_allclose(
        figures("producers_accuracy"),
        [[0.7487, 0.2133], [0.8472, 0.2544], [0.9345, 0.0343], [0.9616, 0.0184]],
        atol=6e-5,
    )
    assert_allclose(
        [adjusted["overall_accuracy"][key] for key in ("estimate", "standard_error")], [0.946512, 0.00943], atol=1e-6
    )
    assert "21,157.8 ± 6,157.6" in open_page(report.folder / "report.html").inner_text("#areas")


@pytest.mark.parametrize("share", [1.0, 0.4])
def test_a_sample_comes_back_whole_or_in_part(synthetic, mapped, tmp_path, share):
    drawn = landcover.sample(mapped, tmp_path / "points.gpkg")
    assert min(drawn.points.values()) >= 50 and sum(drawn.points.values()) >= 400
    truth = np.roll(synthetic.classes, 2, axis=1)
    points = label_from(drawn.path, truth, share=share)
    assert points.geometry.is_unique
    metrics = landcover.report(mapped, drawn.path, tmp_path / "report").metrics
    assert metrics["pixels"]["scored"] == points.reference.notna().sum()
    overall = metrics["area_adjusted"]["overall_accuracy"]
    assert abs(overall["estimate"] - (read(mapped) == truth).mean()) < 3 * overall["standard_error"]
    assert overall["standard_error"] < 0.021 / share**0.5
    assert sum(row["hectares"]["estimate"] for row in metrics["area_adjusted"]["per_class"]) == pytest.approx(
        truth.size * 0.09
    )


def test_too_few_labels_give_a_reason_instead_of_intervals(synthetic, mapped, tmp_path):
    path = landcover.sample(mapped, tmp_path / "points.gpkg").path
    with pytest.raises(LandcoverError, match=r"'reference'.*holds nothing"):
        landcover.report(mapped, path, tmp_path / "report")
    label_from(path, synthetic.classes, share=0.015)
    metrics = landcover.report(mapped, path, tmp_path / "report").metrics
    assert metrics["area_adjusted"] is None
    assert "two labelled points" in metrics["intervals"]["explanation"]


def test_points_of_unknown_design_get_no_interval(synthetic, tmp_path):
    spots = np.random.default_rng(0).permutation(np.argwhere(synthetic.classes))[:200]
    points = write_features(
        tmp_path / "points.shp", [pixel_point(*spot) for spot in spots], label=synthetic.classes[*spots.T]
    )
    unknown, random = (
        landcover.report(synthetic.labels, points, tmp_path / str(design), design=design).metrics
        for design in (None, "random")
    )
    assert unknown["intervals"]["method"] == "none" and "--design" in unknown["intervals"]["explanation"]
    assert_allclose(
        [row["hectares"]["estimate"] for row in random["area_adjusted"]["per_class"]],
        np.bincount(synthetic.classes.ravel())[1:] * 0.09,
    )
    with pytest.raises(LandcoverError, match="marks areas"):
        landcover.report(synthetic.labels, synthetic.labels, tmp_path / "dense", design="random")


def test_all_ground_is_equally_likely_across_windows_and_latitudes(tmp_path):
    world = write(
        tmp_path / "map.tif", np.ones((1600, 1200), np.uint8), crs="EPSG:4326", transform=from_origin(0, 80, 0.05, 0.05)
    )
    points = geopandas.read_file(landcover.sample(world, tmp_path / "points.gpkg", standard_error=0.005).path)
    assert len(points) == 6400
    assert (points.geometry.y < 30).mean() == pytest.approx(0.5 / np.sin(np.radians(80)), abs=0.02)
    assert (points.geometry.x < 30).mean() == pytest.approx(0.5, abs=0.02)


def test_a_sample_of_a_picture_with_no_georeferencing_comes_back(synthetic, tmp_path):
    picture = write(tmp_path / "map.tif", synthetic.classes, crs=None, transform=None)
    path = landcover.sample(picture, tmp_path / "points.gpkg", map_legend="enc6").path
    points = geopandas.read_file(path, layer="sample")
    points["reference"] = [NAMES[code - 1] for code in points.stratum]
    points.to_file(path, layer="sample")
    adjusted = landcover.report(picture, path, tmp_path / "report", map_legend="enc6").metrics["area_adjusted"]
    assert (adjusted["unit"], adjusted["overall_accuracy"]["estimate"]) == ("pixels", pytest.approx(1))

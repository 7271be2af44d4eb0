import csv

import geopandas
import numpy as np
import pyproj
import pytest
import shapely
from rasterio.transform import from_origin

import landcover
from landcover import LandcoverError
from landcover.assessment.tally import Points
from landcover.assessment.zone_estimates import Design, estimate_zone
from tests.assessment.test_samples import label_from
from tests.support.programs import cli, open_in_qgis
from tests.support.synthetic import NAMES, pixel_box, pixel_point, read, synthetic_classes, write, write_features

BOXES = {
    "=west": (0, 0, 300, 150),
    "<b>middle</b>": (100, 100, 150, 150),
    "tiny": (5, 5, 6, 6),
    "edge": (250, 250, 100, 50),
}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """A map that shows a quarter of the wetland as forest, with zones that overlap, and a labelled sample."""
    folder, truth = tmp_path_factory.mktemp("areas"), synthetic_classes(300, 300)
    mapped = np.where((truth == 6) & (np.random.default_rng(0).random(truth.shape) < 0.25), np.uint8(3), truth)
    path = write(folder / "map.tif", mapped)
    zones = write_features(
        folder / "zones.gpkg", [pixel_box(*box) for box in BOXES.values()], to_crs=4326, id=range(4), Name=list(BOXES)
    )
    points = landcover.sample(path, folder / "points.gpkg", standard_error=0.01, map_legend="enc6").path
    label_from(points, truth, NAMES)
    return path, zones, points, mapped, truth


def hectares(classes, box):
    row, col, height, width = box
    return 0.09 * np.bincount(classes[row : row + height, col : col + width].ravel(), minlength=7)[1:]


def column(rows, zone, name):
    return np.array([row[name] for row in rows if row["zone"] == zone])


def test_overlapping_zones_in_another_crs(world, tmp_path, open_page):
    path, zones, _, mapped, _ = world
    made = landcover.areas(path, tmp_path / "areas", zones=zones, map_legend="enc6")
    for name, box in BOXES.items():
        assert column(made.rows, name, "mapped_hectares") == pytest.approx(hectares(mapped, box))
    assert "only part of 1 zone" in made.notes[-1] and "edge (50%)" in made.notes[-1]
    header, first, *_ = csv.reader((made.folder / "areas.csv").read_text("utf-8-sig").splitlines())
    assert header[:4] == ["zone", "code", "class", "mapped_hectares"] and first[:3] == ["'=west", "1", "water"]
    assert "<b>middle</b>" in open_page(made.folder / "areas.html").inner_text("#zones")
    layer = open_in_qgis(f"{made.folder / 'areas.gpkg'}|layername=zones", tmp_path)
    assert layer["features"] == 4 and [label for label, _ in layer["legend"]][:6] == NAMES


def test_one_sample_estimates_each_zone_or_says_that_it_cannot(world, tmp_path):
    path, zones, points, mapped, truth = world
    printed = cli(
        "areas", path, "--zones", zones, "--reference", points, "--map-legend", "enc6", "--out", tmp_path / "cli"
    )
    assert "too few points" in printed.stdout
    made = landcover.areas(path, tmp_path / "areas", zones=zones, reference=points, map_legend="enc6")
    low, value, high = (column(made.rows, "=west", name) for name in ("low_95", "estimated_hectares", "high_95"))
    true, shown = hectares(truth, BOXES["=west"]), hectares(mapped, BOXES["=west"])
    assert (low <= true).all() and (true <= high).all() and shown[5] < low[5]
    assert value.sum() == pytest.approx(shown.sum())
    assert column(made.rows, "tiny", "too_few").all() and set(column(made.rows, "tiny", "low_95")) == {None}


def test_the_whole_map_agrees_with_report_and_a_clipped_one_with_its_zone(world, tmp_path):
    path, zones, points, mapped, _ = world
    whole = landcover.areas(path, tmp_path / "whole", reference=points, map_legend="enc6").rows
    report = landcover.report(path, points, tmp_path / "report", map_legend="enc6").metrics["area_adjusted"][
        "per_class"
    ]
    for name, key in (("estimated_hectares", "estimate"), ("low_95", "low_95"), ("high_95", "high_95")):
        assert column(whole, "whole map", name) == pytest.approx([row["hectares"][key] for row in report], abs=0.01)
    clipped = landcover.areas(
        write(tmp_path / "west.tif", mapped[:, :150]), tmp_path / "clipped", reference=points, map_legend="enc6"
    )
    zone = landcover.areas(path, tmp_path / "zones", zones=zones, reference=points, map_legend="enc6")
    assert column(clipped.rows, "whole map", "high_95") == pytest.approx(column(zone.rows, "=west", "high_95"))


def test_a_sample_that_cannot_speak_for_the_map_is_refused(world, tmp_path):
    path, _, points, mapped, _ = world
    frame = geopandas.read_file(points, layer="sample")
    frame[frame.within(pixel_box(0, 0, 300, 150))].to_file(tmp_path / "part.gpkg", layer="sample")
    west = write(tmp_path / "west.tif", mapped[:, :150])
    chosen = write_features(tmp_path / "chosen.gpkg", [pixel_point(1, 1), pixel_point(9, 9)], reference=NAMES[:2])
    for class_map, reference, message in (
        (path, tmp_path / "part.gpkg", "no longer covers"),
        (west, tmp_path / "part.gpkg", "takes the whole sample"),
        (path, chosen, "not known how its places were chosen"),
    ):
        with pytest.raises(LandcoverError, match=message):
            landcover.areas(class_map, tmp_path / "areas", reference=reference, map_legend="enc6")


@pytest.mark.parametrize("strata_are_classes", [True, False])
@pytest.mark.parametrize("zone_share", [0.08, 0.3])
def test_intervals_hold_the_truth_95_times_in_100(strata_are_classes, zone_share):
    random, size = np.random.default_rng(0), 40_000
    in_zone = np.arange(size) < zone_share * size
    truth = np.where(
        in_zone, random.choice(4, size, p=[0.55, 0.3, 0.14, 0.01]), random.choice(4, size, p=[0.3, 0.5, 0.15, 0.05])
    )
    mapped = np.where(
        random.random(size) < np.where(in_zone, 0.25, 0.1), random.choice(4, size, p=[0.45, 0.4, 0.13, 0.02]), truth
    )
    strata = (
        mapped if strata_are_classes else np.where(random.random(size) < 0.2, random.integers(4, size=size), mapped)
    )
    members, quotas, hits = [np.flatnonzero(strata == at) for at in range(4)], np.array([220, 250, 80, 50]), []
    true, shown = (np.bincount(each[in_zone]).astype(float) for each in (truth, mapped))
    for _ in range(300):
        drawn = np.concatenate([random.choice(own, quota, False) for own, quota in zip(members, quotas, strict=True)])
        points = Points(drawn, drawn, drawn, truth[drawn].astype(np.uint8), mapped[drawn].astype(np.uint8), drawn)
        design = Design(points, strata[drawn], quotas, np.bincount(strata).astype(float))
        assert design.follows_map == strata_are_classes
        estimate = estimate_zone(design, np.flatnonzero(in_zone[drawn]), shown, design.follows_map)
        hits.append((estimate.low <= true) & (true <= estimate.high))
        assert (estimate.high - estimate.low).max() < 0.5 * true.sum()
    assert np.mean(hits) > 0.94 and np.mean(hits, axis=0).min() > 0.91


def test_hectares_are_true_on_a_grid_of_degrees(tmp_path):
    classes = np.repeat(np.array([[1], [2]], np.uint8), 100, axis=0).repeat(50, axis=1)
    path = write(tmp_path / "map.tif", classes, crs="EPSG:4326", transform=from_origin(10, 70, 0.1, 0.1))
    bands = [shapely.box(10, south, 15, south + 10).segmentize(0.01) for south in (60, 50)]
    true = [abs(pyproj.Geod(ellps="WGS84").geometry_area_perimeter(band)[0]) / 1e4 for band in bands]
    assert column(landcover.areas(path, tmp_path / "areas").rows, "whole map", "mapped_hectares") == pytest.approx(
        true, rel=2e-3
    )
    polygons = geopandas.read_file(landcover.polygons(path, tmp_path / "map.gpkg").path, layer="map")
    assert polygons.sort_values("code")["hectares"].tolist() == pytest.approx(true, rel=1e-4)


def test_features_of_one_name_join_and_bad_zones_are_named(world, tmp_path):
    path, _, _, mapped, _ = world
    boxes = [pixel_box(0, 0, 20, 20), pixel_box(10, 0, 20, 20), pixel_box(50, 50, 5, 5)]
    zones = write_features(tmp_path / "zones.shp", boxes, fips=[37055.0, 37055.0, None])
    rows = landcover.areas(path, tmp_path / "areas", zones=zones, zone_field="FIPS").rows
    assert column(rows, "37055", "mapped_hectares") == pytest.approx(hectares(mapped, (0, 0, 30, 20)))
    assert rows[-1]["zone"] == "feature 3"
    for options, message in (
        ({"zones": zones, "zone_field": "county"}, "field of"),
        ({"zones": write_features(tmp_path / "far.gpkg", [pixel_box(900, 0, 5, 5)])}, "do not overlap"),
        ({"zones": write_features(tmp_path / "spots.gpkg", [pixel_point(3, 3)])}, "holds no polygons"),
    ):
        with pytest.raises(LandcoverError, match=message):
            landcover.areas(path, tmp_path / "refused", **options)


def test_a_change_map_has_areas_and_predict_gives_hectares(synthetic, run, mapped, tmp_path):
    later = write(tmp_path / "later.tif", np.where(read(mapped) == 3, np.uint8(6), read(mapped)))
    change = landcover.change(mapped, later, tmp_path / "change", min_confidence=0)
    rows = {
        row["class"]: row["mapped_hectares"]
        for row in landcover.areas(change.folder / "change.tif", tmp_path / "areas").rows
    }
    made = landcover.predict(run, synthetic.image, tmp_path / "map.tif")
    assert rows["forest to wetland"] == pytest.approx(made.hectares["forest"]) == 0.09 * made.pixels["forest"]

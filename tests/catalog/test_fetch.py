import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import landcover
from landcover import LandcoverError
from tests.support.catalog import CCAP, CLASSES, REGION, TOKEN, serve_files
from tests.support.programs import cli, free_port
from tests.support.synthetic import BANDS, read, synthetic_image


def on_the_source_grid(path, synthetic):
    return landcover.open_scene(path).on(landcover.open_scene(synthetic.image).grid).read(sampling="nearest")


def fetch(catalog, tmp_path, *options, year=2016, expect=0):
    """In a process of its own, as GDAL remembers what it has downloaded."""
    return cli(
        "fetch",
        f"--region={REGION}",
        "--year",
        year,
        "--out",
        "out",
        "--catalog",
        catalog.url,
        *options,
        expect=expect,
        cwd=tmp_path,
    )


def test_composites_labels_and_elevation(catalog, synthetic, tmp_path):
    done = fetch(catalog, tmp_path, "--elevation")
    summer = on_the_source_grid(tmp_path / "out" / "summer.tif", synthetic)
    views = np.array([synthetic_image(CLASSES, seed) for seed in (7, 20, 21)], float)
    views[1, :, :30] = np.nan
    assert summer.valid[8:88, 8:104].all() and not summer.valid[:3].any()
    assert_allclose(summer.values[:, summer.valid] * 1e4, np.nanmedian(views, axis=0)[:, summer.valid], atol=1.01)
    assert_array_equal(
        on_the_source_grid(tmp_path / "out" / "labels.tif", synthetic).values[0, summer.valid], CCAP[summer.valid]
    )
    assert (on_the_source_grid(tmp_path / "out" / "elevation.tif", synthetic).values[0, summer.valid] == 2.5).all()
    assert landcover.open_scene(tmp_path / "out" / "winter.tif").dates[0].band_names == BANDS
    assert [item["id"] for item in json.loads((tmp_path / "out" / "items.json").read_text())["items"]["winter"]] == [
        "2015-12-20"
    ]
    assert "Download: up to" in done.stderr and "ccap of 2016: the imagery's own year" in done.stdout
    assert not any(TOKEN.encode() in path.read_bytes() for path in (tmp_path / "out").iterdir())
    assert "--image out/autumn.tif --extra out/elevation.tif --labels out/labels.tif --legend ccap" in done.stdout


def test_two_zones_many_pages_empty_seasons_and_a_label_gap(catalog, synthetic, tmp_path):
    done = fetch(catalog, tmp_path, year=2010)
    summer = on_the_source_grid(tmp_path / "out" / "summer.tif", synthetic)
    assert (np.abs(summer.values * 1e4 - synthetic_image(CLASSES))[:, 8:88, 8:104] < 1.01).mean() > 0.999
    assert catalog.requests.count("/search") >= 4
    assert "no usable scene in winter" in done.stderr and "winter" not in done.stdout
    assert "ccap of 2016: 6 years from the imagery" in done.stdout


def test_sentinel_offsets_and_asset_names_of_both_catalogues(catalog, synthetic, tmp_path):
    assert "cdl of 2019" in fetch(catalog, tmp_path, "--sensor", "sentinel2", "--labels", "cdl", year=2022).stdout
    for season in ("winter", "spring", "summer"):
        pixels = on_the_source_grid(tmp_path / "out" / f"{season}.tif", synthetic)
        assert_allclose(
            pixels.values[[0, 1, 2, 6, 8, 9], 8:88, 8:104] * 1e4, synthetic_image(CLASSES)[:, 8:88, 8:104], atol=0.1
        )


def test_a_rate_limit_and_dropped_connections_are_retried(catalog, synthetic, tmp_path):
    places = ["POST /search", "GET /files/2016-04-01_red"]
    catalog.faults += [{"path": path, "kind": kind, "times": 1} for path in places for kind in (429, "drop", "cut")]
    catalog.faults += [{"path": "HEAD /files/2016-04-01_blue", "kind": "drop", "times": 1}]
    done = fetch(catalog, tmp_path)
    assert [fault["times"] for fault in catalog.faults] == [0] * 7
    assert TOKEN not in done.stderr
    spring = on_the_source_grid(tmp_path / "out" / "spring.tif", synthetic)
    assert_allclose(spring.values[:, 8:88, 8:104] * 1e4, synthetic_image(CLASSES, 4)[:, 8:88, 8:104], atol=1.01)


@pytest.mark.slow
def test_a_failed_download_leaks_no_token_and_resumes(catalog, tmp_path):
    catalog.faults.append({"path": "/files/2016-10-01", "kind": 403, "times": 10**6})
    failed = fetch(catalog, tmp_path, expect=2)
    assert "cannot read 2016-10-01" in failed.stderr and TOKEN not in failed.stderr
    assert not (tmp_path / "out").exists()
    catalog.faults.clear()
    catalog.requests.clear()
    fetch(catalog, tmp_path, "--resume")
    assert not [path for path in catalog.requests if "2016-04-01" in path]
    assert (read(tmp_path / "out" / "spring.tif") < 32767).mean() > 0.8


def test_nothing_found_and_nobody_home(catalog, tmp_path):
    with pytest.raises(LandcoverError, match="no scenes in landsat-c2-l2 for 1990"):
        landcover.fetch(REGION, 1990, tmp_path / "out", catalog=catalog.url)
    with pytest.raises(LandcoverError, match="no worldcover labels"):
        landcover.fetch(REGION, 2016, tmp_path / "out", catalog=catalog.url, labels="worldcover")
    assert (
        landcover.fetch(REGION, 2016, tmp_path / "out", catalog=catalog.url, labels="none", dry_run=True).gigabytes > 0
    )
    assert not [path for path in catalog.requests if path.startswith("/files")]
    with pytest.raises(LandcoverError, match=r"STAC catalogue at .* failed"):
        landcover.fetch(REGION, 2016, tmp_path / "out", catalog=f"http://127.0.0.1:{free_port()}")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_imagery_and_labels_by_url_keep_their_tokens_out_of_the_run(synthetic, tmp_path):
    with serve_files(synthetic.folder) as server:
        image, labels, absent = (f"{server.url}/files/{name}.tif?sig={TOKEN}" for name in ("image", "labels", "absent"))
        done = cli(
            "train", "--image", image, "--labels", labels, "--out", tmp_path / "run", "--model", "linear", "--steps", 40
        )
        failed = cli("predict", tmp_path / "run", "--image", absent, "--out", tmp_path / "map.tif", expect=2)
    assert json.loads((tmp_path / "run" / "report" / "metrics.json").read_text())["overall_accuracy"] > 0.9
    assert TOKEN not in done.stderr + done.stdout + failed.stderr
    assert not any(TOKEN.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())

"""The rule for files, for each command in turn. A new command must get a row in `JOBS`."""

import re
import shutil
import sqlite3
import tarfile
from contextlib import closing
from functools import cache
from typing import NamedTuple

import pytest
import rasterio
from rasterio.warp import transform_bounds

import landcover
from landcover import LandcoverError
from landcover.commands.options import COMMANDS
from tests.support.files import contents, edit
from tests.support.programs import ROOT
from tests.support.synthetic import UTM, pixel_box

QUICK = {"model": "linear", "steps": 4, "batch_size": 4}
REGION = transform_bounds(UTM, 4326, *pixel_box(6, 6, 12, 12).bounds)


class Job(NamedTuple):
    out: str
    arguments: object
    """From pytest's way to get a fixture."""


def scene(get):
    return {"image": get("synthetic").image, "labels": get("synthetic").labels}


JOBS = {
    "demo": Job("demo", lambda get: {"steps": 4}),
    "fetch": Job("fetch", lambda get: {"region": REGION, "year": 2016, "catalog": get("catalog").url}),
    "inspect": Job("look.png", scene),
    "train": Job("run", lambda get: scene(get) | QUICK),
    "predict": Job("map.tif", lambda get: {"run": get("run"), "image": get("synthetic").image, "probabilities": True}),
    "suggest": Job("next.gpkg", lambda get: {"run": get("run"), "image": get("synthetic").image}),
    "report": Job("report", lambda get: {"map": get("mapped"), "reference": get("synthetic").labels}),
    "sample": Job("points.gpkg", lambda get: {"map": get("mapped"), "image": get("synthetic").image}),
    "areas": Job("areas", lambda get: {"map": get("mapped")}),
    "sieve": Job("sieved.tif", lambda get: {"map": get("mapped"), "min_area": 1}),
    "polygons": Job("map.gpkg", lambda get: {"map": get("mapped")}),
    "change": Job("change", lambda get: {"before": get("mapped"), "after": get("mapped")}),
    "compare": Job("compare", lambda get: scene(get) | QUICK | {"losses": "ce", "seeds": 1}),
    "export": Job("model.onnx", lambda get: {"run": get("run")}),
}
SLOW = ("demo", "export")
OF_0_2_0 = ("demo", "fetch", "inspect", "train", "predict", "report", "sample", "change", "compare", "export")


def marked(names):
    return [pytest.param(name, marks=[pytest.mark.slow] * (name in SLOW)) for name in names]


@pytest.fixture(params=marked(COMMANDS))
def name(request):
    return request.param


@pytest.fixture
def write_into(name, request):
    def run(folder, **options):
        arguments = JOBS[name].arguments(request.getfixturevalue)
        return getattr(landcover, name)(out=folder / JOBS[name].out, **arguments, **options)

    return run


@pytest.fixture(scope="module")
def first_output(tmp_path_factory):
    return cache(tmp_path_factory.mktemp)


@pytest.fixture
def folder(name, write_into, first_output, tmp_path):
    """Holds the command's output, which has been moved here from where it was written."""
    if not any(first_output(name).iterdir()):
        write_into(first_output(name))
    return shutil.copytree(first_output(name), tmp_path / "moved")


def visible(folder):
    return sorted(path for path in folder.rglob("[!.]*") if path.is_file())


def test_an_output_needs_the_flag_and_then_spares_other_files(name, write_into, folder):
    hidden = list(folder.rglob(".*"))
    assert len(hidden) == {"demo": 4, "train": 2}.get(name, (folder / JOBS[name].out).is_dir())
    notes = [path.parent / "notes.txt" for path in visible(folder)]
    for path in notes:
        path.write_text("mine")
    before = contents(folder)
    with pytest.raises(LandcoverError, match=r"already exists.\nAdd --overwrite"):
        write_into(folder)
    assert contents(folder) == before
    for path in visible(folder):  # what showing the files leaves behind
        if path.suffix == ".tif":
            with rasterio.open(path) as raster:
                raster.stats()
            with rasterio.Env(TIFF_USE_OVR=True), rasterio.open(path, "r+", IGNORE_COG_LAYOUT_BREAK=True) as raster:
                if not raster.overviews(1):
                    raster.build_overviews([2])
        if path.suffix == ".gpkg":
            with closing(sqlite3.connect(path)) as database:
                database.execute("pragma journal_mode = wal")
                database.execute("vacuum")
    write_into(folder, overwrite=True)
    assert {path.read_text() for path in notes} == {"mine"}
    assert not list(folder.rglob("*.ovr"))
    assert set(contents(folder)) >= set(before) and not list(folder.rglob("*.partial"))


@pytest.mark.parametrize("harm", [edit, lambda path: path.write_bytes(path.read_bytes()[:40])], ids=["edited", "cut"])
def test_a_change_to_any_file_survives_every_flag(name, write_into, folder, harm):
    flags = {"overwrite": True} | ({"resume": True} if "resume" in COMMANDS[name].__dataclass_fields__ else {})
    for path in set(visible(folder)) - {folder / "map.qgz"}:  # which a new map leaves as it is
        original = path.read_bytes()
        harm(path)
        before = contents(folder)
        with pytest.raises(LandcoverError, match=re.escape(f"  {path} ")) as refusal:
            write_into(folder, **flags)
        assert "--overwrite" not in str(refusal.value) and contents(folder) == before
        path.write_bytes(original)


def test_files_of_the_users_own_with_our_names_stay(write_into, folder):
    for path in list(folder.rglob(".*")):
        path.unlink()
    for path in visible(folder):
        path.write_text("mine")
    before = contents(folder)
    with pytest.raises(LandcoverError, match="could lose your work"):
        write_into(folder, overwrite=True)
    assert contents(folder) == before


@pytest.mark.parametrize("name", marked(OF_0_2_0))
def test_the_outputs_of_0_2_0_can_be_overwritten(name, write_into, tmp_path):
    with tarfile.open(ROOT / "tests" / "stored" / "outputs-0.2.0.tar.xz") as archive:
        for folder in (tmp_path, tmp_path / "demo"):
            archive.extractall(folder, filter="data")
    shutil.copytree(ROOT / "data", tmp_path / "demo" / "data", ignore=shutil.ignore_patterns("*.md", "*.geojson"))
    before = contents(tmp_path)
    with pytest.raises(LandcoverError, match="already exists"):
        write_into(tmp_path)
    write_into(tmp_path, overwrite=True)
    after = contents(tmp_path)
    assert [file for file in before if file.startswith(JOBS[name].out) and after.get(file) != before[file]]
    assert name != "report" or "report/imagery.tif" in before.keys() - after.keys()

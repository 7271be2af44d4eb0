"""Whose a file is: after moves, in real QGIS, behind links and VRTs, and from 0.2.0."""

import logging
import os
import shutil
import tarfile
import zipfile
from contextlib import closing

import numpy as np
import onnx
import pytest
import rasterio
import rasterio.shutil
from PIL import Image
from rio_cogeo.cogeo import cog_validate

import landcover
from landcover import LandcoverError
from landcover.formats.seals import matches_seal, seal, stored_seal
from landcover.outputs.sources import trace
from tests.support.files import connect, contents, edit, execute
from tests.support.programs import QGIS_VERSIONS, ROOT, run_in_qgis
from tests.support.synthetic import read, write

LABEL_A_POINT = "update sample set reference = 'water' where fid = 1"
CORRECT_A_PATCH = "insert into label_errors (corrected) values ('water')"


@pytest.fixture
def predict(run, synthetic, tmp_path):
    return lambda name="map.tif", image=synthetic.image, **options: landcover.predict(
        run, image, tmp_path / name, **options
    )


@pytest.fixture
def report(mapped, synthetic, tmp_path):
    return lambda **options: landcover.report(mapped, synthetic.labels, tmp_path / "report", **options)


@pytest.fixture
def release_0_2_0(tmp_path):
    with tarfile.open(ROOT / "tests" / "stored" / "outputs-0.2.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")


def test_a_renamed_map_keeps_its_probabilities(predict, tmp_path):
    predict(probabilities=True).path.rename(tmp_path / "first.tif")
    before = contents(tmp_path)
    with pytest.raises(LandcoverError, match="already exists"):
        predict()
    assert contents(tmp_path) == before
    predict(overwrite=True)
    assert set(contents(tmp_path)) == {"first.tif", "map.tif", "map.qgz", "map.qml", "map.tif.aux.xml"}


def test_a_saved_project_stays_and_stops_no_new_map(predict, tmp_path):
    project = predict().path.with_suffix(".qgz")
    with zipfile.ZipFile(project, "a") as archive:
        archive.writestr("styles.db", "mine")
    saved = project.read_bytes()
    predict(overwrite=True, probabilities=True)
    assert project.read_bytes() == saved and (tmp_path / "map.confidence.tif").exists()


def test_a_map_is_known_under_a_new_name_and_an_edit_too(predict, tmp_path):
    predict(probabilities=True)
    for path in list(tmp_path.iterdir()):
        path.rename(tmp_path / path.name.replace("map", "marsh"))
    predict("marsh.tif", probabilities=True, overwrite=True)
    edit((tmp_path / "marsh.tif").rename(tmp_path / "painted.tif"))
    with pytest.raises(LandcoverError, match=r"painted.tif has been edited"):
        predict("painted.tif", overwrite=True)


def test_a_tiff_leaves_the_files_of_a_tif_alone(predict, tmp_path):
    predict("x.tif", probabilities=True)
    before = contents(tmp_path)
    with pytest.raises(LandcoverError, match="would share its style"):
        predict("x.tiff", overwrite=True)
    assert contents(tmp_path) == before


def test_overviews_inside_a_map_are_no_edit_but_a_copy_by_another_tool_is(predict, tmp_path):
    path = predict().path
    assert cog_validate(path)[0]
    rasterio.shutil.copy(path, tmp_path / "exported.tif", driver="COG")
    with pytest.raises(LandcoverError, match=r"exported.tif has been edited"):
        predict("exported.tif", overwrite=True)
    original = path.read_bytes()
    with rasterio.open(path, "r+", IGNORE_COG_LAYOUT_BREAK=True) as raster:
        raster.build_overviews([2, 4])
        raster.update_stats()
    assert path.read_bytes() != original
    assert predict(overwrite=True).path.read_bytes() == original


def test_a_seal_leaves_a_picture_and_a_model_valid(run, tmp_path):
    Image.new("RGB", (3, 2), "red").save(picture := tmp_path / "look.png")
    model = shutil.copyfile(run.folder / "model.onnx", tmp_path / "model.onnx")
    assert all(seal(path) and matches_seal(path, stored_seal(path)) for path in (picture, model))
    Image.open(picture).verify()
    onnx.checker.check_model(model)
    assert onnx.load(model).metadata_props[-1].value == f'"{stored_seal(model)}"'


def test_a_report_in_the_users_folder_takes_nothing_of_theirs(report, predict, tmp_path):
    (tmp_path / "report").mkdir()
    theirs = [tmp_path / "report" / name for name in ("imagery.tif", "areas.csv")]
    for path in theirs:
        path.write_text("mine")
    predict("report/map.tif")  # ours and unedited, but no part of a report
    with pytest.raises(LandcoverError, match=r"map.tif already exists, and is not"):
        report(overwrite=True)
    for path in list((tmp_path / "report").glob("map.*")):
        path.unlink()
    for _ in range(2):
        report(overwrite=True)
    assert [path.read_text() for path in theirs] == ["mine", "mine"]


def test_a_runs_report_is_known_when_moved_alone(report, run, tmp_path):
    shutil.copytree(run.folder / "report", tmp_path / "report")
    assert not (report(overwrite=True).folder / "imagery.tif").exists()


def test_one_command_leaves_the_folder_of_another_whole(report, mapped, tmp_path):
    folder = report().folder
    before = contents(folder)
    landcover.change(mapped, mapped, folder, overwrite=True)
    assert contents(folder).items() > before.items()


@pytest.mark.parametrize("version", QGIS_VERSIONS)
def test_looking_in_qgis_is_no_edit_and_saving_is(report, predict, mapped, tmp_path, version):
    folder = report().folder
    predict(probabilities=True)
    landcover.sample(mapped, tmp_path / "points.gpkg")
    before = contents(tmp_path)
    run_in_qgis("qgis_user.py", ["look", folder, tmp_path], version)
    touched = {name for name, content in contents(tmp_path).items() if before.get(name) != content}
    assert touched >= {"points.gpkg", "map.tif.aux.xml", "map.probabilities.tif.aux.xml", "report/confusion.gpkg"}
    report(overwrite=True)
    predict(overwrite=True)
    landcover.sample(mapped, tmp_path / "points.gpkg", overwrite=True)
    assert set(contents(tmp_path)) < set(before)

    run_in_qgis("qgis_user.py", ["edit", folder], version)
    with pytest.raises(LandcoverError) as refusal:
        report(overwrite=True)
    assert str(refusal.value).count("has been edited") == 3


def test_edits_in_the_write_ahead_log_count_and_an_open_edit_session_is_spared(mapped, tmp_path):
    path = landcover.sample(mapped, tmp_path / "points.gpkg").path
    with closing(connect(path)) as session:
        session.execute("pragma journal_mode = wal")
        session.execute("select * from sample").fetchall()
        with pytest.raises(LandcoverError, match="is open for editing"):
            landcover.sample(mapped, path, overwrite=True)
        unsaved = path.read_bytes()
        with session:
            session.execute(LABEL_A_POINT)
        crashed = shutil.copytree(tmp_path, tmp_path / "crashed")
    assert (crashed / "points.gpkg").read_bytes() == unsaved
    with pytest.raises(LandcoverError, match="has been edited"):
        landcover.sample(mapped, crashed / "points.gpkg", overwrite=True)


def test_corrections_saved_during_training_stay_and_so_does_the_training(synthetic, run, quick_train, tmp_path, caplog):
    package = shutil.copytree(run.folder, tmp_path / "run") / "report" / "confusion.gpkg"

    def save_while_training(record):
        if record.getMessage().startswith("Writing the model"):
            execute(package, CORRECT_A_PATCH)
        return True

    logging.getLogger("landcover").addFilter(save_while_training)
    try:
        with pytest.raises(LandcoverError, match=r"confusion.gpkg has been edited"):
            quick_train(synthetic.image, synthetic.labels, overwrite=True)
    finally:
        logging.getLogger("landcover").removeFilter(save_while_training)
    assert (tmp_path / "run" / "run.json").read_bytes() == (run.folder / "run.json").read_bytes()
    package.rename(tmp_path / "corrections.gpkg")
    quick_train(synthetic.image, synthetic.labels, overwrite=True)
    assert "Resuming from step" in caplog.text


@pytest.mark.usefixtures("release_0_2_0")
def test_work_in_the_outputs_of_0_2_0_stays(report, predict, mapped, tmp_path):
    execute(tmp_path / "points.gpkg", LABEL_A_POINT)
    execute(tmp_path / "report" / "confusion.gpkg", CORRECT_A_PATCH)
    with rasterio.open(tmp_path / "map.tif", "r+", IGNORE_COG_LAYOUT_BREAK=True) as raster:
        raster.write(np.random.default_rng(0).integers(1, 4, raster.shape, np.uint8), 1)
    style = tmp_path / "report" / "map.qml"
    style.write_text(style.read_text().replace('label="water"', 'label="sea"'))
    (tmp_path / "report" / "areas.csv").write_text("county,hectares")
    before = contents(tmp_path)
    with pytest.raises(LandcoverError, match=r"points.gpkg has been edited"):
        landcover.sample(mapped, tmp_path / "points.gpkg", overwrite=True)
    with pytest.raises(LandcoverError, match=r"(?s)confusion.gpkg has been.*map.qml has been.*areas.csv already"):
        report(overwrite=True)
    with pytest.raises(LandcoverError, match=r"map.tif has been edited"):
        predict(overwrite=True)
    assert contents(tmp_path) == before


@pytest.mark.usefixtures("release_0_2_0")
def test_qgis_may_look_at_the_outputs_of_0_2_0(report, tmp_path):
    run_in_qgis("qgis_user.py", ["look", tmp_path / "report"])
    edited = shutil.copytree(tmp_path / "report", tmp_path / "edited")
    report(overwrite=True)
    run_in_qgis("qgis_user.py", ["edit", edited])
    shutil.rmtree(tmp_path / "report")
    edited.rename(tmp_path / "report")
    with pytest.raises(LandcoverError, match=r"(?s)report.qgz .*confusion.gpkg .*map.qml "):
        report(overwrite=True)


def vrt_of(source, path):
    rasterio.shutil.copy(source, path, driver="VRT")
    return path


@pytest.mark.parametrize("way", ["VRT", "VRT of a VRT", "symbolic link", "hard link", "GDAL name"])
def test_an_input_is_never_an_output(predict, synthetic, tmp_path, way):
    image = write(tmp_path / "image.tif", synthetic.pixels)
    other = tmp_path / "other.tif"
    source = {
        "VRT": lambda: vrt_of(image, tmp_path / "a.vrt"),
        "VRT of a VRT": lambda: vrt_of(
            f"vrt://{vrt_of(image, tmp_path / 'a.vrt')}?bands=1,2,3,4,5,6", tmp_path / "b.vrt"
        ),
        "symbolic link": lambda: os.symlink(image, other) or other,
        "hard link": lambda: os.link(image, other) or other,
        "GDAL name": lambda: f"vrt://{image}?bands=1,2,3,4,5,6",
    }[way]()
    with pytest.raises(LandcoverError, match=r"image.tif is the input"):
        predict("image.tif", source, overwrite=True)
    assert np.array_equal(read(image), synthetic.pixels)


def test_a_report_does_not_replace_the_map_that_it_reads_through_a_vrt(report, synthetic, tmp_path):
    folder = report().folder
    with pytest.raises(LandcoverError, match=r"map.tif, which .*view.vrt reads"):
        landcover.report(vrt_of(folder / "map.tif", tmp_path / "view.vrt"), synthetic.labels, folder, overwrite=True)


def test_a_link_among_an_outputs_files_is_the_users(report, tmp_path):
    table = report().folder / "classes.csv"
    table.rename(tmp_path / "kept.csv")
    table.symlink_to(tmp_path / "kept.csv")
    with pytest.raises(LandcoverError, match=r"classes.csv already exists, and is not"):
        report(overwrite=True)


@pytest.mark.parametrize(
    "name",
    [
        "/vsizip/{{{0}}}/image.tif",
        "/vsizip/{0}/image.tif",
        "/vsitar/{{/vsizip/{{{0}}}/inner.tar}}/image.tif",
        "zip://{0}!image.tif",
        'NETCDF:"{0}":red',
        "HDF5:{0}://red",
        "vrt:///vsizip/{0}/image.tif?bands=1",
    ],
)
def test_the_file_behind_a_gdal_name(synthetic, tmp_path, name):
    with zipfile.ZipFile(archive := tmp_path / "a scene, 2020.zip", "w") as zipped:
        zipped.write(synthetic.image, "image.tif")
    assert trace(name.format(archive)).files == (archive,)

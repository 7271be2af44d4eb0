import shutil
import zipfile

import pandas
import pytest
from numpy.testing import assert_array_equal

import landcover
from landcover import LandcoverError
from tests.labels.support import (
    CLASSES,
    SITES,
    described,
    names_on,
    of_class,
    painted,
    save,
    squares,
    write_picture,
    write_text,
)
from tests.support.synthetic import UTM, write

SITE_GRID = 'LOCAL_CS["site grid",UNIT["metre",1],AXIS["Easting",EAST],AXIS["Northing",NORTH]]'


def placemarks(sites, names):
    rings = [" ".join(f"{x},{y}" for x, y in shape.exterior.coords) for shape in squares(sites).to_crs(4326).geometry]
    return "".join(
        f"<Placemark><name>{name}</name><Polygon><outerBoundaryIs><LinearRing><coordinates>{ring}</coordinates>"
        "</LinearRing></outerBoundaryIs></Polygon></Placemark>"
        for name, ring in zip(names, rings, strict=True)
    )


def folder(name, content):
    return f"<Folder><name>{name}</name>{content}</Folder>"


def kml(content):
    return f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{content}</Document></kml>'


def kml_folders(place, names=("Untitled Polygon", "Untitled Polygon", "Plot 1", "Plot 2")):
    folders = "".join(folder(name, placemarks(of_class(name), names)) for name in CLASSES)
    return write_text(place / "labels.kml", kml(folder("My Places", folders)))


def kmz_with_an_icon(place):
    with zipfile.ZipFile(place / "labels.kmz", "w") as archive:
        archive.writestr("doc.kml", kml(placemarks(SITES, [name for name, _, _ in SITES])))
        archive.write(write_picture(place / "pin.png", [[0, 1]]), "files/pin.png")
    return place / "labels.kmz"


def geodatabase(place):
    return save(squares(), place / "all" / "labels.gdb", driver="OpenFileGDB")


def file_per_class(place, suffix=".shp"):
    for name in CLASSES:
        save(squares(of_class(name), None, id=[1, 2, 3, 4]), place / "all" / f"{name}{suffix}")
    return place / "all"


def layer_per_class(place):
    for code, name in enumerate(CLASSES):
        save(squares(of_class(name), None, label=[code] * 4), place / "labels.gpkg", layer=name)
    return place / "labels.gpkg"


def file_per_site(place):
    save(squares(SITES[:5], "Class"), place / "all" / "north.shp")
    save(squares(SITES[5:]).to_crs(4326), place / "all" / "south.geojson")
    return place / "all"


def archived(make, kind="zip"):
    def pack(place):
        make(place)
        return shutil.make_archive(place / "download", kind, place, "all")

    return pack


FORMS = {
    "KML folders": kml_folders,
    "KMZ": kmz_with_an_icon,
    "geodatabase": geodatabase,
    "zipped geodatabase": archived(geodatabase),
    "a shapefile a class": file_per_class,
    "a GeoPackage a class": lambda place: file_per_class(place, ".gpkg"),
    "zipped folder": archived(file_per_class),
    "tar.gz": archived(file_per_class, "gztar"),
    "pattern": lambda place: file_per_class(place) / "*.shp",
    "repeated": lambda place: sorted(file_per_class(place).glob("*.shp")),
    "a layer a class": layer_per_class,
    "a file a site": file_per_site,
    "MapInfo": lambda place: save(squares(), place / "labels.tab"),
    "no telling suffix": lambda place: save(squares(), place / "a.geojson").rename(place / "labels.txt"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_labels(synthetic, tmp_path, form):
    assert_array_equal(names_on(synthetic.image, FORMS[form](tmp_path)), painted())


def test_some_layers_can_be_chosen(synthetic, tmp_path):
    path = kml_folders(tmp_path)
    assert_array_equal(
        names_on(synthetic.image, path, layer="Water, crop"), painted(of_class("water") + of_class("crop"))
    )
    problem = landcover.inspect(synthetic.image, path, tmp_path / "look.png", label_layer="water").problem
    assert "single class" in problem and "leave out --label-layer" in problem
    with pytest.raises(LandcoverError, match="Did you mean 'water'"):
        names_on(synthetic.image, path, layer="crop,watr")


def test_folders_that_may_be_places_are_asked_about(synthetic, tmp_path):
    halves = {"north": SITES[:6], "south": SITES[6:]}
    content = "".join(folder(name, placemarks(sites, CLASSES * 2)) for name, sites in halves.items())
    path = write_text(tmp_path / "labels.kml", kml(content))
    with pytest.raises(LandcoverError, match=r"(?s)layer \(north, south\), Name \(crop.*--label-field"):
        names_on(synthetic.image, path)
    assert_array_equal(names_on(synthetic.image, path, field="Name"), painted())
    assert set(names_on(synthetic.image, path, field="layer").ravel()) == {"", "north", "south"}


def test_a_study_area_is_no_class(synthetic, tmp_path):
    labels = file_per_class(tmp_path)
    save(squares(field=None).dissolve().envelope.to_frame("geometry"), labels / "study_area.shp")
    with pytest.raises(LandcoverError, match=r"(?s)same ground.*study_area.*--label-layer"):
        names_on(synthetic.image, labels)


def test_layers_that_each_hold_all_classes_are_joined_only_on_request(synthetic, tmp_path):
    path = save(squares(SITES[:6]), tmp_path / "labels.gpkg", layer="train")
    save(squares(SITES[6:]), path, layer="test")
    with pytest.raises(LandcoverError, match=r"(?s)train, test.*--label-layer"):
        names_on(synthetic.image, path)
    assert_array_equal(names_on(synthetic.image, path, layer="*"), painted())


def test_what_a_folder_holds_besides_is_named(synthetic, tmp_path):
    labels = file_per_class(tmp_path)
    write_text(labels / "README.txt", "Drawn in May")
    save(squares([], None), labels / "urban.shp", geometry_type="Polygon")
    text = described(synthetic.image, labels)
    assert "1 other file (README.txt)" in text and "no features: urban" in text
    write(labels / "old.tif", synthetic.classes)
    with pytest.raises(LandcoverError, match=r"both rasters \(old.tif\) and vector layers"):
        names_on(synthetic.image, labels)


def test_a_damaged_file_in_a_folder_is_not_passed_over(synthetic, tmp_path):
    (file_per_class(tmp_path) / "water.shx").unlink()
    with pytest.raises(LandcoverError, match=r"cannot read .*water"):
        names_on(synthetic.image, tmp_path / "all")


def test_a_file_of_no_known_format_is_named(synthetic, tmp_path):
    (tmp_path / "labels.bin").write_bytes(bytes(range(256)))
    with pytest.raises(LandcoverError, match=r"no class raster, polygons or points in .*labels.bin"):
        names_on(synthetic.image, tmp_path / "labels.bin")


def test_an_engineering_crs_shared_with_the_imagery(synthetic, tmp_path):
    image = write(tmp_path / "image.tif", synthetic.pixels, crs=SITE_GRID)
    labels = save(squares().set_crs(SITE_GRID, allow_override=True), tmp_path / "labels.shp")
    assert_array_equal(names_on(image, labels), painted())
    with pytest.raises(LandcoverError, match=r"labels.shp is said to be in .*WGS 84.*cannot be converted"):
        names_on(image, labels, crs="EPSG:4326")
    with pytest.raises(LandcoverError, match=r"site grid.*cannot be converted"):
        names_on(synthetic.image, labels)
    assert_array_equal(names_on(synthetic.image, labels, crs="imagery"), painted())


@pytest.mark.filterwarnings("ignore:'crs' was not provided")
def test_polygons_on_chips_from_two_continents(synthetic, tmp_path):
    places = {"a": UTM, "b": "EPSG:32750"}
    for name, crs in places.items():
        write(tmp_path / "chips" / f"{name}.tif", synthetic.pixels, crs=crs)
    frame = pandas.concat([squares().set_crs(crs, allow_override=True).to_crs(4326) for crs in places.values()])
    found = landcover.inspect(tmp_path / "chips", save(frame, tmp_path / "labels.gpkg"), tmp_path / "a.png")
    assert [sum(counts) for counts in found.classes.values()] == [72] * 3
    lost = save(frame.set_crs(None, allow_override=True), tmp_path / "lost.shp")
    assert "has no CRS" in landcover.inspect(tmp_path / "chips", lost, tmp_path / "b.png").problem


def test_the_parts_of_a_multipart_feature_are_split_as_single_polygons_are(synthetic, tmp_path):
    single, merged = (
        landcover.inspect(
            synthetic.image, save(frame, tmp_path / f"{name}.shp"), tmp_path / f"{name}.png", last_fit=True
        ).classes
        for name, frame in {"single": squares(), "merged": squares().dissolve("class").reset_index()}.items()
    )
    assert single == merged == dict.fromkeys(CLASSES, (27, 9))


@pytest.mark.parametrize("other", ["canopy_cover", "age_class", "cover"])
def test_only_a_name_that_plainly_says_class_decides(synthetic, tmp_path, other):
    percentages = {other: [0, 25, 50, 75] * 3}
    path = save(squares(field="habitat", **percentages), tmp_path / "habitat.gpkg")
    with pytest.raises(LandcoverError, match=rf"(?s)habitat \(crop.*{other} \(0, 25.*--label-field"):
        names_on(synthetic.image, path)
    path = save(squares(field="LandCover", **percentages), tmp_path / "plain.gpkg")
    assert "classes come from the field 'LandCover'" in described(synthetic.image, path)


def test_no_other_field_stands_in_for_an_empty_class(synthetic, tmp_path):
    frame = squares(field="suggested", label=pandas.array([None] * len(SITES), "string"))
    with pytest.raises(LandcoverError, match=r"the field 'label' of .* holds nothing"):
        names_on(synthetic.image, save(frame, tmp_path / "labels.gpkg"))


@pytest.mark.parametrize("titles", [("Day 1", "Day 2"), ("2019", "2020")])
def test_folders_that_are_a_series_are_not_taken_for_classes(synthetic, tmp_path, titles):
    names = ["Untitled Polygon"] * 4
    folders = [folder(title, placemarks(of_class(name), names)) for title, name in zip(titles, CLASSES, strict=False)]
    path = write_text(tmp_path / "labels.kml", kml("".join(folders)))
    assert "not named like classes" in landcover.inspect(synthetic.image, path).problem
    assert len(landcover.inspect(synthetic.image, path, label_field="layer").classes) == 2

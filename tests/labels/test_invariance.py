"""The form that labels come in changes nothing, and none of them vanishes."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from landcover.config import TrainConfig
from landcover.labels.ledger import Fate
from landcover.training.inputs import open_inputs
from landcover.training.loading import load_data
from tests.labels.support import CLASSES, names_on, painted, save, squares, write_named, write_painted, write_text
from tests.support.synthetic import UTM, shifted, write

COLOURS = {"": (0, 0, 0), "crop": (255, 255, 0), "forest": (0, 128, 0), "water": (0, 0, 255)}
LEGEND = "value,class\n#000000,ignore\n#ffff00,crop\n#008000,forest\n#0000ff,water\n"

places = st.lists(st.tuples(st.integers(0, 23), st.integers(0, 27)), min_size=3, max_size=10, unique=True)
apart = places.map(lambda cells: [(CLASSES[at % 3], 4 * row, 4 * col) for at, (row, col) in enumerate(cells)])
stems = st.sampled_from(["labels", "Sites 2024", "é,b"])


def vectors(sites, place, draw):
    field = draw(st.sampled_from(["class", "Label", "habitat"]))
    frame = squares(draw(st.permutations(sites)), field).to_crs(draw(st.sampled_from([UTM, 4326])))
    if draw(st.booleans()):
        frame = frame.dissolve(field).reset_index()
    return save(frame, place / (draw(stems) + draw(st.sampled_from([".shp", ".gpkg", ".geojson", ".fgb"])))), {}


def files_by_class(sites, place, draw):
    paths = [
        save(squares([site for site in sites if site[0] == name], None), place / f"{name}.shp") for name in CLASSES
    ]
    return draw(st.just(place) | st.permutations(paths)), {}


def table(sites, place, draw):
    rows = squares(draw(st.permutations(sites))).to_wkt()
    rows.to_csv(place / "labels.csv", sep=draw(st.sampled_from(",;\t")), index=draw(st.booleans()))
    return place / "labels.csv", {"crs": UTM}


def tiles(sites, draw):
    """Each tile's name, place and codes, and the class of each code."""
    cut = draw(st.integers(1, 95))
    for name, rows in zip(draw(st.permutations("ab")), (slice(0, cut), slice(cut, 96)), strict=True):
        order = draw(st.permutations(list(COLOURS)))
        yield f"{name}.tif", shifted(rows.start, 0), np.vectorize(order.index)(painted(sites)[rows]), order


def named_tiles(sites, place, draw):
    for name, transform, codes, order in tiles(sites, draw):
        write_named(place / name, codes, dict(enumerate(item or "Unclassified" for item in order)), transform=transform)
    return place, {}


def coloured_tiles(sites, place, draw):
    for name, transform, codes, order in tiles(sites, draw):
        colours = [COLOURS[item] for item in order]
        if draw(st.booleans()):
            write_painted(place / "masks" / name, codes, dict(enumerate(colours)), transform=transform)
        else:
            write(place / "masks" / name, np.array(colours, np.uint8)[codes].transpose(2, 0, 1), transform=transform)
    return place / "masks", {"legend": write_text(place / "legend.csv", LEGEND)}


@pytest.mark.parametrize("encode", [vectors, files_by_class, table, named_tiles, coloured_tiles])
@settings(max_examples=15)
@given(sites=apart, data=st.data())
def test_the_same_labels_in_any_form_order_or_tiling(synthetic, tmp_path_factory, encode, sites, data):
    source, options = encode(sites, tmp_path_factory.mktemp("labels"), data.draw)
    assert_array_equal(names_on(synthetic.image, source, **options), painted(sites))


anywhere = st.lists(st.tuples(st.sampled_from([*CLASSES, "gap"]), st.integers(-4, 12), st.integers(0, 8)), max_size=8)


@settings(max_examples=15)
@given(anywhere, anywhere)
def test_what_is_given_is_used_or_counted_as_left_out(synthetic, tmp_path_factory, earlier, later):
    place = tmp_path_factory.mktemp("ledger")
    given_sites = [[("crop", 50, 50), *earlier], [("water", 60, 60), *later]]
    clouded = synthetic.pixels.copy()
    clouded[:, 4:8] = 0
    config = TrainConfig(
        write(place / "image.tif", clouded, nodata=0),
        [save(squares(sites), place / f"{at}.gpkg") for at, sites in enumerate(given_sites)],
        legend=write_text(place / "legend.csv", "value,class\ngap,ignore\ncrop,crop\nforest,forest\nwater,water"),
    )
    data = load_data(open_inputs(config), 2, 0.2, 1, place)
    for sites, features, pixels in zip(given_sites, data.ledger.features, data.ledger.pixels, strict=True):
        cells = {
            (row + down, col + right) for _, row, col in sites for down, right in np.ndindex(3, 3) if row + down >= 0
        }
        assert pixels.total() == len(cells)
        assert features.total() == len(sites)
        assert features[Fate.OUTSIDE] == sum(row <= -3 for _, row, _ in sites)
    assert sum(data.ledger.pixels, Counter())[Fate.USED] == data.counts.sum()


def test_each_reason_is_told_apart(synthetic, tmp_path):
    clouded = synthetic.pixels.copy()
    clouded[:, 90:] = 0
    sites = [(11, 0, 0), (41, 0, 2), (41, 10, 0), (0, 20, 0), (11, 91, 0), (11, 500, 0)]
    labels = [save(squares(sites), tmp_path / "a.gpkg"), save(squares([(11, 10, 0)]), tmp_path / "b.gpkg")]
    config = TrainConfig(write(tmp_path / "image.tif", clouded, nodata=0), labels, legend="nlcd")
    assert load_data(open_inputs(config), 0, 0.2, 1, tmp_path).ledger.describe()[0] == (
        "Used from a.gpkg: 2 of 6 features (left out: 1 outside the imagery, 1 ignored as unlabelled, "
        "1 overruled by later labels, 1 on cloud or nodata) and 12 of 42 labelled pixels (left out: "
        "3 with conflicting classes, 9 ignored as unlabelled, 9 overruled by later labels, 9 on cloud or nodata)."
    )

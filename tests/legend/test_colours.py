import colorsys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from landcover.legend.colours import APART, KNOWN_COLOURS, colour_of_name, default_colour, distances
from landcover.runs.folder import open_run
from tests.support.synthetic import write

NAMES = [
    "Sand",
    "WetSand",
    "Emergent Wetland",
    "Forested Wetland",
    "Subtidal Haline",
    "Herbaceous",
    "forest",
    "Pines",
    "class 3",
    "roads",
]


def least_distance(colours):
    return distances(colours, colours)[np.triu_indices(len(colours), 1)].min()


@pytest.mark.parametrize(
    ("name", "like"),
    [("Open Water", "water"), ("Salt marshes", "wetland"), ("Mixed_Woodland", "forest"), ("Crops", "cultivated")],
)
def test_a_name_gives_its_natural_colour(name, like):
    assert colour_of_name(name) == KNOWN_COLOURS[like]


def test_a_word_inside_another_does_not():
    assert colour_of_name("rice") is None and colour_of_name("seagrass") == colour_of_name("grass")
    assert colour_of_name("street") != colour_of_name("tree")


def test_red_and_green_are_close_for_some_readers_and_our_six_are_not():
    assert least_distance(["#b05a3c", "#6e7a38"]) < APART < least_distance(list(KNOWN_COLOURS.values()))


@given(st.permutations(NAMES))
def test_classes_stay_apart_in_any_order(names):
    taken = []
    for name in names:
        taken.append(default_colour(name, taken))
    assert least_distance(taken) >= APART


def test_a_class_with_no_name_takes_its_look(tmp_path, quick_train):
    classes = np.repeat(np.arange(1, 4, dtype=np.uint8), 20)[:, None].repeat(60, axis=1)
    looks = np.array([[20, 40, 140], [30, 130, 40], [170, 60, 50]])[classes - 1].transpose(2, 0, 1)
    image = write(
        tmp_path / "image.tif", (looks + np.random.default_rng(0).integers(20, size=looks.shape)).astype(np.uint8)
    )
    legend = open_run(quick_train(image, write(tmp_path / "labels.tif", classes))).info.legend
    hues = [colorsys.rgb_to_hsv(*item.rgb)[0] for item in legend.classes]
    assert hues == pytest.approx([2 / 3, 1 / 3, 0], abs=0.08)

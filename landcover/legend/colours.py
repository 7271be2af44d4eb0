"""Colours for classes that state none: natural ones, which colour-blind readers can tell apart."""

import colorsys
from collections.abc import Iterable, Iterator, Sequence
from itertools import product

import numpy as np

from landcover.support.scores import Floats
from landcover.support.text import words_of

KNOWN_COLOURS = {
    "water": "#466b9f",
    "developed": "#eb0000",
    "forest": "#1c5f2c",
    "cultivated": "#dcd939",
    "barren": "#b3ac9f",
    "wetland": "#7fe0e6",
}
"""NLCD's, which users know, but for its wetland, which is too like its water."""
_BY_WORD = (  # the first row that fits wins, so that a street is no tree
    ("wetland marsh swamp bog fen mangrove pocosin peat reed", KNOWN_COLOURS["wetland"]),
    ("water lake river sea ocean pond pool creek subtidal estuar reservoir canal", KNOWN_COLOURS["water"]),
    ("sand beach dune", "#f3e3b3"),
    ("mud tidal shore sediment", "#a08466"),
    ("snow ice glacier cloud", "#f4f8fb"),
    ("road street pave asphalt rail", "#555555"),
    (
        "develop urban built building town settlement imperv resident industr commerc roof artificial",
        KNOWN_COLOURS["developed"],
    ),
    ("forest wood tree conifer deciduous evergreen pine oak", KNOWN_COLOURS["forest"]),
    ("shrub scrub heath bush", "#9a9440"),
    ("cultivat crop agricult farm arable wheat corn maize barley soy", KNOWN_COLOURS["cultivated"]),
    ("grass herb meadow pasture lawn veget hay", "#9ccf6e"),
    ("barren bare soil rock gravel", KNOWN_COLOURS["barren"]),
)
_SWAMP_FOREST = "#2f7d5e"
PLAIN = ("#0072b2", "#e69f00", "#009e73", "#f0e442", "#cc79a7", "#56b4e9", "#d55e00", "#332288")
APART = 15.0
"""The CIELAB distance at which two colours of a map are told apart at a glance."""

# Normal sight, protanopia and deuteranopia, on linear RGB (Machado, Oliveira and Fernandes 2009).
_SIGHTS = np.array(
    [
        np.eye(3),
        [[0.152286, 1.052583, -0.204868], [0.114503, 0.786281, 0.099216], [-0.003882, -0.048116, 1.051998]],
        [[0.367322, 0.860646, -0.227968], [0.280085, 0.672501, 0.047413], [-0.011820, 0.042940, 0.968881]],
    ]
)
_TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
_TO_LAB = np.array([[0, 116, 0], [500, -500, 0], [0, 200, -200]])


def hex_colour(channels: Iterable[int]) -> str:
    return "#" + bytes(channels)[:3].hex()


def colour_of_name(name: str) -> str | None:
    words = words_of(name)
    fitting = [
        colour for stems, colour in _BY_WORD if any(_fits(stem, word) for stem in stems.split() for word in words)
    ]
    if {KNOWN_COLOURS["wetland"], KNOWN_COLOURS["forest"]} <= set(fitting):
        return _SWAMP_FOREST
    return next(iter(fitting), None)


def _fits(stem: str, word: str) -> bool:
    """A short stem must be the whole word, or 'seagrass' would be water and 'rice' ice."""
    return stem in word if len(stem) > 3 else stem == word.removesuffix("s")


def default_colour(name: str, taken: Sequence[str], look: str | None = None) -> str:
    """Near the colour that the name suggests, or else near `look`, and apart from those `taken`."""
    wanted = colour_of_name(name) or look or PLAIN[len(taken) % len(PLAIN)]
    if not taken:
        return wanted
    shades = list(_shades(wanted))
    gaps = distances(shades, taken).min(axis=1)
    return shades[int(np.argmax(np.minimum(gaps, APART)))]


def _shades(colour: str) -> Iterator[str]:
    """The colour itself, and then ever less like it."""
    yield colour
    hue, lightness, saturation = colorsys.rgb_to_hls(*(channel / 255 for channel in bytes.fromhex(colour[1:])))
    moves = product((0, -0.04, 0.04, -0.1, 0.1), np.arange(-5, 6) * 0.08, (1, 0.55))
    for turn, lift, strength in sorted(moves, key=lambda move: 4 * abs(move[0]) + abs(move[1]) + (1 - move[2]) / 3):
        if 0.12 <= lightness + lift <= 0.92:
            rgb = colorsys.hls_to_rgb((hue + turn) % 1, lightness + lift, saturation * strength)
            yield hex_colour(round(255 * channel) for channel in rgb)


def distances(first: Sequence[str], second: Sequence[str]) -> Floats:
    """Between each of `first` and each of `second`, for whichever reader sees the least difference."""
    return np.asarray(np.linalg.norm(_as_seen(first)[:, :, None] - _as_seen(second)[:, None], axis=-1).min(axis=0))


def _as_seen(colours: Sequence[str]) -> Floats:
    """CIELAB by (sight, colour)."""
    rgb = np.array([list(bytes.fromhex(colour[1:])) for colour in colours]) / 255
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    xyz = (linear @ _SIGHTS.transpose(0, 2, 1)).clip(0, 1) @ _TO_XYZ.T / _TO_XYZ.sum(axis=1)
    return np.asarray(np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 4 / 29) @ _TO_LAB.T)

"""Which layers of a vector source are labels, joined into one table."""

import glob
import os
from fnmatch import fnmatchcase
from typing import NamedTuple

import geopandas
import numpy as np
import shapely
from numpy.typing import NDArray

from landcover.errors import LandcoverError, listing, unknown
from landcover.formats import vectors
from landcover.formats.vector_layers import Layer, reading_vector
from landcover.geo.grid import Grid
from landcover.labels.source import Request

# Files that landcover hands out for labelling: the layer, and the field that the user fills in.
SAMPLE_LAYER, SAMPLE_FIELD = "sample", "reference"
CORRECTIONS_LAYER, CORRECTIONS_FIELD = "label_errors", "corrected"
SUGGESTIONS_LAYER, SUGGESTIONS_FIELD = "suggestions", "class"
_FORMS = {SAMPLE_LAYER: SAMPLE_FIELD, CORRECTIONS_LAYER: CORRECTIONS_FIELD}
LAYER_FIELD = "layer"
"""As --label-field, the name of each feature's layer, unless there is a real field of that name."""

Frames = list[tuple[Layer, geopandas.GeoDataFrame]]


class FeatureTable(NamedTuple):
    frame: geopandas.GeoDataFrame
    layers: list[Layer]
    layer_of: NDArray[np.intp]
    """Each feature's position in `layers`."""
    field: str | None
    """The class field, if the user or one of our forms names it."""
    is_chosen: bool
    """The user picked these layers."""


def read_features(name: str, found: list[Layer], request: Request, grid: Grid, notes: list[str]) -> FeatureTable:
    named = _named_layers(name, found, request)
    forms = [layer for layer in found if layer.name == CORRECTIONS_LAYER]
    frames = [(layer, vectors.read_layer(layer)) for layer in named or forms or found]
    if empty := [layer.title for layer, frame in frames if frame.empty]:
        notes.append(f"layers with no features: {listing(empty)}")
    frames = [(layer, frame) for layer, frame in frames if not frame.empty]
    if not frames:
        raise vectors.no_features(name)
    frames, field = _with_stated_field(name, frames, request)
    used = [layer for layer, _ in frames]
    if len(used) + len(empty) < len(found) and not forms:
        others = [layer.title for layer in found if layer not in used and layer.title not in empty]
        notes.append(f"layers left out by --label-layer or for lacking the --label-field: {listing(others)}")
    placed = _with_crs(frames, request, grid, notes)
    with reading_vector(name):
        frame = vectors.joined(_spelt_alike(placed))
    layer_of = np.repeat(np.arange(len(placed)), [len(part) for part in placed])
    is_pattern = glob.has_magic(name) and not os.path.exists(name)
    table = FeatureTable(frame, used, layer_of, field, bool(named) or is_pattern or field == LAYER_FIELD)
    if len(used) > 1 and not table.is_chosen and _cover_the_same_ground(table):
        raise several_layers(name, table, "that cover the same ground")
    return table


def several_layers(name: str, table: FeatureTable, trouble: str) -> LandcoverError:
    return LandcoverError(
        f"{name} has several layers {trouble}: {listing(layer.title for layer in table.layers)}.\n"
        "Choose with --label-layer: one name, several with commas between them, or '*' for all."
    )


def _choices(option: str) -> list[str]:
    """The option as it stands, since a name may hold a comma, and then its parts."""
    return [option, *(part.strip() for part in option.split(","))]


def _named_layers(name: str, layers: list[Layer], request: Request) -> list[Layer]:
    if (option := request.options.label_layer) is None:
        return []
    matches = {
        choice: [layer for layer in layers if layer.is_called(choice)]
        or [layer for layer in layers if fnmatchcase(layer.title.casefold(), choice.casefold())]
        for choice in _choices(option)
    }
    missing = [] if matches[option] else [choice for choice in _choices(option)[1:] if not matches[choice]]
    if missing and request.alone:
        raise unknown(f"layer of {name}", missing[0], [layer.title for layer in layers])
    named = matches[option] or [layer for layer in layers if any(layer in found for found in matches.values())]
    if named:
        request.used.add("label_layer")
    return named


def _column(frame: geopandas.GeoDataFrame, option: str) -> str | None:
    fields = [field for field in frame if field != frame.geometry.name]
    for choice in _choices(option):
        if choice in fields:
            return choice
        if alike := [field for field in fields if field.casefold() == choice.casefold()]:
            return str(alike[0])
    return None


def _with_stated_field(name: str, frames: Frames, request: Request) -> tuple[Frames, str | None]:
    """The layers that have the class field, and its name. One of our forms keeps its own among several sources."""
    layer, frame = frames[0]
    forms = [field for form, field in _FORMS.items() if field in frame and (form == layer.name or "stratum" in frame)]
    if layer.name == SUGGESTIONS_LAYER and SUGGESTIONS_FIELD in frame:
        forms = [SUGGESTIONS_FIELD]
    option = request.options.label_field
    if option is None or (forms and not request.alone):
        return frames, next(iter(forms), None)
    having = [(layer, frame, column) for layer, frame in frames if (column := _column(frame, option))]
    if having or LAYER_FIELD in _choices(option.casefold()):
        request.used.add("label_field")
        if not having:
            return frames, LAYER_FIELD
        field = having[0][2]
        return [(layer, frame.assign(**{field: frame[column]})) for layer, frame, column in having], field
    if request.alone:
        fields = dict.fromkeys(field for _, frame in frames for field in frame if field != frame.geometry.name)
        raise unknown(f"field of {name}", option, [*fields, LAYER_FIELD])
    return frames, None


def _with_crs(frames: Frames, request: Request, grid: Grid, notes: list[str]) -> list[geopandas.GeoDataFrame]:
    stated = request.crs(grid)
    overrules = request.crs_overrules and all(vectors.has_crs(frame) for _, frame in frames)
    placed = []
    for layer, frame in frames:
        if grid.sheet and not vectors.has_crs(frame) and set(_FORMS.values()) & set(frame):
            placed.append(frame.set_crs(None, allow_override=True))  # filled in on a report, which shows the sheet
            continue
        in_degrees = layer.rows is not None and frame.crs is not None
        crs = stated if overrules or not vectors.has_crs(frame) else None
        if in_degrees and crs is not None and not crs.is_geographic:
            crs = None
        if crs is not None:
            request.used.add("label_crs")
        elif in_degrees and (note := "its longitudes and latitudes are taken as WGS 84") not in notes:
            notes.append(note)
        placed.append(vectors.with_crs(frame, layer.path, crs, grid, "--label-crs"))
    return placed


def _spelt_alike(frames: list[geopandas.GeoDataFrame]) -> list[geopandas.GeoDataFrame]:
    """'Class' in one layer and 'class' in another are one field."""
    spellings = {field.casefold(): field for frame in reversed(frames) for field in frame}
    return [
        frame.rename(columns={field: usual for field in frame if (usual := spellings[field.casefold()]) not in frame})
        for frame in frames
    ]


def _cover_the_same_ground(table: FeatureTable) -> bool:
    """Whether most of a layer lies on others, as two versions of the labels do, or samples in a study area."""
    shapes = table.frame.geometry.to_numpy()
    inner, outer = shapely.STRtree(shapes).query(shapely.centroid(shapes), predicate="intersects")
    covered = np.unique(inner[table.layer_of[inner] != table.layer_of[outer]])
    sizes = np.bincount(table.layer_of)
    return bool((2 * np.bincount(table.layer_of[covered], minlength=len(sizes)) > sizes).any())

"""The names and colours that a class raster gives its own values."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple
from xml.etree import ElementTree

import rasterio.shutil
from rasterio.io import MemoryFile

from landcover.formats.archives import read_nearby
from landcover.formats.gdal import reading
from landcover.formats.raster import Raster
from landcover.legend import LandClass, Legend
from landcover.legend.classes import tidy, value_key
from landcover.legend.colours import hex_colour

LEGEND_TAG = "LANDCOVER_LEGEND"
UNTRAINED_TAG = "LANDCOVER_UNTRAINED_CLASSES"
UNFAMILIAR_TAG = "LANDCOVER_UNFAMILIAR_SHARE"
MODEL_TAG = "LANDCOVER_MODEL"
CHOICES_TAG = "LANDCOVER_REFERENCE_CLASSES"
"""In a map's tags: the names that a person may give a point, one a line, if not the map's own."""

_Table = dict[str, list[Any]]
"""Cells by heading, in lower case."""
_USAGES = {"2": "name", "5": "value", "6": "red", "7": "green", "8": "blue"}  # GDAL's numbers for what a column holds
_TEXT_TYPE = "2"
_NAME_WORDS = ("^name$", "class.?name", "name", "class|label|cover|categor")


class StatedClass(NamedTuple):
    name: str | None = None
    colour: str | None = None


def legend_tag(legend: Legend) -> dict[str, str]:
    classes = [[land_class.code, land_class.name, land_class.colour] for land_class in legend.classes]
    return {LEGEND_TAG: json.dumps({"scheme": legend.scheme, "classes": classes})}


def tagged_legend(raster: Raster) -> Legend | None:
    """The legend inside a map that landcover wrote."""
    if LEGEND_TAG not in raster.tags:
        return None
    stored = json.loads(raster.tags[LEGEND_TAG])
    return Legend(tuple(LandClass(*land_class) for land_class in stored["classes"]), stored["scheme"])


def palette(raster: Raster, index: int) -> dict[int, str]:
    """Colours by code."""
    if raster.interpretations[index - 1] == "palette":
        with reading(raster.path), suppress(ValueError):  # a file may be tagged so and have no palette
            return {code: hex_colour(channels) for code, channels in raster.dataset().colormap(index).items()}
    return {}


def stated_classes(raster: Raster, index: int) -> dict[int, StatedClass]:
    """By code, from our own tag, or from an attribute table, categories and a palette."""
    if legend := tagged_legend(raster):
        return {item.code: StatedClass(item.name if item.is_named else None, item.colour) for item in legend.classes}
    # rasterio has no call for attribute tables, but GDAL copies them into a VRT from any format.
    with reading(raster.path), MemoryFile(ext=".vrt") as memory:
        rasterio.shutil.copy(raster.dataset(), memory.name, driver="VRT")
        band = ElementTree.fromstring(memory.read().decode(errors="replace")).findall("VRTRasterBand")[index - 1]
    names = {code: tidy(category.text or "") for code, category in enumerate(band.iterfind("CategoryNames/Category"))}
    tables = [_gdal_table(band), _esri_table(raster)]
    colours: dict[int, str] = {}
    for table in tables:
        names |= _names(table)
        colours |= _colours(table)
    colours |= palette(raster, index)
    return {code: StatedClass(names.get(code) or None, colours.get(code)) for code in names.keys() | colours.keys()}


def _gdal_table(band: ElementTree.Element) -> _Table:
    rows = [[cell.text or "" for cell in row] for row in band.iterfind("GDALRasterAttributeTable/Row")]
    table: _Table = {"value": list(range(len(rows)))}
    for at, field in enumerate(band.iterfind("GDALRasterAttributeTable/FieldDefn")):
        heading = _USAGES.get(field.findtext("Usage", ""), field.findtext("Name", "").lower())
        is_text = field.findtext("Type") == _TEXT_TYPE
        table[heading] = [row[at] if is_text else float(row[at] or "nan") for row in rows]
    return table


def _esri_table(raster: Raster) -> _Table:
    """The table that ArcGIS keeps beside a raster, which GDAL does not read before release 3.11."""
    if read_nearby(raster.path, f"{raster.name}.vat.dbf", levels=0) is None:
        return {}
    from landcover.formats.vectors import read_attributes  # slow to import, and few rasters have such a table

    frame = read_attributes(f"{raster.path}.vat.dbf")
    table = {heading.lower(): column.to_numpy(object, na_value=None).tolist() for heading, column in frame.items()}
    return table if "value" in table else {}


def _by_code(table: _Table, cells: Iterable[Any]) -> dict[int, Any]:
    codes = map(value_key, table["value"])
    return {code: cell for code, cell in zip(codes, cells, strict=True) if isinstance(code, int) and cell}


def _names(table: _Table) -> dict[int, str]:
    """From the column of text whose heading says most clearly that it holds names."""
    texts = [
        heading
        for heading, cells in table.items()
        if any(isinstance(cell, str) and re.search(r"[^\W\d_]", cell) and not cell.startswith("#") for cell in cells)
    ]
    if not texts:
        return {}
    telling = [heading for word in _NAME_WORDS for heading in texts if re.search(word, heading)]
    return _by_code(table, (tidy(cell or "") for cell in table[(telling or texts)[0]]))


def _colours(table: _Table) -> dict[int, str]:
    channels = [table.get(channel, []) for channel in ("red", "green", "blue")]
    levels = [level for channel in channels for level in channel]
    if not all(channels) or not all(isinstance(level, int | float) and 0 <= level <= 255 for level in levels):
        return {}
    scale = 255 if max(levels) <= 1 else 1
    return _by_code(table, (hex_colour(round(level * scale) for level in rgb) for rgb in zip(*channels, strict=True)))

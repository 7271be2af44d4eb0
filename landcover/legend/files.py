"""Legends that users write: rows of source value, class and colour, as CSV or YAML."""

import re
from pathlib import Path
from typing import Any

from PIL import ImageColor

from landcover.errors import LandcoverError, unknown
from landcover.legend.classes import (
    Crosswalk,
    LandClass,
    Value,
    is_colour,
    make_legend,
    tidy,
    value_key,
)
from landcover.legend.colours import default_colour, hex_colour
from landcover.legend.products import ENC6, PRODUCTS
from landcover.support.paths import PathLike
from landcover.support.text import Cells, read_table, read_text, read_yaml

Row = dict[str, str]

_COLUMNS = {
    "value": ("value", "values", "source", "sourcevalue", "sourcevalues", "pixelvalue", "id"),
    "class": ("class", "classname", "name", "label"),
    "colour": ("colour", "color", "hex"),
    "code": ("code", "classcode"),
}
_IGNORED = ("ignore", "nodata", "no data")


def read_legend_file(path: Path) -> Crosswalk:
    rows = _yaml_rows(path) if path.suffix.lower() in (".yaml", ".yml") else _csv_rows(path)
    owners: dict[Value, Value] = {}
    classes: dict[Value, Row] = {}
    source = "value" if any("value" in row for row in rows) else "code"
    for row in rows:
        if not row.get(source) or not row.get("class"):
            raise LandcoverError(
                f"{path}: the row '{', '.join(row.values())}' needs both a value and a class, "
                f"but its {'class' if row.get(source) else source} is blank.\n"
                "Fill it in or delete the row. The class 'ignore' marks unlabelled ground."
            )
        key = value_key(row["class"])
        for value in _values(row[source]):
            if owners.setdefault(value, key) != key:
                raise LandcoverError(
                    f"{path} gives the value {value} to both '{owners[value]}' and '{key}'.\nKeep one of the two rows."
                )
        if key not in _IGNORED:
            classes[key] = row | classes.get(key, {})
    if not classes:
        raise LandcoverError(
            f"{path} defines no class.\nAdd rows of value, class and colour, such as 11,water,#466b9f."
        )
    codes = _codes(path, classes, owners)
    members: list[LandClass] = []
    for key, row in classes.items():
        members.append(LandClass(codes[key], tidy(row["class"]), _colour(path, row, [item.colour for item in members])))
    return Crosswalk(make_legend(members, path, path.name), {value: codes.get(key) for value, key in owners.items()})


def _column(heading: object) -> str | None:
    letters = re.sub("[^a-z]", "", str(heading).lower())
    return next((column for column, spellings in _COLUMNS.items() if letters in spellings), None)


def _is_header(cells: Cells) -> bool:
    columns = [_column(cell) for cell in cells]
    return "class" in columns and ("value" in columns or "code" in columns)


def _csv_rows(path: Path) -> list[Row]:
    table = read_table(read_text(path), path, _is_header)
    if not table:
        raise LandcoverError(f"{path} has no header that names its columns.\nStart the table with: value,class,colour")
    columns = [_column(cell) for cell in table[0]]
    if repeated := {column for column in columns if column and columns.count(column) > 1}:
        raise LandcoverError(f"{path} has two columns that give the {repeated.pop()}.\nDelete one of them.")
    rows = [
        {column: cell for column, cell in zip(columns, cells, strict=False) if column and cell}
        for cells in table
        if not _is_header(cells)
    ]
    return [row for row in rows if row]


def _yaml_rows(path: Path) -> list[Row]:
    content = read_yaml(path)
    if isinstance(content, dict) and [str(key).lower() for key in content] in (["classes"], ["legend"]):
        (content,) = content.values()
    if isinstance(content, dict):
        content = [_yaml_entry(key, entry) for key, entry in content.items()]
    if not isinstance(content, list) or not all(isinstance(row, dict) for row in content):
        raise LandcoverError(
            f"{path} is not a legend.\nWrite a list of rows: - {{value: 11, class: water, colour: blue}}"
        )
    rows = []
    for entry in content:
        if stray := [key for key in entry if not _column(key)]:
            raise LandcoverError(f"{path}: unknown key '{stray[0]}'.\nUse value, class, colour and code.")
        if empty := [key for key, cell in entry.items() if cell is None]:
            raise LandcoverError(f"{path}: a '{empty[0]}' is empty.\nPut colours in quotes, since # starts a comment.")
        rows.append({str(_column(key)): _yaml_cell(cell) for key, cell in entry.items()})
    return rows


def _yaml_entry(key: Any, entry: Any) -> dict[Any, Any]:
    """A row from the short forms `11: water`, `water: [11, 12]` and `water: {value: 11}`."""
    if isinstance(entry, dict):
        return {"value" if "class" in map(_column, entry) else "class": key, **entry}
    return {"value": key, "class": entry} if isinstance(entry, str) else {"value": entry, "class": key}


def _yaml_cell(cell: Any) -> str:
    return "\n".join(map(str, cell)) if isinstance(cell, list) else str(cell)


def _values(cell: str) -> list[Value]:
    """The values in a cell: one name, or codes and ranges such as '41-43 52'."""
    values: list[Value] = []
    for item in cell.splitlines():
        item = re.sub(r"^(\d+),0+$", r"\1", item)  # a whole number with a decimal comma
        if re.fullmatch(r"(\d+(-\d{1,5})?([ ,;]+|$))+", item):
            for first, last in re.findall(r"(\d+)(?:-(\d+))?", item):
                low, high = sorted((int(first), int(last or first)))
                values += range(low, high + 1)
        else:
            values.append(value_key(item))
    return values


def _codes(path: Path, classes: dict[Value, Row], owners: dict[Value, Value]) -> dict[Value, int]:
    """Codes for the map: as stated, else the source's own, else enc6's, else 1, 2, 3..."""
    sources = {key: [value for value, owner in owners.items() if owner == key] for key in classes}
    stated = any("code" in row and "value" in row for row in classes.values())
    options: list[list[Any]] = [[value_key(row.get("code", "")) for row in classes.values()]]
    if not stated:
        options = [
            list(classes),
            [values[0] if len(values) == 1 else None for values in sources.values()],
            [ENC6.codes[at] if (at := ENC6.position(key)) is not None else None for key in classes],
            list(range(1, len(classes) + 1)),
        ]
    for codes in options:
        if all(isinstance(code, int) and code >= 0 for code in codes) and len(set(codes)) == len(codes):
            return dict(zip(classes, codes, strict=True))
    raise LandcoverError(
        f"{path}: each class needs its own whole number in the code column.\nFix or delete the column."
    )


def _colour(path: Path, row: Row, taken: list[str]) -> str:
    if "colour" not in row:
        value = row.get("value", "").lower()
        return value if is_colour(value) else default_colour(row["class"], taken)
    text = re.sub(r"^(?=[0-9a-fA-F]{6}$)", "#", row["colour"])
    text = re.sub(r"^(\d+)\D+(\d+)\D+(\d+)$", r"rgb(\1,\2,\3)", text)
    try:
        return hex_colour(ImageColor.getrgb(text))
    except ValueError:
        raise LandcoverError(
            f"{path}: '{row['colour']}' is not a colour (class {row['class']}).\nWrite it as #466b9f or by name."
        ) from None


def load_crosswalk(legend: PathLike | None) -> Crosswalk | None:
    """The crosswalk behind a `--legend` value: a product's name or a file."""
    if legend is None:
        return None
    if product := PRODUCTS.get(str(legend).strip().lower()):
        return product
    if not Path(legend).suffix:
        raise unknown("legend", legend, [*PRODUCTS, "a .csv or .yaml file"])
    return read_legend_file(Path(legend))

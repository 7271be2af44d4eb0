"""Pairs a source's classes with classes already known: by name, then by colour, and only last by code."""

from itertools import count

from landcover.errors import listing
from landcover.labels.classify import Meanings, as_class, lookup_of, named_apart
from landcover.labels.doubts import Pairs, Target, check_codes, check_colours, check_strangers, is_by_code
from landcover.labels.source import LabelSource, Lookup, Meaning
from landcover.legend import Crosswalk, LandClass, Legend
from landcover.legend.classes import make_legend


def match(
    source: LabelSource, meanings: Meanings, target: Target, crosswalk: Crosswalk | None
) -> tuple[Legend, Lookup]:
    """The target's legend with any classes that it lacks, and the source's values in it."""
    distinct = list(dict.fromkeys(meanings.values()))
    by_colour = _colours_agree(source, distinct, target.legend)
    pairs = {meaning: _partner(meaning, target.legend, by_colour) for meaning in distinct}
    if by_colour:
        check_colours(source, pairs, target)
    elif target.invented_codes:
        check_codes(source, pairs, target)
    check_strangers(source, pairs, target, crosswalk)

    classes = {item.code: item for item in target.legend.classes}
    if crosswalk is not None and any(
        meaning.from_legend and is_by_code(meaning, pairs[meaning], by_colour) for meaning in pairs
    ):
        # The legend's codes are the target's, so it also names the classes that this source lacks.
        unnamed = {code for code, item in classes.items() if not item.is_named}
        classes |= {item.code: item for item in crosswalk.legend.classes if item.code in unnamed}
    codes = {}
    spare = count(max([0, *classes, *(meaning.code or 0 for meaning in distinct)]) + 1)
    for meaning, partner in pairs.items():
        if partner is not None:
            code = partner.code
        else:
            code = next(spare) if meaning.code is None or meaning.code in classes else meaning.code
        if partner is None or (meaning.name and not partner.is_named):
            classes[code] = as_class(meaning, code, (item for item in classes.values() if item.code != code))
        codes[meaning] = code
    source.notes += _notes(pairs, target, by_colour)
    legend = make_legend(named_apart(list(classes.values())), source.name, target.legend.scheme)
    return legend, lookup_of({entry: codes[meaning] for entry, meaning in meanings.items()}, legend)


def _of_colour(meaning: Meaning, legend: Legend) -> LandClass | None:
    alike = [item for item in legend.classes if item.colour == meaning.colour]
    return alike[0] if len(alike) == 1 else None


def _colours_agree(source: LabelSource, meanings: list[Meaning], legend: Legend) -> bool:
    """Whether the source is painted in the legend's colours, each class in its own, and its codes say otherwise."""
    colours = [meaning.colour for meaning in meanings]
    if not source.colours_identify or len(set(colours)) < len(colours):
        return False
    if all(meaning.code is None for meaning in meanings):
        return True
    found = {meaning: item for meaning in meanings if (item := _of_colour(meaning, legend))}
    codes_agree = source.codes_identify and all(meaning.code == item.code for meaning, item in found.items())
    return 2 * len(found) > len(meanings) and not codes_agree


def _partner(meaning: Meaning, legend: Legend, by_colour: bool) -> LandClass | None:
    names = [meaning.code] if meaning.name is None else [meaning.name, f"{meaning.name} ({meaning.code})"]
    for name in names:
        if name is not None and (position := legend.position_of_name(name)) is not None:
            return legend.classes[position]
    if by_colour:
        partner = _of_colour(meaning, legend)
    else:
        partner = next((item for item in legend.classes if item.code == meaning.code), None)
    return None if partner is None or (meaning.name and partner.is_named) else partner


def _notes(pairs: Pairs, target: Target, by_colour: bool) -> list[str]:
    notes = []
    by_code = [(meaning, partner) for meaning, partner in pairs.items() if is_by_code(meaning, partner, by_colour)]
    if by_code:
        named = [
            f"{item.code} {meaning.name or item.name}"
            for meaning, item in by_code
            if item and (meaning.name or item.is_named)
        ]
        notes.append(f"matched to {target.owner} by code, for lack of names" + (f": {listing(named)}" if named else ""))
    if by_colour and any(meaning.name is None for meaning in pairs):
        notes.append(f"matched to {target.owner} by colour")
    if added := [meaning for meaning, partner in pairs.items() if partner is None]:
        notes.append(f"adds new classes: {listing(added)}")
    return notes

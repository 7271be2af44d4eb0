"""Decides which class each label value stands for."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from landcover.errors import LandcoverError, listing
from landcover.labels.source import LabelSource, Lookup, Meaning
from landcover.legend import UNLABELLED, Crosswalk, LandClass, Legend, Value
from landcover.legend.classes import make_legend, value_key
from landcover.legend.colours import default_colour
from landcover.legend.likeness import are_alike
from landcover.legend.products import suggest_product

Meanings = dict[int, Meaning]
"""By entry, in the order of their values. A value that stands for unlabelled ground has none."""

_UNLABELLED_NAMES = ("unclassified", "unlabelled", "unlabeled", "nodata", "no data")
_Key = Callable[[Meaning], Value | None]


def _by_name(meaning: Meaning) -> Value | None:
    return meaning.code if meaning.name is None else meaning.name


def _by_code(meaning: Meaning) -> Value | None:
    return meaning.code


def _by_colour(meaning: Meaning) -> Value | None:
    return meaning.colour


def _stated(source: LabelSource, entries: Sequence[int]) -> Meanings:
    ordered = sorted(entries, key=lambda entry: (isinstance(source.values[entry], str), source.values[entry]))
    return {entry: source.meaning(entry) for entry in ordered}


def _is_unlabelled(meaning: Meaning) -> bool:
    return meaning.code == -1 if meaning.name is None else value_key(meaning.name) in _UNLABELLED_NAMES


def _unknown(meanings: Meanings, crosswalk: Crosswalk, key: _Key) -> list[Meaning]:
    labelled = [meaning for meaning in meanings.values() if not _is_unlabelled(meaning)]
    return [meaning for meaning in labelled if (value := key(meaning)) is None or not crosswalk.knows(value)]


def _translated(source: LabelSource, meanings: Meanings, crosswalk: Crosswalk | None, key: _Key) -> Meanings:
    """The legend's class for each value that it knows by `key`. The others stay as the file has them."""
    translated: Meanings = {}
    for entry, meaning in meanings.items():
        value = key(meaning)
        if crosswalk is not None and value is not None and crosswalk.knows(value):
            if (position := crosswalk.position(value)) is not None:
                item = crosswalk.legend.classes[position]
                translated[entry] = Meaning(item.name, item.code, item.colour, from_legend=True)
        elif not _is_unlabelled(meaning):
            translated[entry] = meaning
        elif (
            note := f"the value {meaning} is taken as unlabelled; a --legend can make it a class"
        ) not in source.notes:
            source.notes.append(note)
    return translated


def own_meanings(source: LabelSource, entries: Sequence[int], crosswalk: Crosswalk | None = None) -> Meanings:
    """The classes as the file states them. `crosswalk` renames those whose names it lists."""
    return _translated(source, _stated(source, entries), crosswalk, lambda meaning: meaning.name)


def grouped_meanings(
    source: LabelSource, entries: Sequence[int], crosswalk: Crosswalk, *, trust_codes: bool = True
) -> Meanings | None:
    """The classes of a legend that knows every value, or None.

    Without `trust_codes`, the legend's codes may be meant for another file, so most names must bear them out.
    """
    meanings = _stated(source, entries)
    # Names, codes and colours are tried as wholes: codes that mean something else must not fill gaps in names.
    for key in (_by_name, _by_code, _by_colour):
        if _unknown(meanings, crosswalk, key):
            continue
        translated = _translated(source, meanings, crosswalk, key)
        if key is _by_code:
            _check_names(source, meanings, translated, crosswalk.legend, trust_codes)
        return translated
    return None


def _check_names(source: LabelSource, stated: Meanings, grouped: Meanings, legend: Legend, trust_codes: bool) -> None:
    """Refuse to group by code where the file's own names speak against it."""
    pairs = [(name, str(meaning.name)) for entry, meaning in grouped.items() if (name := stated[entry].name)]
    doubtful = [(name, group) for name, group in pairs if not are_alike(name, group)]
    contradicted = [name for name, _ in doubtful if any(are_alike(name, other) for other in legend.names)]
    against = contradicted if trust_codes else doubtful
    borne_out = len(pairs) - len(doubtful)
    if len(against) > borne_out or (not trust_codes and against and len(against) == borne_out):
        raise LandcoverError(
            f"the codes of the legend {legend.scheme} may not be those of {source.name}: they would make "
            f"{listing(f'{name} into {group}' for name, group in doubtful)}.\n"
            "Give a legend file whose value column lists those names, each with its class."
        )


def known_share(source: LabelSource, entries: Sequence[int], crosswalk: Crosswalk) -> float:
    """The share of the source's codes or colours that the legend lists."""
    meanings = _stated(source, entries)
    return 1 - min(len(_unknown(meanings, crosswalk, key)) for key in (_by_code, _by_colour)) / len(meanings)


def lacking_values(source: LabelSource, entries: Sequence[int], crosswalk: Crosswalk) -> LandcoverError:
    meanings = _stated(source, entries)
    missing = min((_unknown(meanings, crosswalk, key) for key in (_by_name, _by_code, _by_colour)), key=len)
    return LandcoverError(
        f"{source.name} has values that the legend {crosswalk.legend.scheme} lacks: {listing(missing)}.\n"
        f"Choose the legend that fits, or write a legend file that gives each a class or 'ignore'."
        f"{hint(meanings.values())}"
    )


def hint(meanings: Iterable[Meaning]) -> str:
    codes = [meaning.code for meaning in meanings if meaning.code is not None and not meaning.from_legend]
    return f" {suggest_product(codes)}".rstrip()


def meanings_of(source: LabelSource, entries: Sequence[int], crosswalk: Crosswalk | None) -> Meanings:
    """For the only source that a legend can be meant for."""
    if crosswalk is None:
        return own_meanings(source, entries)
    meanings = grouped_meanings(source, entries, crosswalk)
    if meanings is None:
        raise lacking_values(source, entries, crosswalk)
    return meanings


def as_class(meaning: Meaning, code: int, others: Iterable[LandClass]) -> LandClass:
    name = meaning.name or (meaning.colour if meaning.code is None else None) or f"class {code}"
    return LandClass(code, name, meaning.colour or default_colour(name, [other.colour for other in others]))


def lookup_of(codes: Mapping[int, int], legend: Legend) -> Lookup:
    """`codes` gives each entry's class."""
    table = np.full(256, UNLABELLED, np.uint8)
    for entry, code in codes.items():
        table[entry] = legend.codes.index(code)
    return table


def named_apart(classes: list[LandClass]) -> list[LandClass]:
    names = [value_key(item.name) for item in classes]
    return [
        LandClass(item.code, f"{item.name} ({item.code})", item.colour) if names.count(name) > 1 else item
        for item, name in zip(classes, names, strict=True)
    ]


def own_legend(source: LabelSource, meanings: Meanings) -> tuple[Legend, Lookup]:
    """Each value as a class. Those with no code are numbered in order."""
    classes: dict[int, LandClass] = {}
    for number, (entry, meaning) in enumerate(meanings.items(), 1):
        classes[entry] = as_class(meaning, number if meaning.code is None else meaning.code, classes.values())
    legend = make_legend(named_apart(list(classes.values())), source.name)
    return legend, lookup_of({entry: item.code for entry, item in classes.items()}, legend)


def classify(source: LabelSource, entries: Sequence[int], crosswalk: Crosswalk | None) -> tuple[Legend, Lookup]:
    """Group the values into a legend or, with none, make each value a class."""
    meanings = meanings_of(source, entries, crosswalk)
    if crosswalk is None:
        return own_legend(source, meanings)
    codes = {entry: meaning.code for entry, meaning in meanings.items() if meaning.code is not None}
    return crosswalk.legend, lookup_of(codes, crosswalk.legend)

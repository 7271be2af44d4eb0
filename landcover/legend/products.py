"""How public land-cover products map into the six classes."""

from collections.abc import Collection, Iterable

from landcover.legend.classes import Crosswalk, LandClass, Legend, Value
from landcover.legend.colours import KNOWN_COLOURS

ENC6 = Legend(
    tuple(LandClass(code, name, colour) for code, (name, colour) in enumerate(KNOWN_COLOURS.items(), 1)), "enc6"
)


def _crosswalk(scheme: str, ignore: Iterable[int], **groups: Iterable[int]) -> Crosswalk:
    table: dict[Value, int | None] = dict.fromkeys(ignore)
    for land_class in ENC6.classes:
        table |= dict.fromkeys(groups[land_class.name], land_class.code)
    return Crosswalk(Legend(ENC6.classes, scheme), table)


def _span(first: int, last: int) -> range:
    return range(first, last + 1)


# Snow, ice, lichen and tundra have no class of their own and count as barren.
PRODUCTS = {
    str(crosswalk.legend.scheme): crosswalk
    for crosswalk in (
        _crosswalk("enc6", [0], water=[1], developed=[2], forest=[3], cultivated=[4], barren=[5], wetland=[6]),
        _crosswalk(
            "nlcd",
            [0, 250],
            water=[11],
            developed=_span(21, 24),
            forest=[41, 42, 43, 51, 52],
            cultivated=[71, 72, 81, 82],
            barren=[12, 31, 73, 74],
            wetland=[90, 95],
        ),
        _crosswalk(
            "nlcd-gray2021",
            [0, 250],
            water=[11],
            developed=_span(22, 24),
            forest=[41, 42, 43, 51, 52, 90],
            cultivated=[21, 71, 72, 81, 82],
            barren=[12, 31, 73, 74],
            wetland=[95],
        ),
        _crosswalk(
            "ccap",
            [0, 1],
            water=_span(21, 23),
            developed=_span(2, 5),
            forest=_span(9, 12),
            cultivated=_span(6, 8),
            barren=[19, 20, 24, 25],
            wetland=_span(13, 18),
        ),
        _crosswalk(
            "ccap-marsh",
            [0, 1],
            water=_span(21, 23),
            developed=_span(2, 5),
            forest=[*_span(9, 14), 16, 17],
            cultivated=_span(6, 8),
            barren=[19, 20, 24, 25],
            wetland=[15, 18],
        ),
        _crosswalk(
            "cdl",
            [0, 81, 88],
            water=[83, 92, 111],
            developed=[82, *_span(121, 124)],
            forest=[63, 64, *_span(141, 143), 152],
            cultivated=[*_span(1, 62), *_span(66, 77), 171, 176, 181, *_span(204, 254)],
            barren=[65, 112, 131],
            wetland=[87, 190, 195],
        ),
        _crosswalk(
            "worldcover",
            [0],
            water=[80],
            developed=[50],
            forest=[10, 20],
            cultivated=[30, 40],
            barren=[60, 70, 100],
            wetland=[90, 95],
        ),
    )
}


def suggest_product(values: Collection[Value]) -> str:
    """A sentence naming the product whose codes these look like, or nothing."""
    # Small codes fit several products and most home-made schemes, so each needs a telltale.
    telltales = {"nlcd": 21, "worldcover": 30, "ccap": 18, "cdl": 111}
    for name, least in telltales.items():
        fits = all(value in PRODUCTS[name].table for value in values)
        if fits and len(values) > 2 and any(int(value) >= least for value in values):
            return f"The values look like {name.upper()} codes: --legend {name} would group them into the six classes."
    return ""

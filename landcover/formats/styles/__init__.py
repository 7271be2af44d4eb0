"""QGIS styles and attribute tables, as XML text."""

from collections.abc import Mapping, Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from landcover.legend import LandClass, Legend

_templates = Environment(
    loader=PackageLoader(__name__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)


def render(template: str, **facts: Any) -> str:
    return _templates.get_template(template).render(**facts)


def as_qml(body: str) -> str:
    """A style file around one of the bodies below, which a project embeds as they are."""
    return render("style.qml", body=body)


def class_renderer(legend: Legend, opacity: float = 1.0, veiled: int | None = None) -> str:
    """The ground shows through the class whose code is `veiled`."""
    return render("classes.xml", legend=legend, opacity=opacity, veiled=veiled)


def class_style(legend: Legend) -> str:
    return as_qml(class_renderer(legend))


def confidence_renderer() -> str:
    colours = {0.2: "#440154", 0.4: "#3b528b", 0.6: "#21918c", 0.8: "#5ec962", 1: "#fde725"}
    return render("ramp.xml", stops=[(value, colour, 255) for value, colour in colours.items()])


def unfamiliar_renderer() -> str:
    """Clear on familiar ground, so that it can lie over the map."""
    return render("ramp.xml", stops=[(0.99, "#ff66ff", 0), (1, "#ff66ff", 150), (2, "#7a007a", 230)])


def composite_renderer(bands: Sequence[int]) -> str:
    return render("composite.xml", bands=bands)


def vector_renderer(
    field: str,
    categories: Sequence[tuple[object, LandClass]],
    *,
    points: bool = False,
    opacity: int = 0,
    drop_down: tuple[str, Sequence[str]] | None = None,
) -> str:
    """Colour features by the value in `field`. `drop_down` is a field and the choices it offers."""
    return render(
        "categories.xml", field=field, categories=categories, points=points, opacity=opacity, drop_down=drop_down
    )


def graduated_renderer(field: str) -> str:
    """Shade polygons by a share from 0 to 1."""
    return render("graduated.xml", field=field)


def attribute_table(legend: Legend, counts: Mapping[int, int]) -> str:
    return render("attribute_table.xml", legend=legend, counts=counts)

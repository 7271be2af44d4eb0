"""A map and a confusion matrix to print, each as PNG and PDF."""

import textwrap
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from landcover.assessment.classmap import ClassMap
from landcover.assessment.confusion import row_shares
from landcover.assessment.metrics import Assessment
from landcover.geo.grid import Grid
from landcover.geo.measure import north_of, round_length, widths_in_metres
from landcover.legend import Legend
from landcover.reporting.pictures import class_picture

_WIDTH, _DPI = 7.0, 300  # inches: two columns of a journal
_MAP_SIDE = 1600
_MOST_NAMED = 24


def write_figures(folder: Path, class_map: ClassMap, assessment: Assessment, has_shares: bool) -> None:
    import matplotlib  # late, since it takes a third of a second

    # Class names are text, not formulas. Journals want fonts that stay text.
    with (
        matplotlib.rc_context({"font.size": 8, "text.parse_math": False, "pdf.fonttype": 42}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph")
        figures = {
            "map": _map(class_map, assessment.tally.mapped_pixels > 0),
            "confusion": _matrix(class_map.legend, assessment, has_shares),
        }
        for name, figure in figures.items():
            figure.savefig(folder / f"{name}.png", dpi=_DPI, pil_kwargs={"compress_level": 1})
            figure.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})


def _figure(width: float, height: float, left: float, bottom: float, right: float) -> Any:
    """Axes of this size, with these margins, all in inches."""
    from matplotlib.figure import Figure

    whole = np.array([left + width + right, bottom + height + 0.3])
    return Figure(tuple(whole)).add_axes((*(np.array([left, bottom]) / whole), *(np.array([width, height]) / whole)))


def _short(name: str) -> str:
    return textwrap.shorten(name, 28, placeholder="…") if " " in name else name[:28]


def _map(class_map: ClassMap, is_mapped: Any) -> Any:
    from matplotlib.patches import Patch

    grid, legend = class_map.grid, class_map.legend
    across, down = widths_in_metres(grid) or (grid.width, grid.height)
    inches = min((_WIDTH - 2.6) / across, 6 / down)
    width, height = inches * across, inches * down
    shown = [item for item, present in zip(legend.classes, is_mapped, strict=True) if present]
    axes = _figure(width, height, 0.75, max(0.75, 0.16 * min(len(shown), _MOST_NAMED) - height + 0.3), 1.85)
    picture = np.asarray(class_picture(class_map.overview(grid.fitted(_MAP_SIDE)), legend))
    (left, top), (right, bottom) = grid.transform @ (0, 0), grid.transform @ (grid.width, grid.height)
    has_axes = grid.crs is not None and grid.transform.b == grid.transform.d == 0
    axes.imshow(picture, extent=(left, right, bottom, top) if has_axes else None, aspect="auto", interpolation="none")
    if grid.crs is not None and has_axes:
        axes.ticklabel_format(style="plain", useOffset=False)
        axes.locator_params(nbins=4)
        axes.grid(color="black", linewidth=0.3, alpha=0.4)
        axes.set_title(grid.crs.to_wkt().split('"')[1], loc="left", fontsize=7)
    else:
        axes.set(xticks=[], yticks=[])
    keys = [Patch(facecolor=item.colour, edgecolor="black", linewidth=0.4) for item in shown[:_MOST_NAMED]]
    title = f"{_MOST_NAMED} of {len(shown)} classes" if len(shown) > _MOST_NAMED else None
    names = [_short(item.name) for item in shown[:_MOST_NAMED]]
    axes.legend(keys, names, title=title, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, fontsize=7)
    if widths_in_metres(grid):
        _scale_and_north(axes, grid, across, width)
    return axes.figure


def _scale_and_north(axes: Any, grid: Grid, metres: float, inches: float) -> None:
    """Below the map, where they hide none of it."""
    paper, length = axes.figure.dpi_scale_trans, round_length(metres * min(0.9, 1.5 / inches))
    ends = (0.75, 0.75 + inches * length / metres)
    axes.plot(
        ends,
        (0.15, 0.15),
        color="black",
        linewidth=2,
        solid_capstyle="butt",
        transform=paper,
        clip_on=False,
        scalex=False,
        scaley=False,
    )
    label = f"{length / 1000:g} km" if length >= 1000 else f"{length:g} m"
    axes.text(np.mean(ends), 0.21, label, ha="center", transform=paper)
    foot = np.array([ends[1] + 0.5, 0.22])
    step = 0.15 * np.array(north_of(grid)) * [1, -1]
    arrow = {"arrowstyle": "-|>", "color": "black", "shrinkA": 0, "shrinkB": 0}
    axes.annotate("", foot + step, foot - step, xycoords=paper, arrowprops=arrow, annotation_clip=False)
    axes.text(foot[0] + 0.1, foot[1], "N", va="center", transform=paper)


def _matrix(legend: Legend, assessment: Assessment, has_shares: bool) -> Any:
    """Of plain counts, where they are too few for shares."""
    classes, counts = len(legend), assessment.tally.counts
    shares, side = row_shares(assessment.matrix if has_shares else counts), min(0.55 * classes, _WIDTH - 2)
    axes = _figure(side, side, 1.9, 1.5, 0.3)
    axes.imshow(np.nan_to_num(shares), cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
    if classes <= _MOST_NAMED:
        names = list(map(_short, legend.names))
        axes.set_xticks(range(classes), names, rotation=45, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(classes), names)
        for row, col in np.argwhere(counts):
            text = f"{100 * shares[row, col]:.0f}" if has_shares else f"{counts[row, col]:,}"
            style = {"color": "white" if shares[row, col] > 0.55 else "black", "fontsize": 8 if classes < 12 else 5}
            axes.text(col, row, text, ha="center", va="center", **style)
    title = (
        "Area-adjusted per cent of each reference class" if assessment.is_sample else "Per cent of each reference class"
    )
    axes.set(xlabel="Map", ylabel="Reference")
    axes.figure.suptitle(title if has_shares else "Counts, too few for an accuracy", fontsize=8, y=0.99)
    return axes.figure

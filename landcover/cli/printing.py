"""Results, on stdout."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any


def near(path: Path) -> str:
    """A path as short as the working folder allows."""
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)


def print_table(rows: Sequence[Sequence[object]]) -> None:
    """The first column is set left, and the rest right."""
    cells = [[f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for first, *rest in cells:
        print(
            "  ".join(
                ["", first.ljust(widths[0]), *(cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True))]
            )
        )


def print_report(metrics: Mapping[str, Any], folder: Path) -> None:
    if adjusted := metrics["area_adjusted"]:
        overall, unit = adjusted["overall_accuracy"], adjusted["unit"]
        print(f"Area-adjusted accuracy {overall['estimate']:.3f} ± {overall['margin_95']:.3f} (95 %)")
        areas = [
            (row["name"], f"{row[unit]['estimate']:,.1f}", f"± {row[unit]['margin_95']:,.1f}")
            for row in adjusted["per_class"]
        ]
        print_table([("class", unit, "95 %"), *areas])
    elif metrics["pixels"]["scored"]:
        print(
            f"{metrics['title']}: overall accuracy {metrics['overall_accuracy']:.3f}, mean IoU "
            f"{metrics['mean_iou']:.3f}, on {metrics['pixels']['scored']:,} pixels"
        )
        for pair in metrics["confused_pairs"][:3]:
            print(
                f"  {pair['reference']} mapped as {pair['mapped']}: "
                f"{pair['share_of_reference']:.0%} of {pair['reference']}"
            )
    else:
        print("There were too few labels to hold any back, so the model is not validated.")
    for note in metrics["notes"]:
        print(note)
    if metrics["intervals"]["method"] == "none" and metrics["title"] == "Accuracy report":
        print(metrics["intervals"]["explanation"])
    print(f"Open {near(folder / 'report.qgz')} in QGIS, or {near(folder / 'report.html')} in a browser.")


def quoted(path: Path) -> str:
    """A path to paste into a command. Double quotes work in every shell."""
    text = near(path)
    return text if re.fullmatch(r"[\w./\\:-]+", text) else f'"{text}"'

"""A run keeps the corrections that it trained on, and passes them to its maps."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from landcover.assessment.training_record import Corrections, correction_tags
from landcover.errors import LandcoverError
from landcover.formats.cog import Tags
from landcover.geo.alignment import overlap
from landcover.geo.grid import Grid
from landcover.legend import UNLABELLED
from landcover.runs.folder import Run

if TYPE_CHECKING:
    from landcover.labels import Labels

CORRECTIONS_FILE = "corrections.json"


def store_corrections(run_folder: Path, labels: "Labels", first: int, grid: Grid, earlier: Run | None) -> None:
    """The sources from `first` on are the corrections. A raster among them is no form to fill in, and is left out.

    An `earlier` run's corrections on `grid` are among them, and those elsewhere are kept for a later round.
    """
    corrections = (
        load_corrections(earlier.folder).where(lambda own: not overlap(grid, own)) if earlier else Corrections()
    )
    drawn = replace(
        labels, sources=[(source, lookup) for source, lookup in labels.sources[first:] if source.feature_count]
    )
    for own, window in labels.extents if drawn.sources else []:
        classes = drawn.read(own, window).entries
        for position in np.unique(classes[classes != UNLABELLED]):
            corrections.add(labels.legend.names[position], own.crop(window), classes == position)
    if corrections:
        (run_folder / CORRECTIONS_FILE).write_text(corrections.to_json(), encoding="utf-8")


def load_corrections(run_folder: Path) -> Corrections:
    path = run_folder / CORRECTIONS_FILE
    try:
        return Corrections.from_json(path.read_text("utf-8")) if path.exists() else Corrections()
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise LandcoverError(f"{path} is damaged.\nCopy the whole run folder again, or retrain.") from error


def stored_corrections(run_folder: Path) -> Tags:
    """As tags for a map."""
    corrections = load_corrections(run_folder)
    return correction_tags(corrections.to_json()) if corrections else {}

"""Cross-validation by feature: which polygons or points the other labels bear out, and which they contradict."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas
from numpy.typing import NDArray

from landcover.errors import listing
from landcover.formats import styles
from landcover.formats.geopackage import StyledLayer, features_on
from landcover.geo.grid import Grid
from landcover.labels.source import Feature, FeatureKind
from landcover.legend import LandClass
from landcover.support.json_types import to_json_types

_RIGHT, _CONTRADICTED, _ALONE = "borne out", "contradicted", "no other fold has its class"
_COLOURS = {_CONTRADICTED: "#d55e00", _ALONE: "#f0e442", _RIGHT: "#009e73"}


@dataclass(frozen=True)
class CrossValidation:
    """Arrays have a row for each feature, and those with no pixels of their own are left out of every figure."""

    features: Sequence[Feature]
    folds: NDArray[np.intp]
    labelled: NDArray[np.int64]
    mapped: NDArray[np.int64]
    """Pixels by class: as labelled, and as mapped by models that had not seen the feature."""
    names: Sequence[str]
    kind: FeatureKind

    @property
    def are_points(self) -> bool:
        return self.kind == "point"

    @cached_property
    def table(self) -> pandas.DataFrame:
        """A feature is borne out if its own class takes more of its pixels than any other."""
        used = np.flatnonzero(self.labelled.any(axis=1)).tolist()
        names, own, votes = np.array(self.names), self.labelled[used].argmax(axis=1), self.mapped[used]
        found = np.argmax(votes - 0.5 * np.eye(len(names))[own], axis=1)  # a tie goes against it
        table = pandas.DataFrame(
            {
                "file": [Path(self.features[at].source).name for at in used],
                "feature": [self.features[at].number for at in used],
                "fold": self.folds[used] + 1,
                "labelled": names[own],
                "mapped": names[found],
                "pixels": self.labelled[used].sum(axis=1),
                "share_right": np.take_along_axis(votes, own[:, None], 1)[:, 0] / votes.sum(axis=1).clip(1),
            },
            index=used,
        )
        is_alone = table.groupby("labelled")["fold"].transform("nunique") == 1
        table["verdict"] = np.select([is_alone, own == found], [_ALONE, _RIGHT], _CONTRADICTED)
        return table

    def to_json(self) -> dict[str, Any]:
        table = self.table
        verdicts = pandas.crosstab(table["labelled"], table["verdict"]).reindex(
            index=self.names, columns=list(_COLOURS), fill_value=0
        )
        contradicted = table[table["verdict"] == _CONTRADICTED].sort_values("share_right", kind="stable")
        summary = {
            "kind": f"{self.kind}s",
            "folds": table["fold"].nunique(),
            "features": len(table),
            "right": verdicts[_RIGHT].sum(),
            "per_class": [
                {"name": name, "features": row.sum(), "right": row[_RIGHT], "in_one_fold": row[_ALONE] > 0}
                for name, row in verdicts.iterrows()
            ],
            "contradicted": contradicted.drop(columns="verdict").to_dict("records"),
        }
        return dict(to_json_types(summary))

    def notes(self) -> list[str]:
        notes = [
            "This scores the labelled places, not the map: chosen places are seldom typical of all the ground. "
            "For the map's own accuracy, label points from `landcover sample`."
        ]
        if alone := list(self.table["labelled"][self.table["verdict"] == _ALONE].unique()):
            notes.append(
                f"Labelled in one fold only, so scored by models that had never seen the class: {listing(alone)}. "
                "Label each in other places too."
            )
        return notes

    def layer(self, grid: Grid) -> StyledLayer:
        outlines = [self.features[at].shape for at in self.table.index]
        if not self.are_points:  # a layer holds one kind of shape
            outlines = [shape if shape.geom_type.endswith("Polygon") else shape.buffer(0.5) for shape in outlines]
        table = features_on(grid, outlines, self.table.to_dict("list"))
        verdicts = [(verdict, LandClass(0, verdict, colour)) for verdict, colour in _COLOURS.items()]
        return StyledLayer(
            "cross_validation", table, styles.vector_renderer("verdict", verdicts, points=self.are_points, opacity=40)
        )

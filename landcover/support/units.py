"""How many independent places stand behind an accuracy. The pixels of one polygon or block err together."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from landcover.errors import counted

LEAST_UNITS = 10


class Units(NamedTuple):
    kind: Literal["polygon", "point", "feature", "block"]
    number: int
    by_class: dict[str, int]
    """The units that hold each reference class."""

    @classmethod
    def of_features(cls, classes: NDArray[Any], names: Sequence[str], are_points: bool) -> "Units":
        """From each scored feature's class."""
        by_class = np.bincount(classes.astype(int), minlength=len(names)).tolist()
        return cls("point" if are_points else "polygon", len(classes), dict(zip(names, by_class, strict=True)))

    @classmethod
    def of_blocks(cls, pixels: NDArray[Any], names: Sequence[str]) -> "Units":
        """From scored pixels by (block, class)."""
        holds = pixels.reshape(-1, len(names)) > 0
        return cls("block", int(holds.any(axis=1).sum()), dict(zip(names, holds.sum(axis=0).tolist(), strict=True)))

    @property
    def too_few(self) -> bool:
        return self.number < LEAST_UNITS

    @property
    def places(self) -> str:
        """What a user adds to get more of them."""
        return "patches" if self.kind == "block" else f"{self.kind}s"

    def __str__(self) -> str:
        return counted(self.number, self.kind)

    def to_json(self) -> dict[str, Any]:
        return {"independent_units": {"kind": f"{self.kind}s", "count": self.number}, "too_few": self.too_few}

    def shortfall(self, remedy: str) -> str:
        """What stands in place of a headline figure."""
        return (
            f"No accuracy is given, because it would rest on only {self}. That is too few: "
            f"it takes at least {LEAST_UNITS} independent ones. {remedy}"
        )

    def fold_shortfall(self, folds: int) -> str | None:
        """The same for cross-validation in this many folds. None if there are enough."""
        if folds < 2:
            return f"The labels lie too close together to test any on the others. Label {self.places} further apart."
        return (
            self.shortfall(f"Label {LEAST_UNITS - self.number} or more further {self.places}.")
            if self.too_few
            else None
        )

    def validation_shortfall(self, share: float) -> str | None:
        """The same for training, which holds back this `share` of the labels. None if there are enough."""
        if not self.too_few:
            return None
        remedy = (
            f"Label about {LEAST_UNITS / share:.0f} {self.places} in all, since only about {share:.0%} are held back, "
            "or test the map with `landcover sample`."
        )
        if not self.number:
            return f"There were too few labels to hold any back, so the model is not validated. {remedy}"
        return self.shortfall(remedy)

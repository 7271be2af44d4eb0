"""Every loss by name. This module imports torch only to build one, so that a name is checked at once."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from importlib import import_module
from typing import TYPE_CHECKING, Any

from landcover.errors import LandcoverError, listing, unknown
from landcover.losses.settings import POSTER, LossOptions, MatrixSettings

if TYPE_CHECKING:
    from landcover.losses.base import PixelLoss
    from landcover.losses.matrix import MatrixCrossEntropy

Builder = Callable[[int, LossOptions], "PixelLoss"]
_BATCH_RULE = ("rate", "decay", "reduction")


def _loss(module: str, name: str) -> Any:
    return getattr(import_module(f"landcover.losses.{module}"), name)


def _plain(module: str, name: str) -> Builder:
    return lambda classes, options: _loss(module, name)(classes, options.weight)


def _matrix(settings_from: Callable[[Mapping[str, Any]], MatrixSettings]) -> Builder:
    return lambda classes, options: _loss("matrix", "MatrixCrossEntropy")(
        classes, options.weight, settings_from(options.matrix), options.costs
    )


def _poster(changes: Mapping[str, Any]) -> MatrixSettings:
    return replace(POSTER, **{key: value for key, value in changes.items() if key in _BATCH_RULE})


def _by_rarity(classes: int, options: LossOptions) -> "PixelLoss":
    from landcover.losses.cross_entropy import CrossEntropy

    weight = CrossEntropy(classes, options.weight).weight
    return CrossEntropy(classes, weight * CrossEntropy(classes, options.shares).weight.clamp_min(1e-6).rsqrt())


LOSSES: dict[str, Builder] = {
    "matrix": _matrix(lambda changes: MatrixSettings(**changes)),
    "matrix-frozen": _matrix(lambda changes: MatrixSettings(**{**changes, "rate": 0.0, "held_out": 0.0})),
    "matrix-poster": _matrix(_poster),
    "mpce": lambda classes, options: _loss("mpce", "MPCE")(classes, options.weight, options.mpce_floor),
    "mpce-paper": lambda classes, options: _loss("mpce", "MPCE")(classes, options.weight, floor=0.0),
    "ce": _plain("cross_entropy", "CrossEntropy"),
    "ce-weighted": _by_rarity,
    "tce": _plain("tamed", "TamedCrossEntropy"),
    "ace": _plain("sampled", "SampledCrossEntropy"),
    "hinge": _plain("hinge", "Hinge"),
    "logcosh": _plain("logcosh", "LogCosh"),
    "huber": _plain("huber", "Huber"),
    "focal": _plain("focal", "Focal"),
    "dice": _plain("dice", "Dice"),
}
_MATRIX_KEYS = [f"matrix.{field.name}" for field in fields(MatrixSettings)]
_SETTINGS_USED = {
    "matrix": ["costs", *_MATRIX_KEYS],
    "matrix-frozen": ["costs", *(key for key in _MATRIX_KEYS if key not in ("matrix.rate", "matrix.held_out"))],
    "matrix-poster": ["costs", *(f"matrix.{key}" for key in _BATCH_RULE)],
    "mpce": ["mpce_floor"],
}


def parse_loss(text: str) -> list[tuple[float, str]]:
    """The factors and names in a sum such as 'ce + 0.5*dice'."""
    terms = []
    for term in text.lower().split("+"):
        parts = re.fullmatch(r"\s*(?:(\d*\.?\d+)\s*\*)?\s*(.*?)\s*", term, re.DOTALL)
        factor, name = (float(parts[1] or 1), parts[2]) if parts else (1.0, term)
        if name not in LOSSES:
            raise unknown("loss", name, LOSSES)
        if factor == 0:
            raise LandcoverError(f"the loss '{text}' gives {name} no weight.\nLeave that term out.")
        terms.append((factor, name))
    return terms


def check_losses(losses: Sequence[str], settings: Sequence[str]) -> None:
    """Refuse an unknown loss, and a setting that none of these losses would use."""
    names = [name for loss in losses for _, name in parse_loss(loss)]
    for setting in settings:
        users = [name for name, used in _SETTINGS_USED.items() if setting in used]
        if not set(users) & set(names):
            raise LandcoverError(
                f"`{setting}` would do nothing under the loss {listing(losses)}.\n"
                f"Use the loss {users[0]}, or remove `{setting}`."
            )


def build_loss(name: str, classes: int, options: LossOptions | None = None) -> "PixelLoss":
    from landcover.losses.weighted_sum import WeightedSum

    terms = [(factor, LOSSES[term](classes, options or LossOptions())) for factor, term in parse_loss(name)]
    return terms[0][1] if len(terms) == 1 and terms[0][0] == 1 else WeightedSum(terms)


def find_costs(loss: "PixelLoss") -> "MatrixCrossEntropy | None":
    """The part of a loss that has a cost matrix, if any has."""
    from landcover.losses.matrix import MatrixCrossEntropy

    return next((part for part in loss.modules() if isinstance(part, MatrixCrossEntropy)), None)

"""The rules that turn the traits of the data into a network and the way to train it.

Their figures were tuned with `tools/benchmark.py folds`. None depends on the device.
"""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from landcover.config import Effort
from landcover.models.architecture import Architecture, Shape
from landcover.training.traits import Traits

_SCARCE_PIXELS = 20_000
_PLENTIFUL_PIXELS = 1_500_000
_MOST_STEP_FACTOR = 5
_MOST_OTHER_STEPS = 1600
_FINE_METRES = 2.5
_LARGE_OBJECT, _HUGE_OBJECT = 24, 48  # pixels


@dataclass(frozen=True)
class Recipe:
    architecture: Architecture
    reason: str
    """Why this network, as a clause that follows its description."""
    tile_size: int
    batch_size: int
    steps: int
    learning_rate: float
    optimiser: Literal["muon", "adamw"] = "muon"
    weights: str | None = None
    flips: float = 0.75
    class_balance: float = 0.5
    last_fit: bool = False
    brightness: float = 0.0
    adds_noise: bool = False
    pastes: bool = False
    evens_features: bool = False
    """Whether every feature gets as many tiles, whatever its size."""
    labels_per_tile: int | None = None
    loss_stride: int = 1
    validations: int = 6

    @property
    def name(self) -> str:
        return self.architecture.model + (f" from {self.weights} weights" if self.weights else "")


def recipe_for(model: str, traits: Traits, effort: Effort = "normal", weights: str | None = None) -> Recipe:
    if model == "compact":
        recipe = _compact(traits)
    elif model == "rcnn":
        recipe = _recurrent(traits)
    elif model == "linear":
        recipe = Recipe(Architecture(model), "as asked", 8, 128, 600, 0.1, "adamw")
    else:
        steps = 450 if _is_scarce(traits) else 1200
        recipe = Recipe(Architecture(model), "as asked", 64, 16, steps, 0.002, "adamw", weights)
    if effort == "quick":
        recipe = replace(recipe, steps=recipe.steps * 3 // 10, batch_size=recipe.batch_size // 2, validations=2)
    return _suited(recipe, traits)


def _suited(recipe: Recipe, traits: Traits) -> Recipe:
    """With the guards against learning few labels by heart, which suit every network."""
    recipe = replace(recipe, last_fit=traits.has_few_labels or traits.has_few_fields)
    if traits.has_few_labels:
        recipe = replace(recipe, flips=1.0)
    if traits.has_few_labels and not traits.has_many_bands:
        recipe = replace(recipe, adds_noise=True, pastes=not traits.is_points)
    return recipe


def _is_scarce(traits: Traits) -> bool:
    return traits.has_few_labels or traits.has_few_fields or traits.labelled_pixels < _SCARCE_PIXELS


def _step_factor(traits: Traits) -> float:
    return float(min(max(traits.labelled_pixels / _PLENTIFUL_PIXELS, 1) ** 0.5, _MOST_STEP_FACTOR))


def _is_fine(traits: Traits) -> bool:
    # Without a pixel size, only labels that cover the ground show how large its objects are.
    return traits.pixel_metres <= _FINE_METRES if traits.pixel_metres else not traits.has_few_labels


def _compact(traits: Traits) -> Recipe:
    is_fine = _is_fine(traits)
    if is_fine and traits.object_size >= _LARGE_OBJECT:
        return _for_large_objects(traits)
    if traits.is_points:
        return _for_wide_context(traits, "since each point shows another place")
    if is_fine:
        return _for_wide_context(traits, "since one pixel this small says little")
    if traits.has_few_fields or traits.labelled_pixels < _SCARCE_PIXELS:
        return _for_scarce_labels(traits)
    return _for_wide_context(traits, "since the labels show many objects")


def _for_scarce_labels(traits: Traits) -> Recipe:
    """A network that sees far learns where each labelled object lies, and not what it looks like."""
    if traits.stands_apart:
        return _for_few_fields()
    shape = Shape(widths=(32, 32, 48), spectral_stem=traits.has_many_bands)
    return Recipe(Architecture("compact", shape), "since the labelled ground is small", 16, 24, 500, 0.01)


def _for_few_fields() -> Recipe:
    shape = Shape(widths=(48, 48), spectral_stem=True, dropout=0.3)
    return Recipe(Architecture("compact", shape), "since the labels are few fields", 8, 32, 400, 0.01, flips=1.0)


def _for_wide_context(traits: Traits, reason: str) -> Recipe:
    factor = _step_factor(traits)
    shape = Shape(spectral_stem=traits.has_many_bands, dropout=0.2 if factor < 2 else 0.1)
    steps = 240 if traits.has_few_labels else round(640 * factor)
    # A long run decays its weights for longer, so it takes smaller steps.
    return Recipe(Architecture("compact", shape), reason, 32, 32, steps, round(0.01 / factor**0.5, 4))


def _for_large_objects(traits: Traits) -> Recipe:
    factor, reason = _step_factor(traits), "since objects are many pixels wide"
    if traits.object_size < _HUGE_OBJECT or factor < 2:
        architecture = Architecture("compact", Shape(coarseness=2))
        # Fewer flips, since shadows have a direction.
        return Recipe(architecture, reason, 48, 16, round(900 * factor), 0.006, flips=0.6)
    return Recipe(
        Architecture("compact", Shape(widths=(48, 64, 96), coarseness=4, dropout=0.0)),
        reason,
        tile_size=48,
        batch_size=48,
        steps=round(640 * factor),
        learning_rate=0.003,
        class_balance=0.25,
        brightness=0.1,
        loss_stride=3,  # odd, so that it meets every place in a square
    )


def _recurrent(traits: Traits) -> Recipe:
    """A pixel costs this network a hundred times what it costs `compact`, so its tiles are tiny."""
    tile_size, batch_size, steps = (4, 32, 200) if traits.has_few_labels else (6, 12, 240)
    if not _is_scarce(traits):
        tile_size, batch_size, steps = 8, 24, 600
    return Recipe(Architecture("rcnn", normalises=True), "as asked", tile_size, batch_size, steps, 0.005)


def enlarged(recipe: Recipe) -> Recipe:
    """For `best`: the same network, wider where that is possible, and trained for longer."""
    architecture, reason = recipe.architecture, "trained for longer"
    if shape := architecture.shape:
        wider = replace(shape, widths=tuple(width + 16 for width in shape.widths))
        architecture, reason = replace(architecture, shape=wider), "wider and trained for longer"
    return replace(recipe, architecture=architecture, reason=reason, steps=recipe.steps * 3 // 2)


def other_reach(recipe: Recipe, traits: Traits) -> Recipe:
    """For `best`: a `compact` network that sees more or less far, and so makes other mistakes."""
    reason = "for another reach"
    other = _for_wide_context(traits, reason)
    if other.architecture == recipe.architecture:
        other = _for_large_objects(traits) if traits.object_size >= _LARGE_OBJECT else _for_scarce_labels(traits)
    return replace(_suited(other, traits), reason=reason, steps=min(other.steps, _MOST_OTHER_STEPS))


class CommitteeRecipe(NamedTuple):
    member: Recipe
    student: Recipe
    trees: int = 50
    share_power: float = 0.1
    """How far the classes' estimated shares of the scene sway the vote. More raises accuracy, and confusion too."""
    sureness: float = 1.2
    """A factor on the vote's logits, since a mean of several voices is right more often than it says."""


def committee_for(traits: Traits, effort: Effort) -> CommitteeRecipe:
    """For few polygons or points."""
    shape = Shape(widths=(32, 32, 48), spectral_stem=traits.has_many_bands)
    member = student = Recipe(Architecture("compact", shape), "since the labels are few", 16, 16, 0, 0.01)
    if _is_fine(traits) and traits.object_size >= _LARGE_OBJECT:
        member = student = replace(_for_large_objects(traits), batch_size=8)
    elif not traits.is_points:
        member = replace(_for_few_fields(), labels_per_tile=5)
    length = {"quick": 0.35, "normal": 1, "best": 3}[effort]
    plenty = min(max(traits.objects / 50, traits.labelled_pixels / 10_000, 1) ** 0.5, 3)
    member = replace(_suited(member, traits), steps=round(150 * length * plenty), evens_features=True, last_fit=False)
    student = replace(student, steps=round(400 * length), class_balance=0.8, flips=1.0)
    return CommitteeRecipe(replace(member, validations=1), replace(student, validations=4))


def with_network(recipe: Recipe, architecture: Architecture) -> Recipe:
    """For another run's network, with tiles as large as it needs and about as many pixels in a step."""
    side = max(recipe.tile_size, min(architecture.shape.halo, 48)) if architecture.shape else recipe.tile_size
    return replace(
        recipe,
        architecture=architecture,
        reason="from the earlier run's weights",
        tile_size=side,
        batch_size=max(4, recipe.batch_size * recipe.tile_size**2 // side**2),
        learning_rate=recipe.learning_rate / 2,
        loss_stride=1,
    )

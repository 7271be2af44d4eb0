"""A recipe with the user's settings and the measured bands: all that one network needs to train."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import torch

from landcover.config import TrainConfig
from landcover.errors import LandcoverError, listing
from landcover.legend import Legend
from landcover.models.classifier import Classifier
from landcover.models.library import Pretrained
from landcover.models.table import Channels, Network, check_model, network_for
from landcover.runs.folder import Run
from landcover.runs.weights import channels_of, new_classifier
from landcover.training import augment
from landcover.training.bands import Bands
from landcover.training.earlier import architecture_of, inherit
from landcover.training.losses import named_costs
from landcover.training.recipes import Recipe, recipe_for, with_network
from landcover.training.tiles import Augment
from landcover.training.traits import Traits

_SETTINGS = ("steps", "batch_size", "tile_size", "learning_rate", "flips", "class_balance", "last_fit")
"""The fields of a recipe that a config can overrule."""


def choose_recipe(config: TrainConfig, traits: Traits, earlier: Run | None = None) -> Recipe:
    check_model(config.model, config.weights)
    return overruled(recipe_for(config.model, traits, config.effort, config.weights), config, earlier)


def overruled(recipe: Recipe, config: TrainConfig, earlier: Run | None = None) -> Recipe:
    """By the network of the run that it starts from, and then by the user's settings."""
    if earlier:
        recipe = with_network(recipe, architecture_of(earlier))
    recipe = replace(recipe, **{key: value for key in _SETTINGS if (value := getattr(config, key)) is not None})
    stride = network_for(recipe.architecture, Channels(1, 1)).stride
    return replace(recipe, tile_size=recipe.tile_size + -recipe.tile_size % stride)


def context_needed(recipes: Sequence[Recipe], traits: Traits) -> int:
    """The pixels to keep around the labels, for tiles and for validation."""
    halos = [network_for(recipe.architecture, Channels(traits.dates, 1)).halo for recipe in recipes]
    return max(*halos, *(recipe.tile_size for recipe in recipes))


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    config: TrainConfig
    bands: Bands
    last_steps: int
    """Further steps on all labels, the validation blocks' too."""
    earlier: Run | None = None
    """The run whose weights it starts from."""

    @cached_property
    def network(self) -> Network:
        normalisation, weights = self.bands.normalisation, self.recipe.weights
        first = normalisation.dates[0]
        # The filters of satellite weights expect plain values, so a band that enters as its logarithm starts anew.
        names = [None if logged else name for name, logged in zip(first.bands, self.bands.compressions, strict=False)]
        pretrained = Pretrained(weights, names, first.deviation) if weights else None
        return network_for(self.recipe.architecture, channels_of(normalisation), pretrained)

    @cached_property
    def augments(self) -> list[Augment]:
        normalisation, steps = self.bands.normalisation, self.config.augment
        channels = channels_of(normalisation)
        augments = [augment.from_config(steps, normalisation, self.recipe.tile_size)] if steps else []
        if self.recipe.adds_noise:  # before pasting, so that each piece has its own shift
            augments.append(augment.add_noise(self.bands))
        if self.recipe.labels_per_tile:
            augments.append(augment.thin_labels(self.recipe.labels_per_tile))
        if self.recipe.pastes:
            augments.append(augment.cutmix)
        if channels.dates > 1:
            augments.append(augment.lose_dates(channels))
        if channels.extras:
            augments.append(augment.lose_extras(normalisation))
        return augments

    def resolved(self) -> TrainConfig:
        """The config with none of its settings left to derive."""
        derived = {key: getattr(self.recipe, key) for key in _SETTINGS}
        derived["last_fit"] = self.last_steps > 0
        return replace(self.config, **derived)

    def new_model(self, legend: Legend) -> Classifier:
        torch.manual_seed(self.config.seed)
        model = new_classifier(self.network, self.bands.normalisation, len(legend)).eval()
        if self.earlier:
            inherit(model.network, legend, self.earlier)
        model.compress(self.bands.compressions)
        model.name_costs(named_costs(self.config, legend))
        model.brightness = self.recipe.brightness
        if self.recipe.architecture.is_library:
            self._try_sizes(model)
        return model

    @torch.no_grad()
    def _try_sizes(self, model: Classifier) -> None:
        side, name = self.recipe.tile_size, self.recipe.architecture.model
        for height, width in ((side, side), (side + 32, side + 64)):
            try:
                model(torch.zeros(1, model.channels.bands, height, width))
            except (RuntimeError, AssertionError, ValueError) as error:
                raise LandcoverError(
                    f"{name} cannot take {height} × {width} pixels: {str(error).splitlines()[0]}\n"
                    "Set a larger tile_size in a config file, or choose an encoder that takes any size."
                ) from error

    @property
    def compressed_bands(self) -> list[str]:
        pairs = zip(self.bands.normalisation.per_band("bands"), self.bands.compressions, strict=True)
        return [name or f"band {number}" for number, (name, compression) in enumerate(pairs, 1) if compression]

    def record(self) -> dict[str, Any]:
        return asdict(self.recipe) | {"last_steps": self.last_steps, "logarithm_of": self.compressed_bands}

    def describe(self) -> str:
        recipe, shape = self.recipe, self.recipe.architecture.shape
        network = recipe.name
        if shape:
            network += f" of {len(shape.widths)} levels that sees up to {shape.halo} pixels around"
        last_fit = f", then {self.last_steps} on all labels" if self.last_steps else ""
        changes = {
            "flips": recipe.flips,
            "noise": recipe.adds_noise,
            "brightness": recipe.brightness,
            "pasted edges": recipe.pastes,
            "your transforms": self.config.augment,
        }
        sentences = [
            f"{network}, {recipe.reason}.",
            f"It takes {recipe.steps} steps of {recipe.batch_size} tiles of {recipe.tile_size} pixels{last_fit}.",
        ]
        if used := [name for name, amount in changes.items() if amount]:
            sentences.append(f"Tiles are varied by {listing(used)}.")
        if self.compressed_bands:
            sentences.append(f"It reads the logarithm of {listing(self.compressed_bands)}.")
        return " ".join(sentences)


def make_plan(recipe: Recipe, config: TrainConfig, bands: Bands, holds_back: bool, earlier: Run | None = None) -> Plan:
    """`holds_back` says whether any labels are kept for validation."""
    last_steps = max(1, round(0.4 * recipe.steps)) if recipe.last_fit and holds_back else 0
    return Plan(recipe, config, bands, last_steps, earlier)

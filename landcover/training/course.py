"""Chooses between the two ways to train, and takes the labelled ground through the one that suits it."""

from pathlib import Path
from typing import NamedTuple

from landcover.config import TrainConfig
from landcover.models.device import Hardware
from landcover.runs.folder import Run
from landcover.support.progress import log
from landcover.support.units import Units
from landcover.training.candidates import Winner, list_candidates, train_candidates
from landcover.training.data import TrainingData
from landcover.training.distillation import HeldOut, distil, margin_for
from landcover.training.folds import cross_validates
from landcover.training.inputs import TrainingInputs
from landcover.training.loading import describe_split, load_data
from landcover.training.plan import context_needed
from landcover.training.recipes import committee_for
from landcover.training.traits import Traits, measure_traits
from landcover.training.units import validation_units


class Trained(NamedTuple):
    traits: Traits
    data: TrainingData
    winner: Winner
    units: Units
    held_out: HeldOut | None
    """Under cross-validation."""


class Course:
    """Making one checks the settings, before any imagery is read."""

    def __init__(self, config: TrainConfig, inputs: TrainingInputs, earlier: Run | None = None) -> None:
        self._config, self._inputs, self._earlier = config, inputs, earlier
        self._traits = traits = measure_traits(inputs)
        self._candidates = list_candidates(config, traits, inputs.scene, earlier)
        self.committee = (
            committee_for(traits, config.effort) if cross_validates(config, traits, inputs.labels) else None
        )

    def train(self, hardware: Hardware, scratch: Path, cache: Path) -> Trained:
        """`scratch` keeps the checkpoints, and `cache` any pixels that memory cannot hold."""
        config, traits, earlier, committee = self._config, self._traits, self._earlier, self.committee
        if committee:
            margin, share = margin_for(committee, config, traits, earlier), None
        else:
            margin, share = context_needed(self._candidates, traits), config.validation_share
        data = load_data(self._inputs, margin, share, config.memory_gb, cache)
        log.info("Split: %s", " ".join(describe_split(data)))
        log.info("Training on %s, with the %s loss on %s", traits.describe(), config.loss, hardware)
        units = validation_units(data)
        if committee:
            winner, held_out = distil(committee, config, data, margin, hardware, scratch, earlier)
            return Trained(traits, data, winner, units, held_out)
        winner = train_candidates(self._candidates, config, data, hardware, scratch, not units.too_few, earlier)
        return Trained(traits, data, winner, units, None)

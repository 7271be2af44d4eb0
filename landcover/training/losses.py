"""The loss that a config asks for, with its class weights and named costs."""

from collections.abc import Mapping

import numpy as np

from landcover.config import USUAL_COST, TrainConfig
from landcover.errors import LandcoverError, unknown
from landcover.legend import Legend, Value
from landcover.losses import LossOptions, MatrixSettings, PixelLoss, build_loss
from landcover.training.data import TrainingData


def make_loss(config: TrainConfig, data: TrainingData) -> PixelLoss:
    legend, counts = data.legend, data.training_counts
    weights = np.ones(len(legend))
    for name, weight in config.class_weights.items():
        weights[_position(legend, name, "class_weights")] = weight
    costs = named_costs(config, legend)
    _check_costs(costs, MatrixSettings(**config.matrix).bound)
    options = LossOptions(weights.tolist(), (counts / counts.sum()).tolist(), costs, config.matrix, config.mpce_floor)
    return build_loss(config.loss, len(legend), options)


def named_costs(config: TrainConfig, legend: Legend) -> dict[tuple[int, int], float]:
    """By the positions of (reference, mapped)."""
    return {
        (_position(legend, cost["reference"], "costs"), _position(legend, cost["mapped"], "costs")): cost.get(
            "cost", USUAL_COST
        )
        for cost in config.costs
    }


def _position(legend: Legend, name: Value, setting: str) -> int:
    position = legend.position(name)
    if position is None:
        raise unknown(f"class in {setting}, or one with no labels:", name, legend.names)
    return position


def _check_costs(costs: Mapping[tuple[int, int], float], bound: float) -> None:
    for (true, mapped), cost in costs.items():
        if true == mapped or cost >= bound:
            raise LandcoverError(
                f"each of `costs` needs two different classes and a cost below the bound of {bound:g}.\n"
                "Write, for instance: {reference: wetland, mapped: forest, cost: 3}"
            )

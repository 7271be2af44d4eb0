"""Starts a network from the weights of an earlier run."""

from dataclasses import replace

from torch import nn

from landcover.legend import Legend
from landcover.models.architecture import Architecture, Shape
from landcover.models.ensemble import Ensemble
from landcover.models.table import network_for
from landcover.runs.folder import Run
from landcover.runs.weights import load_classifier


def architecture_of(earlier: Run) -> Architecture:
    """Of its first network, if it is an ensemble."""
    first = earlier.info.networks[0]
    if first.model.startswith("compact"):  # the retired form has the same weights
        return replace(first, model="compact", shape=first.shape or Shape())
    return first


def inherit(network: nn.Module, legend: Legend, earlier: Run) -> None:
    """Outputs are paired by class name. That of a new class keeps its random start."""
    model = load_classifier(earlier)
    known = (model.network.members[0] if isinstance(model.network, Ensemble) else model.network).state_dict()
    # The tensors with a row for each class are those that grow with one class more.
    grown = network_for(earlier.info.networks[0], model.channels).build(model.classes + 1).state_dict()
    outputs = earlier.info.output_legend
    pairs = [(now, outputs.position_of_name(name)) for now, name in enumerate(legend.names)]
    for key, ours in network.state_dict().items():
        theirs = known[key]
        if theirs.shape != grown[key].shape:
            for now, before in pairs:
                if before is not None and ours.shape[1:] == theirs.shape[1:]:
                    ours[now] = theirs[before]
        elif ours.shape == theirs.shape:  # runs before format 3 had fewer inputs for an extra layer
            ours.copy_(theirs)

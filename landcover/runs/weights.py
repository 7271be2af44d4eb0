"""Between a `Classifier` and the files of a run folder."""

from collections.abc import Mapping

import safetensors.torch
import torch
from torch import Tensor

from landcover.errors import LandcoverError
from landcover.models.classifier import Classifier
from landcover.models.table import Channels, Network, joined, network_for
from landcover.runs.folder import WEIGHTS, Run
from landcover.runs.info import Normalisation


def channels_of(normalisation: Normalisation) -> Channels:
    return Channels(
        len(normalisation.dates),
        len(normalisation.dates[0].mean),
        sum(len(extra.mean) for extra in normalisation.extras),
        normalisation.flags_extras,
    )


def new_classifier(network: Network, normalisation: Normalisation, classes: int) -> Classifier:
    channels = channels_of(normalisation)
    mean = normalisation.per_band("mean")
    deviation = normalisation.per_band("deviation")
    return Classifier(network.build(classes), channels, classes, mean, deviation)


def load_classifier(run: Run) -> Classifier:
    state = safetensors.torch.load(run.read(WEIGHTS))
    normalisation = run.info.normalisation
    network = joined([network_for(each, channels_of(normalisation)) for each in run.info.networks])
    model = new_classifier(network, normalisation, len(run.info.output_codes))
    model.costs, model.logarithm = state.get("costs"), state.get("logarithm")
    try:
        model.load_state_dict(state)
    except RuntimeError as error:
        raise LandcoverError(
            f"{run.folder / WEIGHTS} does not fit the model {run.info.model}.\nUndo any edit to run.json, or retrain."
        ) from error
    return model.eval()


def to_safetensors(state: Mapping[str, Tensor]) -> bytes:
    return safetensors.torch.save(
        {key: value.detach().cpu().clone(memory_format=torch.contiguous_format) for key, value in state.items()}
    )

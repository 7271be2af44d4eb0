"""Between a `Classifier` and the files of a run folder."""

import io
import warnings
from collections.abc import Mapping
from copy import deepcopy

import safetensors.torch
import torch
from torch import Tensor, nn

from landcover.errors import LandcoverError
from landcover.models.classifier import Classifier
from landcover.models.run import WEIGHTS, Normalisation, Run
from landcover.models.table import Inputs, Recipe, recipe_for

ONNX_OPSET = 17


def inputs_of(normalisation: Normalisation) -> Inputs:
    return Inputs(
        len(normalisation.dates),
        len(normalisation.dates[0].mean),
        sum(len(extra.mean) for extra in normalisation.extras),
    )


def new_classifier(recipe: Recipe, normalisation: Normalisation, classes: int) -> Classifier:
    inputs = inputs_of(normalisation)
    mean = normalisation.per_band("mean")
    deviation = normalisation.per_band("deviation")
    return Classifier(recipe.build(classes), inputs, classes, mean, deviation)


def load_classifier(run: Run) -> Classifier:
    state = safetensors.torch.load(run.read(WEIGHTS))
    model = new_classifier(
        recipe_for(run.info.model, inputs_of(run.info.normalisation)),
        run.info.normalisation,
        len(run.info.output_codes),
    )
    model.costs = state.get("costs")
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


def to_onnx(model: nn.Module, bands: int, side: int, *, any_size: bool) -> bytes:
    axes = {0: "batch", 2: "height", 3: "width"} if any_size else {}
    model = deepcopy(model).cpu().to(memory_format=torch.contiguous_format).eval()  # type: ignore[call-overload]
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # The tracing exporter takes a fraction of the newer one's time.
        torch.onnx.export(
            model,
            (torch.zeros(1, bands, side, side),),
            buffer,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=ONNX_OPSET,
            input_names=["pixels"],
            output_names=["scores"],
            dynamic_axes={"pixels": axes, "scores": axes},
        )
    return buffer.getvalue()

"""`export`: one ONNX file that the Deepness QGIS plugin can run."""

import json
import math
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from landcover.errors import LandcoverError
from landcover.models.classifier import Classifier
from landcover.models.run import RunInfo, open_run
from landcover.models.weights import load_classifier, to_onnx
from landcover.output import PathLike, check_output, staged

TILE_SIZE = 512
TILE_OVERLAP = 25
"""In percent. The plugin takes a whole number, and this keeps tiles on the network's stride."""


class _AsPluginFeeds(nn.Module):
    """Takes a file's stored values divided by 255, and gives a probability for each class of the legend."""

    scale: Tensor
    offset: Tensor
    nodata: Tensor
    spread: Tensor

    def __init__(self, model: Classifier, info: RunInfo) -> None:
        super().__init__()
        self.model, self.layer_sizes = model, [len(layer.mean) for layer in info.normalisation.layers]
        for name in ("scale", "offset", "nodata"):
            values = [math.nan if value is None else value for value in info.normalisation.per_band(name)]
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32)[:, None, None])
        self.register_buffer("spread", torch.eye(len(info.legend))[:, info.output_positions, None, None])

    def forward(self, fed: Tensor) -> Tensor:
        stored = fed * 255
        is_fill = ((stored - self.nodata).abs() <= 1e-6 * self.nodata.abs()) | stored.isnan() | stored.isinf()
        layers: list[Tensor] = []
        for values, raw, fill in zip(
            *(part.split(self.layer_sizes, 1) for part in (stored * self.scale + self.offset, stored, is_fill)),
            strict=True,
        ):
            missing = fill.float().sum(1, keepdim=True) > 0
            if len(layers) < self.model.inputs.dates:  # the plugin pads its tiles with zeros
                missing = missing | (raw.abs().sum(1, keepdim=True) == 0)
            layers.append(torch.where(missing, math.nan, values))
        return nn.functional.conv2d(self.model.calibrator(self.model(torch.cat(layers, 1))), self.spread)


def export(run: PathLike, out: PathLike, *, overwrite: bool = False) -> Path:
    """Write the run's model, with its scaling, normalisation and calibration inside."""
    stored = open_run(run)
    info = stored.info
    target = check_output(
        out, [stored.folder / name for name in info.checksums], overwrite, folder=False, suffixes=[".onnx"]
    )
    wrapped, bands = _AsPluginFeeds(load_classifier(stored), info), len(info.bands)
    try:
        graph = onnx.load_from_string(to_onnx(wrapped, bands, TILE_SIZE, any_size=False))
    except RuntimeError as error:
        raise LandcoverError(
            f"{info.model} has no ONNX form: {str(error).splitlines()[0]}\nTrain another model."
        ) from error
    metadata = {
        "model_type": "Segmentor",
        "class_names": dict(enumerate(info.legend.names)),
        "resolution": round(100 * (info.resolution or 1), 3),
        "tile_size": TILE_SIZE,
        "tiles_overlap": TILE_OVERLAP,
        "standardization_mean": [0.0] * bands,
        "standardization_std": [1.0] * bands,
        "seg_thresh": 0,
        "class_codes": info.legend.codes,
        "band_names": info.bands,
    }
    onnx.helper.set_model_props(graph, {key: json.dumps(value) for key, value in metadata.items()})
    with staged(target, folder=False) as space:
        (space.result / target.name).write_bytes(graph.SerializeToString())
    return target

"""Networks from segmentation-models-pytorch, with ImageNet or torchgeo weights if asked."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from landcover.errors import LandcoverError, listing, unknown

_SENTINEL_2 = [
    "coastal",
    "blue",
    "green",
    "red",
    "rededge1",
    "rededge2",
    "rededge3",
    "nir",
    "nir08",
    "vapour",
    "cirrus",
    "swir1",
    "swir2",
]
_LANDSAT_OLI = ["coastal", "blue", "green", "red", "nir", "swir1", "swir2"]
# torchgeo's name for the weights, and what each of their input channels is.
SATELLITE_WEIGHTS = {
    "landsat": (
        "LANDSAT_OLI_SR_MOCO",
        dict(zip(_LANDSAT_OLI, ["B1", "B2", "B3", "B4", "B5", "B6", "B7"], strict=True)),
    ),
    "sentinel2": (
        "SENTINEL2_ALL_MOCO",
        dict(
            zip(
                _SENTINEL_2,
                ["B1", "B2", "B3", "B4", "B5", "B6", "B7", "B8", "B8A", "B9", "B10", "B11", "B12"],
                strict=True,
            )
        ),
    ),
}
WEIGHTS = ("imagenet", *SATELLITE_WEIGHTS)


class Pretrained(NamedTuple):
    """The weights to start from, and the first input channels as they were before standardisation."""

    weights: str
    bands: Sequence[str | None]
    deviations: Sequence[float]


def build_library_network(name: str, channels: int, classes: int, pretrained: Pretrained | None = None) -> nn.Module:
    """`name` is 'architecture:encoder'."""
    import segmentation_models_pytorch as smp

    weights = pretrained.weights if pretrained else None
    architecture, _, encoder = name.partition(":")
    if architecture not in smp.MODEL_ARCHITECTURES_MAPPING:
        raise unknown("architecture", architecture, smp.MODEL_ARCHITECTURES_MAPPING)
    if weights not in (None, *WEIGHTS):
        raise unknown("weights", weights, WEIGHTS)
    if not encoder.startswith("tu-") and encoder not in smp.encoders.get_encoder_names():
        raise unknown("encoder", encoder, smp.encoders.get_encoder_names())
    # timm's encoders carry the name of their weights in their own.
    imagenet: Any = None if weights != "imagenet" else encoder.startswith("tu-") or "imagenet"
    try:
        network: Any = smp.create_model(architecture, encoder, imagenet, in_channels=channels, classes=classes)
        if pretrained and pretrained.weights in SATELLITE_WEIGHTS:
            matched = match_channels(pretrained.weights, pretrained.bands)
            load_matched(network.encoder, _satellite_state(pretrained.weights, encoder), matched, pretrained.deviations)
    except LandcoverError:
        raise
    except Exception as error:  # smp, timm and the hubs raise errors of many types
        remedy = "Pretrained weights are downloaded, so check the network." if weights else "Choose another pair."
        raise LandcoverError(f"cannot build the model {name}: {str(error).splitlines()[0]}\n{remedy}") from error
    return network  # type: ignore[no-any-return]


def _satellite_state(weights: str, encoder: str) -> dict[str, Tensor]:
    from torchgeo import models

    families: dict[str, Any] = {"resnet18": models.ResNet18_Weights, "resnet50": models.ResNet50_Weights}
    family = families.get(encoder.removeprefix("tu-"))
    if family is None:
        raise LandcoverError(f"there are no {weights} weights for {encoder}.\nUse the encoder {' or '.join(families)}.")
    return dict(family[SATELLITE_WEIGHTS[weights][0]].get_state_dict(progress=True, weights_only=True))


def match_channels(weights: str, bands: Sequence[str | None]) -> list[int | None]:
    """For each of our bands, the pretrained channel with the same common name or band number."""
    known = SATELLITE_WEIGHTS[weights][1]
    channels = [next((at for at, names in enumerate(known.items()) if band in names), None) for band in bands]
    if all(channel is None for channel in channels):
        raise LandcoverError(
            f"none of the imagery's bands is named like one of the {weights} weights: {listing(known, 13)}.\n"
            "Name the band files (B2.tif, nir.tif) or describe the bands, or use --weights imagenet."
        )
    return channels


def load_matched(
    encoder: nn.Module, state: dict[str, Tensor], channels: Sequence[int | None], deviations: Sequence[float]
) -> None:
    """Load ResNet weights, giving each band its own filters. Unmatched bands start at zero.

    The weights' own transforms divide all bands by one number, while ours divide each by its deviation.
    The filters take that back. The batch normalisation that follows removes any common factor and any shift.
    """
    usual = fmean(deviations[band] for band, channel in enumerate(channels) if channel is not None)
    resnet: Any = getattr(encoder, "model", encoder)  # smp wraps timm's encoders
    first = torch.zeros_like(resnet.conv1.weight)
    for band, channel in enumerate(channels):
        if channel is not None:
            first[:, band] = state["conv1.weight"][:, channel] * deviations[band] / usual
    own = resnet.state_dict()
    loaded = {key: value if key.endswith("num_batches_tracked") else state[key] for key, value in own.items()}
    nn.Module.load_state_dict(resnet, loaded | {"conv1.weight": first})

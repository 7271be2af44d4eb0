"""Every model by name, with the geometry of its windows."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from torch import nn

from landcover.errors import LandcoverError, unknown
from landcover.models.architecture import Architecture, Shape
from landcover.models.compact import Compact
from landcover.models.ensemble import Ensemble
from landcover.models.library import Pretrained, build_library_network
from landcover.models.recurrent import RecurrentNet

CLASSICAL = ("bayes", "svm", "forest")
"""scikit-learn baselines. They cannot be stored without a pickle, so only `compare` runs them."""


class Channels(NamedTuple):
    """The layout of a network's input channels."""

    dates: int
    bands_per_date: int
    extras: int = 0
    flags_extras: bool = False
    """Whether each extra band has a flag that says it is missing, as in runs from format 3 on."""

    @property
    def bands(self) -> int:
        return self.dates * self.bands_per_date + self.extras

    @property
    def undated(self) -> int:
        """The extra bands and their flags."""
        return self.extras * (2 if self.flags_extras else 1)

    @property
    def total(self) -> int:
        """The dates' bands, the undated channels and, with several dates, a flag for each that says it is missing."""
        return self.dates * self.bands_per_date + self.undated + (self.dates if self.dates > 1 else 0)


class Network(NamedTuple):
    build: Callable[[int], nn.Module]
    """Makes the network for a number of classes."""
    stride: int
    """Windows start and end on multiples of this."""
    halo: int
    """The context that a window needs on each side."""


def _compact(architecture: Architecture, channels: Channels, strided: bool = False) -> Network:
    shape = architecture.shape or Shape()
    return Network(lambda classes: Compact(channels.total, classes, shape, strided), shape.stride, shape.halo)


def _linear(architecture: Architecture, channels: Channels) -> Network:
    return Network(lambda classes: nn.Conv2d(channels.total, classes, 1), stride=1, halo=0)


def _recurrent(architecture: Architecture, channels: Channels) -> Network:
    dates, per_date = channels.dates, channels.bands_per_date
    return Network(
        lambda classes: RecurrentNet(dates, per_date, channels.undated, classes, architecture.normalises),
        stride=1,
        halo=dates + 1,  # each date and each layer looks one pixel further
    )


MODELS: dict[str, Callable[[Architecture, Channels], Network]] = {
    "compact": _compact,
    "linear": _linear,
    "rcnn": _recurrent,
}
RETIRED: dict[str, Callable[[Architecture, Channels], Network]] = {"compact-strided": partial(_compact, strided=True)}
"""Networks that stored runs hold, and that no longer train."""


def check_model(name: str, weights: str | None = None) -> None:
    """What can be checked without importing smp, which takes seconds."""
    if name in RETIRED:
        raise LandcoverError(f"{name} only opens runs of earlier releases.\nTrain --model compact, which replaced it.")
    if name in CLASSICAL:
        raise LandcoverError(
            f"'{name}' cannot be stored safely, so it only serves as a baseline.\n"
            f"Use: landcover compare --models compact,{name}"
        )
    if name not in MODELS and ":" not in name:
        raise unknown("model", name, [*MODELS, "unet:resnet18", "or any smp ARCHITECTURE:ENCODER"])
    if weights is not None and name in MODELS:
        raise LandcoverError(
            f"there are no pretrained weights for {name}.\nLeave --weights out, or add --model unet:resnet18."
        )


def network_for(architecture: Architecture, channels: Channels, pretrained: Pretrained | None = None) -> Network:
    if make := (MODELS | RETIRED).get(architecture.model):
        return make(architecture, channels)
    check_model(architecture.model)
    build = partial(build_library_network, architecture.model, channels.total, pretrained=pretrained)
    return Network(build, stride=32, halo=32)


def joined(networks: Sequence[Network]) -> Network:
    """The networks as one ensemble, or the only one as it is."""
    if len(networks) == 1:
        return networks[0]
    stride, halo = max(each.stride for each in networks), max(each.halo for each in networks)
    return Network(lambda classes: Ensemble(each.build(classes) for each in networks), stride, halo + -halo % stride)

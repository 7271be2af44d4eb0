"""The content of `run.json`."""

from typing import Any

from pydantic import BaseModel

from landcover.legend import Legend
from landcover.models.architecture import Architecture
from landcover.runs.statistics import LayerStatistics

FORMAT_VERSION = 5


class Fingerprint(BaseModel):
    name: str
    size: int
    sha256: str
    origin: tuple[float, float] | None = None
    """For a picture with no georeferencing, its place on the training sheet."""


class Normalisation(BaseModel):
    dates: list[LayerStatistics]
    extras: list[LayerStatistics]
    flags_extras: bool = False
    """Whether the network is told where an extra layer has gaps."""

    @property
    def layers(self) -> list[LayerStatistics]:
        return self.dates + self.extras

    def per_band(self, figure: str) -> list[Any]:
        """One field of `LayerStatistics`, for all layers in a row."""
        return [value for layer in self.layers for value in getattr(layer, figure)]


class Calibration(BaseModel):
    """A readable copy of the calibrator's parameters, which are stored with the weights."""

    sharpness: float
    by_class: list[float]
    by_lead: list[float]


class Ancestor(BaseModel):
    name: str
    weights: str
    """Their checksum."""


class RunInfo(BaseModel):
    format_version: int = FORMAT_VERSION
    landcover_version: str
    model: str
    networks: list[Architecture]
    """Several make an ensemble."""
    stride: int
    halo: int
    bands: list[str | None]
    resolution: float | None
    """Metres; None for imagery with no CRS."""
    normalisation: Normalisation
    legend: Legend
    output_codes: list[int]
    """The class of each network output. The legend's other classes had no training pixels."""
    calibration: Calibration
    seed: int
    config: dict[str, Any]
    plan: dict[str, Any] | None = None
    """What was measured of the data, and what followed from it. None in runs before format 4."""
    started_from: Ancestor | None = None
    inputs: list[Fingerprint]
    checksums: dict[str, str] = {}
    seals: dict[str, str] = {}
    """A checksum of each entry that decides the map."""

    @property
    def is_blended(self) -> bool:
        return any(network.is_library for network in self.networks)

    @property
    def output_positions(self) -> list[int]:
        return [self.legend.codes.index(code) for code in self.output_codes]

    @property
    def output_legend(self) -> Legend:
        """The classes that the network can map, in the order of its outputs."""
        return Legend(tuple(self.legend.classes[at] for at in self.output_positions))

"""Land-cover maps from satellite imagery. Each command is one function here."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from landcover.errors import LandcoverError

# Dependencies that would otherwise call home. They read these when they are imported.
os.environ.setdefault("NO_ALBUMENTATIONS_UPDATE", "1")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("LIGHTLY_DID_VERSION_CHECK", "True")

if TYPE_CHECKING:
    from landcover.assessment.sampling import sample
    from landcover.catalog.fetch import fetch
    from landcover.dataset import SceneDataset
    from landcover.geo.imagery import open_scene
    from landcover.mapping.predict import predict
    from landcover.models.export import export
    from landcover.reporting.change import change
    from landcover.reporting.report import report
    from landcover.showcase import demo
    from landcover.training.compare import compare
    from landcover.training.inspection import inspect
    from landcover.training.train import train

# Imported on first use, so that `--help` is instant and the losses need no GDAL.
_HOMES = {
    "SceneDataset": "dataset",
    "change": "reporting.change",
    "compare": "training.compare",
    "demo": "showcase",
    "export": "models.export",
    "fetch": "catalog.fetch",
    "inspect": "training.inspection",
    "open_scene": "geo.imagery",
    "predict": "mapping.predict",
    "report": "reporting.report",
    "sample": "assessment.sampling",
    "train": "training.train",
}
__all__ = [
    "LandcoverError",
    "SceneDataset",
    "change",
    "compare",
    "demo",
    "export",
    "fetch",
    "inspect",
    "open_scene",
    "predict",
    "report",
    "sample",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'landcover' has no attribute '{name}'")
    return getattr(import_module(f"landcover.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

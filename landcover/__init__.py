"""Land-cover maps from satellite imagery. Each command is one function here."""

import os
from typing import TYPE_CHECKING

from landcover.errors import LandcoverError
from landcover.support.lazy import lazy_names

# Dependencies that would otherwise call home. They read these when they are imported.
os.environ.setdefault("NO_ALBUMENTATIONS_UPDATE", "1")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("LIGHTLY_DID_VERSION_CHECK", "True")

if TYPE_CHECKING:
    from landcover.commands.areas import areas
    from landcover.commands.change import change
    from landcover.commands.compare import compare
    from landcover.commands.demo import demo
    from landcover.commands.export import export
    from landcover.commands.fetch import fetch
    from landcover.commands.inspect import inspect
    from landcover.commands.open_scene import open_scene
    from landcover.commands.polygons import polygons
    from landcover.commands.predict import predict
    from landcover.commands.report import report
    from landcover.commands.sample import sample
    from landcover.commands.sieve import sieve
    from landcover.commands.suggest import suggest
    from landcover.commands.train import train
    from landcover.interop.scene_dataset import SceneDataset

__all__ = [
    "LandcoverError",
    "SceneDataset",
    "areas",
    "change",
    "compare",
    "demo",
    "export",
    "fetch",
    "inspect",
    "open_scene",
    "polygons",
    "predict",
    "report",
    "sample",
    "sieve",
    "suggest",
    "train",
]
__getattr__ = lazy_names(
    __name__,
    {name: f"commands.{name}" for name in __all__ if name.islower()} | {"SceneDataset": "interop.scene_dataset"},
)


def __dir__() -> list[str]:
    return __all__

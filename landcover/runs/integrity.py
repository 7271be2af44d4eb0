"""Notices edits to `run.json` that would give another map. Each check raises a `ValueError` that names the entry."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from landcover.runs.info import RunInfo

_SEALED = (
    "format_version",
    "model",
    "stride",
    "halo",
    "bands",
    "resolution",
    "normalisation",
    "output_codes",
    "checksums",
)
_STRIDE_AND_HALO = {"compact": (8, 32), "compact-strided": (8, 32), "linear": (1, 0)}
"""Of the networks as the releases that wrote formats 1 and 2 had them."""


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def seals_of(stored: Mapping[str, Any]) -> dict[str, str]:
    entries = {key: stored[key] for key in _SEALED}
    if stored["format_version"] >= 4:
        entries["networks"] = stored["networks"]
    entries["legend"] = [(item["code"], item["name"]) for item in stored["legend"]["classes"]]  # colours may change
    return {key: checksum(json.dumps(entry, sort_keys=True).encode())[:16] for key, entry in entries.items()}


def check_seals(stored: Mapping[str, Any]) -> None:
    for key, seal in seals_of(stored).items():
        if stored.get("seals", {}).get(key) != seal:
            raise ValueError(f"its entry '{key}' is not as training wrote it")


def check_unsealed(info: RunInfo, weights: Path, history: Path) -> None:
    """Formats 1 and 2 have no seals, so their entries are checked against one another and the other files."""
    layers, codes = info.normalisation.layers, info.legend.codes
    own = (1, len(info.normalisation.dates) + 1) if info.model == "rcnn" else _STRIDE_AND_HALO.get(info.model, (32, 32))
    sizes = {len(info.normalisation.per_band(name)) for name in ("bands", "scale", "offset", "nodata", "low", "high")}
    names = [item.name for item in info.legend.classes if item.code in info.output_codes]
    trained = json.loads(history.read_bytes())["classes"] if history.exists() else names
    mean, deviation = _stored_normalisation(weights) or (
        info.normalisation.per_band(key) for key in ("mean", "deviation")
    )
    is_sound = {
        "model": info.model in (*_STRIDE_AND_HALO, "rcnn") or ":" in info.model,
        "stride": info.stride == own[0],
        "halo": info.halo == own[1],
        "resolution": info.resolution is None or 0 < info.resolution < np.inf,
        "legend": codes == sorted(set(codes)) and (names == trained or sorted(names) != sorted(trained)),
        "output_codes": info.output_codes == [code for code in codes if code in info.output_codes]
        and len(info.output_codes) == len(info.calibration.by_class) == len(trained),
        "bands": info.bands == info.normalisation.per_band("bands"),
        "normalisation": bool(info.normalisation.dates)
        and not info.normalisation.flags_extras
        and sizes == {len(mean)}
        and all(np.shape(layer.correlation) == (len(layer.mean),) * 2 and layer.usual_distance > 0 for layer in layers)
        and np.array_equal(*np.array([info.normalisation.per_band("mean"), mean], np.float32))
        and np.array_equal(*np.array([info.normalisation.per_band("deviation"), deviation], np.float32)),
    }
    if edited := [key for key, sound in is_sound.items() if not sound]:
        raise ValueError(f"its entry '{edited[0]}' is not as training wrote it")


def _stored_normalisation(weights: Path) -> tuple[Any, Any] | None:
    """None if the file is damaged, which reading it will say."""
    try:
        with safe_open(weights, "numpy") as tensors:
            return tensors.get_tensor("mean").ravel(), tensors.get_tensor("deviation").ravel()
    except (SafetensorError, OSError):
        return None

"""The run folder: everything that `predict` needs, in formats that hold no code."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from landcover.errors import LandcoverError
from landcover.runs.info import FORMAT_VERSION, RunInfo
from landcover.runs.integrity import check_seals, check_unsealed, checksum, seals_of
from landcover.support.paths import PathLike

INFO = "run.json"
WEIGHTS = "weights.safetensors"
GRAPH = "model.onnx"
CALIBRATION_GRAPH = "calibration.onnx"
TRAINED_PIXELS = "trained_pixels.json"
PROBES = "probes.safetensors"
EXPERIENCE = "experience.safetensors"
HISTORY = "history.json"
SPLIT = "split.gpkg"
REPORT = "report"
MOVED = "moved"


@dataclass(frozen=True)
class Run:
    folder: Path
    info: RunInfo

    def read(self, name: str) -> bytes:
        """A file of the run, checked against the sum taken when it was written."""
        path = self.folder / name
        if not path.is_file() or checksum(content := path.read_bytes()) != self.info.checksums.get(name):
            state = "damaged or from another run" if path.is_file() else "missing"
            raise LandcoverError(f"{path} is {state}.\nCopy the whole run folder again, or retrain.")
        return content


def write_run(folder: Path, info: RunInfo, files: dict[str, bytes]) -> Run:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    info = info.model_copy(update={"checksums": {name: checksum(content) for name, content in files.items()}})
    info = info.model_copy(update={"seals": seals_of(json.loads(info.model_dump_json()))})
    (folder / INFO).write_text(info.model_dump_json(indent=1) + "\n", encoding="utf-8")
    return Run(folder, info)


def open_run(folder: PathLike) -> Run:
    root = Path(folder).expanduser().resolve()
    path = root / INFO
    if not path.is_file():
        unfinished = root.with_name(root.name + ".partial").is_dir()
        remedy = (
            "Its training is unfinished: repeat that command."
            if unfinished
            else "Give the --out folder of `landcover train`."
        )
        raise LandcoverError(f"{folder} is not a run folder: it has no {INFO}.\n{remedy}")
    try:
        stored = json.loads(path.read_bytes())
        if stored["format_version"] > FORMAT_VERSION:
            raise LandcoverError(
                f"{path} is in format {stored['format_version']}, and this landcover reads up to {FORMAT_VERSION}.\n"
                "Upgrade landcover."
            )
        info = RunInfo.model_validate(_migrated(stored))
        if info.format_version >= 3 or info.seals:
            check_seals(stored)
        else:
            check_unsealed(info, root / WEIGHTS, root / HISTORY)
    except (ValueError, KeyError, TypeError, AttributeError, OSError) as error:
        cause = "{loc}: {msg}".format(**error.errors()[0]) if isinstance(error, ValidationError) else error
        raise LandcoverError(f"{path} is damaged ({cause}).\nUndo any edit, copy the run again, or retrain.") from error
    return Run(root, info)


def _migrated(stored: dict[str, Any]) -> dict[str, Any]:
    """In today's terms. The files on disk stay as they are."""
    if stored["format_version"] == 1 and stored["model"] == "compact":
        stored = stored | {"model": "compact-strided"}
    if stored["format_version"] <= 3:
        stored = stored | {"networks": [{"model": stored["model"]}]}
    return stored

"""Reads and checks training settings. An argument overrules the config file, which overrules the default."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from landcover.config import Cost, TrainConfig
from landcover.errors import LandcoverError, unknown
from landcover.losses import MatrixSettings
from landcover.support.options import Parameter, parameters_of
from landcover.support.paths import as_list, is_remote
from landcover.support.text import read_yaml

_KEYS = {parameter.name: parameter for parameter in parameters_of(TrainConfig)}
_NAMES = ("model", "weights", "loss", "effort", "device", "precision")
_LISTS = ("costs", "augment")
_RULES = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)


def with_config_file(given: Mapping[str, Any], parameters: Sequence[Parameter]) -> dict[str, Any]:
    """The checked arguments of a command with these `parameters`, completed from the file given as `config`."""
    arguments = {key: _checked(key, value) for key, value in given.items() if value is not None}
    if (file := arguments.get("config")) is None:
        return arguments
    wanted = {parameter.name for parameter in parameters if parameter.option.in_config}
    stored = _read(Path(file))
    try:
        _refuse_strays(stored, _KEYS)
        return {key: _checked(key, stored[key]) for key in stored.keys() & wanted - arguments.keys()} | arguments
    except LandcoverError as error:
        raise LandcoverError(f"{file}: {error}") from None


def _checked(key: str, value: Any) -> Any:
    if key not in _KEYS:
        return value
    if _KEYS[key].option.is_path:
        return _checked_paths(key, value)
    if key == "nodata":
        return _validated(key, _KEYS[key].hint, value, _RULES | {"allow_inf_nan": True})
    if key in _NAMES and isinstance(value, str):
        value = value.strip().lower()
    value = _validated(key, _KEYS[key].hint, as_list(value) if key in _LISTS else value)
    return _checked_matrix(value) if key == "matrix" else value


def _checked_paths(key: str, value: Any) -> Any:
    paths = [os.fspath(path) if isinstance(path, os.PathLike) else path for path in as_list(value)]
    repeats = _KEYS[key].option.repeats
    if any(isinstance(path, dict | list) for path in paths) or not (repeats or len(paths) == 1):
        raise LandcoverError(f"{key} cannot be {value!r}.\nGive {'a list of paths' if repeats else 'one path'}.")
    return paths if repeats else paths[0]


def _checked_matrix(changes: Mapping[str, Any]) -> dict[str, Any]:
    given = {_key(key): value for key, value in changes.items() if value is not None}
    _refuse_strays(given, [field.name for field in fields(MatrixSettings)])
    settings = asdict(_validated("matrix", MatrixSettings | None, given))
    return {key: settings[key] for key in given}


def _refuse_strays(keys: Iterable[str], known: Collection[str]) -> None:
    if strays := [key for key in keys if key not in known]:
        raise unknown("setting", strays[0], known)


def _validated(key: str, hint: Any, value: Any, rules: Any = _RULES) -> Any:
    if key == "costs":
        _refuse_strays((name for cost in value if isinstance(cost, Mapping) for name in cost), Cost.__annotations__)
    try:
        return TypeAdapter(hint, config=rules).validate_python(value)
    except ValidationError as invalid:
        problem = invalid.errors()[0]
    name = ".".join([key, *(str(part) for part in problem["loc"] if _is_a_key(str(part)))])
    raise LandcoverError(f"{name} cannot be {problem['input']!r}.\n{problem['msg']}.")


def _is_a_key(part: str) -> bool:
    """pydantic's path to a problem also holds positions, and the types that it tried."""
    return part.isidentifier() and part not in ("float", "int", "str")


def _read(file: Path) -> dict[str, Any]:
    content = read_yaml(file) or {}
    if not isinstance(content, dict):
        raise LandcoverError(
            f"{file} is not a list of settings.\nWrite one 'key: value' a line, with a space after the colon."
        )
    if len({_key(key) for key in content}) < len(content):
        raise LandcoverError(f"{file} gives a setting twice, in two spellings.\nDelete one of them.")
    settings = {_key(key): value for key, value in content.items() if value is not None}
    for key, value in settings.items():
        is_legend_name = key == "legend" and not Path(str(value)).suffix
        if key in _KEYS and _KEYS[key].option.is_path and not is_legend_name:
            settings[key] = _beside(file, value)
    return settings


def _key(key: object) -> str:
    return str(key).strip().lower().lstrip("-").replace("-", "_").replace(" ", "_")


def _beside(file: Path, value: Any) -> Any:
    """Paths in a config file start from its folder."""
    if isinstance(value, list):
        return [_beside(file, item) for item in value]
    if isinstance(value, dict) or is_remote(str(value)):
        return value
    return str(file.parent / Path(str(value)).expanduser())

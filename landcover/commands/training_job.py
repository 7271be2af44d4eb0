"""What `train` and `compare` both do before they start."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

from landcover.commands.options import TrainingJobOptions
from landcover.config import TrainConfig
from landcover.errors import LandcoverError
from landcover.interop.from_torchgeo import as_files, is_dataset
from landcover.outputs import Output, claim_folder
from landcover.support.paths import as_list

Config = TypeVar("Config", bound=TrainConfig)


@contextmanager
def datasets_as_files(config: Config) -> Iterator[Config]:
    """The config, with any torchgeo datasets in it turned into files."""
    labels = config.labels
    if labels is None and len(datasets := as_list(config.image)) == 1 and is_dataset(datasets[0]):
        labels = datasets[0]
    with as_files(config.image) as images, as_files(labels, "mask") as masks:
        yield replace(config, image=list(map(str, images)), labels=list(map(str, masks)) or None)


def claim_training_folder(options: TrainingJobOptions, command: str, names: Sequence[str]) -> Output:
    if missing := [f"--{key}" for key in ("image", "labels", "out") if not getattr(options, key)]:
        raise LandcoverError(
            f"{' and '.join(missing)} must be given.\nAdd what is missing to the command or to the --config file."
        )
    return claim_folder(options, command, names)

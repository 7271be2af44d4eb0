"""Where a network runs, and in what precision."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch

from landcover.errors import LandcoverError, unknown

_PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype

    def autocast(self) -> Any:
        reduced = self.dtype != torch.float32
        return torch.autocast(self.device.type, self.dtype if reduced else None, enabled=reduced)

    @property
    def memory(self) -> int:
        """The bytes free on a CUDA card; 0 on anything else."""
        return int(torch.cuda.mem_get_info(self.device)[0]) if self.device.type == "cuda" else 0

    def __str__(self) -> str:
        name = torch.cuda.get_device_name(self.device) if self.device.type == "cuda" else self.device.type.upper()
        return f"{name} in {str(self.dtype).removeprefix('torch.')}"


def choose_hardware(device: str = "auto", precision: str = "auto") -> Hardware:
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    name = next(kind for kind, present in available.items() if present) if device == "auto" else device
    if not re.fullmatch(r"cpu|mps|cuda(:\d+)?", name):
        raise unknown("device", device, ["auto", *available, "cuda:1"])
    chosen = torch.device(name)
    if not available[chosen.type] or (chosen.type == "cuda" and (chosen.index or 0) >= torch.cuda.device_count()):
        raise LandcoverError(
            f"PyTorch finds no {name} device on this machine.\nLeave --device out to use the best one present."
        )
    if precision not in ("auto", *_PRECISIONS):
        raise unknown("precision", precision, ["auto", *_PRECISIONS])
    return Hardware(chosen, _PRECISIONS.get(precision) or _native_precision(chosen))


@contextmanager
def as_memory_error() -> Iterator[None]:
    """CUDA, MPS and the CPU allocator agree on no exception type."""
    try:
        yield
    except RuntimeError as error:
        if "out of memory" in str(error) or "can't allocate memory" in str(error):
            raise MemoryError(str(error)) from error
        raise


def _native_precision(device: torch.device) -> torch.dtype:
    """Emulated half precision is slower than float32, so use it only where the chip has it."""
    if device.type == "cuda":
        generation, _ = torch.cuda.get_device_capability(device)
        return torch.bfloat16 if generation >= 8 else torch.float16 if generation == 7 else torch.float32
    return torch.bfloat16 if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported() else torch.float32

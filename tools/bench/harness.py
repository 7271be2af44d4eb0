"""Timing whole processes, and making large inputs."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import rasterio

# A child's peak memory starts at its parent's, so a small process does the launching.
_LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
code = subprocess.call(sys.argv[1:], stdout=sys.stderr)
print(code, time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Cost(NamedTuple):
    seconds: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gigabytes:.2f} GB"


def timed(command: Sequence[object], expect: int = 0, **environment: str) -> Cost:
    """The wall time and peak memory of a process, start-up included."""
    words = [sys.executable, "-S", "-c", _LAUNCHER, sys.executable, *map(str, command)]
    done = subprocess.run(words, capture_output=True, text=True, env=os.environ | environment, check=True)
    code, seconds, memory = map(float, done.stdout.split())
    if code != expect:
        raise SystemExit(f"{command} failed:\n{done.stderr}")
    return Cost(seconds, memory * (1 if sys.platform == "darwin" else 1024) / 1e9)


def landcover(*arguments: object, **environment: str) -> Cost:
    return timed(["-m", "landcover", *arguments, "--overwrite"], 0, **environment)


def threads_for(jobs: int) -> dict[str, str]:
    """The environment of a trial that runs beside others."""
    return {"OMP_NUM_THREADS": "1"} if jobs > 1 else {}


def running(checkout: Path) -> dict[str, str]:
    """The environment in which `landcover` is that of another checkout."""
    return {"PYTHONPATH": str(checkout), "PYTHONSAFEPATH": "1"}


def peer(name: str, *arguments: object, **environment: str) -> Cost:
    return timed([Path(__file__).with_name(f"{name}_peer.py"), *arguments], 0, **environment)


def read(path: Path) -> Any:
    with rasterio.open(path) as raster:
        return raster.read(1, masked=True)


def stack(folder: Path, target: Path) -> Path:
    """A scene's bands in one file, which the peers need. This is not timed."""
    layers = []
    for path in sorted(folder.iterdir()):
        with rasterio.open(path) as raster:
            layers.append(raster.read(masked=True))
            place = {"crs": raster.crs, "transform": raster.transform}
    values = np.ma.concatenate(layers)
    filled = np.where(np.ma.getmaskarray(values).any(axis=0), 0, values.data)
    filled = filled.astype(np.uint16 if values.dtype.kind == "u" else np.float32)
    with rasterio.open(
        target,
        "w",
        "GTiff",
        *filled.shape[:0:-1],
        len(filled),
        dtype=filled.dtype,
        nodata=0,
        tiled=True,
        compress="deflate",
        **place,
    ) as raster:
        raster.write(filled)
    return target


def mirror(source: Path, target: Path, megapixels: float, *, tiled: bool = True) -> Path:
    """A real scene reflected out to a square of this size, compressed."""
    if target.exists():
        return target
    side, draft = round((megapixels * 1e6) ** 0.5), target.with_suffix(".draft")
    with rasterio.open(source) as raster:
        values, profile = (
            raster.read(),
            {key: raster.profile[key] for key in ("crs", "transform", "dtype", "nodata", "count")},
        )
    rows, cols = (
        np.pad(np.arange(length), (0, max(side - length, 0)), "symmetric")[:side] for length in values.shape[1:]
    )
    layout = {"tiled": tiled, "compress": "deflate", "zlevel": 1, "bigtiff": "yes", "num_threads": "all_cpus"}
    with (
        rasterio.Env(GDAL_CACHEMAX=2**26),
        rasterio.open(draft, "w", "GTiff", side, side, **profile, **layout) as raster,
    ):
        for top in range(0, side, 256):
            strip = values[:, rows[top : top + 256]][:, :, cols]
            raster.write(strip, window=((top, top + strip.shape[1]), (0, side)))
    return draft.rename(target)


def show(*cells: object) -> None:
    """One row of a Markdown table."""
    print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)

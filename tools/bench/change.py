"""Whether `change` tells real change from the difference between two seeds, on Beaufort."""

import json
from argparse import Namespace
from pathlib import Path

import numpy as np
import rasterio
from numpy.typing import NDArray
from scipy.ndimage import minimum_filter

from bench.harness import landcover, read, show

_PATCHES, _SIDES = 60, (9, 13, 21)  # pixels of 8.2 m, so from 0.55 to 3 hectares


def _paste(image: Path, maps: list[Path], target: Path) -> NDArray[np.bool_]:
    """Copies squares onto ground of another class, where both maps give each a single class. Returns where."""
    first, second = (read(path).filled(0) for path in maps)
    classes, random = np.where(first == second, first, 0), np.random.default_rng(0)
    pasted, moves = np.zeros(classes.shape, bool), []
    for side in _SIDES:
        inside = {
            code: np.argwhere(minimum_filter(classes == code, side, mode="constant")) for code in np.unique(classes)[1:]
        }
        for _ in range(_PATCHES // len(_SIDES)):
            codes = random.choice([code for code, spots in inside.items() if len(spots)], 2, replace=False)
            corners = [random.choice(inside[code]) - side // 2 for code in codes]
            moves.append([np.s_[row : row + side, col : col + side] for row, col in corners])
            pasted[moves[-1][1]] = True
    target.mkdir(exist_ok=True)
    for path in image.iterdir():
        with rasterio.open(path) as band, rasterio.open(target / path.name, "w", **band.profile) as copy:
            values, changed = band.read(1), band.read(1)
            for source, place in moves:
                changed[place] = values[source]
            copy.write(changed, 1)
    return pasted


def change(options: Namespace) -> None:
    scene, work = options.data / "beaufort", options.work

    def mapped(seed: int, image: Path) -> Path:
        run, path = work / f"beaufort-{seed}", Path(work, f"beaufort-{seed}-{image.name}.tif")
        if not run.exists():
            landcover("train", "--image", image, "--labels", scene / "rcr_landcover.shp", "--seed", seed, "--out", run)
        if not path.exists():
            landcover("predict", run, "--image", image, "--out", path, "--probabilities")
        return path

    maps = [mapped(seed, scene / "image") for seed in (0, 1)]
    pasted = _paste(scene / "image", maps, work / "pasted")
    landcover("change", *maps, "--out", work / "seeds")
    landcover("change", maps[0], mapped(1, work / "pasted"), "--out", work / "real")
    seeds, legend = json.loads((work / "seeds" / "change.json").read_text()), _legend(work / "real" / "change.tif")
    changes = [code for code, name, _ in legend if " to " in name]
    show("hectares that differ between seeds", "of those, counted as change", "share of pasted change found")
    show(
        seeds["changed"] + seeds["uncertain"],
        seeds["changed"],
        float(np.isin(read(work / "real" / "change.tif"), changes)[pasted].mean()),
    )


def _legend(path: Path) -> list[tuple[int, str, str]]:
    with rasterio.open(path) as raster:
        return list(json.loads(raster.tags()["LANDCOVER_LEGEND"])["classes"])

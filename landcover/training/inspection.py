"""`inspect`: what `train` would read, before any training. It does not import torch."""

import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from PIL import Image

from landcover.config import load_config
from landcover.errors import LandcoverError, listing
from landcover.geo.composite import Composite
from landcover.geo.imagery import Sources as Paths
from landcover.geo.raster import gdal_session
from landcover.geo.scene import Pixels, Scene
from landcover.legend import UNLABELLED
from landcover.output import PathLike, check_output, staged
from landcover.reporting.pictures import class_picture, image_picture
from landcover.training.data import TrainingData, describe_split, load_data
from landcover.training.sources import Sources, describe_labels, describe_scene, open_imagery, open_sources

_PICTURE_SIDE = 700
_MOST_PIXELS = 8_000_000
"""Past this much labelled ground, a part stands for the whole."""


@dataclass
class Inspection:
    facts: dict[str, str]
    valid_share: float
    picture: Path | None = None
    classes: dict[str, tuple[int, int]] = field(default_factory=dict)
    """Training and validation pixels by class."""
    notes: list[str] = field(default_factory=list)
    problem: str | None = None
    """What would stop training."""


def inspect(
    image: Paths | None = None,
    labels: PathLike | None = None,
    out: PathLike | None = None,
    *,
    config: PathLike | None = None,
    extra: Paths | None = None,
    legend: PathLike | None = None,
    label_field: str | None = None,
    label_band: int | None = None,
    label_crs: str | None = None,
    label_layer: str | None = None,
    overwrite: bool = False,
) -> Inspection:
    """Describe the imagery and labels, and save a quick-look picture as `out` or a temporary file."""
    flags = {key: value for key, value in locals().items() if key not in ("config", "out", "overwrite")}
    chosen = load_config(config, flags)
    target = (
        None
        if out is None
        else check_output(out, [*chosen.image, chosen.labels], overwrite, folder=False, suffixes=[".png"])
    )
    with gdal_session(), tempfile.TemporaryDirectory(prefix="landcover-") as cache:
        scene = open_imagery(chosen)
        preview = scene.on(scene.grid.fitted(_PICTURE_SIDE)).read(sampling="preview")
        found = _describe_imagery(scene, preview)
        panels = [image_picture(preview, Composite.fit(scene, preview))]
        if chosen.labels is not None and found.problem is None:
            try:
                sources = open_sources(chosen, scene, quiet=True)
                part, share = _part_of(sources)
                data = load_data(part, 0, chosen.validation_share, chosen.memory_gb, Path(cache))
                _describe_labels(found, sources, data, share, preview)
                panels.append(_label_picture(panels[0], sources, preview))
            except LandcoverError as error:
                found.problem = str(error)
    found.picture = _save(panels, target or Path(tempfile.mkdtemp(prefix="landcover-"), "quicklook.png"))
    return found


def _describe_imagery(scene: Scene, preview: Pixels) -> Inspection:
    grid, share = scene.grid, float(preview.valid.mean())
    granule = scene.dates[0].granules[0]
    names = [
        name or band.raster.name + f" band {band.index}" * (len(band.raster.indexes) > 1)
        for name, band in zip(scene.dates[0].band_names, granule.bands, strict=True)
    ]
    crs = "no CRS" if grid.crs is None else grid.crs.to_wkt().split('"')[1]
    facts = {
        "Imagery": describe_scene(scene),
        "Bands": listing(names, 20),
        "Grid": f"{crs}; {grid.describe_extent()}",
        "Valid": f"{share:.1%} of the frame"
        + (f"; a collar of {granule.collar.fill:g} counts as nodata" if granule.collar and granule.collar.zone else ""),
    }
    problem = None if share else f"{scene.dates[0].source} is all cloud or nodata.\nUse imagery of a clearer date."
    return Inspection(facts, share, problem=problem)


def _part_of(sources: Sources) -> tuple[Sources, float]:
    extents = sources.labels.extents
    total = sources.labels.spanned
    if total <= _MOST_PIXELS or sources.labels.source.feature_count:
        return sources, 1.0
    picked = [
        extents[at]
        for at in sorted(np.random.default_rng(0).permutation(len(extents))[: 1 + len(extents) * _MOST_PIXELS // total])
    ]
    return replace(sources, labels=replace(sources.labels, extents=picked)), sum(
        extent.window.size for extent in picked
    ) / total


def _describe_labels(found: Inspection, sources: Sources, data: TrainingData, share: float, preview: Pixels) -> None:
    labelled, valid = data.counts.sum() / share, found.valid_share * sources.scene.grid.window.size
    found.facts["Labels"] = describe_labels(sources.labels)
    found.facts["Overlap"] = f"labels cover {min(labelled / valid, 1):.2%} of the valid imagery"
    found.facts["Split"] = " ".join(describe_split(data))
    found.classes = dict.fromkeys(sources.labels.legend.names, (0, 0))
    for name, training, validation in zip(data.legend.names, data.training_counts, data.validation_counts, strict=True):
        found.classes[name] = (round(training / share), round(validation / share))
    if share < 1:
        found.facts["Split"] = (
            f"about {data.validation_counts.sum() / data.counts.sum():.0%} of the labels validate, in whole blocks"
        )
        found.notes.append(f"Pixel counts are estimates from {share:.0%} of the labelled ground.")
    elif absent := [name for name, (training, _) in found.classes.items() if not training]:
        found.notes.append(f"No training pixels, so never predicted: {listing(absent)}.")
    if share == 1 and (
        lonely := [name for name, (training, validation) in found.classes.items() if training and not validation]
    ):
        found.notes.append(f"In too few places to validate: {listing(lonely)}.")


def _label_picture(backdrop: Image.Image, sources: Sources, preview: Pixels) -> Image.Image:
    import cv2

    source, lookup = sources.labels.sources[0]
    marks = source.read(preview.grid, preview.grid.window, "preview")
    classes = np.full(preview.valid.shape, UNLABELLED, np.uint8) if marks is None else lookup[marks.entries]
    if np.mean(classes != UNLABELLED) < 0.01:  # points are too small to see
        classes = cv2.erode(classes, np.ones((3, 3), np.uint8)).astype(np.uint8)
    return Image.alpha_composite(backdrop.convert("LA").convert("RGBA"), class_picture(classes, sources.labels.legend))


def _save(panels: list[Image.Image], target: Path) -> Path:
    width, height = panels[0].size
    sheet = Image.new("RGBA", (len(panels) * (width + 8) - 8, height), "white")
    for at, panel in enumerate(panels):
        sheet.alpha_composite(panel, (at * (width + 8), 0))
    with staged(target, folder=False) as space:
        sheet.convert("RGB").save(space.result / target.name, compress_level=1)
    return target

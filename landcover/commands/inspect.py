"""`inspect`: what `train` would read, before any training. It does not import torch."""

import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from landcover.commands.options import InspectOptions
from landcover.commands.public import command
from landcover.errors import LandcoverError, listing
from landcover.formats.gdal import gdal_session
from landcover.geo.grid import Grid
from landcover.imagery.describe import describe_scene, inferences
from landcover.imagery.scene import Pixels, Scene
from landcover.labels.describe import describe_labels
from landcover.losses.table import check_losses
from landcover.outputs import claim_file, staged
from landcover.reporting.pictures import image_picture
from landcover.reporting.quicklook import label_picture, side_by_side
from landcover.reporting.stretch import Stretch
from landcover.training.data import TrainingData
from landcover.training.folds import cross_validates
from landcover.training.inputs import TrainingInputs, open_imagery, open_inputs
from landcover.training.loading import describe_split, load_data
from landcover.training.traits import measure_traits

_PICTURE_SIDE = 700
_MOST_PIXELS = 8_000_000
"""Past this much labelled ground, a part stands for the whole."""


@dataclass
class Inspection:
    facts: dict[str, str]
    valid_share: float
    picture: Path | None = None
    classes: dict[str, tuple[int, int]] = field(default_factory=dict)
    """Training and validation pixels by class. Under cross-validation, all train."""
    notes: list[str] = field(default_factory=list)
    problem: str | None = None
    """What would stop training."""


@command(InspectOptions)
def inspect(options: InspectOptions) -> Inspection:
    """It takes the options of `train`. Returns the facts found, and the path of a quick-look picture."""
    check_losses([options.loss], options.loss_settings)
    output = None if options.out is None else claim_file(options, [".png"])
    with gdal_session(), tempfile.TemporaryDirectory(prefix="landcover-") as cache:
        scene = open_imagery(options)
        preview = scene.on(scene.grid.fitted(_PICTURE_SIDE)).read(sampling="preview")
        found = _describe_imagery(scene, preview)
        panels = [image_picture(preview, Stretch.fit(scene, preview))]
        if options.labels is not None and found.problem is None:
            try:
                inputs = open_inputs(options, scene, quiet=True)
                part, share = _part_of(inputs)
                in_folds = inputs.labels.are_features and cross_validates(
                    options, measure_traits(inputs), inputs.labels
                )
                data = load_data(
                    part, 0, None if in_folds else options.validation_share, options.memory_gb, Path(cache)
                )
                _describe_labels(found, inputs, data, share, preview)
                panels.append(label_picture(panels[0], inputs.labels, preview))
            except LandcoverError as error:
                found.problem = str(error)
    if output is None:
        output = claim_file(
            replace(options, out=Path(tempfile.mkdtemp(prefix="landcover-"), "quicklook.png")), [".png"]
        )
    with staged(output.reading(raster.path for raster in scene.rasters)) as space:
        side_by_side(panels).save(space.result / output.path.name, compress_level=1)
    found.picture = output.path
    return found


def _describe_imagery(scene: Scene, preview: Pixels) -> Inspection:
    grid = scene.grid
    share = min(float(preview.valid.sum() / _frame(scene, preview.grid)), 1.0)
    crs = "no CRS" if grid.crs is None else grid.crs.to_wkt().split('"')[1]
    facts = {
        "Imagery": describe_scene(scene),
        "Bands": listing((band.name or band.place for band in scene.dates[0].granules[0].bands), 20),
        "Grid": f"{'each on its own' if grid.sheet else crs}; {grid.describe_extent()}",
        "Valid": f"{share:.1%} of the frame",
    }
    notes = inferences(scene) + [f"Beware: {text}" for layer in scene.layers for text in layer.findings.warnings[:5]]
    for extra, values in zip(scene.extras, scene.by_layer(preview.values, axis=0)[len(scene.dates) :], strict=True):
        if share and (gaps := float(np.isnan(values[0, preview.valid]).mean())):
            notes.append(f"{extra.source} has no data under {gaps:.1%} of the imagery, which is mapped without it.")
    problem = None if share else f"{scene.dates[0].source} is all cloud or nodata.\nUse imagery of a clearer date."
    return Inspection(facts, share, notes=notes, problem=problem)


def _frame(scene: Scene, grid: Grid) -> float:
    """The pixels of `grid`, without the gaps that separate pictures or places on a sheet."""
    tiles = [ground for _, ground in scene.grid.panels()]
    if scene.grid.unplaced and not scene.grid.sheet:
        tiles = [granule.grid for granule in scene.dates[0].granules]
    return sum(tile.window.size for tile in tiles) * grid.window.size / scene.grid.window.size


def _part_of(inputs: TrainingInputs) -> tuple[TrainingInputs, float]:
    extents = inputs.labels.extents
    total = inputs.labels.spanned
    if total <= _MOST_PIXELS or inputs.labels.are_features:
        return inputs, 1.0
    picked = [
        extents[at]
        for at in sorted(np.random.default_rng(0).permutation(len(extents))[: 1 + len(extents) * _MOST_PIXELS // total])
    ]
    return replace(inputs, labels=replace(inputs.labels, extents=picked)), sum(
        extent.window.size for extent in picked
    ) / total


def _describe_labels(
    found: Inspection, inputs: TrainingInputs, data: TrainingData, share: float, preview: Pixels
) -> None:
    labelled, valid = (
        data.counts.sum() / share,
        found.valid_share * _frame(inputs.scene, inputs.scene.grid),
    )
    found.facts["Labels"] = describe_labels(inputs.labels)
    found.facts["Overlap"] = f"labels cover {min(labelled / valid, 1):.2%} of the valid imagery"
    found.facts["Split"] = " ".join(describe_split(data))
    found.classes = dict.fromkeys(inputs.labels.legend.names, (0, 0))
    for name, training, validation in zip(data.legend.names, data.training_counts, data.validation_counts, strict=True):
        found.classes[name] = (round(training / share), round(validation / share))
    if share < 1:
        found.facts["Split"] = (
            f"about {data.validation_counts.sum() / data.counts.sum():.0%} of the labels validate, in whole blocks"
        )
        found.notes.append(f"Pixel counts are estimates from {share:.0%} of the labelled ground.")
        found.notes += [f"Of that part: {line}" for line in describe_split(data)[1:]]
    elif absent := [name for name, (training, _) in found.classes.items() if not training]:
        found.notes.append(f"No training pixels, so never predicted: {listing(absent)}.")
    if share == 1 and (lonely := list(np.array(data.legend.names)[data.scored_counts == 0])):
        found.notes.append(f"In too few places to validate: {listing(lonely)}.")

"""What `train --from` takes over from an earlier run, besides its weights."""

from dataclasses import replace
from itertools import count
from pathlib import Path

import pandas
from affine import Affine

from landcover.commands.corrections import CORRECTIONS_FILE, load_corrections
from landcover.commands.options import TrainOptions
from landcover.errors import LandcoverError, listing
from landcover.formats.vectors import write_layer
from landcover.geo.alignment import overlap
from landcover.imagery.scene import Scene
from landcover.labels import Labels
from landcover.labels.layers import CORRECTIONS_LAYER
from landcover.legend import UNLABELLED, Legend
from landcover.reporting.places import correction_tables
from landcover.runs.folder import TRAINED_PIXELS, Run
from landcover.runs.trained_pixels import TrainedPixels
from landcover.support.fingerprints import sampled_hash
from landcover.support.paths import as_list
from landcover.support.progress import log
from landcover.training.inputs import TrainingInputs, open_imagery, open_inputs


def with_its_model(options: TrainOptions, earlier: Run) -> TrainOptions:
    model = earlier.info.networks[0].model.removesuffix("-strided")
    if options.weights is not None or options.model not in (model, TrainOptions.model):
        raise LandcoverError(
            f"{options.from_run} is a {model} model, and training goes on from its weights.\n"
            "Leave out --model and --weights, or leave out --from."
        )
    return replace(options, model=model)


def open_later_round(options: TrainOptions, earlier: Run, scratch: Path) -> TrainingInputs:
    """The inputs, with the earlier run's corrections, its class codes and the ground that it trained on."""
    scene = open_imagery(options)
    _check_bands(scene, earlier)
    carried = _carried_corrections(earlier, scene, scratch)
    inputs = open_inputs(replace(options, corrections=[*carried, *as_list(options.corrections)]), scene, quiet=True)
    if carried:
        source, _ = inputs.labels.sources[len(as_list(options.labels))]
        source.name = f"the corrections of {earlier.folder.name}"
        source.paths = [str(earlier.folder / CORRECTIONS_FILE)]
    labels = inputs.labels if options.legend else _in_codes_of(earlier.info.legend, inputs.labels)
    inputs = replace(inputs, labels=labels, seen=_trained_ground(earlier, scene))
    inputs.describe()
    _check_labels_remain(inputs, earlier)
    return inputs


def _check_bands(scene: Scene, earlier: Run) -> None:
    trained = earlier.info.normalisation
    ours, theirs = [layer.band_names for layer in scene.layers], [layer.bands for layer in trained.layers]
    same_layers = (len(scene.dates), len(scene.extras)) == (len(trained.dates), len(trained.extras))
    if not same_layers or not all(map(_are_the_same, ours, theirs)):
        raise LandcoverError(
            f"{earlier.folder} was trained on other bands ({_described(theirs)}) than these ({_described(ours)}).\n"
            "Give the same dates, extra layers and bands, using --bands if need be, or leave out --from."
        )


def _are_the_same(names: list[str | None], known: list[str | None]) -> bool:
    """Names may be spelt otherwise in another scene, but one that has moved is another band."""
    if len(names) != len(known):
        return False
    return all(name is None or name == own or name not in known for name, own in zip(names, known, strict=True))


def _described(layers: list[list[str | None]]) -> str:
    return "; ".join(listing(names, 13) if all(names) else f"{len(names)} bands" for names in layers)


def _carried_corrections(earlier: Run, scene: Scene, scratch: Path) -> list[Path]:
    """A file of those that lie on this imagery, if any do."""
    corrections = load_corrections(earlier.folder).where(
        lambda grid: (window := overlap(scene.grid, grid)) is not None and scene.covers(window)
    )
    if not corrections or (scene.grid.unplaced and not _known_files(scene, earlier)):
        return []
    tables = correction_tables(corrections, scene.grid)
    table = pandas.concat([each.to_crs(tables[0].crs) if each.crs else each for each in tables], ignore_index=True)
    write_layer(table, scratch / "corrections.gpkg", CORRECTIONS_LAYER)
    return [scratch / "corrections.gpkg"]


def _in_codes_of(earlier: Legend, labels: Labels) -> Labels:
    """Classes that have only names keep their codes and colours, so that a new class renumbers none."""
    meanings = (source.meaning(entry) for source, _ in labels.sources for entry in range(len(source.values)))
    if any(meaning.code is not None for meaning in meanings):
        return labels
    spare = count(max(earlier.codes) + 1)
    recoded = [
        replace(item, code=next(spare)) if (at := earlier.position_of_name(item.name)) is None else earlier.classes[at]
        for item in labels.legend.classes
    ]
    ordered = Legend(tuple(sorted(recoded, key=lambda item: item.code)))
    return replace(labels, legend=Legend(tuple(recoded))).in_legend(ordered)


def _known_files(scene: Scene, earlier: Run) -> dict[str, tuple[float, float] | None]:
    """The scene's files that the earlier run trained on, each with the place that it had on a sheet."""
    origins = {file.sha256: file.origin for file in earlier.info.inputs}
    digests = {raster.path: sampled_hash(raster.path)[1] for raster in scene.rasters}
    return {path: origins[digest] for path, digest in digests.items() if digest in origins}


def _trained_ground(earlier: Run, scene: Scene) -> TrainedPixels:
    trained = TrainedPixels.from_json(earlier.read(TRAINED_PIXELS))
    if not scene.grid.unplaced or scene.grid.sheet:
        return trained
    # Pictures with no georeferencing are known by their content, and may now lie elsewhere on the sheet.
    origins, moved = _known_files(scene, earlier), TrainedPixels()
    for raster in scene.rasters:
        if origin := origins.get(raster.path):
            place = raster.grid.transform
            shift = Affine.translation(place.c - origin[0], place.f - origin[1])
            moved = moved.joined(trained.moved(shift).on(raster.grid))
    return moved


def _check_labels_remain(inputs: TrainingInputs, earlier: Run) -> None:
    """On the same imagery, a round with only its new labels would forget the others."""
    scene, labels = inputs.scene, inputs.labels
    trained = earlier.info.output_legend.names
    kept = total = 0
    for grid, _ in inputs.seen.on(scene.grid).masks if _known_files(scene, earlier) else []:
        if window := overlap(scene.grid, grid):
            seen = inputs.seen.read(scene.grid, window)
            total += int(seen.sum())
            kept += int((labels.read(scene.grid, window).entries[seen] != UNLABELLED).sum())
    if 2 * kept < total:
        raise LandcoverError(
            f"{labels.source.name} lacks {1 - kept / total:.0%} of the labels that {earlier.folder} trained on, "
            "and the model would forget them.\n"
            "Give the labels of every round, each with its own --labels. To drop them, leave out --from."
        )
    if lost := [name for name in trained if labels.legend.position_of_name(name) is None]:
        log.warning("these labels have no %s, which the new model will no longer map", listing(lost))

"""The report that `train` ends with: it maps the labelled ground, and scores the validation blocks."""

from dataclasses import replace
from pathlib import Path

from landcover.assessment.classmap import open_map
from landcover.assessment.metrics import Metrics
from landcover.commands.corrections import stored_corrections
from landcover.formats.cog import Tags
from landcover.geo.mosaic import TileIndex
from landcover.mapping.chunks import MapJob
from landcover.mapping.outputs import MapWriter
from landcover.mapping.streaming import local_mapper, write_map
from landcover.models.device import Hardware
from landcover.outputs import mark_as_output
from landcover.reporting.report import RunFacts, write_report
from landcover.runs import folder as layout
from landcover.runs.folder import Run, write_run
from landcover.runs.weights import to_safetensors
from landcover.support.units import Units
from landcover.training.candidates import Winner
from landcover.training.data import TrainingData, describe_split


def write_validation_report(
    run: Run,
    scratch: Path,
    data: TrainingData,
    winner: Winner,
    hardware: Hardware,
    units: Units,
    no_headline: str | None,
) -> Metrics:
    folder, corrections = run.folder / layout.REPORT, stored_corrections(run.folder)
    notes = ["These validation blocks chose the checkpoint and set its confidence, so they are no independent test."]
    if (trained := sum("skipped" not in each for each in winner.tried)) > 1 and not units.too_few:
        notes.append(f"They also chose among {trained} networks, which flatters the figures a little.")
    outcome = winner.outcome
    is_stored_model = outcome.validated is outcome.final
    if not is_stored_model:
        weights = {layout.WEIGHTS: to_safetensors(outcome.validated.state_dict())}
        run = write_run(scratch / "validated", run.info, weights)
        notes.append(
            "The figures describe the model before its last fit on all labels; "
            "the stored model has since seen these blocks."
        )
    covers_scene = _map_labelled_ground(run, scratch, data, hardware, corrections)
    notes = [*(notes if units.number else []), *describe_split(data)]
    if not covers_scene:
        notes.append("The report's map covers only the ground around the labels. `landcover predict` maps all of it.")
    facts = RunFacts(notes, outcome.history, data.legend.names, units, no_headline, covers_scene and is_stored_model)
    class_map = open_map(scratch / "map.tif")
    if (grid := data.inputs.scene.grid).sheet:  # a file cannot say where a sheet's panels lie
        class_map = replace(class_map, grid=grid)
    folder.mkdir()
    metrics = write_report(folder, scratch / "report", class_map, data.inputs.labels, data.inputs.scene, run=facts)
    mark_as_output(folder, "report")
    return metrics


def _map_labelled_ground(run: Run, scratch: Path, data: TrainingData, hardware: Hardware, corrections: Tags) -> bool:
    """Writes `map.tif` in `scratch`. Returns whether that covers all the imagery."""
    scene = data.inputs.scene
    job = MapJob(run, scene, scene.grid, probabilities=True)
    labelled = TileIndex(scene.grid, [chip.grid.crop(chip.core) for chip in data.chips])
    every_chunk = [chunk for chunk in job.chunks(scene.grid.window) if job.has_imagery(chunk)]
    chunks = [chunk for chunk in every_chunk if labelled.touching(chunk)]
    writer = MapWriter(scratch / "map", scene.grid, run.info, ("confidence",))
    precision = "float32" if hardware.device.type == "cpu" else "auto"  # as `predict` would
    write_map(job, scene.grid.window, writer, local_mapper(run, str(hardware.device), precision), chunks=chunks)
    writer.finish(scratch / "map.tif", data.footprint(data.training_labels), corrections)
    return len(chunks) == len(every_chunk)

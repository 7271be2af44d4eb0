"""Maps the training imagery, or the part of it that lies around the labels."""

from dataclasses import replace
from pathlib import Path

from landcover.assessment.classmap import ClassMap, open_map
from landcover.formats.cog import Tags
from landcover.geo.mosaic import TileIndex
from landcover.imagery.scene import Scene
from landcover.mapping.chunks import MapJob
from landcover.mapping.outputs import MapWriter
from landcover.mapping.streaming import Mapper, local_mapper, write_map
from landcover.models.device import Hardware
from landcover.runs.folder import Run
from landcover.runs.trained_pixels import TrainedPixels
from landcover.training.data import TrainingData


class LabelledGround:
    """A scene of under `whole_below` pixels is mapped whole."""

    def __init__(self, run: Run, data: TrainingData, hardware: Hardware, tags: Tags, whole_below: int = 0) -> None:
        self.scene, self._hardware, self._tags = data.inputs.scene, hardware, tags
        grid = self.scene.grid
        job = MapJob(run, self.scene, grid, probabilities=True)
        labelled = TileIndex(grid, [chip.grid.crop(chip.core) for chip in data.chips])
        every_chunk = [chunk for chunk in job.chunks(grid.window) if job.has_imagery(chunk)]
        self._chunks = [chunk for chunk in every_chunk if grid.window.size < whole_below or labelled.touching(chunk)]
        self.covers_scene = len(self._chunks) == len(every_chunk)

    def mapper(self, run: Run) -> Mapper:
        precision = "float32" if self._hardware.device.type == "cpu" else "auto"  # as `predict` would
        return local_mapper(run, str(self._hardware.device), precision)

    def map(self, run: Run, path: Path, trained: TrainedPixels, mapper: Mapper) -> ClassMap:
        """With its confidence and its unfamiliar ground."""
        return self._write(MapJob(run, self.scene, self.scene.grid, probabilities=True), path, trained, mapper)

    def plain_map(self, run: Run, path: Path, scene: Scene, scale: float = 1.0) -> ClassMap:
        """Of `scene`, which is the same imagery as `run` reads it."""
        grid = self.scene.grid
        return self._write(
            MapJob(run, scene.on(grid.scaled(scale)), grid, scale), path, TrainedPixels(), self.mapper(run)
        )

    def _write(self, job: MapJob, path: Path, trained: TrainedPixels, mapper: Mapper) -> ClassMap:
        kinds = ("confidence", "unfamiliar") if job.probabilities else ()
        writer = MapWriter(path.with_suffix(""), job.grid, job.run.info, kinds)
        write_map(job, job.grid.window, writer, mapper, chunks=self._chunks)
        writer.finish(path, trained, self._tags)
        class_map = open_map(path)
        return replace(class_map, grid=job.grid) if job.grid.sheet else class_map  # a file cannot say where panels lie

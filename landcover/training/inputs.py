"""Opens the imagery and labels that a config names."""

from dataclasses import dataclass, field

from landcover.config import TrainConfig
from landcover.geo.grid import Grid
from landcover.imagery.describe import describe_scene, log_inferences
from landcover.imagery.resolve import by_crs, resolve_scene
from landcover.imagery.scene import Scene
from landcover.labels import Labels
from landcover.labels.describe import describe_labels
from landcover.runs.trained_pixels import TrainedPixels
from landcover.support.paths import as_list
from landcover.support.progress import log
from landcover.training.labelling import label_rasters, open_training_labels


@dataclass(frozen=True)
class TrainingInputs:
    scene: Scene
    zones: dict[Grid, Scene]
    """The scene again, cut where its tiles change CRS."""
    labels: Labels
    seen: TrainedPixels = field(default_factory=TrainedPixels)
    """What the run that this one starts from trained on."""

    @property
    def paths(self) -> list[str]:
        """Every input file."""
        label_paths = [path for source, _ in self.labels.sources for path in source.paths]
        return [raster.path for raster in self.scene.rasters] + label_paths

    def describe(self) -> None:
        log.info("Imagery: %s", describe_scene(self.scene))
        log_inferences(self.scene)
        log.info("Labels: %s", describe_labels(self.labels))


def open_imagery(config: TrainConfig) -> Scene:
    return resolve_scene(as_list(config.image), config.extra, config, skip=label_rasters(config))


def open_inputs(config: TrainConfig, scene: Scene | None = None, *, quiet: bool = False) -> TrainingInputs:
    scene = scene or open_imagery(config)
    zones = {zone.grid: zone for zone in by_crs(scene)}
    labels = open_training_labels(config, scene, zones)
    inputs = TrainingInputs(scene, zones, labels)
    if not quiet:
        inputs.describe()
    return inputs

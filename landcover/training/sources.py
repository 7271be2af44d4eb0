"""Opens the imagery and labels that a config names."""

from dataclasses import dataclass

from landcover.config import TrainConfig
from landcover.errors import LandcoverError, unknown
from landcover.feedback import log
from landcover.geo.files import find_rasters
from landcover.geo.grid import Grid, Window
from landcover.geo.imagery import by_crs, describe_bands, open_scene
from landcover.geo.measure import pixel_metres
from landcover.geo.scene import Scene
from landcover.geo.vectors import find_vector
from landcover.labels import LabelOptions, Labels, open_labels
from landcover.legend import load_fold
from landcover.legend.products import suggest_product


@dataclass(frozen=True)
class Sources:
    scene: Scene
    zones: dict[Grid, Scene]
    """The scene again, cut where its tiles change CRS."""
    labels: Labels

    @property
    def paths(self) -> list[str]:
        """Every input file."""
        label_paths = [path for source, _ in self.labels.sources for path in source.paths]
        return [raster.path for raster in self.scene.rasters] + label_paths


def open_imagery(config: TrainConfig) -> Scene:
    label_files = [
        path
        for source in (config.labels, config.corrections)
        if source and not find_vector(source)
        for path in find_rasters(source)
    ]
    return open_scene(config.image, config.extra, skip=set(label_files))


def open_sources(config: TrainConfig, scene: Scene | None = None, *, quiet: bool = False) -> Sources:
    if config.labels is None:
        raise LandcoverError("no labels were given.\nName them with --labels.")
    fold = load_fold(config.legend)
    scene = scene or open_imagery(config)
    zones = {zone.grid: zone for zone in by_crs(scene)}

    def has_imagery(grid: Grid, window: Window) -> bool:
        return zones[grid].covers(window)

    where = {"grids": list(zones), "tiles": scene.rasters, "imagery": scene.dates[0].source, "wanted": has_imagery}
    options = LabelOptions(config.label_field, config.label_band, config.label_crs, config.label_layer)
    labels = open_labels(config.labels, options, fold, **where)  # type: ignore[arg-type]
    if own := set(labels.source.paths) & {raster.path for raster in scene.rasters}:
        raise LandcoverError(
            f"{own.pop()} is given both as imagery and as labels, so the model would see its answers.\n"
            "Put the labels in a file of their own."
        )
    if config.corrections is not None:
        corrections = open_labels(config.corrections, LabelOptions(), None, target=labels.legend, **where)  # type: ignore[arg-type]
        if fold and (strange := set(corrections.legend.names) - set(labels.legend.names)):
            raise unknown(f"class in {config.corrections}:", min(strange), labels.legend.names)
        log.info("Corrections: %s pixels from %s", f"{corrections.pixels:,}", corrections.source.name)
        labels = labels.overruled_by(corrections)
    if not quiet:
        log.info("Imagery: %s", describe_scene(scene))
        log.info("Labels: %s", describe_labels(labels))
    return Sources(scene, zones, labels)


def describe_scene(scene: Scene) -> str:
    first, metres = scene.dates[0], pixel_metres(scene.grid)
    facts = [
        first.granules[0].sensor,
        describe_bands(first.band_names),
        f"{len(scene.dates)} dates" * (len(scene.dates) > 1),
        f"{sum(len(extra.band_names) for extra in scene.extras)} extra" * bool(scene.extras),
        f"{len(first.granules)} tiles" * (len(first.granules) > 1),
        f"{scene.grid.width:,} × {scene.grid.height:,} pixels" + (f" of {metres:.3g} m" if metres else " with no CRS"),
    ]
    return ", ".join(fact for fact in facts if fact)


def describe_labels(labels: Labels) -> str:
    """Which values became which class."""
    source, lookup = labels.sources[0]
    if labels.legend.scheme is None:
        classes = ", ".join(
            item.name if item.name == f"class {item.code}" else f"{item.code} {item.name}"
            for item in labels.legend.classes
        )
        return f"{classes}. {suggest_product(source.values)}".rstrip()
    members = [
        sorted(
            (value for entry, value in enumerate(source.values) if lookup[entry] == at),
            key=lambda value: (isinstance(value, str), value),
        )
        for at in range(len(labels.legend))
    ]
    folds = [
        f"{name} = {' '.join(map(str, values))}"
        for name, values in zip(labels.legend.names, members, strict=True)
        if values
    ]
    return f"folded by {labels.legend.scheme}: {'; '.join(folds)}"

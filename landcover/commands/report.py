"""`report`: how well a map agrees with a reference, and where it does not."""

from dataclasses import dataclass
from pathlib import Path

from landcover.assessment.classmap import open_map
from landcover.assessment.metrics import Metrics
from landcover.commands.options import ReportOptions
from landcover.commands.public import command
from landcover.commands.reference import open_backdrop, open_reference
from landcover.formats.gdal import gdal_session
from landcover.outputs import claim_folder, staged
from landcover.reporting.files import report_files
from landcover.reporting.report import write_report


@dataclass(frozen=True)
class Report:
    folder: Path
    metrics: Metrics
    """The content of `metrics.json`."""

    @property
    def overall_accuracy(self) -> float | None:
        return self.metrics["overall_accuracy"]  # type: ignore[no-any-return]

    @property
    def mean_iou(self) -> float | None:
        return self.metrics["mean_iou"]  # type: ignore[no-any-return]

    @property
    def too_few(self) -> bool:
        """True if the figures rest on under ten polygons, points or blocks, and should not be quoted."""
        return bool(self.metrics["too_few"])


@command(ReportOptions)
def report(options: ReportOptions) -> Report:
    """Pixels that the map's model trained on are left out. Returns the folder and its figures."""
    output = claim_folder(options, "report", report_files(has_imagery=options.image is not None, has_figures=True))
    with gdal_session():
        class_map = open_map(options.map, options.map_legend, options.map_band)
        scene = open_backdrop(options.image, options, class_map)
        labels = open_reference(options.reference, options, options.design, class_map)
        rasters = [*class_map.rasters, *(scene.rasters if scene else [])]
        references = [path for source, _ in labels.sources for path in source.paths]
        with staged(output.reading([*(raster.path for raster in rasters), *references])) as space:
            metrics = write_report(
                space.result, space.scratch, class_map, labels, scene, options.design, options.include_training
            )
    return Report(output.path, metrics)

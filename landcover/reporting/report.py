"""The files of a report folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from landcover.assessment.classmap import ClassMap
from landcover.assessment.confusion import row_shares
from landcover.assessment.metrics import Assessment, Metrics, collect_metrics
from landcover.assessment.tally import OverlayReader, Tally, tally_map
from landcover.assessment.training_record import Corrections, records_training
from landcover.assessment.uncertainty import Uncertainty, assess_uncertainty, count_units
from landcover.errors import LandcoverError
from landcover.geo.windows import union
from landcover.imagery.scene import Scene
from landcover.labels import Labels
from landcover.reporting import page, places
from landcover.reporting.caveats import report_notes, why_no_headline
from landcover.reporting.cross_validation import CrossValidation
from landcover.reporting.examples import pair_examples
from landcover.reporting.figures import write_figures
from landcover.reporting.methods import Methods
from landcover.reporting.pictures import class_picture, data_url
from landcover.reporting.qgis import write_project
from landcover.reporting.rasters import ReportRasters, write_imagery
from landcover.reporting.report_tables import write_tables
from landcover.support.units import Units


@dataclass(frozen=True)
class RunFacts:
    """What the report at the end of training adds."""

    notes: Sequence[str]
    history: Sequence[Mapping[str, Any]]
    class_names: Sequence[str]
    units: Units
    no_headline: str | None
    is_whole_map: bool
    """Whether the report's map is the one that `predict` would give."""
    cross_validation: CrossValidation | None = None


def write_report(
    folder: Path,
    scratch: Path,
    class_map: ClassMap,
    reference: Labels,
    scene: Scene | None,
    design: str | None = None,
    include_training: bool = False,
    run: RunFacts | None = None,
) -> Metrics:
    legend, grid = reference.legend, class_map.grid
    class_map = class_map.in_legend(legend)
    # A sample that a model trains on is labels like any other.
    is_sample = run is None and (design is not None or reference.source.strata() is not None)
    corrections = Corrections.from_maps(class_map.rasters)
    # Dropping a sample's points from some of the ground would bias every area.
    overlays = OverlayReader(class_map, reference, include_training or is_sample, is_sample, corrections)
    rasters = ReportRasters(scratch, class_map)
    tally = tally_map(overlays, rasters.observe)
    if run is None and not tally.counts.any():
        raise _nothing_to_score(class_map, reference, tally)
    assessment, metrics = _assess(tally, overlays, design, run)
    write_tables(folder, metrics, legend.names, assessment)

    by_feature = run.cross_validation if run else None
    place_layers = places.write_places(folder, class_map, corrections, assessment, metrics, by_feature)
    layers = [*(layer for layer in place_layers if layer.group == "Places"), *rasters.finish(folder, assessment)]
    imagery = None
    if scene is not None:
        scene = scene.on(grid)
        stretch, backdrop = write_imagery(folder / "imagery.tif", scratch, scene)
        layers += backdrop
        imagery = scene, stretch
    layers += [layer for layer in place_layers if layer not in layers]
    view = union(list(tally.blocks)) if tally.blocks else None
    write_project(folder / "report.qgz", metrics["title"], grid, layers, places.bookmarks(legend, tally), view)

    if run is None:  # a run's own map is partial, or not that of the stored model
        write_figures(folder, class_map, assessment, has_shares=not metrics["no_headline"])
    methods = Methods.of_map(class_map.rasters[0]).assessed(metrics, Path(reference.source.name).name, run is not None)
    (folder / "methods.txt").write_text("\n\n".join([methods.paragraph, *methods.references]) + "\n", encoding="utf-8")

    overview = grid.fitted(640)
    page.write_page(
        folder / "report.html",
        "report.html",
        title=metrics["title"],
        sources={"Map": Path(class_map.name).name, "Reference": Path(reference.source.name).name},
        metrics=metrics,
        methods=methods,
        legend=legend,
        counts=tally.counts,
        is_sample=is_sample,
        estimated=assessment.matrix,
        by_count=row_shares(tally.counts),
        by_reference=row_shares(assessment.matrix),
        by_map=row_shares(assessment.matrix.T).T,
        class_sizes=tally.class_sizes,
        overview=data_url(class_picture(class_map.overview(overview), legend)),
        examples=pair_examples(overlays, assessment, imagery),
        reliability=page.reliability_chart(assessment.reliability),
        training=page.training_charts(run.history, run.class_names, not (run.units.too_few or run.cross_validation))
        if run
        else [],
    )
    return metrics


def _assess(
    tally: Tally, overlays: OverlayReader, design: str | None, run: RunFacts | None
) -> tuple[Assessment, Metrics]:
    units = run.units if run else count_units(tally, overlays)
    if tally.trained_pixels and overlays.include_training and not overlays.is_sample:
        title = "Training accuracy: not a test"
        uncertainty = Uncertainty("none", "No intervals: the reference includes the model's own training labels.")
    else:
        title = (
            "Accuracy report" if run is None else "Cross-validation" if run.cross_validation else "Validation report"
        )
        uncertainty = assess_uncertainty(tally, overlays, units, design)
    assessment = Assessment(tally, units, uncertainty, overlays.is_sample)
    knows_training = all(map(records_training, overlays.class_map.rasters))
    left_out = 0 if overlays.include_training else tally.trained_pixels
    return assessment, {
        "title": title,
        "no_headline": run.no_headline if run else why_no_headline(assessment),
        **collect_metrics(assessment, overlays.reference.legend, left_out, run is None or run.is_whole_map),
        "notes": [*(run.notes if run else []), *report_notes(assessment, overlays, knows_training, run is not None)],
        "unfamiliar_share": overlays.class_map.unfamiliar_share,
        "cross_validation": run and run.cross_validation and run.cross_validation.to_json(),
        "training_ground": "recorded" if knows_training else "unknown",
    }


def _nothing_to_score(class_map: ClassMap, reference: Labels, tally: Tally) -> LandcoverError:
    if tally.trained_pixels:
        return LandcoverError(
            f"the model behind {class_map.name} trained on every pixel of {reference.source.name}, so none can test "
            "it.\n"
            "See the validation report in the run folder, or draw new points with `landcover sample`. "
            "To look for label errors anyway, add --include-training."
        )
    return LandcoverError(
        f"{reference.source.name} labels only ground where {class_map.name} is nodata.\n"
        "Give a reference that covers the mapped area."
    )

"""`confusion.gpkg`: the worst places, likely label errors, accuracy by block, and the tables."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas
import shapely
from affine import Affine
from rasterio import features

from landcover.assessment.classmap import ClassMap
from landcover.assessment.confusion import row_shares
from landcover.assessment.metrics import Assessment, Metrics
from landcover.assessment.patches import Patch
from landcover.assessment.tally import Tally, pair_of
from landcover.assessment.training_record import Corrections
from landcover.formats import styles
from landcover.formats.geopackage import StyledLayer, features_on, write_geopackage
from landcover.geo.alignment import overlap, resample_mask
from landcover.geo.grid import Grid
from landcover.geo.measure import pixel_hectares
from landcover.geo.shapes import box
from landcover.geo.windows import PixelWindow
from landcover.labels.layers import CORRECTIONS_FIELD, CORRECTIONS_LAYER
from landcover.legend import LandClass, Legend
from landcover.reporting.cross_validation import CrossValidation
from landcover.reporting.qgis import MapLayer
from landcover.reporting.rasters import ranked_classes

FILE = "confusion.gpkg"
_BOOKMARKS = 20


def _outline(patch: Patch) -> shapely.Geometry:
    origin = Affine.translation(patch.window.col, patch.window.row)
    ((outline, _),) = features.shapes(patch.mask.view(np.uint8), patch.mask, transform=origin)
    return shapely.geometry.shape(outline)


def _patch_table(patches: Sequence[Patch], grid: Grid, legend: Legend) -> Any:
    pairs = [pair_of(patch.kind, len(legend)) for patch in patches]
    reference, mapped = (pandas.array([legend.names[pair[side]] for pair in pairs], "string") for side in (0, 1))
    columns = {
        "rank": np.arange(1, len(patches) + 1),
        "confusion": pandas.array([pair.describe(legend.names) for pair in pairs], "string"),
        "reference": reference,
        "mapped": mapped,
        "hectares": np.array([(patch.mask * pixel_hectares(grid, patch.window)).sum() for patch in patches]),
        "pixels": np.array([patch.pixels for patch in patches], int),
        "confidence": np.array([patch.confidence for patch in patches]),
    }
    return features_on(grid, [_outline(patch) for patch in patches], columns)


def write_places(
    folder: Path,
    class_map: ClassMap,
    corrections: Corrections,
    assessment: Assessment,
    metrics: Metrics,
    by_feature: CrossValidation | None,
) -> list[MapLayer]:
    """Write the GeoPackage, and return its layers for the project."""
    tally, grid, legend = assessment.tally, class_map.grid, class_map.legend
    worst = _patch_table(tally.patches, grid, legend)
    listed = set(worst["confusion"])
    kinds = [(item.name, item) for item in ranked_classes(legend, assessment.mistakes) if item.name in listed]
    layers = {
        "Largest confused patches": StyledLayer(
            "confused_patches", worst, styles.vector_renderer("confusion", kinds, opacity=110), "Polygon"
        ),
    }
    if not assessment.is_sample:  # whose few points in a block, of unequal weight, give no accuracy
        layers["Accuracy by block"] = _block_layer(grid, tally)
    if class_map.confidence is not None or corrections:
        suspects = _patch_table(tally.suspects, grid, legend)
        suspects[CORRECTIONS_FIELD] = pandas.array([None] * len(suspects), "string")
        suspects = _with_earlier_corrections(suspects, corrections, grid)
        choices = [*((item.name, item) for item in legend.classes), ("", LandClass(0, "not checked", "#ff00ff"))]
        renderer = styles.vector_renderer(
            CORRECTIONS_FIELD, choices, opacity=90, drop_down=(CORRECTIONS_FIELD, legend.names)
        )
        layers["Likely label errors"] = StyledLayer(CORRECTIONS_LAYER, suspects, renderer, "Polygon")
    tables = {
        "Confusion matrix": StyledLayer("confusion_matrix", _matrix_table(legend, assessment)),
        "Accuracy by class": StyledLayer(
            "class_accuracy", pandas.DataFrame(metrics["per_class"]).fillna(np.nan).infer_objects()
        ),
    }
    verdicts = [by_feature.layer(grid)] if by_feature else []
    write_geopackage(folder / FILE, [*layers.values(), *verdicts, *tables.values()])
    kind = "Point" if by_feature and by_feature.are_points else "Polygon"
    return [
        *(
            MapLayer("Places", "Your labels, cross-validated", FILE, each.renderer, True, each.name, kind)
            for each in verdicts
        ),
        *(MapLayer("Places", title, FILE, layer.renderer, table=layer.name) for title, layer in layers.items()),
        *(MapLayer("Tables", title, FILE, table=layer.name, geometry="No geometry") for title, layer in tables.items()),
    ]


def correction_tables(corrections: Corrections, map_grid: Grid) -> list[Any]:
    """Their outlines, filled in as a user would."""
    tables = []
    for name, grid, mask in corrections.masks():
        origin = Affine.identity()
        if map_grid.unplaced and (window := overlap(map_grid, grid)):  # its features are in its own pixels
            mask, grid = resample_mask(mask, grid, map_grid.crop(window)), map_grid
            origin = Affine.translation(window.col, window.row)
        traced = features.shapes(mask.view(np.uint8), mask, transform=origin)
        outlines = [shapely.geometry.shape(outline) for outline, _ in traced]
        columns = {"confusion": "corrected in an earlier round", CORRECTIONS_FIELD: [name] * len(outlines)}
        tables.append(features_on(grid, outlines, columns))
    return tables


def _with_earlier_corrections(suspects: Any, corrections: Corrections, map_grid: Grid) -> Any:
    """The corrections that the map's model trained on follow, so that rounds add up."""
    earlier = [table for table in correction_tables(corrections, map_grid) if bool(table.crs) == bool(suspects.crs)]
    tables = [suspects, *(table.to_crs(suspects.crs) if table.crs else table for table in earlier)]
    kinds = dict.fromkeys(("rank", "pixels"), "Int64") | dict.fromkeys(("confusion", CORRECTIONS_FIELD), "string")
    return pandas.concat(tables, ignore_index=True).astype(kinds)


def _block_layer(grid: Grid, tally: Tally) -> StyledLayer:
    columns = {
        "accuracy": np.array([float(totals.overall_accuracy) for totals in tally.blocks.values()]),
        "pixels": np.array([totals.reference.sum() for totals in tally.blocks.values()], int),
    }
    table = features_on(grid, list(map(box, tally.blocks)), columns)
    return StyledLayer("block_accuracy", table, styles.graduated_renderer("accuracy"), "Polygon")


def _matrix_table(legend: Legend, assessment: Assessment) -> pandas.DataFrame:
    """One row a cell, since class names make poor column names."""
    return pandas.DataFrame(
        {
            "reference": np.repeat(legend.names, len(legend)),
            "mapped": np.tile(legend.names, len(legend)),
            "pixels": assessment.tally.counts.ravel(),
            "hectares": assessment.hectares.ravel(),
            "share_of_reference": row_shares(assessment.matrix).ravel(),
            "hectares_cover": assessment.hectares_cover,
            "too_few": assessment.units.too_few,
        }
    )


def bookmarks(legend: Legend, tally: Tally) -> list[tuple[str, PixelWindow]]:
    places = []
    for rank, patch in enumerate(tally.patches[:_BOOKMARKS], 1):
        mistake = pair_of(patch.kind, len(legend)).describe(legend.names)
        places.append((f"{rank:02} {mistake}", patch.window.grow(12 + max(patch.window.shape) // 4)))
    return places

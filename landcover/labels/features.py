"""Labels from polygons and points."""

from typing import NamedTuple

import geopandas
import numpy as np
import shapely
from numpy.typing import NDArray

from landcover.errors import LandcoverError, counted
from landcover.formats import vectors
from landcover.formats.raster import Sampling
from landcover.formats.vector_layers import Layer, file_on_disk
from landcover.geo import shapes
from landcover.geo.grid import Grid
from landcover.geo.windows import PixelWindow, enclosing
from landcover.labels.class_field import choose_class_field
from landcover.labels.layers import CORRECTIONS_FIELD, CORRECTIONS_LAYER, SAMPLE_FIELD, SAMPLE_LAYER, read_features
from landcover.labels.source import Feature, LabelSource, Marks, Meaning, Request
from landcover.legend import UNLABELLED

__all__ = ["CORRECTIONS_FIELD", "CORRECTIONS_LAYER", "SAMPLE_FIELD", "SAMPLE_LAYER", "VectorLabels"]


class _Placed(NamedTuple):
    """The features in one grid's pixel coordinates, as single parts."""

    tree: shapely.STRtree
    owners: NDArray[np.intp]
    contested: NDArray[np.bool_]
    """Parts that touch a feature with another value."""


class VectorLabels(LabelSource):
    def __init__(self, name: str, layers: list[Layer], request: Request, grid: Grid) -> None:
        super().__init__(name)
        table = read_features(name, layers, request, grid, self.notes)
        self.paths = list(dict.fromkeys(file_on_disk(layer.path) for layer in table.layers))
        self.class_field = choose_class_field(name, table, request.alone)
        self.notes.insert(0, self.class_field.note)
        self.is_named_by_layer = self.class_field.is_layer_name
        self.passed_over_field = None if self.class_field.rival is None else str(self.class_field.rival)
        self.values = self.class_field.attribute.values
        frame = table.frame.rename(columns={"stratum_si": "stratum_size"})  # a shapefile cuts the name short
        self._stratum_sizes = (
            frame.groupby("stratum")["stratum_size"].first() if {"stratum", "stratum_size"} <= set(frame) else None
        )
        self.frame, self.entries = self._usable(frame)
        self.feature_count = len(self.frame)
        self.is_points = bool((self.frame.geom_type == "Point").all())
        self._placed: dict[Grid, _Placed] = {}

    def _usable(self, frame: geopandas.GeoDataFrame) -> tuple[geopandas.GeoDataFrame, NDArray[np.intp]]:
        """The features with a geometry and a class. Each part of a multipart one becomes a feature."""
        attribute = self.class_field.attribute
        geometry = frame.geometry.to_numpy().copy()
        empty = shapely.is_missing(geometry) | shapely.is_empty(geometry)
        blank = ~empty & (attribute.entries < 0)
        kept = np.flatnonzero(~empty & ~blank)
        if not len(kept):
            raise LandcoverError(
                f"no feature of {self.name} has both a geometry and a '{attribute.field}'.\nFill some in and save."
            )
        parts, owners = shapely.get_parts(geometry[kept], return_index=True)
        parts, owners = parts[~shapely.is_empty(parts)], kept[owners[~shapely.is_empty(parts)]]
        invalid = ~shapely.is_valid(parts)
        parts[invalid] = shapely.make_valid(parts[invalid])
        findings = {
            "repaired": len(np.unique(owners[invalid])),
            "left out for having no geometry": empty.sum(),
            "left out for having no class": blank.sum(),
        }
        self.notes += [f"{count:,} of {len(frame):,} features {what}" for what, count in findings.items() if count]
        if len(parts) > len(kept):
            self.notes.append(
                f"the {len(parts):,} parts of its {counted(len(kept), 'feature')} each count as a feature"
            )
        return frame.iloc[owners].set_geometry(parts, crs=frame.crs), attribute.entries[owners]

    def _on(self, grid: Grid) -> _Placed:
        if grid not in self._placed:
            parts, owners = shapely.get_parts(shapes.to_pixels(self.frame.geometry, grid), return_index=True)
            # A polygon smaller than a pixel may miss every pixel centre.
            small = (shapely.get_dimensions(parts) == 2) & (shapely.area(parts) < 0.999)
            marks = shapely.point_on_surface(parts[small])
            centres = shapely.points(np.floor(shapely.get_coordinates(marks)) + 0.5) if len(marks) else marks
            missed = ~shapely.contains(parts[small], centres)
            parts[np.flatnonzero(small)[missed]] = marks[missed]
            points = shapely.get_type_id(parts) == shapely.GeometryType.POINT
            parts[points] = shapely.points(np.floor(shapely.get_coordinates(parts[points])) + 0.5)
            tree = shapely.STRtree(parts)
            first, second = tree.query(parts)
            contested = np.zeros(len(parts), bool)
            contested[first[self.entries[owners[first]] != self.entries[owners[second]]]] = True
            self._placed[grid] = _Placed(tree, owners, contested)
        return self._placed[grid]

    def read(self, grid: Grid, window: PixelWindow, sampling: Sampling = "nearest") -> Marks | None:
        tree, owners, contested = self._on(grid)
        near = np.sort(tree.query(shapes.box(window)))
        if not len(near):
            return None
        classes = self.classes_of_entries[self.entries]
        near = near[np.argsort(classes[owners[near]], kind="stable")]
        features = shapes.burn(tree.geometries[near], owners[near], window)
        # Burnt in the opposite order, ground that two classes claim comes out differently.
        rivals = near[contested[near]][::-1]
        lowest = shapes.burn(tree.geometries[rivals], owners[rivals], window)
        conflict = (lowest >= 0) & (classes[lowest] != classes[features])
        features[conflict] = -1
        entries = np.append(self.entries, UNLABELLED).astype(np.uint8)[features]
        return Marks(entries, features, int(conflict.sum()))

    def centres(self, grid: Grid) -> NDArray[np.float64]:
        """Each feature's (column, row)."""
        left, top, right, bottom = np.nan_to_num(shapely.bounds(shapes.to_pixels(self.frame.geometry, grid))).T
        return np.column_stack([(left + right) / 2, (top + bottom) / 2])

    def features(self, grid: Grid) -> list[Feature]:
        outlines = zip(self.frame.index, shapes.to_pixels(self.frame.geometry, grid), strict=True)
        return [Feature(self.name, row + 1, outline) for row, outline in outlines]

    def strata(self) -> tuple[NDArray[np.intp], NDArray[np.float64]] | None:
        if self._stratum_sizes is None:
            return None
        return self._stratum_sizes.index.get_indexer(self.frame["stratum"]), self._stratum_sizes.to_numpy(float)

    def reach(self, grid: Grid) -> PixelWindow | None:
        tree = self._on(grid).tree
        near = tree.geometries[tree.query(shapes.box(grid.window))]
        if not len(near):
            return None
        left, top, right, bottom = shapely.total_bounds(near)
        return enclosing([left, right], [top, bottom]).intersect(grid.window)

    def describe_extent(self) -> str:
        return vectors.describe_extent(self.frame)

    def features_in(self, grid: Grid, window: PixelWindow) -> NDArray[np.intp]:
        tree, owners, _ = self._on(grid)
        return np.asarray(owners[tree.query(shapes.box(window).buffer(-0.01), predicate="intersects")])

    def meaning(self, entry: int) -> Meaning:
        attribute, twin = self.class_field.attribute, self.class_field.twin
        names, codes = (attribute, twin) if attribute.is_text else (twin, attribute)
        return Meaning(names.spellings[entry] if names else None, int(codes.values[entry]) if codes else None)

"""Reading and writing vector files."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING

import pyproj
from rasterio.crs import CRS
from rasterio.errors import CRSError

from landcover.errors import LandcoverError, unknown
from landcover.formats.point_tables import features_of_table
from landcover.formats.vector_layers import Layer, find_layers, reading_vector
from landcover.geo.grid import WGS84, Grid, describe_bounds
from landcover.support.staging import WriteError
from landcover.support.text import words_of

if TYPE_CHECKING:
    from geopandas import GeoDataFrame
    from pandas import DataFrame

MAX_FEATURES = 5_000_000
_KML_DISPLAY_FIELDS = ["id", "altitudeMode", "tessellate", "extrude", "visibility", "drawOrder", "icon", "snippet"]

DRIVERS = {
    ".gpkg": ("GPKG", {"dataset_options": {"VERSION": "1.2"}}),
    ".shp": ("ESRI Shapefile", {}),
    ".geojson": ("GeoJSON", {"layer_options": {"COORDINATE_PRECISION": "8"}}),
}


def parse_crs(text: str | None) -> CRS | None:
    try:
        return None if text is None else CRS.from_user_input(int(text) if text.isdecimal() else text)
    except (CRSError, ValueError):
        raise LandcoverError(f"'{text}' is not a CRS.\nWrite it as a code, such as EPSG:4326.") from None


def read_layer(layer: Layer) -> "GeoDataFrame":
    import geopandas
    import pyogrio

    if layer.rows is not None:
        return features_of_table(layer.rows, layer.path)
    with reading_vector(layer.path):
        if layer.driver == "Parquet":
            frame = geopandas.read_parquet(layer.path)
            return frame if frame.geometry.name == "geometry" else frame.rename_geometry("geometry")
        if pyogrio.read_info(layer.path, layer=layer.index)["features"] > MAX_FEATURES:
            raise LandcoverError(
                f"{layer.path} has over {MAX_FEATURES:,} features, the limit.\nClip it to the imagery."
            )
        frame = pyogrio.read_dataframe(layer.path, layer=layer.index, on_invalid="fix", force_2d=True)
    if layer.is_kml:
        frame = frame.drop(columns=_KML_DISPLAY_FIELDS, errors="ignore")
        if "Name" in frame:  # Google Earth's name for what the user did not name
            frame["Name"] = frame["Name"].replace(r"^Untitled (Polygon|Placemark|Path)$", "", regex=True)
    return frame


def joined(frames: list["GeoDataFrame"]) -> "GeoDataFrame":
    """One table in the CRS of the first."""
    import pandas

    crs = next((frame.crs for frame in frames if frame.crs), None)
    frames = [frame.to_crs(crs) if frame.crs else frame.set_crs(crs) for frame in frames]
    return pandas.concat(frames, ignore_index=True)


def read_vector(path: str, layer: str | None = None) -> "GeoDataFrame":
    """One layer as it is stored, or all layers together if none is named."""
    layers = find_layers(path).layers
    if not layers:
        raise LandcoverError(f"cannot read {path} as a vector file.\nGive a GeoPackage, a shapefile or the like.")
    chosen = [found for found in layers if layer is None or found.is_called(layer)]
    if not chosen:
        raise unknown(f"layer of {path}", layer, [found.title for found in layers])
    frames = [frame for frame in map(read_layer, chosen) if len(frame)]
    if not frames:
        raise no_features(path)
    with reading_vector(path):
        return joined(frames)


def no_features(path: str) -> LandcoverError:
    return LandcoverError(f"{path} holds no features.\nSave your edits in the GIS, or check the layer.")


def read_attributes(path: str) -> "DataFrame":
    import pyogrio

    with reading_vector(path):
        return pyogrio.read_dataframe(path, read_geometry=False)


def has_crs(frame: "GeoDataFrame") -> bool:
    """A GeoPackage stores a missing CRS as one called 'Undefined'."""
    return frame.crs is not None and not frame.crs.name.lower().startswith("undefined")


def with_crs(frame: "GeoDataFrame", path: str, stated: CRS | None, grid: Grid | None, option: str) -> "GeoDataFrame":
    """Apply the CRS that the user stated. Refuse to guess a missing one, and one that does not convert to `grid`'s."""
    if stated is not None:
        frame = frame.set_crs(stated.to_wkt(), allow_override=True)
    elif grid is not None and grid.crs is None and grid.sheet is None:
        return frame.set_crs(None, allow_override=True)
    elif not has_crs(frame) or (grid is None and frame.crs.is_engineering):
        imagery = f"  the imagery spans {grid.describe_extent()}\n" if grid else ""
        raise LandcoverError(
            f"{path} has no CRS\n"
            f"  it spans          {describe_bounds(tuple(frame.total_bounds), None)}\n"
            f"{imagery}State it with {option}, for instance {option} EPSG:4326 for longitude and latitude."
        )
    if grid is None or (imagery_crs := WGS84 if grid.sheet else grid.crs) is None:
        return frame
    target = pyproj.CRS(imagery_crs.to_wkt())
    if _same_site_grid(frame.crs, target):
        return frame.set_crs(target, allow_override=True)
    try:
        pyproj.Transformer.from_crs(frame.crs, target)
    except pyproj.exceptions.ProjError:
        raise LandcoverError(
            f"{path} is {'said to be ' if stated else ''}in the CRS '{frame.crs.name}', "
            f"which cannot be converted to the imagery's, '{target.name}'.\n"
            + (
                f"Correct {option}, or leave it out."
                if stated
                else f"Put both in one CRS, or correct it with {option}."
            )
        ) from None
    return frame


def _same_site_grid(first: pyproj.CRS, second: pyproj.CRS) -> bool:
    """Formats spell an engineering CRS differently, and PROJ cannot convert between two spellings."""
    if not (first.is_engineering and second.is_engineering):
        return False
    units = {crs.axis_info[0].unit_conversion_factor for crs in (first, second)}
    return words_of(first.name) == words_of(second.name) and len(units) == 1


def describe_extent(frame: "GeoDataFrame") -> str:
    return describe_bounds(tuple(frame.total_bounds), frame.crs and CRS.from_wkt(frame.crs.to_wkt()))


def write_layer(frame: "GeoDataFrame", path: Path, layer: str, **options: object) -> None:
    """Add a layer or plain table. A GeoPackage is of a version that older QGIS opens quietly."""
    import pyogrio
    from pyogrio.errors import DataLayerError, DataSourceError

    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "'crs' was not provided")
            driver, settings = DRIVERS[path.suffix.lower()]
            pyogrio.write_dataframe(frame, path, layer=layer, driver=driver, **settings, **options)
    except (DataSourceError, DataLayerError) as error:
        raise WriteError(str(error)) from error

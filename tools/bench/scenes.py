"""The benchmark scenes, and where each keeps its imagery and labels."""

from pathlib import Path

SCENES = (
    *("zion", "raleigh", "delta", "zurich", "dubai"),
    *("denmark-fields", "slovenia", "indian-pines", "potsdam-enmap", "terramesh"),
)
FIELD = "class_id"


def dates(scene: Path) -> list[Path]:
    """Folders named image, image-1 and so on, or after their dates."""
    return sorted([*scene.glob("image*"), *scene.glob("20??????")])


def labels(scene: Path, part: str) -> Path:
    """`part` is train or test: a raster, a folder of masks, or polygons."""
    names = (f"{part}.tif", f"{part}.gpkg", f"{part}_polys.shp", part)
    return next(scene / name for name in names if (scene / name).exists())


def label_field(scene: Path) -> str | None:
    return FIELD if labels(scene, "train").suffix == ".gpkg" else None

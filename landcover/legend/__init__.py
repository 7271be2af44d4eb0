"""Classes, and the tables that fold label values into them."""

from pathlib import Path

from landcover.errors import unknown
from landcover.legend.classes import UNLABELLED, Fold, LandClass, Legend, Value
from landcover.legend.files import read_legend_file
from landcover.legend.products import ENC6, PRODUCTS
from landcover.output import PathLike

__all__ = ["ENC6", "UNLABELLED", "Fold", "LandClass", "Legend", "Value", "load_fold"]


def load_fold(legend: PathLike | None) -> Fold | None:
    """The fold behind a `--legend` value: a product's name or a file."""
    if legend is None:
        return None
    if product := PRODUCTS.get(str(legend).strip().lower()):
        return product
    if not Path(legend).suffix:
        raise unknown("legend", legend, [*PRODUCTS, "a .csv or .yaml file"])
    return read_legend_file(Path(legend))

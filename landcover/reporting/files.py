"""The names in a report folder, which commands claim before they load anything heavy."""


def report_files(has_imagery: bool, has_figures: bool) -> list[str]:
    """Those that are certain to be written. A map's confidence, its unfamiliarity and a sample's areas add one each."""
    tables = ["metrics.json", "classes.csv", "confusion.csv", "confusion_shares.csv", "confusion.gpkg"]
    rasters = [stem + ending for stem in ("map", "reference", "confusion") for ending in (".tif", ".qml")]
    figures = [stem + ending for stem in ("map", "confusion") for ending in (".png", ".pdf")] * has_figures
    return ["report.qgz", "report.html", "methods.txt", *tables, *rasters, *figures, *["imagery.tif"] * has_imagery]

"""`demo`: the whole job on the bundled scene, offline."""

import shutil
from pathlib import Path

from landcover.feedback import log
from landcover.mapping.predict import predict
from landcover.output import PathLike, check_output, staged
from landcover.reporting.report import Report, report
from landcover.training.train import train


def bundled(name: str) -> Path:
    """`data` or `configs`: inside the package when installed, beside it in a checkout."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name


def demo(out: PathLike = "landcover-demo", *, steps: int | None = None, overwrite: bool = False) -> Report:
    """Train on Landsat 7 imagery of Raleigh, North Carolina, map it, and report on the map."""
    target = check_output(out, [bundled("data")], overwrite, folder=True)
    log.info("Raleigh, North Carolina: Landsat 7 from 2000, labels from 1996 (GRASS GIS sample data, CC BY-SA 3.0).")
    log.info("The scene has no wetland, so the map shows five of the six classes.")
    with staged(target, folder=True) as space:
        folder = space.result
        for name in ("data", "configs"):
            shutil.copytree(bundled(name), folder / name, copy_function=shutil.copyfile)
        image, labels, legend = (
            folder / "data" / name for name in ("raleigh_landsat7.tif", "raleigh_strata.tif", "raleigh_legend.csv")
        )
        run = train(image, labels, folder / "run", legend=legend, steps=steps, last_fit=False)
        predict(run, image, folder / "map.tif", probabilities=True)
        made = report(folder / "map.tif", labels, folder / "report", legend=legend, image=image)
    return Report(target / "report", made.metrics)

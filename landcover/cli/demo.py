from typing import Annotated

import typer

import landcover
from landcover.cli import options
from landcover.cli.printing import near, print_report


def demo(
    out: Annotated[str, typer.Option(help="The folder to write.", metavar="DIR")] = "landcover-demo",
    steps: options.Steps = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Train, map and report on a bundled Landsat scene of Raleigh."""
    made = landcover.demo(**locals())
    print(f"The map is {near(made.folder.parent / 'map.tif')}. The inputs and example configs lie beside it.")
    print_report(made.metrics, made.folder)

from typing import Annotated

import typer

import landcover
from landcover.cli import options
from landcover.cli.printing import near, print_table


def sample(
    map: options.Map,
    out: Annotated[str, options.text("The GeoPackage to write.", "POINTS.gpkg")],
    standard_error: Annotated[float, typer.Option(help="The standard error wanted for overall accuracy.")] = 0.02,
    expected_accuracy: Annotated[float, typer.Option(help="Your guess at the map's accuracy.")] = 0.8,
    seed: Annotated[int, typer.Option(help="Another seed draws other points.")] = 0,
    map_legend: options.MapLegend = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Draw random points to label in QGIS, for areas with intervals."""
    made = landcover.sample(**locals())
    print_table([("mapped class", "points"), *made.points.items(), ("all", sum(made.points.values()))])
    print(f"In QGIS, fill in 'reference' for the points of {near(made.path)}, in the order of 'number'. Then run:")
    print(f"  landcover report {map} --reference {near(made.path)} --out report")

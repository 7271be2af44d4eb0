from typing import Annotated

import typer

import landcover
from landcover.cli import options
from landcover.cli.printing import near, print_table


def change(
    before: Annotated[str, typer.Argument(help="The earlier map.", metavar="BEFORE")],
    after: Annotated[str, typer.Argument(help="The later map.", metavar="AFTER")],
    out: options.Folder,
    min_confidence: Annotated[
        float, typer.Option(help="Under this chance that both maps are right, a change is uncertain.")
    ] = 0.5,
    map_legend: options.MapLegend = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Map and measure what changed between two maps."""
    made = landcover.change(**locals())
    summary, unit = made.summary, made.summary["unit"]
    print(f"{summary['changed']:,.0f} of {summary['compared']:,.0f} {unit} changed class.")
    if summary["maps_with_confidence"]:
        print(f"Another {summary['uncertain']:,.0f} differ where the maps are unsure, and count as uncertain change.")
    else:
        print("Flicker counts as change, since neither map has confidence. `predict --probabilities` adds it.")
    if summary["largest"]:
        print_table(
            [
                ("change", unit),
                *((f"{row['from']} to {row['to']}", f"{row['area']:,.1f}") for row in summary["largest"][:5]),
            ]
        )
    print(f"Open {near(made.folder / 'change.qgz')} in QGIS, or {near(made.folder / 'change.html')} in a browser.")

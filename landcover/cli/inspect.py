from typing import Annotated

import landcover
from landcover.cli import options
from landcover.cli.printing import near, print_table


def inspect(
    image: options.OptionalImage = None,
    labels: options.Labels = None,
    out: Annotated[
        str | None, options.text("Where to save the quick-look picture. By default a temporary file.", "LOOK.png")
    ] = None,
    config: options.Config = None,
    extra: options.Extra = None,
    legend: options.Legend = None,
    label_field: options.LabelField = None,
    label_band: options.LabelBand = None,
    label_crs: options.LabelCrs = None,
    label_layer: options.LabelLayer = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Show what training would read, and what would stop it."""
    found = landcover.inspect(**locals())
    for topic, fact in found.facts.items():
        print(f"{topic:<9}{fact}")
    if found.classes:
        print_table([("class", "training", "validation"), *((name, *counts) for name, counts in found.classes.items())])
    for note in found.notes:
        print(note)
    if found.picture:
        print(f"Picture  {near(found.picture)}")
    if found.problem:
        raise landcover.LandcoverError(found.problem)

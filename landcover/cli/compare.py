from typing import Annotated

import typer

import landcover
from landcover.cli import options
from landcover.cli.printing import near, print_table


def compare(
    image: options.OptionalImage = None,
    labels: options.Labels = None,
    out: Annotated[str | None, options.text("The folder to write.", "DIR")] = None,
    losses: Annotated[str, typer.Option(help="Losses to try. ce always runs.", metavar="A,B")] = "ce,matrix,mpce",
    models: Annotated[
        str | None, options.text("Models to try, including the baselines bayes, svm and forest.", "A,B")
    ] = None,
    seeds: Annotated[int, typer.Option(help="Runs of each.", metavar="N")] = 3,
    target_accuracy: Annotated[
        float | None, options.text("Count the steps to this. By default a point under ce's.", "SHARE")
    ] = None,
    config: options.Config = None,
    extra: options.Extra = None,
    legend: options.Legend = None,
    label_field: options.LabelField = None,
    label_band: options.LabelBand = None,
    label_crs: options.LabelCrs = None,
    label_layer: options.LabelLayer = None,
    steps: options.Steps = None,
    device: options.Device = None,
    resume: options.Resume = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Find which loss and model suit your data."""
    made = landcover.compare(**locals())
    table = [["model, loss (against ce)", "accuracy", "mean IoU", "worst confusion"]]
    for row in made.rows:
        verdicts = {name: f" ({difference['verdict']})" for name, difference in row["differences"].items()}
        table.append([row["name"], *(f"{row[name]:.3f}{verdicts.get(name, '')}" for name in row["by_seed"])])
    print_table(table)
    for row in made.rows:
        for effect in row["named_costs"]:
            if effect["with"] is not None:
                print(
                    f"{row['name']}: named costs take {effect['mistake']} from {effect['without']:.1%} "
                    f"to {effect['with']:.1%} ({effect['difference']['verdict']})."
                )
    print(f"Verdicts are by 95 % intervals over the seeds. Open {near(made.folder / 'comparison.html')}.")

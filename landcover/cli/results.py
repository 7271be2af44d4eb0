"""What each command prints when it is done, from its result and the options that were typed."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from landcover.cli.accuracy import print_metrics
from landcover.cli.printing import near, print_table, quoted
from landcover.errors import LandcoverError, counted
from landcover.support.unfamiliar import describe_unfamiliar

if TYPE_CHECKING:
    from landcover.commands.areas import Areas
    from landcover.commands.change import Change
    from landcover.commands.compare import Comparison
    from landcover.commands.fetch import Fetched
    from landcover.commands.inspect import Inspection
    from landcover.commands.polygons import Polygons
    from landcover.commands.predict import Map
    from landcover.commands.report import Report
    from landcover.commands.sample import Sample
    from landcover.commands.sieve import Sieved
    from landcover.commands.suggest import Suggestions
    from landcover.commands.train import TrainedRun

Given = Mapping[str, Any]
_MOST_ROWS = 40


def _demo(made: "Report", given: Given) -> None:
    print(f"The map is {near(made.folder.parent / 'map.tif')}. The inputs and example configs lie beside it.")
    print_metrics(made.metrics, made.folder)


def _fetch(made: "Fetched", given: Given) -> None:
    if given["dry_run"]:
        return
    inputs: list[tuple[str, Path | None]] = [*(("--image", path) for path in made.images), ("--extra", made.elevation)]
    imagery = " ".join(f"{option} {quoted(path)}" for option, path in inputs if path)
    if made.labels is None or made.label_year is None:
        print(f"Next: landcover predict run {imagery} --out map-{given['year']}.tif")
        return
    apart = "the imagery's own year"
    if gap := abs(made.label_year - given["year"]):
        apart = f"{counted(gap, 'year')} from the imagery; ground that changed between them is mislabelled"
    print(f"The labels are {made.legend} of {made.label_year}: {apart}.")
    print(f"Next: landcover train {imagery} --labels {quoted(made.labels)} --legend {made.legend} --out run")


def _inspect(found: "Inspection", given: Given) -> None:
    for topic, fact in found.facts.items():
        print(f"{topic:<9}" + fact.replace("\n  ", "\n" + " " * 9))
    if found.classes:
        rows = [("class", "training", "validation"), *((name, *counts) for name, counts in found.classes.items())]
        print_table(rows if any(held for _, held in found.classes.values()) else [row[:2] for row in rows])
    for note in found.notes:
        print(note)
    if found.picture:
        print(f"Picture  {near(found.picture)}")
    if found.problem:
        raise LandcoverError(found.problem)


def _train(run: "TrainedRun", given: Given) -> None:
    if run.validation:
        print_metrics(run.validation, run.folder / "report")
        if run.moved:
            _moved(run.moved, run.folder / "moved")
        print(f"Make a map with: landcover predict {quoted(run.folder)} --image IMAGERY --out map.tif")


def _moved(moved: Mapping[str, Any], folder: Path) -> None:
    ground = "the imagery" if moved["covers_scene"] else "the ground around the labels"
    print(f"Mapped {moved['unit']} of {ground}, by the earlier run and by this one:")
    rows = [
        (row["name"], f"{row['before']:,.1f}", f"{row['after']:,.1f}", f"{row['after'] - row['before']:+,.1f}")
        for row in moved["per_class"]
    ]
    print_table([("class", "earlier", "now", "difference"), *rows])
    print(f"Open {near(folder / 'change.qgz')} in QGIS to see where.")


def _predict(made: "Map", given: Given) -> None:
    sizes = made.hectares or made.pixels
    if total := sum(sizes.values()):
        hectares = {name: [f"{size:,.1f}"] if made.hectares else [] for name, size in sizes.items()}
        rows = [(name, made.pixels[name], *hectares[name], f"{size / total:.1%}") for name, size in sizes.items()]
        print_table([("class", "pixels", *(["mapped hectares"] if made.hectares else []), "share"), *rows])
    if made.unfamiliar_share is not None:
        print(describe_unfamiliar(made.unfamiliar_share))
    print(f"Wrote {near(made.path)}")


def _suggest(made: "Suggestions", given: Given) -> None:
    print_table([("reason", "points"), *made.reasons.items()])
    print(f"In QGIS, fill in 'class' for the points of {near(made.path)}, in the order of 'number'.")
    added = f"--labels {quoted(made.path)} --from {quoted(Path(given['run']))}"
    print(f"Then train again with all your other labels, adding: {added}")


def _report(made: "Report", given: Given) -> None:
    print_metrics(made.metrics, made.folder)


def _sample(made: "Sample", given: Given) -> None:
    print_table([("mapped class", "points"), *made.points.items(), ("all", sum(made.points.values()))])
    if made.project:
        print(f"Open {near(made.project)} in QGIS. Its action 'Label the next points' steps through them. Then run:")
    else:
        print(f"In QGIS, fill in 'reference' for the points of {near(made.path)}, in the order of 'number'. Then run:")
    print(f"  landcover report {given['map']} --reference {near(made.path)} --out report")


def _areas(made: "Areas", given: Given) -> None:
    is_sampled = "points" in made.rows[0]
    table = [["zone: class", "mapped hectares", *["estimate", "95 % interval"] * is_sampled]]
    for row in made.rows[:_MOST_ROWS]:
        table.append([f"{row['zone']}: {row['class']}", f"{row['mapped_hectares']:,.1f}"])
        if is_sampled and row["too_few"]:
            table[-1] += ["", "too few points"]
        elif is_sampled:
            table[-1] += [f"{row['estimated_hectares']:,.1f}", f"{row['low_95']:,.1f} to {row['high_95']:,.1f}"]
    print_table(table)
    if len(made.rows) > _MOST_ROWS:
        print(f"  and {len(made.rows) - _MOST_ROWS:,} more rows")
    for note in made.notes:
        print(note)
    print(f"Wrote {near(made.folder / 'areas.csv')}, with a page and a GeoPackage beside it.")


def _sieve(made: "Sieved", given: Given) -> None:
    rows = [(name, f"{before:,.1f}", f"{after:,.1f}") for name, (before, after) in made.hectares.items()]
    print_table([("class", "hectares before", "after"), *rows])
    print(f"Wrote {near(made.path)}")


def _polygons(made: "Polygons", given: Given) -> None:
    print_table([("class", "polygons"), *made.count.items()])
    print(f"Wrote {near(made.path)}")


def _change(made: "Change", given: Given) -> None:
    summary, unit = made.summary, made.summary["unit"]
    print(f"{summary['changed']:,.0f} of {summary['compared']:,.0f} {unit} are mapped as changed. That is no estimate.")
    if summary["same_model"] is False:
        print("The maps come from different models, so some differences are the models' and not the ground's.")
    if summary["maps_with_confidence"] or summary["min_area"]:
        print(f"Another {summary['uncertain']:,.0f} differ too doubtfully to count, and are uncertain change.")
    if not summary["maps_with_confidence"]:
        print("Flicker counts as change, since neither map has confidence. `predict --probabilities` adds it.")
    if rows := [(f"{row['from']} to {row['to']}", f"{row['area']:,.1f}") for row in summary["largest"][:5]]:
        print_table([("change", unit), *rows])
    print(f"Open {near(made.folder / 'change.qgz')} in QGIS, or {near(made.folder / 'change.html')} in a browser.")


def _compare(made: "Comparison", given: Given) -> None:
    if made.no_headline:
        print(made.no_headline)
        print(f"The scores are in {near(made.folder / 'comparison.csv')}, marked as too few.")
        print(made.recommendation)
        return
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
    print("The scores rest on {count:,} validation {kind}.".format(**made.rows[0]["independent_units"]))
    print(f"Verdicts are by 95 % intervals over the seeds. Open {near(made.folder / 'comparison.html')}.")
    print(made.recommendation)


def _export(path: Path, given: Given) -> None:
    print(f"Wrote {near(path)}")


PRINTERS: dict[str, Callable[[Any, Given], None]] = {
    "areas": _areas,
    "change": _change,
    "compare": _compare,
    "demo": _demo,
    "export": _export,
    "fetch": _fetch,
    "inspect": _inspect,
    "polygons": _polygons,
    "predict": _predict,
    "report": _report,
    "sample": _sample,
    "sieve": _sieve,
    "suggest": _suggest,
    "train": _train,
}

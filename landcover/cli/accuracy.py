"""What `report`, `train` and `demo` print from a report's metrics."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from landcover.cli.printing import near, print_table

Metrics = Mapping[str, Any]
_MOST_NAMED = 8


def print_metrics(metrics: Metrics, folder: Path) -> None:
    if metrics["no_headline"]:
        print(metrics["no_headline"])
    elif metrics["cross_validation"]:
        _print_folds(metrics["cross_validation"])
    elif metrics["area_adjusted"]:
        _print_estimates(metrics)
    else:
        _print_scores(metrics)
    for note in metrics["notes"]:
        print(note)
    is_test = metrics["title"] == "Accuracy report"
    if metrics["intervals"]["method"] == "none" and is_test and not metrics["no_headline"]:
        print(metrics["intervals"]["explanation"])
    print(f"Open {near(folder / 'report.qgz')} in QGIS, or {near(folder / 'report.html')} in a browser.")


def _interval(entry: Metrics, style: str) -> str:
    if entry["symmetric"]:
        return f"± {entry['margin_95']:{style}}"
    return f"{entry['low_95']:{style}} to {entry['high_95']:{style}}"


def _print_estimates(metrics: Metrics) -> None:
    adjusted = metrics["area_adjusted"]
    overall, unit = adjusted["overall_accuracy"], adjusted["unit"]
    interval = _interval(overall, ".3f")
    interval = f"{interval} (95 %)" if overall["symmetric"] else f"(95 % interval {interval})"
    points = metrics["independent_units"]["count"]
    print(f"Area-adjusted accuracy {overall['estimate']:.3f} {interval}, from {points:,} points")
    areas = [
        (row["name"], f"{row[unit]['estimate']:,.1f}", _interval(row[unit], ",.1f")) for row in adjusted["per_class"]
    ]
    print_table([("class", f"{unit} in the whole map", "95 % interval"), *areas])


def _print_folds(folds: Metrics) -> None:
    kind = folds["kind"]
    print(
        f"Cross-validation: {folds['right']:,} of {folds['features']:,} {kind} were mapped rightly "
        "by models that had not seen them"
    )
    print_table(
        [("class", kind, "right"), *((row["name"], row["features"], row["right"]) for row in folds["per_class"])]
    )
    if contradicted := folds["contradicted"]:
        print(f"The other labels contradict {len(contradicted):,}. Each is mislabelled, or the only one of its kind:")
    for row in contradicted[:_MOST_NAMED]:
        print(f"  feature {row['feature']} of {row['file']} is {row['labelled']}, and was mapped as {row['mapped']}")
    if len(contradicted) > _MOST_NAMED:
        print(f"  and {len(contradicted) - _MOST_NAMED:,} more, which the report shows")


def _print_scores(metrics: Metrics) -> None:
    units = metrics["independent_units"]
    ground = f"{units['count']:,} {units['kind']}"
    if units["kind"] != "points":
        ground = f"{metrics['pixels']['scored']:,} pixels in {ground}"
    print(
        f"{metrics['title']}: overall accuracy {metrics['overall_accuracy']:.3f}, "
        f"mean IoU {metrics['mean_iou']:.3f}, on {ground}"
    )
    for pair in metrics["confused_pairs"][:3]:
        print(
            f"  {pair['reference']} mapped as {pair['mapped']}: {pair['share_of_reference']:.0%} of {pair['reference']}"
        )

"""The table and the page that `compare` writes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from landcover.assessment.confusion import Pair
from landcover.assessment.ranking import MEASURES, Trial, effects_of_costs, measure, summarise
from landcover.formats import tables
from landcover.reporting import page
from landcover.reporting.charts import Chart, Line
from landcover.reporting.recommendation import Contender
from landcover.support.json_types import to_json_types
from landcover.support.units import Units

COMPARISON_FILES = ("comparison.html", "comparison.json", "comparison.csv")


class Ground(NamedTuple):
    """What all contenders were scored on."""

    names: Sequence[str]
    units: Units
    no_headline: str | None
    facts: Sequence[str]
    sources: Mapping[str, str]


def _baseline_of(contender: Contender, first: Contender) -> Contender | None:
    """A loss is set against `ce` on the same model, and a model against the first one."""
    if contender == first:
        return None
    return first if contender.loss in (None, "ce") else Contender(contender.model, "ce")


def write_comparison(
    folder: Path,
    trials: Mapping[Contender, Sequence[Trial]],
    named: Sequence[Pair],
    target: float | None,
    ground: Ground,
    recommendation: str,
) -> list[dict[str, Any]]:
    first, names = next(iter(trials)), ground.names
    target = target or float(np.mean(measure(trials[first])["overall_accuracy"])) - 0.01
    rows = []
    for contender, own in trials.items():
        baseline = _baseline_of(contender, first)
        summary = summarise(own, trials[baseline] if baseline else None, names, target)
        control = None if contender.control else trials.get(contender._replace(control=True))
        row = {
            "name": str(contender),
            "model": contender.model,
            "loss": contender.loss,
            "against": baseline and str(baseline),
        }
        effects = effects_of_costs(named, own, control, names) if control else []
        rows.append(to_json_types({**row, **summary, "named_costs": effects, **ground.units.to_json()}))
    about = {"classes": names, "target_accuracy": target, **ground.units.to_json(), "no_headline": ground.no_headline}
    tables.write_json(folder / "comparison.json", {**about, "recommendation": recommendation, "contenders": rows})
    tables.write_rows(folder / "comparison.csv", [_flat(row) for row in rows])
    charts = [
        _curves(trials, key, label)
        for key, label in (("overall_accuracy", "overall accuracy"), ("mean_iou", "mean IoU"))
    ]
    page.write_page(
        folder / "comparison.html",
        "comparison.html",
        title="Comparison on validation blocks",
        sources=ground.sources,
        rows=rows,
        ground=ground,
        seeds=len(trials[first]),
        target=target,
        charts=charts,
        recommendation=recommendation,
    )
    return rows


def _flat(row: Mapping[str, Any]) -> dict[str, Any]:
    differences = {
        f"{name}_difference{suffix}": row["differences"].get(name, {}).get(key)
        for name in MEASURES
        for suffix, key in (("", "mean"), ("_low", "low"), ("_high", "high"), ("_verdict", "verdict"))
    }
    scores = {key: value for key, value in row.items() if not isinstance(value, dict | list)}
    del scores["name"], scores["too_few"]
    return scores | differences | {"independent_units": row["independent_units"]["count"], "too_few": row["too_few"]}


def _curves(trials: Mapping[Contender, Sequence[Trial]], key: str, label: str) -> Chart:
    lines = []
    for contender, own in trials.items():
        if own[0].history:
            scores = np.array([[entry[key] for entry in trial.history] for trial in own])
            steps = [entry["step"] for entry in own[0].history]
            lines.append(Line(str(contender), steps, scores.mean(axis=0), (scores.min(axis=0), scores.max(axis=0))))
    return Chart(f"Validation {label}", "step", label, lines)

import csv

import numpy as np
import pytest

import landcover
from landcover.assessment.ranking import Trial, paired_difference
from landcover.commands import compare
from landcover.reporting.recommendation import Contender, recommend
from tests.support.synthetic import synthetic_classes, synthetic_image, write


def test_equal_contenders_rarely_differ_and_unequal_ones_do():
    random = np.random.default_rng(0)
    verdicts = [paired_difference(*random.normal(0.7, 0.01, (2, 3))).verdict for _ in range(2000)]
    assert verdicts.count("no difference") / 2000 == pytest.approx(0.95, abs=0.015)
    assert paired_difference([0.8, 0.82, 0.81], [0.7, 0.71, 0.7]).verdict == "better"
    assert paired_difference([0.8, 0.82, 0.81], [0.7, 0.71, 0.7], sign=-1).verdict == "worse"
    assert paired_difference([0.9], [0.1]).verdict == "needs two seeds"


def test_compare_resumes_and_reports(synthetic, tmp_path, open_page, monkeypatch, caplog):
    options = {"losses": "1*ce, matrix", "models": "linear,bayes,svm,forest", "seeds": 2, "steps": 30, "batch_size": 8}

    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(compare, "score_baseline", interrupt)
        landcover.compare(synthetic.image, synthetic.labels, tmp_path / "out", **options)
    made = landcover.compare(synthetic.image, synthetic.labels, tmp_path / "out", **options)
    assert caplog.text.count("done already") == 6
    rows = {row["name"]: row for row in made.rows}
    assert list(rows) == ["linear, ce", "linear, 1*ce", "linear, matrix", "bayes", "svm", "forest"]
    assert rows["linear, 1*ce"]["by_seed"] == rows["linear, ce"]["by_seed"]
    assert min(rows[name]["overall_accuracy"] for name in ("bayes", "svm", "forest")) > 0.99
    assert rows["linear, ce"]["steps_to_target"] <= 30
    table = list(csv.DictReader((made.folder / "comparison.csv").read_text("utf-8-sig").splitlines()))
    assert table[1]["mean_iou_difference_verdict"] == "no difference"
    page = open_page(made.folder / "comparison.html")
    assert "linear, 1*ce against linear, ce: no difference" in page.inner_text("#summary")
    assert page.inner_text("#recommendation") == made.recommendation
    assert "too short" in made.recommendation
    assert page.locator("svg polyline").count() == 6
    assert page.locator("#costs").count() == 0


def test_compare_shows_what_a_named_cost_does(tmp_path, open_page):
    classes = np.array([3, 6], np.uint8)[synthetic_classes(classes=2) - 1]
    classes[:2, :2] = 1  # water, in too few places to validate
    image = write(tmp_path / "image.tif", synthetic_image(classes, noise=900))
    costs = [{"reference": "Wetland", "mapped": mapped, "cost": 3} for mapped in ("forest", "water")]
    options = {"losses": "matrix", "models": "linear", "steps": 60, "batch_size": 32, "legend": "enc6", "costs": costs}
    made = landcover.compare(image, write(tmp_path / "labels.tif", classes), tmp_path / "out", **options)
    plain, costly, control = made.rows
    assert (control["name"], plain["named_costs"], control["named_costs"]) == ("linear, matrix, no named costs", [], [])
    effects = {effect["mistake"]: effect for effect in costly["named_costs"]}
    verdicts = {mistake: effect["difference"]["verdict"] for mistake, effect in effects.items()}
    assert verdicts["wetland mapped as forest"] == "better"
    assert verdicts["forest mapped as wetland"] == "worse"
    assert verdicts["water mapped as wetland"] == "no validation pixels"
    shares = {pair["mistake"]: pair["share"] for pair in control["worst_pairs"]}
    assert effects["wetland mapped as forest"]["without"] == pytest.approx(shares["wetland mapped as forest"])
    page = open_page(made.folder / "comparison.html")
    assert "forest mapped as wetland (the opposite)" in page.inner_text("#costs")


def trials_with(*errors):
    """One trial for each seed, with this many of 1,000 pixels wrong in each of two classes."""
    return [Trial([[1000 - wrong, wrong], [wrong, 1000 - wrong]], [], 1) for wrong in errors]


@pytest.mark.parametrize(
    ("others", "length", "too_few", "advice"),
    [
        ({("compact", "ce"): (95, 112, 104)}, 1, False, "Train with --model compact --loss matrix. No other"),
        ({("compact", "ce"): (50, 61, 55)}, 1, False, "--loss ce. Against compact, matrix, it is better in overall"),
        ({("forest", None): (50, 61, 55)}, 1, False, "The baseline forest does better still"),
        ({("compact", "ce"): (50, 61, 55)}, 0.1, False, "too short to support one. compact had 10%"),
        ({("compact", "ce"): (50, 61, 55)}, 1, True, "too few labels"),
    ],
)
def test_the_recommendation_needs_a_clear_gain_from_runs_of_full_length(others, length, too_few, advice):
    errors = {("compact", "matrix"): (100, 110, 105)} | others
    trials = {Contender(*name): trials_with(*wrong) for name, wrong in errors.items()}
    assert advice in recommend(trials, {"compact": length}, too_few)

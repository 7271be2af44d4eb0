import csv

import numpy as np
import pytest

import landcover
from landcover.assessment.ranking import paired_difference
from landcover.training import compare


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
    made = landcover.compare(synthetic.image, synthetic.labels, tmp_path / "out", resume=True, **options)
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
    assert page.locator("svg polyline").count() == 6

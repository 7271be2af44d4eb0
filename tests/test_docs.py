"""Runs the docs' `sh` and `python` blocks. Blocks marked `shell` need a person or other machines."""

import json
import re
import shlex

import pytest

import landcover
from landcover.cli import app
from landcover.commands.config_file import with_config_file
from landcover.config import TrainConfig
from landcover.support.options import parameters_of
from tests.support.catalog import CLASSES, LATER_CLASSES, REGION
from tests.support.programs import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def load_config(path):
    return with_config_file({"config": path}, parameters_of(TrainConfig))


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def run_commands(page, steps, catalog=None):
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    for line in lines:
        program, command, *words = shlex.split(line, comments=True)
        assert program == "landcover"
        if command in ("train", "compare"):
            words += ["--steps", str(steps)]
        if command == "fetch":
            words = [f"--region={REGION}" if word.startswith("--region=") else word for word in words]
            words += ["--catalog", catalog.url]
        assert not app([command, *words], standalone_mode=False), line
    return len(lines)


@pytest.fixture(scope="module")
def demo_folder(tmp_path_factory):
    return landcover.demo(tmp_path_factory.mktemp("docs") / "demo", steps=30).folder.parent


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["../README", "inputs", "training", "losses", "maps", "reports", "rounds", "results", "python"]
)
def test_the_examples_run(demo_folder, monkeypatch, name):
    monkeypatch.chdir(demo_folder)
    page, names = ROOT / "docs" / f"{name}.md", {}
    for block in blocks(page, "python"):
        exec(block.replace("steps=100", "steps=6"), names)
    assert run_commands(page, steps=6) or names


@pytest.mark.slow
def test_the_tutorial_finds_forest_turning_to_marsh(demo_folder, monkeypatch, catalog):
    monkeypatch.chdir(demo_folder)
    run_commands(ROOT / "docs" / "tutorial.md", 100, catalog)
    largest = json.loads((demo_folder / "coast-change" / "change.json").read_text())["largest"][0]
    assert (largest["from"], largest["to"]) == ("forest", "wetland")
    assert largest["area"] == pytest.approx(0.09 * (CLASSES != LATER_CLASSES)[6:90, 6:106].sum(), rel=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["costs", "augment"])
def test_the_example_configs_train(demo_folder, tmp_path, name):
    scene = load_config(demo_folder / "configs" / "raleigh.yaml")
    config = demo_folder / "configs" / f"{name}.yaml"
    run = landcover.train(
        scene["image"], scene["labels"], tmp_path / "run", config=config, legend=scene["legend"], steps=6
    )
    assert json.loads((run.folder / "run.json").read_text())["config"][name]


def test_every_config_loads_and_every_setting_is_documented():
    assert all(len(load_config(path)) > 1 for path in (ROOT / "configs").iterdir())
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert [
        key for key in TrainConfig().to_dict() if f"`{key}`" not in text and f"--{key.replace('_', '-')}" not in text
    ] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []

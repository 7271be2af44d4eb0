import ast

from tests.support.programs import ROOT

# Each may import only from those before it.
LAYERS = [
    "errors feedback text parallel output",
    "legend",
    "styles",
    "geo",
    "fingerprint bridge dataset config labels catalog",
    "losses",
    "models",
    "mapping",
    "assessment",
    "reporting",
    "training",
    "showcase",
    "cli",
    "__init__ __main__",
]
RANKS = {name: rank for rank, names in enumerate(LAYERS) for name in names.split()}


def imports():
    for path in (ROOT / "landcover").rglob("*.py"):
        part = path.relative_to(ROOT / "landcover").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                yield from ((part, f"{node.module}.{alias.name}".split(".")) for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from ((part, alias.name.split(".")) for alias in node.names)


def test_imports_go_one_way():
    inner = {(part, name[1]) for part, name in imports() if name[0] == "landcover" and len(name) > 1}
    assert {(part, used) for part, used in inner if RANKS[used] > RANKS[part]} == set()


def test_only_the_model_side_imports_torch():
    assert {part for part, name in imports() if name[0] == "torch"} == {
        "losses",
        "models",
        "mapping",
        "training",
        "dataset",
    }

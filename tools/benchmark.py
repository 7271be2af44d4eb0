"""Measure landcover against its peers. docs/performance.md describes the rules.

peers     training and mapping against TorchGeo and a random forest
scale     25 against 250 megapixels
commands  every other command, and awkward inputs
steps     one training step, by loss and model; needs no GDAL and no data
dense     accuracy on each scene's test ground; `trees` among --losses is the classical peer
folds     accuracy on four folds of the training labels, for tuning; each seed takes the next fold
tradeoff  worst confusion against accuracy on those folds, for three ways to trade one for the other
few       accuracy from a few squares or points of the training labels
committee the same without the export and the report, for tuning
unfamiliar  how well unfamiliarity finds a class that is left out of those squares
suggest   what 100 suggested points add to those squares, against 200 at random
round_times  a first training and a quick round, against another --release
results   areas, sieve and polygons on large maps
change    real change against the difference between two seeds, on Beaufort
costs     what naming a mistake does to it
sparse    accuracy from Raleigh's polygons and points, against the forest
"""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path

from bench.scenes import SCENES

JOBS = {
    "peers": "speed",
    "scale": "speed",
    "commands": "speed",
    "steps": "steps",
    "dense": "accuracy",
    "folds": "folds",
    "tradeoff": "tradeoff",
    "few": "few_labels",
    "committee": "committee",
    "unfamiliar": "rounds",
    "suggest": "rounds",
    "round_times": "rounds",
    "change": "change",
    "results": "results",
    "costs": "accuracy",
    "sparse": "accuracy",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="+", choices=JOBS)
    parser.add_argument(
        "--data", type=Path, help="holds a folder for each scene, with its imagery and its train and test labels"
    )
    parser.add_argument(
        "--work", type=Path, help="keeps the large inputs and finished accuracy trials; by default temporary"
    )
    parser.add_argument("--precision", default="auto", help="float32 turns bfloat16 off")
    parser.add_argument("--losses", default="matrix", help="losses or .yaml config files, between commas")
    parser.add_argument("--scenes", type=lambda names: names.split(","), default=SCENES, help="between commas")
    parser.add_argument(
        "--variants", nargs="+", default=["loss: matrix"], help="for folds, each such as 'loss: ce, widths: [32, 48]'"
    )
    parser.add_argument("--kinds", nargs="+", choices=("squares", "points"), default=["squares"], help="for few")
    parser.add_argument(
        "--ground", choices=("train", "test"), default="train", help="what few labels are scored on; test is final"
    )
    parser.add_argument("--release", type=Path, help="for few, a checkout of another release to run instead")
    parser.add_argument("--megapixels", type=int, nargs="+", default=[25, 250], help="for results")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=1, help="accuracy trials to run at once, on one thread each")
    options = parser.parse_args()
    if options.data is None and options.names != ["steps"]:
        parser.error("--data is needed")
    with tempfile.TemporaryDirectory() as temporary:
        options.work = options.work or Path(temporary)
        options.work.mkdir(parents=True, exist_ok=True)
        for name in options.names:
            getattr(import_module(f"bench.{JOBS[name]}"), name)(options)


if __name__ == "__main__":
    main()

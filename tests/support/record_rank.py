"""The command line, but each `torchrun` process also writes down what it ended with."""

import json
import os
from pathlib import Path

from landcover.cli import main
from landcover.training.loop import Fit
from landcover.training.step import Trainer

record, run, step = {}, Fit.run, Trainer.step


def watched_step(trainer, pixels, labels, lr_factor):
    record["last_labels"] = labels.sum((1, 2)).tolist()
    return step(trainer, pixels, labels, lr_factor)


def watched_run(fit, title):
    outcome = run(fit, title)
    record["costs"] = fit.trainer.loss.costs.tolist()
    record["weights"] = [float(tensor.sum()) for tensor in outcome.final.state_dict().values()]
    record["windows"] = len(fit.validator.spots)
    Path(f"rank-{os.environ['RANK']}.json").write_text(json.dumps(record))
    return outcome


Trainer.step, Fit.run = watched_step, watched_run
main()

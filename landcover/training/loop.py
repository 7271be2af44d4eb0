"""The training loop: steps, validation, the best checkpoint, and the last fit on all labels."""

import json
import math
import time
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from landcover.errors import LandcoverError
from landcover.losses.table import find_costs
from landcover.models.classifier import Classifier
from landcover.models.device import Hardware, as_memory_error
from landcover.runs.weights import to_safetensors
from landcover.support.json_types import to_json_types
from landcover.support.progress import log, progress
from landcover.support.scores import Totals
from landcover.support.staging import replacing
from landcover.support.threads import in_background
from landcover.training import ranks
from landcover.training.anchors import even_anchors, find_anchors
from landcover.training.data import TrainingData
from landcover.training.forecast import Forecast
from landcover.training.losses import make_loss
from landcover.training.optimiser import schedule
from landcover.training.plan import Plan
from landcover.training.step import Trainer, prefixed, under
from landcover.training.store import PixelArray
from landcover.training.tiles import TileLoader
from landcover.training.validation import Scores, Validator

_SECONDS_BETWEEN_CHECKPOINTS = 5
_LAST_FIT_LR_FACTOR = 0.5
_CONFUSION_EVERY = 4  # steps


@dataclass(frozen=True)
class Outcome:
    validated: Classifier
    """The best checkpoint, which no validation label has trained."""
    final: Classifier
    """The same, or what the last fit made of it."""
    scores: Scores
    """Of `validated`."""
    history: list[dict[str, Any]]
    best_step: int


def is_worse(later: dict[str, Any], earlier: dict[str, Any]) -> bool:
    """On both counts: mean IoU alone swings with a few pixels of a rare class, and later is usually better."""
    return all((later[score] or 0) < (earlier[score] or 0) for score in ("overall_accuracy", "mean_iou"))


class Fit:
    """One training run. With a `checkpoint` file, it goes on from there and keeps it up to date."""

    def __init__(
        self,
        plan: Plan,
        data: TrainingData,
        hardware: Hardware,
        checkpoint: Path | None = None,
        keep_best: bool = True,
        shows_scores: bool = False,
        forecast: Forecast | None = None,
    ) -> None:
        self.plan, self.data, self.hardware, self.checkpoint = plan, data, hardware, checkpoint
        config, classes, validations = plan.config, len(data.legend), plan.recipe.validations
        self.trainer = Trainer(
            plan.new_model(data.legend),
            make_loss(config, data),
            hardware,
            plan.recipe.optimiser,
            plan.recipe.learning_rate,
            config.compile,
            plan.recipe.loss_stride,
        )
        self.validator = Validator(data, plan.network.stride, plan.network.halo)
        self.milestones = {math.ceil(plan.recipe.steps * part / validations) for part in range(1, validations + 1)}
        self.keep_best, self.shows_scores = keep_best, shows_scores
        self.done, self.best_step = 0, 0
        self.history: list[dict[str, Any]] = []
        self.best: dict[str, Tensor] = {}
        self.confusion = torch.zeros((classes + 1) * classes, device=hardware.device)
        if checkpoint is not None and checkpoint.exists():
            self._restore(checkpoint)
        self._forecast = forecast

    def run(self, title: str = "Training") -> Outcome:
        plan, data = self.plan, self.data
        with progress(title, plan.recipe.steps + plan.last_steps, self.done, hidden=ranks.rank() > 0) as advance:
            for labels, first, steps, lr_factor in (
                (data.training_labels, 0, plan.recipe.steps, 1.0),
                (data.all_labels, plan.recipe.steps, plan.last_steps, _LAST_FIT_LR_FACTOR),
            ):
                if steps and self.done < first + steps:
                    if self.done == plan.recipe.steps:
                        self._start_last_fit()
                    self._phase(labels, first, steps, lr_factor, advance)
        final = self.trainer.model.eval()
        validated = deepcopy(final) if plan.last_steps else final
        validated.load_state_dict(self.best)
        parts = ranks.gathered(self.validator.score(validated, self.hardware))
        logits, labels_seen = torch.cat([part.logits for part in parts], 1), torch.cat([part.labels for part in parts])
        return Outcome(validated, final, Scores(logits, labels_seen), self.history, self.best_step)

    def _start_last_fit(self) -> None:
        """The validation blocks have scored the best checkpoint, so now its mistakes there can teach the loss."""
        model = self.trainer.model
        model.load_state_dict(self.best)
        if costs := find_costs(self.trainer.loss):
            # Without the user's own costs, or the loss would learn to undo their price.
            named, model.costs = model.costs, None
            costs.learn_held_out(torch.from_numpy(self.validator.score(model, self.hardware).confusion()))
            model.costs = named

    def _phase(self, labels: PixelArray, first: int, steps: int, lr_factor: float, advance: Any) -> None:
        plan, device = self.plan, self.hardware.device
        on_device = (
            not plan.augments
            and 4 * math.prod(self.data.pixels.shape) < self.hardware.memory / 2
            and self.data.pixels.in_memory is not None
        )
        loader = TileLoader(
            self.data.pixels,
            labels,
            (even_anchors if plan.recipe.evens_features else find_anchors)(self.data, labels),
            plan.recipe.tile_size,
            plan.recipe.batch_size,
            plan.recipe.class_balance,
            plan.augments,
            device,
            on_device,
        )

        def load(step: int) -> tuple[Tensor, Tensor]:
            # The last steps see the ground as it lies: shadows and label offsets have a direction.
            return loader.batch((plan.config.seed, step, ranks.rank()), flip=step - first < plan.recipe.flips * steps)

        waiting = range(self.done, first + steps)
        # On a CPU a loading thread would only take cores from the network.
        batches = map(load, waiting) if device.type == "cpu" or on_device else in_background(load, waiting, threads=4)
        due = time.monotonic() + _SECONDS_BETWEEN_CHECKPOINTS
        for step, (pixels, targets) in zip(waiting, batches, strict=True):
            if device.type == "cpu":  # dropout must not depend on where a run was resumed
                torch.default_generator.manual_seed(hash((plan.config.seed, step, ranks.rank())) % 2**63)
            logits = self.trainer.step(pixels, targets, lr_factor * schedule(step - first, steps))
            if step % _CONFUSION_EVERY == 0:
                classes = logits.shape[1]
                cells = (targets.long().clamp_max(classes) * classes + logits.max(1).indices).flatten()
                self.confusion.index_add_(0, cells, torch.ones_like(cells, dtype=torch.float32))
            self.done = step + 1
            if self.done in self.milestones:
                self._validate()
            if self.done in (*self.milestones, first + steps) or time.monotonic() > due:
                started = time.monotonic()
                self._save()
                # A large model is saved less often, so that saving stays near 2 % of the time.
                due = started + max(_SECONDS_BETWEEN_CHECKPOINTS, 50 * (time.monotonic() - started))
            if self._forecast:
                self._forecast.note(self.done)
            advance()

    def _validate(self) -> None:
        self._require_finite()
        classes, model = len(self.data.legend), self.trainer.model
        ranks.share_buffers(model)
        totals = Totals.of(self.validator.score(model, self.hardware).confusion())
        costs = find_costs(self.trainer.loss)
        entry = {
            "step": self.done,
            "loss": self.trainer.loss_sum.item() / (self.done - (self.history[-1]["step"] if self.history else 0)),
            "overall_accuracy": totals.overall_accuracy,
            "mean_iou": totals.mean_iou,
            "validation_pixels": totals.reference.sum(),
            "training_confusion": self.confusion.view(-1, classes)[:classes].long().tolist(),
            "costs": None if costs is None else costs.costs.T.tolist(),  # rows are the reference, as in every table
        }
        self.history.append(to_json_types(entry))
        self.trainer.loss_sum.zero_()
        self.confusion.zero_()
        kept = next((earlier for earlier in self.history if earlier["step"] == self.best_step), None)
        if not (self.keep_best and kept and is_worse(self.history[-1], kept)):
            self.best_step, self.best = self.done, deepcopy(model.state_dict())
        if self.shows_scores:
            log.info(
                "Step %d of %d: validation accuracy %.3f, mean IoU %.3f",
                self.done,
                self.plan.recipe.steps,
                totals.overall_accuracy,
                totals.mean_iou,
            )

    def _require_finite(self) -> None:
        tensors = [self.trainer.loss_sum, *self.trainer.model.state_dict().values()]
        if not torch.stack([tensor.isfinite().all() for tensor in tensors]).all():
            kept = (
                f" The last good checkpoint is kept in {self.checkpoint}."
                if self.checkpoint and self.checkpoint.exists()
                else ""
            )
            raise LandcoverError(
                f"the loss stopped being a number by step {self.done}.{kept}\n"
                f"Set a learning_rate below {self.plan.recipe.learning_rate:g}, or precision: "
                "float32, in a config file, and start again with --overwrite."
            )

    def _save(self) -> None:
        self._require_finite()
        if self.checkpoint is None or ranks.rank():
            return
        facts = json.dumps({"done": self.done, "best_step": self.best_step, "history": self.history}).encode()
        state = self.trainer.state() | prefixed("best", self.best) | {"confusion": self.confusion}
        with replacing(self.checkpoint) as draft:
            draft.write_bytes(to_safetensors(state | {"facts": torch.frombuffer(bytearray(facts), dtype=torch.uint8)}))

    def _restore(self, checkpoint: Path) -> None:
        try:
            state = safetensors.torch.load(checkpoint.read_bytes())
        except safetensors.SafetensorError as error:
            raise LandcoverError(f"{checkpoint} is damaged.\nDelete it, and repeat the command.") from error
        facts = json.loads(state["facts"].numpy().tobytes())
        self.done, self.best_step, self.history = facts["done"], facts["best_step"], facts["history"]
        self.trainer.restore(state)
        self.best = under("best", state)
        self.confusion.copy_(state["confusion"])
        log.info("Resuming from step %d", self.done)


def fit_within_memory(
    plan: Plan,
    data: TrainingData,
    hardware: Hardware,
    checkpoint: Path,
    forecast: Forecast | None,
    shows_scores: bool = False,
    title: str = "Training",
) -> tuple[Plan, Outcome]:
    """Train, halving the batch and going on from the checkpoint whenever memory runs out."""
    while True:
        try:
            with as_memory_error():
                return plan, Fit(plan, data, hardware, checkpoint, shows_scores=shows_scores, forecast=forecast).run(
                    title
                )
        except MemoryError as error:
            if plan.recipe.batch_size < 4 or ranks.count() > 1:
                raise LandcoverError(
                    f"{hardware} ran out of memory with batches of {plan.recipe.batch_size}.\n"
                    "Set a smaller batch_size or tile_size, or use --device cpu."
                ) from error
        plan = replace(plan, recipe=replace(plan.recipe, batch_size=plan.recipe.batch_size // 2))
        log.warning("out of memory; going on with batches of %d", plan.recipe.batch_size)

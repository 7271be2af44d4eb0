"""What a comparison's scores advise, in a sentence or two."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from landcover.assessment.ranking import MEASURES, Trial, measure, paired_difference
from landcover.config import TrainConfig
from landcover.errors import listing

_LABELS = {"overall_accuracy": "overall accuracy", "mean_iou": "mean IoU", "worst_confusion": "worst confusion"}
_LEAST_LENGTH = 0.5


class Contender(NamedTuple):
    model: str
    loss: str | None
    """None for a classical baseline."""
    control: bool = False
    """True for the twin that leaves the named costs out, and so shows what they do."""

    def __str__(self) -> str:
        return ", ".join(filter(None, (self.model, self.loss, "no named costs" if self.control else None)))

    @property
    def options(self) -> str:
        return (
            f'--model {self.model} --loss "{self.loss}"'
            if "*" in str(self.loss)
            else f"--model {self.model} --loss {self.loss}"
        )


def recommend(trials: Mapping[Contender, Sequence[Trial]], lengths: Mapping[str, float], too_few: bool) -> str:
    """`lengths` gives the pixels that each network trained on, as a share of what `train` would show it."""
    if too_few:
        return "No recommendation: too few labels are held back to tell the contenders apart. Keep the defaults."
    shortest = min(lengths, key=lambda model: lengths[model])
    if lengths[shortest] < _LEAST_LENGTH:
        return (
            f"No recommendation: the runs were too short to support one. {shortest} had {lengths[shortest]:.0%} of its "
            "usual training, and short runs favour what starts fast. Repeat with more --steps."
        )
    if len(next(iter(trials.values()))) < 2:
        return "No recommendation: one seed cannot tell a difference from luck. Repeat with --seeds 3."
    usable = [each for each in trials if each.loss and not each.control]
    usual = next((each for each in usable if each == Contender(usable[0].model, TrainConfig.loss)), usable[0])
    gains = {each: _gains(trials[each], trials[usual]) for each in usable if each != usual}
    if winners := [each for each, gain in gains.items() if gain]:
        best = max(winners, key=lambda each: sum(measure(trials[each])["mean_iou"]))
        advice = (
            f"Train with {best.options}. Against {usual}, it is better in {listing(gains[best])}, and worse in nothing."
        )
    else:
        best = usual
        advice = f"Train with {best.options}. No other is clearly better in one score and no worse in the rest."
    if ahead := [each.model for each in trials if each.loss is None and _gains(trials[each], trials[best])]:
        advice += f" The baseline {listing(ahead)} does better still, so check the labels, or add more."
    return f"Recommendation: {advice}"


def _gains(trials: Sequence[Trial], baseline: Sequence[Trial]) -> list[str]:
    """The scores that are clearly better; none if any is clearly worse."""
    own, other = measure(trials), measure(baseline)
    verdicts = {name: paired_difference(own[name], other[name], sign).verdict for name, sign in MEASURES.items()}
    return [] if "worse" in verdicts.values() else [_LABELS[name] for name in MEASURES if verdicts[name] == "better"]

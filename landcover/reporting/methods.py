"""A paragraph of methods for a paper. Each sentence comes from a stored fact, and travels inside the map."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from landcover.errors import counted, listing
from landcover.formats.cog import Tags
from landcover.formats.gdal import reading
from landcover.formats.raster import Raster
from landcover.imagery.scene import Scene
from landcover.runs.info import RunInfo
from landcover.support.paths import as_list

_DOMAIN, _KEY = "LANDCOVER_METHODS", "TEXT"
_WORKS = {
    "Geurts et al. 2006": "Geurts, P., Ernst, D. and Wehenkel, L. (2006). Extremely randomized trees. "
    "Machine Learning 63, 3–42.",
    "Gray et al. 2021": "Gray, P. C. et al. (2021). Temporally generalizable land cover classification: a recurrent "
    "convolutional neural network unveils major coastal change through time. Remote Sensing 13(19), 3953.",
    "Olofsson et al. 2014": "Olofsson, P., Foody, G. M., Herold, M., Stehman, S. V., Woodcock, C. E. and Wulder, M. A. "
    "(2014). Good practices for estimating area and assessing accuracy of land change. "
    "Remote Sensing of Environment 148, 42–57.",
    "Rehman n.d.": "Rehman, Y. (n.d.). Creating custom loss functions for multiclass classification. "
    "Poster, Bass Connections, Duke University.",
    "Ronneberger et al. 2015": "Ronneberger, O., Fischer, P. and Brox, T. (2015). U-Net: convolutional networks for "
    "biomedical image segmentation. MICCAI 2015, 234–241.",
    "Zhou et al. 2019": "Zhou, Y. et al. (2019). MPCE: a maximum probability based cross entropy loss function for "
    "neural network classification. IEEE Access, doi:10.1109/ACCESS.2019.2946264.",
}
_MODELS = {
    "compact": "a compact U-Net (Ronneberger et al. 2015)",
    "linear": "softmax regression on single pixels",
    "rcnn": "a recurrent convolutional network (after Gray et al. 2021)",
}
_LOSSES = {
    "ce": "cross-entropy",
    "matrix": "a cross-entropy whose costs learn from class confusion (after Rehman n.d.)",
    "matrix-poster": "matrix-based cross-entropy (Rehman n.d.)",
    "mpce": "maximum-probability cross-entropy with a floor on its weights (after Zhou et al. 2019)",
    "mpce-paper": "maximum-probability cross-entropy (Zhou et al. 2019)",
}


@dataclass(frozen=True)
class Methods:
    sentences: tuple[str, ...] = ()

    @classmethod
    def of_run(cls, info: RunInfo, scene: Scene) -> "Methods":
        """For a map of `scene`."""
        plan, config = info.plan or {}, info.config
        kept = [each for each in plan.get("candidates", []) if each.get("kept")]
        names = info.output_legend.names
        mapped = _names([date.source for date in scene.dates])
        trained, loss = _names(config["image"]), _LOSSES.get(config["loss"], f"the loss '{config['loss']}'")
        sentences = [
            f"Land cover was mapped in {len(names)} classes ({listing(names, 20)}) from {_imagery(info, mapped)}.",
            f"The model was {_networks(info, kept)}, trained in landcover {info.landcover_version} "
            f"with {loss} and the random seed {info.seed}.",
            _labels(config, "the same imagery" if trained == mapped else trained),
            _split(config, kept),
        ]
        if costs := config.get("costs"):
            named = listing((f"{cost['reference']} mapped as {cost['mapped']}" for cost in costs), 20)
            sentences.append(f"These mistakes were given their own cost: {named}.")
        if info.started_from:
            sentences.append(f"Training started from the weights of an earlier model ({info.started_from.name}).")
        return cls(tuple(sentences))

    @classmethod
    def of_map(cls, raster: Raster) -> "Methods":
        """Empty for another tool's map."""
        with reading(raster.path):
            return cls(tuple(json.loads(raster.dataset().tags(ns=_DOMAIN).get(_KEY, "[]"))))

    def tags(self) -> Tags:
        return {_DOMAIN: {_KEY: json.dumps(self.sentences)}}

    def sieved(self, hectares: float) -> "Methods":
        sentence = f"Patches under {hectares:g} ha were merged into their largest neighbour with GDAL's sieve filter."
        return Methods((*self.sentences, sentence))

    def assessed(self, metrics: Mapping[str, Any], reference: str, is_run: bool) -> "Methods":
        """It gives no figure where the report gives none."""
        if metrics["no_headline"]:
            return self
        units = "{count:,} {kind}".format(**metrics["independent_units"])
        accuracy = f"overall accuracy was {100 * metrics['overall_accuracy']:.1f} %"
        if folds := metrics["cross_validation"]:
            sentence = (
                f"In a {folds['folds']}-fold spatial cross-validation that kept each feature whole, "
                f"{folds['right']:,} of {units} were classified correctly, "
                "which describes the labelled places and not the whole map."
            )
        elif is_run:
            sentence = f"On the {units} held back, which also chose and calibrated the model, {accuracy}."
        elif adjusted := metrics["area_adjusted"]:
            low, high = (100 * adjusted["overall_accuracy"][end] for end in ("low_95", "high_95"))
            sentence = (
                f"Accuracy and areas were estimated from a probability sample of {units} (Olofsson et al. 2014), "
                f"and {accuracy} (95 % interval {low:.1f} to {high:.1f} %)."
            )
        else:
            training = "with the model's training pixels left out"
            if metrics["training_ground"] == "unknown":
                training = "which may include the map's training data"
            elif metrics["title"] != "Accuracy report":
                training = "which include the model's training pixels"
            sentence = f"Against {units} of {reference}, {training}, {accuracy}."
        return Methods((*self.sentences, sentence, f"The assessment was made with landcover {version('landcover')}."))

    @property
    def paragraph(self) -> str:
        return " ".join(self.sentences)

    @property
    def references(self) -> list[str]:
        return [work for key, work in _WORKS.items() if key in self.paragraph]


def _names(paths: Any) -> str:
    return listing((Path(str(path)).name for path in as_list(paths)), 12)


def _imagery(info: RunInfo, files: str) -> str:
    dates, extras = info.normalisation.dates, info.normalisation.extras
    size = "" if info.resolution is None else f" at {info.resolution:.3g} m"
    text = f"{counted(len(dates[0].bands), 'band')} of imagery{size}"
    if len(dates) > 1:
        text += f" on {len(dates)} dates"
    return f"{text} ({files})" + (f" and {counted(len(extras), 'further layer')}" if extras else "")


def _networks(info: RunInfo, kept: list[dict[str, Any]]) -> str:
    networks = []
    for at, network in enumerate(info.networks):
        library = f"the network {network.model} of segmentation-models-pytorch"
        weights = kept[at]["weights"] if kept else info.config.get("weights")
        name = _MODELS.get(network.model.removesuffix("-strided"), library)
        networks.append(name + (f" from {weights} weights" if weights else ""))
    return (
        networks[0]
        if len(networks) == 1
        else f"an ensemble of {len(networks)} networks: {'; '.join(dict.fromkeys(networks))}"
    )


def _labels(config: Mapping[str, Any], imagery: str) -> str:
    sentence = f"It learned from the labels in {_names(config['labels'])} on {imagery}"
    if config.get("legend"):
        sentence += f", with classes from the legend {_names(config['legend'])}"
    return sentence + (
        f", and from the corrections in {_names(config['corrections'])}." if config.get("corrections") else "."
    )


def _split(config: Mapping[str, Any], kept: list[dict[str, Any]]) -> str:
    if kept and (committee := kept[0].get("committee")):
        return (
            f"Since the labels were few, {counted(committee['networks'], 'network')} and {committee['trees']} "
            "extremely randomised trees (Geurts et al. 2006) were trained on them, and the model learned their vote "
            "on a sample of the imagery."
        )
    last_fit = kept[0]["last_steps"] if kept else config.get("last_fit")
    sentence = f"Up to about {100 * config['validation_share']:.0f} % of the labels were held back in spatial blocks"
    return sentence + (", and joined the training for its last steps." if last_fit else " for validation.")

import json
import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

import landcover
from landcover import LandcoverError
from landcover.mapping.engines.torch_engine import TorchEngine
from landcover.models.architecture import Architecture, Shape
from landcover.models.classifier import weigh_by_cost
from landcover.models.device import choose_hardware
from landcover.models.library import load_matched, match_channels
from landcover.models.table import MODELS, RETIRED, Channels, network_for
from landcover.runs.experience import tempered
from landcover.runs.folder import open_run
from landcover.runs.info import FORMAT_VERSION
from landcover.runs.onnx_session import open_session
from tests.support.programs import ROOT, missing
from tests.support.synthetic import (
    BANDS,
    NAMES,
    landsat_product,
    read,
    shifted,
    synthetic_classes,
    synthetic_image,
    write,
)

SHAPES = [
    Shape((8, 8), spectral_stem=True),
    Shape((8, 8, 8, 8), coarseness=2),
    Shape((8, 8, 8), coarseness=4),
]


@pytest.mark.parametrize(
    "architecture",
    [*map(Architecture, MODELS | RETIRED), *(Architecture("compact", shape) for shape in SHAPES)],
    ids=str,
)
@pytest.mark.parametrize("inputs", [Channels(1, 4), Channels(3, 2, 1)])
def test_no_model_sees_past_its_halo(architecture, inputs):
    made = network_for(architecture, inputs)
    network, halo = made.build(5).double().eval(), made.halo
    pixels = torch.randn(1, inputs.total, 2 * halo + 48, 2 * halo + 48, dtype=torch.float64)
    pixels[:, inputs.bands :] = 0
    logits = network(pixels.requires_grad_())
    assert logits.shape == (1, 5, *pixels.shape[2:])
    logits[..., halo + 16 : halo + 32, halo + 16 : halo + 32].sum().backward()
    reached = pixels.grad.abs().sum((0, 1)).nonzero()
    assert reached.min() >= 16 and reached.max() < 2 * halo + 32


@given(st.integers(0, 10**6), st.integers(2, 7), st.floats(1.1, 3.9))
def test_a_named_cost_only_ever_takes_pixels_from_the_mapped_class(seed, classes, cost):
    logits = 2 * torch.randn(1, classes, 20, 20, generator=torch.Generator().manual_seed(seed))
    costs = 1 - torch.eye(classes)
    assert_close(weigh_by_cost(logits, costs), logits)
    costs[0, 1] = cost
    drop = logits - weigh_by_cost(logits, costs)
    assert drop[:, 1:].abs().max() < 1e-5
    assert 0 < drop[:, 0].max() < math.log(cost) + 1e-4
    if classes == 2:  # the rule of least expected cost
        assert_close(drop[:, 0], torch.full_like(drop[:, 0], math.log(cost)), atol=1e-3, rtol=0)


def test_named_costs_travel_with_the_run_and_its_export(tmp_path, quick_train):
    classes = np.array([3, 6], np.uint8)[synthetic_classes(classes=2) - 1]
    pixels = synthetic_image(classes, noise=900)
    image, labels = write(tmp_path / "image.tif", pixels), write(tmp_path / "labels.tif", classes)
    # With no strength the loss ignores its costs, so only the decision can tell these runs apart.
    plain, costly = (
        quick_train(image, labels, f"run{len(costs)}", legend="enc6", matrix={"strength": 0}, costs=costs)
        for costs in ([], [{"reference": "wetland", "mapped": "forest", "cost": 3}])
    )
    assert costly.validation["confusion"][5][2] < 0.7 * plain.validation["confusion"][5][2]
    mapped = read(landcover.predict(costly, image, tmp_path / "map.tif").path)
    engine = TorchEngine(open_run(costly), choose_hardware("cpu", "float32"))
    assert (np.array([3, 6])[engine.decide(np.float32(pixels), np.s_[:, :], False).outputs] == mapped).mean() > 0.999
    scores, _ = as_deepness_feeds(landcover.export(costly, tmp_path / "model.onnx"), pixels)
    assert (scores.argmax(axis=0) + 1 == mapped).mean() > 0.999


def test_compact_cannot_tell_a_training_tiles_edge():
    network = network_for(Architecture("compact"), Channels(1, 4)).build(5).double().train()
    logits = network(torch.randn(6, 4, 1, 1, dtype=torch.float64).expand(-1, -1, 32, 32))
    assert_close(logits, logits[..., 16:17, 16:17].expand_as(logits))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "weights", "steps", "least"),
    [("fpn:mobilenet_v2", None, 50, 2 / 6), ("unet:tu-resnet18", "imagenet", 160, 0.93)],
)
def test_smp_models_train_and_map(synthetic, tmp_path, quick_train, model, weights, steps, least):
    """The first only shows that another family runs. The second learns well, and maps ground that it never saw."""
    try:
        run = quick_train(synthetic.image, synthetic.labels, model=model, weights=weights, steps=steps, batch_size=4)
    except LandcoverError as error:
        if "check the network" not in str(error):
            raise
        missing("the ImageNet weights cannot be downloaded")
    classes = synthetic_classes(seed=0 if weights is None else 9)
    image = write(tmp_path / "other.tif", synthetic_image(classes))
    assert (read(landcover.predict(run, image, tmp_path / "map.tif").path) == classes).mean() > least


@pytest.mark.slow
@pytest.mark.parametrize("encoder", ["resnet18", "tu-resnet18"])
@pytest.mark.parametrize(("weights", "expected"), [("landsat", [4, None, 1, 6]), ("sentinel2", [7, None, 1, 12])])
def test_satellite_weights_are_matched_by_band(encoder, weights, expected):
    """With random weights in torchgeo's own network, since the real ones need a download."""
    import segmentation_models_pytorch as smp
    from torchgeo.models import ResNet18_Weights, resnet18

    from landcover.models.library import SATELLITE_WEIGHTS

    name, known = SATELLITE_WEIGHTS[weights]
    assert [band.upper().removeprefix("SR_") for band in ResNet18_Weights[name].meta["bands"]] == list(known.values())
    source, ours = resnet18(in_chans=len(known)).eval(), smp.encoders.get_encoder(encoder, in_channels=4).eval()
    channels = match_channels(weights, ["nir", "elevation", "B2", "swir2"])
    assert channels == expected
    deviations = [900.0, 5.0, 200.0, 500.0]
    load_matched(ours, source.state_dict(), channels, deviations)
    # We feed standardised bands. Their own transform divides the stored values by one number.
    standard, stored = torch.randn(4, 4, 64, 64), torch.zeros(4, len(known), 64, 64)
    stored[:, [channels[at] for at in (0, 2, 3)]] = (standard * torch.tensor(deviations)[:, None, None])[:, [0, 2, 3]]
    theirs = ResNet18_Weights[name].transforms[-1](stored)
    source.bn1.eps = getattr(ours, "model", ours).bn1.eps = 1e-12
    assert_close(ours.train()(standard)[-1], source.train().forward_features(theirs), atol=1e-2, rtol=1e-2)


def as_deepness_feeds(path, stored):
    """Zero-padded, overlapping tiles, divided by 255 and standardised as the metadata says."""
    session = open_session(path.read_bytes(), 1)
    facts = {key: json.loads(value) for key, value in session.get_modelmeta().custom_metadata_map.items()}
    (entry,), side = session.get_inputs(), facts["tile_size"]
    assert entry.shape == [1, len(stored), side, side]
    trim = side * facts["tiles_overlap"] // 200
    padded = np.pad(stored, ((0, 0), (trim, side), (trim, side)))
    scores = np.zeros((len(facts["class_names"]), *padded.shape[1:]))
    for row in range(0, stored.shape[1], side - 2 * trim):
        for col in range(0, stored.shape[2], side - 2 * trim):
            tile = np.float32(padded[:, row : row + side, col : col + side].T / 255)
            tile = ((tile - facts["standardization_mean"]) / facts["standardization_std"]).T.astype(np.float32)
            scores[:, row : row + side - 2 * trim, col : col + side - 2 * trim] = session.run(
                None, {entry.name: tile[None]}
            )[0][0, :, trim:-trim, trim:-trim]
    return scores[:, : stored.shape[1], : stored.shape[2]], facts


def test_the_export_agrees_with_predict(run, tmp_path):
    pixels = synthetic_image(synthetic_classes(450, 400, seed=5), noise=300)
    pixels[2, 100:110] = 0
    mapped = read(
        landcover.predict(
            run, write(tmp_path / "image.tif", pixels, nodata=0), tmp_path / "map.tif", probabilities=True
        ).path
    )
    scores, facts = as_deepness_feeds(landcover.export(run, tmp_path / "model.onnx"), pixels)
    assert (facts["model_type"], facts["resolution"], facts["seg_thresh"]) == ("Segmentor", 3000, 0)
    assert facts["class_names"] == {str(at): name for at, name in enumerate(NAMES)}
    assert (scores.argmax(axis=0) + 1 == mapped)[mapped != 255].mean() > 0.9995
    faded = tempered(scores, read(tmp_path / "map.unfamiliar.tif"))
    assert np.nanmax(np.abs(faded - read(tmp_path / "map.probabilities.tif"))) < 0.01


def test_the_export_takes_a_product_as_it_is_stored(synthetic, tmp_path, quick_train):
    product = landsat_product(tmp_path / "product", synthetic.pixels)
    run = quick_train(
        product,
        write(tmp_path / "labels.tif", np.where(synthetic.classes == 2, np.uint8(0), synthetic.classes)),
        legend="enc6",
    )
    counts = np.stack([read(path) for path in sorted(product.glob("*SR_B[2-7].TIF"))])
    scores, _ = as_deepness_feeds(landcover.export(run, tmp_path / "model.onnx"), counts)
    assert (
        scores.argmax(axis=0) + 1 == read(landcover.predict(run, product, tmp_path / "map.tif").path)
    ).mean() > 0.999


@pytest.mark.parametrize("through", ["onnx", "safetensors"])
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_run_gives_its_recorded_map(tmp_path, version, through):
    """Every later release must pass this without a change to the stored files."""
    stored = ROOT / "tests" / "stored" / f"format-{version}"
    if through == "onnx":
        mapped = read(landcover.predict(stored / "run", stored / "synthetic_image.tif", tmp_path / "map.tif").path)
    else:
        padded = np.pad(
            read(stored / "synthetic_image.tif").astype(np.float32),
            ((0, 0), (32, 32), (32, 32)),
            constant_values=np.nan,
        )
        engine = TorchEngine(open_run(stored / "run"), choose_hardware("cpu", "float32"))
        mapped = engine.decide(padded, np.s_[32:-32, 32:-32], False).outputs + 1
    assert (mapped == read(stored / "map.tif")).mean() > 0.999


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_run_finds_its_recorded_unfamiliar_ground_and_suggests(tmp_path, version):
    stored = ROOT / "tests" / "stored" / f"format-{version}"
    pixels = read(stored / "synthetic_image.tif")
    elsewhere = write(tmp_path / "elsewhere.tif", pixels, transform=shifted(900, 0), names=BANDS, nodata=0)
    assert sum(landcover.suggest(stored / "run", elsewhere, tmp_path / "next.gpkg", count=4).reasons.values()) == 4
    made = landcover.predict(stored / "run", stored / "synthetic_image.tif", tmp_path / "map.tif", probabilities=True)
    if version < 5:
        assert made.unfamiliar_share is None and not (tmp_path / "map.unfamiliar.tif").exists()
    else:
        assert np.abs(read(tmp_path / "map.unfamiliar.tif") - read(stored / "map.unfamiliar.tif")).max() < 0.01


@pytest.mark.parametrize("version", [1, 4])
def test_training_goes_on_from_a_stored_run(tmp_path, version):
    stored = ROOT / "tests" / "stored" / f"format-{version}"
    image, labels = stored / "synthetic_image.tif", stored / "map.tif"
    later = landcover.train(image, labels, tmp_path / "run", from_run=stored / "run", steps=1, learning_rate=1e-6)
    assert later.moved["changed"] < 0.3 * later.moved["compared"]

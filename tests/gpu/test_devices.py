"""The training step on each device. Needs only torch and pytest: run with `pytest --noconftest tests/gpu`."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from landcover.losses import LOSSES, build_loss
from landcover.models.architecture import Architecture
from landcover.models.classifier import Classifier
from landcover.models.device import Hardware, choose_hardware
from landcover.models.table import Channels, network_for
from landcover.training.optimiser import schedule
from landcover.training.step import Trainer
from landcover.training.store import PixelArray
from landcover.training.tiles import Anchors, TileLoader

CUDA = [pytest.mark.cuda, pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")]
SIDE = 96


def make_trainer(hardware, loss="matrix", compile=False):
    torch.manual_seed(0)
    network = network_for(Architecture("compact"), Channels(1, 3))
    model = Classifier(network.build(3), Channels(1, 3), 3, [0] * 3, [1] * 3)
    model.brightness = 0.05
    return Trainer(model, build_loss(loss, 3), hardware, "muon", 0.01, compile)


def make_loader(device, keep_on_device):
    """Synthetic stripes, each brightest in the band of its class."""
    classes = (np.arange(SIDE * SIDE) // 8 % 3).astype(np.uint8)
    pixels, labels = PixelArray(SIDE * SIDE, np.float32, None, (3,)), PixelArray(SIDE * SIDE, np.uint8, None)
    pixels.write(0, np.eye(3)[classes] + np.random.default_rng(0).normal(0, 0.2, (SIDE * SIDE, 3)))
    labels.write(0, classes)
    anchors = Anchors(48 * SIDE + np.array([48, 56, 64]), np.full(3, SIDE), np.ones(3, int), np.ones(3, int))
    return TileLoader(pixels, labels, anchors, 16, 4, 0.5, [], torch.device(device), keep_on_device)


@pytest.mark.parametrize(
    ("device", "precision", "compile"),
    [
        ("cpu", "float32", False),
        ("cpu", "bfloat16", False),
        pytest.param("cpu", "float32", True, marks=pytest.mark.slow),
        *(pytest.param("cuda", precision, False, marks=CUDA) for precision in ("auto", "float16", "float32")),
        pytest.param("cuda", "auto", True, marks=CUDA),
    ],
)
def test_it_learns_and_reduced_precision_agrees_with_float32(device, precision, compile):
    hardware = choose_hardware(device, precision)
    trainer, loader = make_trainer(hardware, compile=compile), make_loader(device, precision == "auto")
    for step in range(50):
        trainer.step(*loader.batch([step], flip=True), schedule(step, 50))
    pixels, labels = loader.batch([99], flip=True)
    exact = trainer.model.eval()(pixels).argmax(1)
    with hardware.autocast():
        reduced = trainer.model(pixels).argmax(1)
    assert (exact == labels).float().mean() > 0.9
    assert (reduced == exact).float().mean() >= 0.995


@pytest.mark.parametrize("name", [pytest.param(name, marks=CUDA) for name in LOSSES if name != "ace"])
def test_losses_agree_with_the_cpu(name):
    logits, labels = torch.randn(2, 4, 8, 8), torch.randint(5, (2, 8, 8))
    on_cpu, on_gpu = build_loss(name, 4), build_loss(name, 4).cuda()
    assert_close(on_gpu(logits.cuda(), labels.cuda()).cpu(), on_cpu(logits, labels), atol=1e-4, rtol=1e-3)
    assert_close(on_gpu.cpu().state_dict(), on_cpu.state_dict(), atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("loss", [pytest.param(name, marks=CUDA) for name in ("matrix", "mpce")])
def test_a_step_never_waits_for_the_host(loss):
    trainer, loader = make_trainer(Hardware(torch.device("cuda"), torch.float32), loss), make_loader("cuda", True)
    trainer.step(*loader.batch([0], flip=True), 1.0)
    torch.cuda.set_sync_debug_mode("error")
    try:
        trainer.step(*loader.batch([1], flip=True), 1.0)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert trainer.loss_sum.isfinite()


def test_a_step_reads_no_value_from_the_model():
    """What can be proved without a card: tensors with no values get through a whole step."""

    class NoValues(Hardware):
        def autocast(self):
            return torch.enable_grad()  # the meta device has no autocast

    trainer = make_trainer(NoValues(torch.device("meta"), torch.float32))
    logits = trainer.step(
        torch.empty(4, 3, 16, 16, device="meta"), torch.empty(4, 16, 16, dtype=torch.uint8, device="meta"), 1.0
    )
    assert logits.shape == (4, 3, 16, 16) and logits.is_meta

"""The time of one training step on the best device present. Needs only torch and smp."""

import time
from argparse import Namespace
from collections.abc import Callable

import torch

from landcover.losses import build_loss
from landcover.models.architecture import Architecture
from landcover.models.classifier import Classifier
from landcover.models.device import Hardware, choose_hardware
from landcover.models.table import Channels, network_for
from landcover.training.step import Trainer

BANDS, CLASSES = 6, 6


def _median_seconds(steps: dict[str, Callable[[], object]], hardware: Hardware) -> dict[str, float]:
    """Contenders take turns, so that drift in the machine's speed hits all alike."""
    repeats, rounds = (20, 15) if hardware.device.type == "cuda" else (2, 12)
    times: dict[str, list[float]] = {name: [] for name in steps}
    for _ in range(rounds):
        for name, step in steps.items():
            started = time.perf_counter()
            for _ in range(repeats):
                step()
            if hardware.device.type != "cpu":
                torch.accelerator.synchronize()
            times[name].append((time.perf_counter() - started) / repeats)
    return {name: sorted(taken[2:])[len(taken) // 2 - 1] for name, taken in times.items()}


def _batch(count: int, side: int, hardware: Hardware) -> tuple[torch.Tensor, torch.Tensor]:
    return torch.randn(count, BANDS, side, side, device=hardware.device), torch.randint(
        CLASSES, (count, side, side), device=hardware.device
    )


def _ours(model: str, loss: str, hardware: Hardware, compile: bool = False) -> tuple[Callable[[], object], int]:
    inputs = Channels(1, BANDS)
    classifier = Classifier(
        network_for(Architecture(model), inputs).build(CLASSES), inputs, CLASSES, [0] * BANDS, [1] * BANDS
    )
    trainer = Trainer(
        classifier, build_loss(loss, CLASSES), hardware, "muon" if model == "compact" else "adamw", 0.002, compile
    )
    pixels, labels = _batch(32, 32, hardware) if model == "compact" else _batch(16, 64, hardware)
    pixels = pixels.contiguous(memory_format=torch.channels_last)
    return lambda: trainer.step(pixels, labels, 0.1), labels.numel()


def _peer(hardware: Hardware) -> tuple[Callable[[], object], int]:
    """The peer's bare step, without the cost of Lightning or of its loader."""
    network = network_for(Architecture("unet:resnet18"), Channels(1, BANDS)).build(CLASSES).to(hardware.device)
    optimiser = torch.optim.AdamW(network.parameters())
    pixels, labels = _batch(16, 64, hardware)

    def step() -> None:
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(network(pixels), labels).backward()
        optimiser.step()

    return step, labels.numel()


def steps(options: Namespace) -> None:
    hardware = choose_hardware(precision=options.precision)
    contenders = {f"compact, {loss}": _ours("compact", loss, hardware) for loss in ("ce", "matrix", "mpce")}
    contenders |= {
        "unet:resnet18, matrix": _ours("unet:resnet18", "matrix", hardware),
        "the peer's step": _peer(hardware),
    }
    if hardware.device.type == "cuda":
        contenders["compact, matrix, compiled"] = _ours("compact", "matrix", hardware, compile=True)
    print(hardware)
    for name, seconds in _median_seconds({name: step for name, (step, _) in contenders.items()}, hardware).items():
        print(f"| {name} | {1000 * seconds:.1f} ms | {contenders[name][1] / seconds / 1e6:.2f} Mpx/s |")

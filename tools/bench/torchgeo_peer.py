"""The TorchGeo peer, set up as its tutorials do.

torchgeo_peer.py train IMAGE LABELS MODEL [STEPS]
torchgeo_peer.py predict MODEL IMAGE MAP
"""

import sys
from typing import Any

import lightning
import numpy as np
import rasterio
import torch
from torch.utils.data import DataLoader
from torchgeo.datasets import RasterDataset, stack_samples
from torchgeo.samplers import GridGeoSampler, RandomGeoSampler
from torchgeo.trainers import SemanticSegmentationTask

BATCH, CLASSES = 16, 8


class Labels(RasterDataset):  # type: ignore[misc]
    is_image = False


class Task(SemanticSegmentationTask):  # type: ignore[misc]
    def configure_optimizers(self) -> Any:
        optimiser = torch.optim.AdamW(self.parameters())
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, total_steps=self.trainer.max_steps)
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}


def make_task(bands: int, pretrained: bool) -> Any:
    return Task(
        model="unet",
        backbone="tu-resnet18",
        weights=pretrained or None,
        in_channels=bands,
        task="multiclass",
        num_classes=CLASSES,
        ignore_index=0,
    )


def standardise(pixels: torch.Tensor, moments: torch.Tensor) -> torch.Tensor:
    return torch.where(pixels == 0, 0, (pixels - moments[0, :, None, None]) / moments[1, :, None, None])


def train(image: str, labels: str, model: str, steps: str = "1200") -> None:
    lightning.seed_everything(0)
    with rasterio.open(image) as raster:
        values = raster.read(masked=True).reshape(raster.count, -1)
    moments = torch.tensor(np.array([values.mean(axis=1), values.std(axis=1)])).float()

    def collate(samples: Any) -> dict[str, torch.Tensor]:
        batch = stack_samples(samples)
        axes = [axis for axis in (-1, -2) if torch.rand(()) < 0.5]
        return {"image": standardise(batch["image"], moments).flip(axes), "mask": batch["mask"].flip(axes)}

    dataset = RasterDataset(image) & Labels(labels)
    loader = DataLoader(dataset, BATCH, sampler=RandomGeoSampler(dataset, 64, BATCH * int(steps)), collate_fn=collate)
    task = make_task(len(values), pretrained=True)
    lightning.Trainer(
        max_steps=int(steps),
        devices=1,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        limit_val_batches=0,
    ).fit(task, loader)
    torch.save({"weights": task.state_dict(), "moments": moments}, model)


@torch.inference_mode()
def predict(model: str, image: str, out: str) -> None:
    stored, device = torch.load(model, weights_only=True), "cuda" if torch.cuda.is_available() else "cpu"
    task = make_task(stored["moments"].shape[1], pretrained=False)
    task.load_state_dict(stored["weights"])
    task.eval().to(device)
    with rasterio.open(image) as raster:
        transform, crs, (height, width) = raster.transform, raster.crs, raster.shape
    dataset = RasterDataset(image)
    queries = list(GridGeoSampler(dataset, 256, 224))
    sums = np.zeros((CLASSES, height + 512, width + 512), np.float32)  # tiles may overhang every edge
    for at, batch in enumerate(DataLoader(dataset, 4, sampler=queries, collate_fn=stack_samples)):
        shares = task(standardise(batch["image"], stored["moments"]).to(device)).softmax(1).cpu().numpy()
        for tile, (x, y, *_) in zip(shares, queries[4 * at :], strict=False):
            col, row = (round(edge) + 256 for edge in ~transform @ (x.start, y.stop))
            sums[:, row : row + 256, col : col + 256] += tile
    with rasterio.open(
        out, "w", "COG", width, height, 1, crs, transform, "uint8", compress="deflate", overview_resampling="nearest"
    ) as raster:
        raster.write(sums[1:, 256:-256, 256:-256].argmax(axis=0).astype(np.uint8) + 1, 1)


if __name__ == "__main__":
    commands: dict[str, Any] = {"train": train, "predict": predict}
    commands[sys.argv[1]](*sys.argv[2:])

"""The random-forest peer.

forest_peer.py train IMAGE LABELS MODEL [SEED]
forest_peer.py predict MODEL IMAGE MAP
"""

import sys
from typing import Any

import joblib
import numpy as np
import rasterio
from sklearn.ensemble import RandomForestClassifier


def train(image: str, labels: str, model: str, seed: str = "0") -> None:
    with rasterio.open(image) as pixels, rasterio.open(labels) as classes:
        values, truth = pixels.read(), classes.read(1)
    rows, cols = np.random.default_rng(int(seed)).permutation(np.argwhere((truth > 0) & values.all(axis=0)))[:100_000].T
    forest = RandomForestClassifier(100, min_samples_leaf=3, n_jobs=-1, random_state=int(seed))
    joblib.dump(forest.fit(values[:, rows, cols].T, truth[rows, cols]), model)


def predict(model: str, image: str, out: str) -> None:
    forest = joblib.load(model)
    with rasterio.open(image) as source:
        mapped = np.zeros(source.shape, np.uint8)
        for top in range(0, source.height, 256):
            values = source.read(window=((top, min(top + 256, source.height)), (0, source.width)))
            if (valid := values.all(axis=0)).any():
                mapped[top : top + 256][valid] = forest.predict(values[:, valid].T)
        with rasterio.open(
            out,
            "w",
            "COG",
            source.width,
            source.height,
            1,
            source.crs,
            source.transform,
            "uint8",
            0,
            compress="deflate",
            overview_resampling="nearest",
        ) as raster:
            raster.write(mapped, 1)


if __name__ == "__main__":
    commands: dict[str, Any] = {"train": train, "predict": predict}
    commands[sys.argv[1]](*sys.argv[2:])

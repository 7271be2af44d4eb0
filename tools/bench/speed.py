"""Whole processes, one after another on the same cores."""

import shutil
from argparse import Namespace
from pathlib import Path

import geopandas
import numpy as np
import rasterio
import rasterio.shutil
import shapely
from rasterio.vrt import WarpedVRT

from bench.harness import Cost, landcover, mirror, peer, read, show, stack, timed
from bench.scoring import figures, score_map


def _ratio(theirs: Cost, ours: Cost) -> str:
    return f"{theirs.seconds / ours.seconds:.1f} times"


def _prepare(options: Namespace) -> tuple[Path, Path, Path]:
    scene = options.data / "zion"
    return stack(scene / "image", options.work / "zion.tif"), scene / "train.tif", options.work


def peers(options: Namespace) -> None:
    """Training on Zion, and mapping it mirrored out to 25 megapixels."""
    image, labels, work = _prepare(options)
    large, test = mirror(image, work / "zion-25.tif", 25), labels.with_name("test.tif")
    precision = ["--precision", options.precision]
    (work / "precision.yaml").write_text(f"precision: {options.precision}")

    def train(name: str, *more: object) -> tuple[Cost, float]:
        cost = landcover(
            "train",
            "--config",
            work / "precision.yaml",
            "--image",
            image,
            "--labels",
            labels,
            "--out",
            work / name,
            *more,
        )
        landcover("predict", work / name, "--image", image, "--out", work / "map.tif", *precision)
        return cost, figures(score_map(work / "map.tif", test)).mean_iou

    show("job", "landcover", "peer", "ratio")
    ours, our_iou = train("default")
    theirs = peer("torchgeo", "train", image, labels, work / "peer.pt")
    peer("torchgeo", "predict", work / "peer.pt", image, work / "peer.tif")
    their_scores = figures(score_map(work / "peer.tif", test))
    show("train", f"{ours}, mean IoU {our_iou:.3f}", f"TorchGeo {theirs}, {their_scores}", _ratio(theirs, ours))
    for steps in (20, 40, 80, 160, 320, 640):
        ours, our_iou = train("short", "--steps", steps)
        if our_iou >= their_scores.mean_iou:
            show("reach the peer's mean IoU", f"{ours}, {steps} steps, {our_iou:.3f}", theirs, _ratio(theirs, ours))
            break
    else:
        show("reach the peer's mean IoU", "not reached", theirs, "")
    train("unet", "--model", "unet:resnet18", "--steps", 6)  # the weights do not change the speed
    peer("forest", "train", image, labels, work / "forest.joblib")
    default, unet = (
        landcover("predict", work / name, "--image", large, "--out", work / "map.tif", *precision)
        for name in ("default", "unet")
    )
    torchgeo = peer("torchgeo", "predict", work / "peer.pt", large, work / "peer.tif")
    show("map 25 Mpx", default, f"TorchGeo {torchgeo}", _ratio(torchgeo, default))
    show("the same with unet:resnet18", unet, f"TorchGeo {torchgeo}", _ratio(torchgeo, unet))
    forest = peer("forest", "predict", work / "forest.joblib", large, work / "peer.tif")
    show("map 25 Mpx", default, f"forest {forest}", _ratio(forest, default))


def _any_run(image: Path, labels: Path, work: Path) -> Path:
    if not (work / "default").exists():
        landcover("train", "--image", image, "--labels", labels, "--out", work / "default", "--steps", 100)
    return work / "default"


def scale(options: Namespace) -> None:
    """25 against 250 megapixels."""
    image, labels, work = _prepare(options)
    run = _any_run(image, labels, work)
    show("megapixels", "predict", "reading and writing alone", "report")
    for size in (25, 250):
        large, truth = (
            mirror(image, work / f"zion-{size}.tif", size),
            mirror(labels.with_name("test.tif"), work / f"test-{size}.tif", size),
        )
        mapping = landcover("predict", run, "--image", large, "--out", work / "map.tif")
        copying = timed([Path(__file__).with_name("read_and_write.py"), large, work / "map.tif", work / "copy.tif"])
        show(
            size,
            mapping,
            copying,
            landcover("report", work / "map.tif", "--reference", truth, "--out", work / "report"),
        )


def commands(options: Namespace) -> None:
    """Every other command, and awkward inputs, at 25 megapixels."""
    image, labels, work = _prepare(options)
    run, large = _any_run(image, labels, work), mirror(image, work / "zion-25.tif", 25)
    truth, made = mirror(labels, work / "train-25.tif", 25), work / "map.tif"
    striped = mirror(image, work / "striped-25.tif", 25, tiled=False)
    tiles, warped, polygons = _awkward_inputs(large, truth, work)
    show("job", "cost")
    show("--help", timed(["-m", "landcover", "--help"]))
    show("a mistake in the arguments", timed(["-m", "landcover", "train", "--stpes", 3], expect=2))
    show(
        "a path that does not exist",
        timed(["-m", "landcover", "train", "--image", "a", "--labels", "b", "--out", work / "c"], expect=2),
    )
    in_python = f"import landcover; landcover.predict({str(run)!r}, {str(large)!r}, {str(made)!r}, overwrite=True)"
    show("predict, from Python", timed(["-c", in_python]))
    jobs: dict[str, list[object]] = {
        "inspect Zion (1.6 Mpx)": ["inspect", "--image", image, "--labels", labels, "--out", work / "look.png"],
        "predict Zion (1.6 Mpx)": ["predict", run, "--image", image, "--out", work / "small.tif"],
        "report Zion (1.6 Mpx)": [
            "report",
            work / "small.tif",
            "--reference",
            labels.with_name("test.tif"),
            "--out",
            work / "report",
        ],
        "inspect": ["inspect", "--image", large, "--labels", truth, "--out", work / "look.png"],
        "predict, striped file": ["predict", run, "--image", striped, "--out", work / "other.tif"],
        "predict, 400 tiles": ["predict", run, "--image", tiles, "--out", work / "other.tif"],
        "predict --probabilities": ["predict", run, "--image", large, "--out", work / "other.tif", "--probabilities"],
        "report, reference in another CRS": ["report", made, "--reference", warped, "--out", work / "report"],
        "report, 100,000 polygons": ["report", made, "--reference", polygons, "--out", work / "report"],
        "train, one step": ["train", "--image", large, "--labels", truth, "--out", work / "short", "--steps", 1],
        "sample": ["sample", made, "--out", work / "points.gpkg"],
        "change": ["change", made, work / "other.tif", "--out", work / "change"],
        "export": ["export", run, "--out", work / "model.onnx"],
    }
    for name, arguments in jobs.items():
        show(name, landcover(*arguments))


def _awkward_inputs(large: Path, truth: Path, work: Path) -> tuple[Path, Path, Path]:
    tiles, warped, polygons = work / "tiles", work / "albers.tif", work / "polygons.gpkg"
    if polygons.exists():
        return tiles, warped, polygons
    shutil.rmtree(tiles, ignore_errors=True)
    tiles.mkdir()
    with rasterio.open(large) as source:
        for top, left in 250 * np.array(list(np.ndindex(20, 20))):
            window = ((top, top + 250), (left, left + 250))
            with rasterio.open(
                tiles / f"{top}_{left}.tif",
                "w",
                **source.profile | {"width": 250, "height": 250, "transform": source.window_transform(window)},
            ) as tile:
                tile.write(source.read(window=window))
    with rasterio.open(truth) as source, WarpedVRT(source, crs="EPSG:5070") as albers:
        rasterio.shutil.copy(albers, warped, compress="deflate", tiled=True)
        classes = read(truth)
        rows, cols = np.random.default_rng(0).permutation(np.argwhere(~classes.mask[::14, ::14]) * 14 + 0.5)[:100_000].T
        rows, cols = np.resize(rows, 100_000), np.resize(cols, 100_000) + (np.arange(100_000) >= len(cols)) * 7
        circles = shapely.buffer(shapely.points(*(source.transform @ (cols, rows))), 90, quad_segs=4)
        names = classes.filled(3)[rows.astype(int), cols.astype(int).clip(0, 4999)]
        geopandas.GeoDataFrame({"label": names}, geometry=circles, crs=source.crs).to_file(polygons)
    return tiles, warped, polygons

"""Real kills, a real limit on disk, and several real processes."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import psutil
import pytest
from numpy.testing import assert_array_equal

import landcover
from tests.support.polygons import draw_squares, write_squares
from tests.support.programs import LANDCOVER, ROOT, cli, free_port, listening, program, wait_until
from tests.support.synthetic import read, synthetic_classes, synthetic_image, write

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals and limits")]


def start(*arguments, **options):
    # A shell's background job inherits an ignored Ctrl-C.
    listen = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    return subprocess.Popen(
        [*LANDCOVER, *map(str, arguments)],
        stderr=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        text=True,
        **listen,
        **options,
    )


@pytest.fixture(scope="module")
def large(run, tmp_path_factory):
    """Sixteen chunks of imagery, and their map from one unbroken process."""
    folder = tmp_path_factory.mktemp("large")
    image = write(
        folder / "image.tif",
        np.tile(synthetic_image(synthetic_classes(1024, 1024), noise=400), (1, 8, 1)),
        tiled=True,
        compress="lzw",
    )
    return image, read(landcover.predict(run, image, folder / "map.tif").path)


def test_training_ends_the_same_after_kills(synthetic, tmp_path):
    (tmp_path / "job.yaml").write_text("batch_size: 4\nsteps: 120\nlast_fit: true\naugment: [GaussNoise]")
    job = [
        "train",
        "--config",
        tmp_path / "job.yaml",
        "--image",
        synthetic.image,
        "--labels",
        synthetic.labels,
        "--device",
        "cpu",
        "--out",
    ]
    cli(*job, tmp_path / "unbroken")
    for blow, step in ((signal.SIGKILL, 40), (signal.SIGINT, 80), (signal.SIGKILL, 120)):
        with start(*job, tmp_path / "broken") as process:
            next(line for line in process.stderr if line.startswith(f"Step {step} "))
            process.send_signal(blow)
            assert "Traceback" not in process.stderr.read()
        assert process.returncode != 0 and not (tmp_path / "broken").exists()
    assert "other settings" in cli(*job, tmp_path / "broken", "--seed", 1, expect=2).stderr
    assert re.search("Resuming from step 1[0-9][0-9]", cli(*job, tmp_path / "broken", "--resume").stderr)
    for name in ("weights.safetensors", "history.json"):
        assert (tmp_path / "broken" / name).read_bytes() == (tmp_path / "unbroken" / name).read_bytes()
    assert not list(tmp_path.glob("*.partial"))


@pytest.mark.parametrize("blow", [signal.SIGINT, getattr(signal, "SIGKILL", None)])
def test_mapping_resumes_and_spares_the_previous_map(run, mapped, large, tmp_path, blow):
    job = ["predict", run.folder, "--image", large[0], "--out", tmp_path / "map.tif", "--overwrite"]
    previous = shutil.copyfile(mapped, tmp_path / "map.tif").read_bytes()
    with start(*job) as process:
        wait_until(lambda: len(list(tmp_path.rglob("[0-9]*.tif"))) >= 3)
        process.send_signal(signal.SIGSTOP)
        assert "another process is writing" in cli(*job, expect=2).stderr
        process.send_signal(blow)
        process.send_signal(signal.SIGCONT)
        assert "Traceback" not in process.stderr.read()
    assert (tmp_path / "map.tif").read_bytes() == previous
    assert 3 <= int(re.search(r"Resuming: (\d+) of 16", cli(*job).stderr)[1]) < 16
    assert_array_equal(read(tmp_path / "map.tif"), large[1])


@pytest.mark.parametrize("room", [20_000, 600_000])
def test_a_full_disk_leaves_no_half_written_map(run, large, tmp_path, room):
    import resource

    job = ["predict", run.folder, "--image", large[0], "--out", tmp_path / "map.tif"]
    full = cli(*job, expect=2, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    assert "cannot write" in full.stderr and not (tmp_path / "map.tif").exists()
    cli(*job, "--resume")
    assert_array_equal(read(tmp_path / "map.tif"), large[1])


def test_a_cluster_gives_the_same_map_though_a_worker_dies(run, large, tmp_path):
    port = free_port()
    address, quiet = (
        f"tcp://127.0.0.1:{port}",
        {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": tmp_path},
    )
    scheduler = [
        "scheduler",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    ]
    worker = [
        "worker",
        address,
        "--host",
        "127.0.0.1",
        "--nthreads",
        "1",
        "--no-nanny",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    ]
    with ExitStack() as stack:
        processes = [
            stack.enter_context(subprocess.Popen([program("dask"), *words], **quiet))
            for words in (scheduler, worker, worker)
        ]
        for process in processes:
            stack.callback(process.kill)
        wait_until(
            lambda: (
                listening(port)
                and all(
                    any(link.raddr and link.raddr.port == port for link in psutil.Process(each.pid).net_connections())
                    for each in processes[1:]
                )
            )
        )
        with start(
            "predict", run.folder, "--image", large[0], "--out", tmp_path / "map.tif", "--scheduler", address
        ) as client:
            wait_until(lambda: len(list(tmp_path.rglob("[0-9]*.tif"))) >= 3 or client.poll() is not None)
            processes[1].kill()
            messages = client.stderr.read()
    assert client.returncode == 0 and "on 2 workers" in messages, messages
    assert_array_equal(read(tmp_path / "map.tif"), large[1])


def train_in_two_processes(image, labels, tmp_path):
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={free_port()}",
    ]
    job = ["train", "--image", image, "--labels", labels, "--out", tmp_path / "run", "--steps", "36", "--device", "cpu"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    done = subprocess.run(
        [*launch, ROOT / "tests" / "support" / "record_rank.py", *job],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
        timeout=400,
    )
    assert done.returncode == 0, done.stderr
    first, second = (json.loads((tmp_path / f"rank-{rank}.json").read_text()) for rank in (0, 1))
    return done, first, second


def test_two_training_processes_share_costs_and_count_each_pixel_once(tmp_path):
    classes = synthetic_classes(300, 600)
    image, labels = write(tmp_path / "image.tif", synthetic_image(classes)), write(tmp_path / "labels.tif", classes)
    done, first, second = train_in_two_processes(image, labels, tmp_path)
    assert first["costs"] == second["costs"] and not np.allclose(first["costs"], 1)
    assert first["weights"] == second["weights"]
    assert first["last_labels"] != second["last_labels"]
    assert first["windows"] and second["windows"]
    metrics = json.loads((tmp_path / "run" / "report" / "metrics.json").read_text())
    history = json.loads((tmp_path / "run" / "history.json").read_text())["history"]
    assert {entry["validation_pixels"] for entry in history} == {metrics["pixels"]["scored"]}
    assert max(entry["mean_iou"] for entry in history) == pytest.approx(metrics["mean_iou"], abs=0.002)
    assert metrics["overall_accuracy"] > 0.9 and done.stdout.count("Validation report") == 1


def test_two_training_processes_share_a_committee(tmp_path):
    classes = synthetic_classes(160, 192, seed=3)
    image = write(tmp_path / "image.tif", synthetic_image(classes))
    done, first, second = train_in_two_processes(
        image, write_squares(tmp_path / "few.gpkg", draw_squares(classes)), tmp_path
    )
    assert first["weights"] == second["weights"] and done.stdout.count("Cross-validation") == 1
    folds = json.loads((tmp_path / "run" / "report" / "metrics.json").read_text())["cross_validation"]
    assert folds["features"] == 30 and folds["right"] >= 27

"""Running the command line, QGIS and other real programs."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LANDCOVER = [sys.executable, "-m", "landcover"]
QGIS_PYTHONS = {"debian": "/usr/bin/python3", "current": os.environ.get("LANDCOVER_QGIS_PYTHON", "")}
QGIS_VERSIONS = ["debian", pytest.param("current", marks=pytest.mark.slow)]


def missing(reason):
    """Skip on a user's machine; CI must have everything."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def cli(*arguments, expect=0, **options):
    done = subprocess.run([*LANDCOVER, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == expect, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    assert "Warning:" not in done.stderr, "a library's warning reached the user"
    return done


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def program(name):
    return shutil.which(name, path=str(Path(sys.executable).parent))


def open_in_qgis(source, pictures, version="debian"):
    pictures.mkdir(exist_ok=True)
    return json.loads(run_in_qgis("qgis_probe.py", [source, pictures], version).splitlines()[-1])


def run_in_qgis(script, arguments, version="debian"):
    """Returns what a script of this folder prints."""
    python, environment = _qgis(version)
    command = [python, str(Path(__file__).with_name(script)), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=300)
    if "No module named 'qgis'" in done.stderr:
        missing(f"{python} has no QGIS; see docs/development.md")
    assert done.stdout, done.stderr
    return done.stdout


def run_in_qgis_window(script, project, profile, version="debian", **variables):
    python, environment = _qgis(version)
    if not (qgis := Path(python).with_name("qgis")).exists() or not shutil.which("xvfb-run"):
        missing("no QGIS desktop, or no Xvfb; see docs/development.md")
    screen = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1400x900x24", "timeout", "90"]
    options = ["--nologo", "--noversioncheck", "--noplugins", "--profiles-path", profile]
    command = [*screen, qgis, *options, "--project", project, "--code", Path(__file__).with_name(script)]
    environment |= {"QT_QPA_PLATFORM": "xcb", "PATH": f"{qgis.parent}:{environment['PATH']}", **variables}
    return subprocess.run(command, capture_output=True, text=True, env=environment).stderr


def _qgis(version):
    python = QGIS_PYTHONS[version]
    if not python or not Path(python).exists():
        missing(f"no {version} QGIS; see docs/development.md")
    environment = {
        key: value for key, value in os.environ.items() if not key.startswith(("QT_", "GDAL", "PROJ", "PYTHON"))
    }
    environment["QT_QPA_PLATFORM"] = "offscreen"
    if version == "current":
        share = Path(python).parents[1] / "share"
        environment |= {
            "PYTHONPATH": f"{share}/qgis/python",
            "QGIS_PREFIX_PATH": str(share.parent),
            "PROJ_DATA": f"{share}/proj",
            "GDAL_DATA": f"{share}/gdal",
        }
    return python, environment

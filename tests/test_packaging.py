import os
import subprocess
import sys
import zipfile

import pytest

from tests.support.programs import ROOT


@pytest.mark.slow
def test_the_wheel_alone_runs_the_demo(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert sum(entry.file_size for entry in wheel.infolist() if "/data/" in entry.filename) < 1.5e6
        wheel.extractall(tmp_path / "site")
    script = "import landcover; assert 'site' in landcover.__file__; landcover.demo(steps=6)"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)
    for name in ("report/report.qgz", "configs/eastern_nc.yaml", "data/README.md"):
        assert (tmp_path / "landcover-demo" / name).is_file()

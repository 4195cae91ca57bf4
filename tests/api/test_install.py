"""The built wheel, used from outside the checkout."""

import os
import subprocess
import sys
import zipfile

from conftest import ROOT
from support import load

from greycard.estimators import registry


def test_the_wheel_holds_everything_and_does_the_main_job(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    weights = [f"weights/{method}.safetensors" for method in registry.TRAINED]
    for name in ("py.typed", "report/page/viewer.js", *weights):
        assert (tmp_path / "site" / "greycard" / name).is_file()
    script = "import greycard.cli; assert 'site/greycard' in greycard.__file__; greycard.cli.main()"
    command = [sys.executable, "-c", script, "correct", ROOT / "examples" / "synthetic.dng", "-o", "out"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path / "site")}, check=True)
    assert load(tmp_path / "out" / "synthetic.jpg").shape == (400, 600, 3)


def test_a_missing_extra_is_one_line_with_the_install_command(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    assert run("video", "in.mp4", "-o", "out.mp4", status=1).stderr.endswith("pip install 'greycard[video]'\n")

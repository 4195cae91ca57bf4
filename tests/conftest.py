import os
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from make_synthetic_raw import MATRIX, light_of, sensor_data, write_dng

import greycard
import greycard.render.compiled  # So no picture is corrected without its loop, which would differ by a level.
from greycard.cli import cli

ROOT = Path(__file__).parent.parent
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("OMP_NUM_THREADS", "1")  # The tests run one to a core.


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("GREYCARD_DATA", ROOT.parent / "shared" / "data")).absolute()
    if not folder.is_dir():
        reason = f"the real data is not at {folder}; point GREYCARD_DATA at it"
        (pytest.fail if os.environ.get("GREYCARD_REQUIRE_ALL") else pytest.skip)(reason)
    return folder


@pytest.fixture(scope="session")
def camera():
    return greycard.Camera("greycard", "Synthetic", MATRIX)


@pytest.fixture(scope="session")
def warm():
    return light_of(3200)


@pytest.fixture(scope="session")
def linear(warm):
    """The synthetic still life under the warm light, as sensor data."""
    pixels = (0.9 * sensor_data(warm, 200, 300)).clip(0, 0.95).astype(np.float32)
    pixels.flags.writeable = False
    return pixels


@pytest.fixture(scope="session")
def photo():
    """The same scene as an sRGB photo whose camera was set to daylight."""
    pixels = greycard.correct(ROOT / "examples" / "synthetic.dng", strength=0)[::2, ::2].copy()
    pixels.flags.writeable = False
    return pixels


@pytest.fixture
def dng(tmp_path, linear):
    write_dng(tmp_path / "still.dng", linear)
    return tmp_path / "still.dng"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run the command in an empty folder, and check its exit status. A traceback fails the test."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        result = CliRunner().invoke(cli, [str(argument) for argument in arguments], catch_exceptions=False)
        assert result.exit_code == status, result.stderr
        return result

    return run

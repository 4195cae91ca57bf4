"""What a new process compiles, and what it does without."""

import os
import subprocess
import sys

import numpy as np
import pytest
from support import save

import greycard

CORRECT_BOTH_WAYS = """
import numpy as np, greycard
import greycard.render.compiled
from greycard.kernels.rgb import correct_bytes
pixels = np.full((8, 8, 3), 100, np.uint8)
greycard.correct(pixels, (1.3, 1, 0.6))
pixels.flags.writeable = False
greycard.correct(pixels, (1.3, 1, 0.6))
print(len(correct_bytes.stats.cache_hits), len(correct_bytes.stats.cache_misses))
"""
WITHOUT_ROOTS_RIGHTS = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []


def printed(program, *arguments, prefix=(), **variables):
    command = [*prefix, sys.executable, "-c", program, *map(str, arguments)]
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout.split()


def test_one_compilation_is_used_even_from_a_read_only_cache(tmp_path):
    assert printed(CORRECT_BOTH_WAYS, NUMBA_CACHE_DIR=tmp_path) == ["0", "1"]
    folders = [tmp_path, *(path for path in tmp_path.iterdir() if path.is_dir())]
    for folder in folders:
        folder.chmod(0o555)
    program = CORRECT_BOTH_WAYS + "import os, sys; print(os.access(sys.argv[1], os.W_OK))"
    found = printed(program, folders[-1], prefix=WITHOUT_ROOTS_RIGHTS, NUMBA_CACHE_DIR=tmp_path)
    assert found == ["1", "0", "False"]
    for folder in folders:
        folder.chmod(0o755)


def test_the_compiler_can_be_switched_off(tmp_path, photo):
    np.save(path := tmp_path / "pixels.npy", photo[::4, ::4])
    expected = greycard.correct(np.load(path))
    program = "import sys, numpy as np, greycard; np.save(sys.argv[1], greycard.correct(np.load(sys.argv[1])))"
    printed(program, path, NUMBA_DISABLE_JIT=1)
    assert np.abs(np.load(path).astype(int) - expected).max() <= 1


def test_floats_are_corrected_without_the_compiler():
    program = (
        "import sys, numpy as np, greycard;"
        "greycard.correct(np.full((4, 4, 3), 0.5), (1.3, 1, 0.6), encoding='srgb');"
        "print('numba' in sys.modules)"
    )
    assert printed(program) == ["False"]


def test_compiled_loops_are_loaded_without_the_compiler(tmp_path, photo):
    save(path := tmp_path / "photo.png", photo)
    program = """
import sys, numpy as np, greycard
pixels = greycard.correct(sys.argv[1], (1.3, 1, 0.6), size=200)
print(greycard.correct(pixels / np.float16(255), (1.3, 1, 0.6), encoding="hlg").sum(dtype=float))
print(greycard.correct(pixels[:90, :90, 0], (1.3, 1, 0.6), layout="nv12").sum(), "numba.np.linalg" in sys.modules)
print(greycard.estimate(pixels, method="grey-edge-1").illuminant[0])
"""
    first, second = (printed(program, path) for _ in range(2))
    assert second == [*first[:2], "False", first[3]]


@pytest.mark.parametrize("damaged", ["*.nbi", "*.nbc"])
def test_a_damaged_cache_is_compiled_again_and_mended(tmp_path, damaged):
    printed(CORRECT_BOTH_WAYS, NUMBA_CACHE_DIR=tmp_path)
    for path in tmp_path.rglob(damaged):
        path.write_bytes(path.read_bytes()[:40])
    assert printed(CORRECT_BOTH_WAYS, NUMBA_CACHE_DIR=tmp_path) == ["0", "1"]
    assert printed(CORRECT_BOTH_WAYS, NUMBA_CACHE_DIR=tmp_path) == ["1", "0"]


LIVE = """
import os, sys, numpy as np, greycard
pixels = np.random.default_rng(0).integers(256, size=(120, 160, 3), dtype=np.uint8)
first = greycard.correct(pixels, (1.3, 1, 0.6))
print("numba" in sys.modules)
greycard.correct(pixels, (1, 1, 1))
if (child := os.fork()) == 0:
    os._exit(int(abs(greycard.correct(pixels, (1.3, 1, 0.6)).astype(int) - first).max()))
from greycard.kernels.rgb import correct_bytes
print(len(correct_bytes.signatures), os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) <= 1, sys.getswitchinterval())
"""


def test_a_first_small_picture_needs_no_compiler_and_a_fork_beside_one_works(tmp_path):
    assert printed(LIVE, NUMBA_CACHE_DIR=tmp_path) == ["False", "1", "True", "0.005"]

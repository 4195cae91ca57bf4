"""One kernel serves every type and order of channels, and fills `out` without a frame of its own."""

import tracemalloc

import numpy as np
import pytest
import tifffile
import torch
from PIL import Image as Pil

import greycard
from greycard.core.arrays import shrunk_shape
from greycard.kernels.halves import narrow, widen
from greycard.render.correction import Correction
from greycard.render.shrinking import shrunk_smoothly

LIGHT = np.array([1.3, 1, 0.7])
SIGNAL = np.random.default_rng(0).random((130, 170, 4))


def test_every_half_is_read_and_written_as_numpy_does():
    halves = np.arange(2**16, dtype=np.uint16)
    widen(halves, singles := np.empty(len(halves), np.float32))
    np.testing.assert_array_equal(singles, halves.view(np.float16).astype(np.float32))
    values = np.append(singles, np.float32(np.random.default_rng(0).normal(size=3000) * np.geomspace(1e-8, 1e5, 3000)))
    narrow(values, halves := np.empty(len(values), np.uint16))
    with np.errstate(over="ignore", invalid="ignore"):
        np.testing.assert_array_equal(halves.view(np.float16), values.astype(np.float16))


@pytest.mark.parametrize(("layout", "channels"), [("hwc", 3), ("hwc", 4), ("chw", 4)])
@pytest.mark.parametrize(
    ("dtype", "encoding", "white"),
    [
        ("uint8", "srgb", 255),
        ("uint16", "pq", 65535),
        ("float16", "srgb", 1),
        ("float32", "hlg", 1),
        ("float32", "linear", 3),
    ],
)
def test_the_kernel_agrees_with_the_definition(layout, channels, dtype, encoding, white):
    pixels, top = (SIGNAL[..., :channels] * white).astype(dtype), white if "int" in dtype else 1
    wanted = Correction.for_image(greycard.Image(pixels, encoding=encoding), LIGHT).of_signal(
        pixels[..., :3] / np.float64(top)
    )
    if "float" in dtype:
        pixels[0, 0, :3] = wanted[0, 0] = 0.5, np.nan, -np.inf
    given = pixels if layout == "hwc" else pixels.transpose(2, 0, 1).copy()
    apart = greycard.correct(given, LIGHT, encoding=encoding, layout=layout)
    in_place = greycard.correct(own := given.copy(), LIGHT, encoding=encoding, layout=layout, out=own)
    for result in (apart, in_place):
        found = result if layout == "hwc" else result.transpose(1, 2, 0)
        np.testing.assert_allclose(found[..., :3] / np.float64(top), wanted, atol=0.003)
        assert np.array_equal(found[..., 3:], pixels[..., 3:])


@pytest.mark.parametrize(
    ("shape", "dtype", "options"),
    [
        ((1200, 1600, 3), "uint8", {}),
        ((3, 1200, 1600), "float32", {"layout": "chw", "encoding": "srgb"}),
        ((1800, 1600), "uint8", {"layout": "nv12"}),
        ((1200, 1600), "uint16", {"layout": "rggb"}),
        ((4, 600, 800, 3), "uint8", {}),
    ],
)
def test_out_allocates_no_frame(shape, dtype, options):
    frame = (np.random.default_rng(0).random(shape) * (1 if dtype == "float32" else 200)).astype(dtype)
    wanted = greycard.correct(frame, LIGHT, **options)
    for out in (np.empty_like(frame), frame):
        greycard.correct(spare := frame.copy(), LIGHT, out=spare, **options)  # Compiling allocates.
        tracemalloc.start()
        greycard.correct(frame, LIGHT, out=out, **options)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < frame.nbytes / 5
        assert np.abs(out.astype(float) - wanted).max() <= (dtype == "uint8")


def test_an_out_that_overlaps_its_source_in_part_is_right(photo):
    rows = np.vstack([photo, photo[:5]])
    assert np.array_equal(greycard.correct(rows[:-5], LIGHT, out=rows[5:]), greycard.correct(photo, LIGHT))


@pytest.mark.parametrize(("compression", "written"), [(None, 1), ("zlib", 8)])
def test_a_tiff_is_compressed_only_if_it_came_so(tmp_path, photo, compression, written):
    tifffile.imwrite(tmp_path / "in.tif", photo, compression=compression)
    pixels = greycard.correct(tmp_path / "in.tif", LIGHT, output=tmp_path / "out.tif")
    with tifffile.TiffFile(tmp_path / "out.tif") as file:
        assert file.pages[0].compression == written
        assert np.array_equal(file.asarray(), pixels)


def test_a_tensor_that_cannot_be_filled_is_refused(photo):
    with pytest.raises(greycard.InputError, match="cannot be written"):
        greycard.correct(torch.tensor(photo), LIGHT, out=torch.zeros(3, dtype=torch.uint8).expand(photo.shape))


@pytest.mark.parametrize("size", [1, 7, 333, 1399])
def test_shrinking_agrees_with_pillows_bicubic(size):
    values = np.random.default_rng(size).random((900, 1400, 2), np.float32)
    height, width = shrunk_shape(values.shape, size)
    wanted = [Pil.fromarray(values[..., n]).resize((width, height), Pil.Resampling.BICUBIC) for n in range(2)]
    np.testing.assert_allclose(shrunk_smoothly(values, (height, width)), np.dstack(wanted), atol=1e-4)


def test_shrinking_to_a_dot_holds_only_a_few_rows_as_floats():
    pixels = np.full((4000, 200, 3), 7, np.uint8)
    shrunk_smoothly(pixels[:9], (1, 1))  # Compiling allocates.
    tracemalloc.start()
    dot = shrunk_smoothly(pixels, (1, 1))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert dot == pytest.approx(7, rel=1e-4)
    assert peak < pixels.nbytes


def test_a_missing_alpha_does_not_spread_in_shrinking(tmp_path):
    pixels = np.full((40, 40, 4), 0.5, np.float32)
    pixels[20, 20, 3] = np.nan
    tifffile.imwrite(tmp_path / "in.tif", pixels, photometric="rgb", extrasamples=["unassalpha"])
    small = greycard.correct(tmp_path / "in.tif", (1, 1, 1), encoding="linear-srgb", size=10)
    assert small == pytest.approx(0.5, abs=0.04)


def test_an_infinite_pixel_does_not_spread_in_shrinking(tmp_path):
    pixels = np.full((40, 40, 3), 0.25, np.float32)
    pixels[20, 20] = np.inf
    tifffile.imwrite(tmp_path / "in.tif", pixels, photometric="rgb")
    assert greycard.correct(tmp_path / "in.tif", (1, 1, 1), encoding="linear-srgb", size=10).max() < 0.5

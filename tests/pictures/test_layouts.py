"""Pictures as pipelines hold them. OpenCV, Pillow and LibRaw make and read the other side of each comparison."""

import io
import json
import re
import runpy
import sys
from typing import get_args

import cv2
import numpy as np
import pytest
import pyvips
import rawpy
from conftest import ROOT
from make_synthetic_raw import WHITE, write_dng
from PIL import Image as Pil
from PIL import ImageCms
from support import angle

import greycard
from greycard import correct, estimate
from greycard.colour.spaces import ENCODINGS
from greycard.estimators.registry import METHODS
from greycard.files.photo import icc
from greycard.types import EncodingName, Method

CAST = (1.4, 1, 0.6)
BLACKS = (200, 260, 300, 380)
TO_RGB = {"nv12": cv2.COLOR_YUV2RGB_NV12, "i420": cv2.COLOR_YUV2RGB_I420, "yuyv": cv2.COLOR_YUV2RGB_YUYV}


def as_yuv(rgb, layout):
    if layout == "yuyv":
        return cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_YUYV)
    frame, height = cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420), len(rgb)
    if layout == "nv12":
        frame[height:] = frame[height:].reshape(2, -1).T.reshape(height // 2, -1)
    return frame


def as_mosaic(linear, order):
    """The values, and each site's colour and black level."""
    y, x = np.indices(linear.shape[:2])
    site = y % 2 * 2 + x % 2
    colour, black = np.array(["rgb".index(letter) for letter in order])[site], np.array(BLACKS)[site]
    return np.round(black + linear[y, x, colour] * (WHITE - black)).astype(np.uint16), colour, black


def apart(a, b):
    return np.abs(np.asarray(a, float) - np.asarray(b, float)).mean()


def encoded(picture, kind, **options):
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


@pytest.mark.parametrize("layout", TO_RGB)
def test_a_ycbcr_frame_is_read_and_corrected_as_its_rgb_is(photo, layout):
    frame = as_yuv(photo, layout)
    rgb = cv2.cvtColor(frame, TO_RGB[layout])
    for options in ({}, {"method": "grey-edge-1"}, {"patch": (20, 20, 30, 30)}, {"mask": photo[..., 1] > 90}):
        assert angle(estimate(frame, layout=layout, **options), estimate(rgb, **options)) < 0.5
    assert angle(greycard.Tracker(layout=layout).update(frame), greycard.Tracker().update(rgb)) < 0.5
    result = correct(frame, CAST, layout=layout)
    assert apart(cv2.cvtColor(result, TO_RGB[layout]), correct(rgb, CAST)) < 1 < apart(result, frame)
    assert correct(frame, CAST, layout=layout, out=frame) is frame
    assert np.array_equal(frame, result)


def test_full_range_ycbcr(photo):
    y, cr, cb = cv2.split(cv2.cvtColor(photo, cv2.COLOR_RGB2YCrCb))
    frame = np.concatenate([y.ravel(), cb[::2, ::2].ravel(), cr[::2, ::2].ravel()]).reshape(-1, y.shape[1])
    found = estimate(frame, layout="i420", black_level=0, white_level=255, method="grey-world")
    assert angle(found, estimate(photo, method="grey-world")) < 0.2


@pytest.mark.parametrize("order", ["rggb", "bggr", "grbg", "gbrg"])
def test_a_mosaic_agrees_with_its_raw_file_and_takes_each_colours_gain(tmp_path, linear, camera, warm, order):
    mosaic, colour, black = as_mosaic(linear, order)
    write_dng(tmp_path / "a.dng", linear, pattern=colour[:2, :2], black=black[:2, :2], as_shot=warm)
    options = {"layout": order, "black_level": BLACKS, "white_level": WHITE, "camera": camera}
    assert angle(estimate(mosaic, as_shot=warm, **options), estimate(tmp_path / "a.dng")) < 0.5
    patch = (40, 20, 30, 30)
    assert angle(estimate(mosaic, patch=patch, **options), estimate(linear, patch=patch, camera=camera)) < 0.3
    assert angle(greycard.Tracker(**options).update(mosaic), estimate(mosaic, **options)) < 0.5

    expected = black + (mosaic - black) * np.array([1 / 1.25, 1, 1 / 0.8])[colour]
    for dtype in (np.uint16, np.int32, np.float32):
        result = correct(mosaic[:-1, :-1].astype(dtype), (1.25, 1, 0.8), **options)
        assert result.dtype == dtype
        assert np.quantile(abs(result - expected[:-1, :-1]), 0.99) < 0.51


def test_a_mosaics_blown_highlights_stay_white():
    blown = np.full((4, 4), 1023, np.uint16)
    assert (correct(blown, CAST, layout="rggb", white_level=1023) == 1023).all()


def test_a_real_mosaic_and_its_bytes_agree_with_the_file(data):
    path = next(data.rglob("canon-550d-chart.dng"))
    with rawpy.imread(str(path)) as raw:
        colours = raw.raw_colors_visible[:2, :2].ravel()
        found = estimate(
            raw.raw_image_visible,
            layout="".join("rgbg"[colour] for colour in colours),
            black_level=np.array(raw.black_level_per_channel)[colours],
            white_level=raw.white_level,
            method="shades-of-grey",
        )
    assert angle(found, estimate(path, method="shades-of-grey")) < 0.5
    assert estimate(path.read_bytes()) == estimate(path)


def test_tensors_come_back_as_tensors(photo):
    torch = pytest.importorskip("torch")
    tensor = (torch.tensor(photo).permute(2, 0, 1) / 255).requires_grad_()
    options = {"layout": "chw", "encoding": "srgb"}
    assert angle(estimate(tensor, **options), estimate(photo)) < 0.1
    for given in (tensor, tensor[None], tensor.bfloat16()):
        result = correct(given, CAST, **options)
        assert (result.shape, result.dtype) == (given.shape, given.dtype)
        assert apart(result.squeeze().permute(1, 2, 0).float().numpy() * 255, correct(photo, CAST)) < 0.6
    own = tensor.detach().clone()
    assert correct(own, CAST, out=own, **options) is own
    assert torch.equal(own, correct(tensor, CAST, **options))
    with pytest.raises(greycard.InputError, match="gradients"):
        correct(tensor, out=tensor, **options)


def test_a_batch_is_its_pictures_one_by_one(photo):
    batch = np.stack([photo, photo[..., ::-1], photo * 0])
    lights = estimate(batch)
    assert lights == [estimate(picture) for picture in batch] == estimate(list(batch))
    assert np.array_equal(correct(batch, lights), [correct(*pair) for pair in zip(batch, lights, strict=True)])
    assert np.array_equal(correct(batch, CAST), [correct(picture, CAST) for picture in batch])
    assert [one.shape for one in correct([photo, photo[:50]])] == [photo.shape, photo[:50].shape]
    masks = np.stack([photo[..., 1] > level for level in (255, 0, 0)])
    assert [light.status for light in estimate(batch, mask=masks)] == ["no-evidence", "ok", "no-evidence"]
    frames = np.stack([as_yuv(picture, "nv12") for picture in batch])
    assert estimate(frames, layout="nv12") == [estimate(frame, layout="nv12") for frame in frames]
    assert len(greycard.estimate_series(frames, layout="nv12")) == 3
    with pytest.raises(greycard.InputError, match="one light or 3"):
        correct(batch, lights[:2])


def test_bytes_and_open_files_are_read_as_their_files_are(photo, dng):
    for kind in ("PNG", "TIFF"):
        data = encoded(Pil.fromarray(photo), kind)
        assert estimate(data) == estimate(io.BytesIO(data)) == estimate(photo)
        result = Pil.open(io.BytesIO(correct(data, CAST)))
        assert result.format == kind
        assert np.array_equal(result, correct(photo, CAST))
    with dng.open("rb") as file:
        assert estimate(file) == estimate(dng.read_bytes()) == estimate(dng)
    assert apart(Pil.open(io.BytesIO(correct(dng.read_bytes()))), correct(dng)) < 3
    with dng.open() as text, pytest.raises(greycard.InputError, match="binary"):
        estimate(text)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "RGBX", "CMYK", "YCbCr", "HSV", "LAB", "P", "PA"])
def test_a_pil_image_is_read_by_its_mode_and_keeps_it(photo, mode):
    picture = Pil.fromarray(photo).quantize() if mode[0] == "P" else Pil.fromarray(photo)
    picture = picture.convert(mode)
    rgb = np.array(picture.convert("RGB"))
    assert angle(estimate(picture), estimate(rgb)) < 0.01
    result = correct(picture, CAST)
    assert result.mode == mode
    assert apart(result.convert("RGB"), correct(rgb, CAST)) < 1.5
    assert np.array_equal(picture.convert("RGB"), rgb)


def test_a_pil_image_agrees_with_its_file_on_profile_orientation_and_alpha(photo):
    (exif := Pil.Exif())[274] = 6
    pixels = np.dstack([photo, (photo[..., 1] > 80) * np.uint8(255)])
    profile = icc.write(ENCODINGS["display-p3"])
    data = encoded(Pil.fromarray(pixels), "PNG", exif=exif, icc_profile=profile)
    picture = Pil.open(io.BytesIO(data))
    assert estimate(picture) == estimate(data)
    assert estimate(picture).space == "display-p3"
    result = correct(picture)
    assert np.array_equal(result, Pil.open(io.BytesIO(correct(data))))
    assert (result.info["icc_profile"], result.getexif()[274]) == (profile, 6)


def test_cmyk_goes_through_its_profile(photo):
    inks = pyvips.Image.new_from_array(photo, interpretation="srgb").icc_transform("cmyk", input_profile="srgb")
    picture = Pil.open(io.BytesIO(inks.tiffsave_buffer()))
    assert angle(estimate(picture, method="grey-world"), estimate(photo, method="grey-world")) < 1.5
    result = correct(picture, CAST)
    profile = ImageCms.ImageCmsProfile(io.BytesIO(result.info["icc_profile"]))
    intent, flags = ImageCms.Intent.RELATIVE_COLORIMETRIC, ImageCms.Flags.BLACKPOINTCOMPENSATION
    shown = ImageCms.profileToProfile(result, profile, ImageCms.createProfile("sRGB"), intent, "RGB", flags=flags)
    assert angle(*(estimate(rgb, method="grey-world") for rgb in (shown, correct(photo, CAST)))) < 1.5


@pytest.mark.parametrize("mode", ["RGB", "P"])
def test_a_transparent_colour_stays_transparent(photo, mode):
    picture = Pil.fromarray(photo).convert(mode)
    picture = Pil.open(io.BytesIO(encoded(picture, "PNG", transparency=picture.getpixel((0, 0)))))
    before, after = (np.array(one.convert("RGBA")) for one in (picture, correct(picture, CAST)))
    assert (after[before[..., 3] == 0, 3] == 0).all()
    assert apart(before, after) > 5


def test_grey_pictures_are_no_evidence(photo):
    deep = Pil.fromarray(photo[..., 1] * np.uint16(257))
    for grey in (deep, Pil.fromarray(photo).convert("LA"), photo[..., 1]):
        assert estimate(grey).status == "no-evidence"
        assert np.array_equal(correct(grey, estimate(grey)), grey)


GREY = np.full((6, 8), 99, np.uint8)


@pytest.mark.parametrize(
    ("source", "options", "words"),
    [
        (GREY, {"light": CAST}, "give its layout"),
        (GREY, {"encoding": "linear"}, "give its layout"),
        (GREY, {"camera": greycard.Camera()}, "give its layout"),
        (GREY, {"layout": "nv16"}, "unknown layout"),
        (GREY, {"layout": "chw"}, "3 x H x W"),
        (GREY[:5], {"layout": "nv12"}, "even sides"),
        (GREY.astype(np.uint16), {"layout": "i420"}, "uint8"),
        (GREY, {"layout": "nv12", "encoding": "linear"}, "rendered"),
        (GREY, {"layout": "nv12", "white_level": 200}, "full range"),
        (GREY, {"layout": "rggb", "encoding": "srgb"}, "sensor data"),
        (GREY, {"layout": "rggb", "black_level": (1, 2)}, "four"),
        (GREY, {"layout": "rggb", "channels": "bgr"}, "no channels"),
        (GREY, {"layout": "rggb", "out": GREY[:4]}, "shape and type"),
        (np.stack([GREY] * 3), {}, "chw"),
        (GREY.tobytes(), {"layout": "nv12"}, "frombuffer"),
        (b"not a picture", {}, "not a raw file or a JPEG"),
        (b"", {}, "no bytes"),
        ([GREY[..., None], None], {}, "picture 1 of the batch"),
    ],
)
def test_what_is_ambiguous_or_unsupported_is_refused(source, options, words):
    with pytest.raises(greycard.Error, match=words):
        correct(source, **options)


def test_an_estimate_survives_json_and_still_carries(photo, linear, camera):
    other = greycard.Camera("Other", "One", np.diag([1.2, 1, 0.8]) @ camera.xyz_to_camera)
    cases = [(photo, {}, {"encoding": "display-p3"}), (linear, {"camera": camera}, {"camera": other})]
    for pixels, own, elsewhere in cases:
        light = estimate(pixels, **own)
        loaded = greycard.Estimate.from_dict(json.loads(json.dumps(light.to_dict())))
        assert loaded == light
        assert np.allclose(correct(pixels, loaded, **elsewhere), correct(pixels, light, **elsewhere), atol=1e-3)
    for wrong in ({}, None, light.to_dict() | {"tint": "green"}):
        with pytest.raises(greycard.InputError):
            greycard.Estimate.from_dict(wrong)


def test_the_literal_types_list_every_name():
    assert set(get_args(Method)) == set(METHODS)
    assert set(get_args(EncodingName)) == {"linear", *ENCODINGS}


def test_the_example_takes_the_cast_out(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["pipeline.py", str(ROOT / "examples" / "synthetic.dng")])
    runpy.run_path(str(ROOT / "examples" / "pipeline.py"))
    before, after = map(int, re.findall(r"(\d+) K", capsys.readouterr().out))
    assert before < 4500 and 5500 < after < 7500


def repacked(i420, layout):
    """A frame in another layout: whole, and in planes."""
    height, width = len(i420) * 2 // 3, i420.shape[1]
    luma, (cb, cr) = i420[:height], i420[height:].reshape(2, height // 2, width // 2)
    planes = {
        "i420": (luma, cb, cr),
        "yv12": (luma, cr, cb),
        "nv12": (luma, np.dstack([cb, cr])),
        "nv21": (luma, np.dstack([cr, cb]).reshape(-1, width)),
        "p010": (luma.astype(np.uint16) << 8, np.dstack([cb, cr]).astype(np.uint16) << 8),
    }[layout]
    return np.concatenate([plane.ravel() for plane in planes]).reshape(-1, width), planes


@pytest.mark.parametrize("layout", ["i420", "yv12", "nv12", "nv21", "p010"])
def test_every_order_of_planes_gives_one_result_whole_or_apart(photo, layout):
    i420 = cv2.cvtColor(photo, cv2.COLOR_RGB2YUV_I420)
    whole, planes = repacked(i420, layout)
    light = greycard.estimate(i420, layout="i420")
    assert greycard.estimate(planes, layout=layout) == greycard.estimate(whole, layout=layout)
    assert angle(greycard.Tracker(layout=layout).update(planes), light) < 0.2
    wanted, wanted_planes = repacked(greycard.correct(i420, light, layout="i420"), layout)
    found, found_planes = (greycard.correct(given, light, layout=layout) for given in (whole, planes))
    assert isinstance(found_planes, tuple)
    for one, other in zip((found, *found_planes), (wanted, *wanted_planes), strict=True):
        assert (one.shape, one.dtype) == (other.shape, other.dtype)
        assert np.abs(one.astype(int) - other).max() <= (256 if layout == "p010" else 0)
    assert layout != "p010" or not (found % 64).any()
    assert layout != "p010" or np.array_equal(greycard.correct(whole + 63, light, layout=layout), found)
    assert greycard.estimate([planes] * 2, layout=layout) == greycard.estimate([whole] * 2, layout=layout)
    assert all(map(np.array_equal, greycard.correct([planes] * 2, light, layout=layout)[1], found_planes))
    assert len(greycard.estimate([whole, whole], layout=layout)) == 2


@pytest.mark.parametrize("layout", ["nv12", "i420"])
def test_planes_are_corrected_into_planes(photo, layout):
    _, planes = repacked(cv2.cvtColor(photo, cv2.COLOR_RGB2YUV_I420), layout)
    wanted = correct(planes, CAST, layout=layout)
    own, exchanged = ([plane.copy() for plane in planes] for _ in range(2))
    strided = [np.empty((*plane.shape, 2), np.uint8)[..., 0] for plane in planes]
    for source, out in (planes, strided), (own, own), (exchanged, [exchanged[0], *exchanged[:0:-1]]):
        assert correct(source, CAST, layout=layout, out=out) is out
        assert all(map(np.array_equal, out, wanted))
    with pytest.raises(greycard.InputError, match="planes, as the frame is"):
        correct(planes, CAST, layout=layout, out=planes[0])


@pytest.mark.parametrize("model", [None, ROOT / "tests" / "stored" / "dense-2.safetensors"])
@pytest.mark.parametrize("threads", [1, 3])
def test_pictures_that_are_estimated_at_once_each_get_their_own_light(linear, model, threads, monkeypatch):
    monkeypatch.setattr("greycard.api.batches._threads", lambda: threads)
    gains = np.random.default_rng(0).uniform(0.5, 1, (21, 1, 1, 3)) * (np.arange(21) != 4)[:, None, None, None]
    batch, options = linear * gains, {"encoding": "linear", "model": model}
    for together, alone in zip(estimate(batch, **options), [estimate(one, **options) for one in batch], strict=True):
        assert (together.status, together.illuminant) == (alone.status, pytest.approx(alone.illuminant, abs=1e-5))
        assert together.radius == pytest.approx(alone.radius, abs=1e-3)


def test_a_long_batch_is_corrected_in_order(photo):
    batch = np.uint8(photo[::8, ::8] * np.random.default_rng(0).uniform(0.6, 1, (270, 1, 1, 3)))
    wanted = np.stack([correct(picture) for picture in batch])
    assert np.abs(correct(batch, out=batch).astype(int) - wanted).max() <= 1


def test_a_batch_may_mix_kinds_and_names_the_picture_that_is_refused(photo, linear, camera):
    pictures = [greycard.Image(photo)] * 20
    pictures[11] = greycard.Image(linear, camera=camera)
    assert [light.method for light in estimate(pictures)] == ["dense-rendered"] * 11 + ["dense"] + [
        "dense-rendered"
    ] * 8
    with pytest.raises(greycard.EncodingError, match="picture 11 of the batch"):
        estimate(pictures, method="dense-rendered")


def test_uyvy_is_yuyv_with_its_bytes_swapped(photo):
    yuyv, uyvy = (cv2.cvtColor(photo, code) for code in (cv2.COLOR_RGB2YUV_YUY2, cv2.COLOR_RGB2YUV_UYVY))
    assert np.array_equal(greycard.correct(uyvy, layout="uyvy"), greycard.correct(yuyv, layout="yuyv")[..., ::-1])


def test_a_batch_takes_evidence_and_a_mask_for_each_picture(linear, camera):
    as_shot, lux = np.array([(0.5, 1, 0.7), (0.8, 1, 0.35)]), [30_000, 20]
    masks = np.random.default_rng(0).random((2, 1, *linear.shape[:2])) > 0.3
    lights = greycard.estimate(np.stack([linear] * 2), camera=camera, as_shot=as_shot, lux=lux, mask=masks)
    alone = [greycard.estimate(linear, camera=camera, as_shot=as_shot[n], lux=lux[n], mask=masks[n, 0]) for n in (0, 1)]
    assert lights == alone
    assert angle(*lights) > 0.1
    with pytest.raises(greycard.InputError, match="one lux or 2"):
        greycard.estimate([linear] * 2, camera=camera, lux=[1, 2, 3])

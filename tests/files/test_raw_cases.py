"""Raws as cameras write them: each file of the collection, and others of its kind with planted answers."""

import contextlib
import struct

import numpy as np
import pytest
import tifffile
from make_synthetic_raw import MATRIX, light_of, scene, sensor_data, write_dng
from raw_files import BAYER_TAGS, fractions, gain_map, mosaic, opcode, write_lossy, write_nef, write_stored
from support import angle

import greycard
from greycard.balance.light_sources import Estimated
from greycard.colour import curves
from greycard.files.raw.reader import Raw
from greycard.files.sidecar import dng_copy
from greycard.pictures.raw_file import develop_raw
from greycard.render.tone import LEVELS

GREY = np.ones(3)
PLAIN = curves.SRGB.encode(LEVELS)
FLAT = np.full((48, 64, 3), (0.1, 0.3, 0.2))
WALL = np.s_[4:16, 4:16]
BALL = np.s_[110:130, 230:260]


@pytest.fixture
def cases(data):
    return data / "cases" / "raw"


def opened(path, **options):
    return Raw(path.read_bytes(), path, **options)


def sensor(path):
    return opened(path).preview(1000).pixels


def cast(pixels):
    return angle(pixels.mean((0, 1)), GREY)


def colour_error(path):
    """The typical error of the still life's colourful parts, in linear sRGB, under the as-shot balance."""
    raw, truth = opened(path), scene()
    shown = curves.SRGB.decode(develop_raw(raw, raw.as_shot, PLAIN, deep=True) / 65535)
    shown *= np.median(truth) / np.median(shown)
    return np.median(abs(shown - truth).sum(-1)[np.ptp(truth, axis=2) > 0.1])


def test_sony_stored_balanced(cases):
    small, full = cases / "sony-ycc.ARW", cases / "sony-bayer.ARW"
    assert greycard.estimate(small).temperature == pytest.approx(3200, abs=100)
    for options in ({}, {"patch": (230, 110, 30, 20)}, {"strength": 0}, {"temperature": 5000}):
        walls = [greycard.correct(path, **options)[WALL].mean((0, 1)) for path in (small, full)]
        assert angle(*walls) < 1
    assert cast(greycard.correct(small)[BALL]) < 1.5


def test_nikon_multiple_exposure_is_stored_balanced(tmp_path, linear, warm):
    write_nef(tmp_path / "one.nef", linear, warm, multiple_exposure=False)
    write_nef(tmp_path / "two.nef", (linear / warm).clip(0, 1), warm, multiple_exposure=True)
    one, two = (greycard.estimate(tmp_path / name) for name in ("one.nef", "two.nef"))
    assert angle(one, two) < 0.5
    assert cast(greycard.correct(tmp_path / "two.nef", warm)[WALL]) < 1


def test_as_shot_chromaticity(cases):
    assert cast(greycard.correct(cases / "white-xy.dng", strength=0)[WALL]) < 0.3


def test_default_crop(cases, data):
    pixels = greycard.correct(cases / "crop.dng")
    assert pixels.shape == (224, 336, 3)
    assert np.ptp([*pixels[0], *pixels[-1], *pixels[:, 0], *pixels[:, -1]], axis=0).max() <= 1
    assert opened(data / "raw" / "blackmagic-pocket.dng").shape == (1080, 1920)


@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (6, -1), (3, 2)])
def test_an_odd_crop_inside_an_active_area(tmp_path, linear, warm, orientation, turns):
    values = np.pad((mosaic(linear) * 65535).astype(np.uint16), ((4, 0), (6, 0)))
    tags = [(274, "H", 1, orientation), (50829, "H", 4, (4, 6, 204, 306))]
    write_stored(tmp_path / "all.dng", values, tags)
    write_stored(tmp_path / "part.dng", values, [*tags, (50719, "H", 2, (11, 5)), (50720, "H", 2, (200, 150))])
    whole, part = (develop_raw(opened(tmp_path / name), warm, PLAIN) for name in ("all.dng", "part.dng"))
    assert np.array_equal(np.rot90(part, -turns)[7:-7, 7:-7], np.rot90(whole, -turns)[12:148, 18:204])
    assert angle(opened(tmp_path / "part.dng").preview(100).pixels.mean((0, 1)), linear[5:155, 11:211].mean((0, 1))) < 1


def test_shading_maps_in_the_third_list(cases):
    even = greycard.correct(cases / "shading-list3.dng").astype(int)
    assert np.ptp([even[5, 5], even[5, 180], even[-6, -6]], axis=0).max() <= 2
    assert angle(*(greycard.estimate(cases / f"shading-{name}.dng") for name in ("list3-optional", "none"))) < 0.1


STEPS = {
    "gain map": (9, gain_map(np.full((2, 2, 1), 1.5)), lambda values: values * 1.5),
    "table": (7, struct.pack(">I", 65536) + (np.arange(65536) // 2).astype(">u2").tobytes(), lambda values: values / 2),
    "polynomial": (8, struct.pack(">I2d", 1, 0, 2), lambda values: values * 2),
    "row scales": (12, struct.pack(">I48f", 48, *[2] * 24, *[1] * 24), lambda values: values * 1.5),
    "column scales": (13, struct.pack(">I64f", 64, *[3] * 32, *[1] * 32), lambda values: values * 2),
}


@pytest.mark.parametrize("layout", [mosaic, np.asarray])
@pytest.mark.parametrize("stage", [1, 2, 3])
@pytest.mark.parametrize("name", STEPS)
def test_each_opcode_in_each_list_with_an_empty_area(tmp_path, name, stage, layout):
    code, body, effect = STEPS[name]
    write_stored(tmp_path / "a.dng", (layout(FLAT) * 65535).astype(np.uint16), [opcode(stage, code, body)])
    assert sensor(tmp_path / "a.dng").mean((0, 1)) == pytest.approx(effect(FLAT[0, 0]), abs=1e-3)


def test_deltas_and_vignetting(tmp_path):
    values = (FLAT * 65535).astype(np.uint16)
    write_stored(tmp_path / "a.dng", values, [opcode(2, 11, struct.pack(">I64f", 64, *np.arange(64) / 100))])
    assert sensor(tmp_path / "a.dng")[7, :, 0] == pytest.approx(0.1 + np.arange(64) / 100, abs=1e-3)
    write_stored(tmp_path / "a.dng", values, [opcode(3, 3, struct.pack(">7d", 1, 0, 0, 0, 0, 0.5, 0.5))])
    assert sensor(tmp_path / "a.dng")[[0, 24], [0, 32], 0] == pytest.approx([0.2, 0.1], abs=1e-3)


def test_black_levels_of_a_linear_dng(tmp_path):
    black = np.array([100, 900, 2000]) + np.arange(48)[:, None, None] * 4
    tags = [(50714, "H", 3, (100, 900, 2000)), fractions(50716, np.arange(48) * 4)]
    write_stored(tmp_path / "a.dng", (black + FLAT * 5000).astype(np.uint16), tags)
    pixels = sensor(tmp_path / "a.dng")
    assert np.ptp(pixels, axis=(0, 1)).max() < 1e-4
    assert angle(pixels[0, 0], FLAT[0, 0]) < 1


def test_two_matrices_are_rendered_for_the_light(cases):
    assert colour_error(cases / "two-matrices.dng") < 0.005


def test_a_forward_matrix_decides_the_colours(tmp_path, warm):
    srgb_to_d50 = [[0.4361, 0.3851, 0.1431], [0.2225, 0.7169, 0.0606], [0.0139, 0.0971, 0.7141]]
    write_dng(tmp_path / "a.dng", scene() * warm * 0.5, as_shot=warm, tags=[fractions(50964, srgb_to_d50)])
    assert colour_error(tmp_path / "a.dng") < 0.005


def test_floats_far_below_their_peak(cases, tmp_path):
    stored = tifffile.imread(cases / "float-hdr.dng")[4, 5] * 2**6
    shown = greycard.correct(cases / "float-hdr.dng", strength=0)[WALL] / 255
    assert curves.SRGB.decode(shown).mean() == pytest.approx(stored, rel=0.05)

    ramp = np.geomspace(1e-5, 1e-3, 256, dtype=np.float32)[None, :, None] * np.ones((48, 1, 3), np.float32)
    ramp[0, 0] = 1
    write_stored(tmp_path / "a.dng", ramp, [fractions(50730, 8)], compression="zlib", predictor=3, tile=(32, 48))
    greycard.correct(tmp_path / "a.dng", GREY, output=tmp_path / "a.tif")
    assert len(np.unique(tifffile.imread(tmp_path / "a.tif")[20, :, 1])) > 250


def test_jpeg_xl(cases, tmp_path, linear):
    assert greycard.estimate(cases / "jpeg-xl.dng").temperature == pytest.approx(2856, abs=100)
    assert cast(greycard.correct(cases / "jpeg-xl.dng")[WALL]) < 1.5

    values = (mosaic(linear) * 65535).astype(np.uint16)
    fields = np.block([[values[y::2, x::2] for x in range(2)] for y in range(2)])
    options = {"compression": 52546, "compressionargs": {"lossless": True, "effort": 1}, "tile": (128, 128)}
    write_stored(tmp_path / "a.dng", fields, [(50975, "H", 1, 2), (52547, "H", 1, 2)], **options)
    write_stored(tmp_path / "b.dng", values)
    assert np.array_equal(sensor(tmp_path / "a.dng"), sensor(tmp_path / "b.dng"))


def test_lossy_with_a_polynomial(tmp_path):
    squared = opcode(2, 8, struct.pack(">I3d", 2, 0, 0, 1))
    write_lossy(tmp_path / "a.dng", np.rint(np.sqrt(FLAT) * 255).astype(np.uint8), [squared])
    assert sensor(tmp_path / "a.dng").mean((0, 1)) == pytest.approx(FLAT[0, 0], abs=0.005)


def test_unsupported_files_are_named_and_not_called_damaged(run, cases, tmp_path):
    nikon = run("estimate", cases / "nikon-high-efficiency.NEF", status=1).stderr
    assert "High Efficiency" in nikon
    assert "DNG Converter" in nikon
    (tmp_path / "dump.raw").write_bytes(np.random.default_rng(0).bytes(123_456))
    dump = run("estimate", "dump.raw", status=1).stderr
    assert "headerless" in dump
    assert not any(word in nikon + dump for word in ("damaged", "truncated"))


def test_a_camera_without_a_matrix(run, cases, camera):
    path = cases / "camera-too-new.NEF"
    assert "--camera" in run("estimate", path).stderr
    assert not opened(path, camera=camera).notices
    raw = opened(path)
    light = raw.preview(600).pixels[2:8, 2:8].mean((0, 1))
    red, green, _ = develop_raw(raw, light, PLAIN)[165:185, 80:100].mean((0, 1))
    true_red, true_green, _ = curves.SRGB.encode(scene()[165:185, 80:100].mean((0, 1)))
    assert green / red == pytest.approx(true_green / true_red, abs=0.08)


def test_underwater(cases):
    assert cast(greycard.correct(cases / "underwater.dng")[WALL]) < 0.5


@pytest.mark.parametrize("tinge", [(0.1, 1, 1.1), (0.4, 1, 0.5), (0.3, 1, 2.5), (2.5, 1, 1.8)])
def test_an_odd_as_shot_balance_is_kept_only_when_the_scene_bears_it_out(tmp_path, linear, warm, tinge):
    odd = light_of(5500) * tinge
    write_dng(tmp_path / "right.dng", sensor_data(odd, 200, 300), as_shot=odd)
    assert angle(greycard.estimate(tmp_path / "right.dng"), odd) < 2
    write_dng(tmp_path / "wrong.dng", linear, as_shot=odd)
    assert angle(greycard.estimate(tmp_path / "wrong.dng"), warm) < 6


def test_uniwb(cases):
    assert greycard.estimate(cases / "uniwb.dng").status == "ok"
    assert cast(greycard.correct(cases / "uniwb.dng", temperature=5000)[WALL]) < 1


def test_a_sky_that_clips_early(cases):
    path = cases / "sky-clips-at-11500.dng"
    assert greycard.correct(path)[10:60, 60:-10].min() >= 254
    assert angle(greycard.estimate(path, method="white-patch"), opened(path).as_shot) < 8


def test_early_clipping_of_green_alone(tmp_path):
    light = light_of(5500)
    pixels = (1 - abs(np.linspace(-0.9, 0.9, 300)))[:, None] * light * np.ones((100, 1, 1))
    write_dng(tmp_path / "a.dng", pixels.clip(0, 0.7))
    assert angle(greycard.estimate(tmp_path / "a.dng", method="grey-world"), light) < 0.1


def test_a_sony_file_cut_in_half_is_refused(tmp_path):
    path = tmp_path / "a.arw"
    tags = [(271, "s", 0, "SONY"), (272, "s", 0, "ILCE-7M3"), *BAYER_TAGS]
    blocks = np.random.default_rng(0).integers(0, 256, (400, 640), np.uint8)
    tifffile.imwrite(path, blocks, photometric="cfa", extratags=tags, metadata=None)
    with tifffile.TiffFile(path, mode="r+") as tiff:
        tiff.pages.first.tags[259].overwrite(32767)
    assert opened(path).shape[0] == 400
    path.write_bytes(path.read_bytes()[:128_000])
    with pytest.raises(greycard.InputError, match="truncated"):
        opened(path)


def test_data_lost_from_the_middle_is_refused(data, tmp_path):
    whole = (data / "raw" / "canon-30d.CR2").read_bytes()
    with pytest.raises(greycard.InputError, match="damaged"):
        Raw(whole[:4_000_000] + b"\xff" * 50_000 + whole[4_050_000:], tmp_path / "a.cr2")


@pytest.mark.parametrize("kind", ["mosaic", "float", "lossy"])
def test_mutated_dngs_raise_only_our_errors(tmp_path, kind):
    path = tmp_path / "a.dng"
    tags = [opcode(2, 9, gain_map(np.ones((2, 2, 1)))), opcode(3, 8, struct.pack(">I2d", 1, 0, 1))]
    tags += [(50719, "H", 2, (2, 2)), (50720, "H", 2, (40, 40)), (50829, "H", 4, (0, 0, 48, 64)), (50714, "H", 1, 0)]
    tags += [fractions(50722, MATRIX), (50779, "H", 1, 17), fractions(50729, (0.3, 0.3)), fractions(50730, 1)]
    tags += [fractions(50964, np.eye(3)), fractions(50727, GREY)]
    if kind == "lossy":
        write_lossy(path, (FLAT * 255).astype(np.uint8), tags)
    else:
        write_stored(path, mosaic(FLAT * 65535).astype("u2") if kind == "mosaic" else mosaic(FLAT).astype("f4"), tags)
    whole, rng = np.fromfile(path, np.uint8), np.random.default_rng(0)
    for trial in range(150):
        mutated = whole.copy()
        mutated[rng.integers(4, 900, 3)] = rng.choice([0, 1, 2, 5, 127, 255], 3)
        with contextlib.suppress(greycard.Error), Raw(mutated.tobytes(), path) as raw:
            Estimated("grey-world").predict(raw.preview(32))
            if trial % 10 == 0:
                develop_raw(raw, GREY, PLAIN)
            dng_copy.with_neutral(raw.data, (0.5, 1, 0.5))


@pytest.mark.parametrize(
    "start",
    [
        b"FUJIFILM".ljust(100, b"\0") + struct.pack(">2I", 200, 5000),
        struct.pack(">I12sI4sQ", 16, b"ftypcrx ", 1, b"mdat", 5000),
    ],
    ids=["raf", "cr3"],
)
def test_other_containers_that_end_early_are_refused(tmp_path, start):
    with pytest.raises(greycard.InputError, match="ends before"):
        Raw(start.ljust(3000, b"\0"), tmp_path / "a")

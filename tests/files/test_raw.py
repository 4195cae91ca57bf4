import struct
import subprocess

import numpy as np
import pytest
import rawpy
from conftest import ROOT
from make_synthetic_raw import KELVIN, light_of, sensor_data, write_dng
from support import COMMAND, angle, load, records, save, tags

import greycard

X_TRANS = [[int(c) for c in row] for row in ("110112", "112110", "201021", "112110", "110112", "021201")]
PATTERNS = {"rggb": ((0, 1), (1, 2)), "gbrg": ((1, 2), (0, 1)), "x-trans": X_TRANS, "linear": None}


def test_the_example_is_what_its_script_renders_and_is_balanced(tmp_path):
    write_dng(tmp_path / "again.dng", sensor_data(light_of(KELVIN)))
    example = ROOT / "examples" / "synthetic.dng"
    assert angle(greycard.estimate(example), greycard.estimate(tmp_path / "again.dng")) < 0.5
    assert angle(greycard.estimate(example), light_of(KELVIN)) < 3


@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_planted_light_through_each_kind_of_sensor(tmp_path, pattern, warm):
    pixels = np.full((600, 600, 3), warm * 0.1)
    pixels[:200] = 1
    write_dng(tmp_path / "a.dng", pixels, pattern=PATTERNS[pattern])
    light = greycard.estimate(tmp_path / "a.dng", method="grey-world")
    assert angle(light, warm) < 0.1
    assert light.temperature == pytest.approx(3200, abs=20)
    developed = greycard.correct(tmp_path / "a.dng", light)
    assert developed[20:180, 20:-20].min() >= 254
    assert np.ptp(developed[220:-20, 20:-20], axis=2).max() <= 2


def test_a_black_level_for_each_cell(tmp_path, warm):
    blacks = np.array([[200, 260], [280, 330]])
    write_dng(tmp_path / "a.dng", np.full((100, 100, 3), warm * 0.05), black=blacks)
    assert angle(greycard.estimate(tmp_path / "a.dng", method="grey-world"), warm) < 0.2


@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, -1), (8, 1)])
def test_orientation_is_applied_once(tmp_path, linear, dng, warm, orientation, turns):
    write_dng(tmp_path / "b.dng", linear, orientation=orientation)
    turned = greycard.correct(tmp_path / "b.dng", warm, output=tmp_path / "b.jpg")
    assert np.abs(turned.astype(int) - np.rot90(greycard.correct(dng, warm), turns)).mean() < 1
    assert tags(tmp_path / "b.jpg").get("Orientation", 1) == 1


@pytest.mark.parametrize(("kind", "dtype"), [("jpg", np.uint8), ("png", np.uint8), ("tiff", np.uint16)])
def test_developed_files_have_a_profile_and_sensible_brightness(run, tmp_path, linear, kind, dtype):
    write_dng("dim.DNG", linear / 8)
    run("correct", "dim.DNG", "-o", "out", "--format", kind)
    pixels, found = load(f"out/dim.{kind}"), tags(f"out/dim.{kind}")
    assert (pixels.shape, pixels.dtype) == (linear.shape, dtype)
    assert 0.35 < np.median(pixels) / np.iinfo(dtype).max < 0.55
    assert (found["ProfileDescription"], found["Model"]) == ("sRGB", "Synthetic")


def test_the_as_shot_balance_is_not_needed_but_is_the_fallback(tmp_path, linear, warm):
    write_dng(tmp_path / "zero.dng", linear, as_shot=(0, 0, 0))
    assert angle(greycard.estimate(tmp_path / "zero.dng"), warm) < 3
    write_dng(tmp_path / "black.dng", 0 * linear, as_shot=light_of(4000))
    light = greycard.estimate(tmp_path / "black.dng")
    assert light.status == "no-evidence"
    assert angle(light, light_of(4000)) < 0.01


def _opcode(code, body):
    data = struct.pack(">5I", 1, code, 0x01030000, 0, len(body)) + body
    return [(51009, 7, len(data), data)]


def test_opcodes_that_change_colours_are_applied_or_refused(tmp_path):
    reds = struct.pack(">10I4dI4f", 0, 0, 100, 100, 0, 1, 2, 2, 2, 2, 1, 1, 0, 0, 1, *[1.5] * 4)
    write_dng(tmp_path / "a.dng", np.full((100, 100, 3), (0.1, 0.3, 0.2)), tags=_opcode(9, reds))
    assert angle(greycard.estimate(tmp_path / "a.dng", method="grey-world"), (0.15, 0.3, 0.2)) < 0.1
    write_dng(
        tmp_path / "b.dng",
        np.full((100, 100, 3), 0.1),
        tags=_opcode(12, struct.pack(">9I", 0, 0, 100, 100, 0, 1, 1, 1, 0)),
    )
    with pytest.raises(greycard.InputError, match="ScalePerRow"):
        greycard.estimate(tmp_path / "b.dng")


@pytest.mark.parametrize("kind", ["png", "tif"])
def test_linear_files_need_a_camera_or_an_encoding(run, linear, camera, warm, kind):
    save(f"a.{kind}", (linear * 4000 + 100).astype(np.uint16))
    assert "encoding" in run("estimate", f"a.{kind}", status=1).stderr
    camera.save("camera.json")
    options = "--camera", "camera.json", "--black-level", 100, "--white-level", 4100
    assert angle(records(run("estimate", f"a.{kind}", "--json", *options))[0]["illuminant"], warm) < 3
    run("correct", f"a.{kind}", "-o", "out", *options)
    assert angle(load(f"out/a.{kind}")[10:30, 20:60].mean((0, 1)), np.ones(3)) < 3


def test_real_raw_files(run, data):
    result = run("estimate", data / "raw", "--json", status=1)
    lights = {record["file"].rpartition("/")[2]: record for record in records(result)}
    assert len(lights) == 7
    assert "four-colour" in result.stderr
    assert {name for name, light in lights.items() if light["status"] == "camera-blind"} == {
        "nikon-d1.NEF",
        "kodak-c330.raw",
    }
    with rawpy.imread(str(data / "raw" / "canon-30d.CR2")) as raw:
        assert angle(lights["canon-30d.CR2"]["illuminant"], 1 / np.array(raw.camera_whitebalance[:3])) < 3
    hazy = lights["nikon-d1.NEF"]  # Trusting its matrix would put it 18 degrees off.
    assert angle(hazy["illuminant"], np.ones(3)) < min(hazy["radius"], 4)
    assert lights["nikon-d1.NEF"]["radius"] > lights["canon-30d.CR2"]["radius"]
    assert angle(greycard.correct(data / "raw" / "kodak-c330.raw", strength=0).mean((0, 1)), np.ones(3)) < 6
    assert angle(lights["canon-6d-linear.dng"]["illuminant"], np.ones(3)) < 8


def test_real_clipped_highlights_stay_white(data):
    pixels = greycard.correct(data / "raw" / "nikon-d5000-clipped.dng")
    assert np.percentile(pixels[:200, :200], 5) >= 254


def test_each_truncated_raw_gets_one_line_and_the_rest_are_done(data, tmp_path, dng):
    for source in (data / "raw").iterdir():
        whole = source.read_bytes()
        for share in (0.001, 0.6):
            (tmp_path / f"{share}-{source.name}").write_bytes(whole[: int(len(whole) * share)])
    (tmp_path / "text.cr2").write_text("not a picture")
    result = subprocess.run([*COMMAND, "correct", ".", "-o", "out"], cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (1, "out/still.jpg\n")
    *lines, changes, summary = result.stderr.splitlines()
    assert (changes.startswith("greycard: 1 changed"), summary.endswith("17 failed")) == (True, True)
    assert ["truncated" in line or "headerless" in line for line in lines] == [True] * 17

"""Sidecars for darktable and RawTherapee, judged by what those editors make of them."""

import re
import shutil
import struct
from pathlib import Path
from xml.etree import ElementTree as ET

import numpy as np
import pytest
from make_synthetic_raw import light_of, write_dng
from support import angle, load, output_of

import greycard
from greycard.files.sidecar import xmp
from greycard.files.sidecar.darktable import Darktable
from greycard.files.sidecar.darktable_history import NAMESPACE, History
from greycard.files.sidecar.rawtherapee import RawTherapee
from greycard.pictures.opening import open_file
from greycard.pictures.read_options import ReadOptions

DARKTABLE = f"{{{NAMESPACE}}}"
SUFFIXES = {"darktable": ".xmp", "rawtherapee": ".pp3"}
SIDE = 400


def darktable(raw, workflow="modern"):
    """Render, and have darktable save the sidecar. The tone curve is its default one."""
    Path("render.tif").unlink(missing_ok=True)
    settings = ["write_sidecar_files=on import", f"plugins/darkroom/chromatic-adaptation={workflow}"]
    output_of(
        "darktable-cli", raw, "render.tif", "--width", SIDE, "--height", SIDE, "--hq", "false",
        "--icc-type", "LIN_REC709",
        "--core", "--configdir", Path("config").absolute(), "--cachedir", Path("cache").absolute(), "--disable-opencl",
        *(part for setting in [*settings, "plugins/imageio/format/tiff/bpp=16"] for part in ("--conf", setting)),
    )  # fmt: skip
    return load("render.tif")[..., :3] / 65535


def rawtherapee(raw):
    """Render, and have RawTherapee save all its settings as render.tif.pp3."""
    Path("quick.pp3").write_text("[RAW Bayer]\nMethod=fast\n[RAW]\nCA=false\n[PostDemosaicSharpening]\nEnabled=false\n")
    output_of("rawtherapee-cli", "-O", "render.tif", "-Y", "-t", "-b16", "-q", "-p", "quick.pp3", "-s", "-c", raw)
    coded = load("render.tif")[::4, ::4, :3] / 65535
    return np.where(coded < 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)


RENDER = {"darktable": darktable, "rawtherapee": rawtherapee}


@pytest.fixture(autouse=True)
def _private_settings(run, tmp_path, monkeypatch):
    for name in ("RT_SETTINGS", "RT_CACHE"):
        monkeypatch.setenv(name, str(tmp_path / name))


def write_card(light):
    write_dng(Path("card.dng"), np.full((400, 600, 3), 0.1 * np.array(light) / max(light), np.float32))
    return Path("card.dng")


def cast(pixels):
    colour = pixels.mean((0, 1))
    assert 0.01 < colour.min() < colour.max() < 0.9
    return angle(colour, (1, 1, 1))


def steps(sidecar):
    entries = ET.fromstring(sidecar).find(f".//{DARKTABLE}history")[0]
    return [{key.removeprefix(DARKTABLE): value for key, value in entry.items()} for entry in entries]


def is_kept(run, raw, editor, *options):
    sidecar = Path(f"{raw}{SUFFIXES[editor]}")
    before = sidecar.read_bytes()
    said = run("correct", raw, "--format", editor, *options).stderr
    assert ("--overwrite" in said) == (sidecar.read_bytes() == before)
    return "--overwrite" in said


@pytest.mark.parametrize("editor", RENDER)
@pytest.mark.parametrize(
    ("name", "patch"), [("canon-550d-chart.dng", (780, 900, 64, 60)), ("canon-30d.CR2", (3040, 560, 128, 96))]
)
def test_the_editor_renders_the_patch_grey(run, data, editor, name, patch):
    raw = Path(shutil.copyfile(data / "raw" / name, name))
    run("correct", raw, "--format", editor, "--patch", ",".join(map(str, patch)))
    pixels = RENDER[editor](raw)
    with open_file(raw, ReadOptions()) as source:
        x, y, width, height = np.round(np.array(patch) * len(pixels) / source.shape[0]).astype(int)
    assert cast(pixels[y + 1 : y + height - 1, x + 1 : x + width - 1]) < 1


@pytest.mark.parametrize("kelvin", [2200, 3990, 4100, 12000])
def test_rawtherapee_agrees_along_the_whole_scale(run, kelvin):
    card = write_card(light_of(kelvin) * (1, 1.08, 1))
    run("correct", card, "--format", "rawtherapee", "--patch", "20,20,80,80")
    assert cast(rawtherapee(card)) < 0.5


@pytest.mark.parametrize("workflow", ["modern", "legacy"])
def test_darktables_own_sidecar_keeps_its_other_edits(run, workflow):
    card, sidecar = write_card(light_of(3000)), Path("card.dng.xmp")
    assert cast(darktable(card, workflow)) > 5
    before = sidecar.read_bytes()
    assert not is_kept(run, card, "darktable", "--patch", "20,20,80,80")
    for old, new in zip(steps(before), steps(sidecar.read_bytes()), strict=False):
        assert old == (
            new | {"params": old["params"]} if old["operation"] in ("temperature", "channelmixerrgb") else new
        )
    lost = set(before.splitlines()) - set(sidecar.read_bytes().splitlines())
    assert all(re.search(rb"darktable:(params|history_end|history_current_hash)=", line) for line in lost)

    assert cast(darktable(card, workflow)) < 0.5


@pytest.mark.parametrize("workflow", ["modern", "legacy"])
def test_darktables_defaults_for_a_real_camera_are_not_a_users_balance(run, data, workflow):
    raw = Path(shutil.copyfile(data / "raw" / "canon-30d.CR2", "a.CR2"))
    darktable(raw, workflow)
    sidecar = Path("a.CR2.xmp")
    default = sidecar.read_bytes()
    (step,) = History(default).in_effect("temperature" if workflow == "legacy" else "channelmixerrgb")
    offset = 0 if workflow == "legacy" else 136  # The red gain, or the light's x.
    params = bytearray(step.params)
    struct.pack_into("<f", params, offset, 1.02 * struct.unpack_from("<f", params, offset)[0])
    (stored,) = (entry["params"] for entry in steps(default) if entry["operation"] == step.operation)

    sidecar.write_bytes(default.replace(stored.encode(), params.hex().encode()))
    assert is_kept(run, raw, "darktable", "--temperature", 4000)
    assert not is_kept(run, raw, "darktable", "--temperature", 4000, "--overwrite")
    sidecar.write_bytes(default)
    assert not is_kept(run, raw, "darktable", "--temperature", 4000)


@pytest.mark.parametrize("kelvin", [2500, 10000])
def test_darktables_default_calibration_is_known_far_from_daylight(run, linear, kelvin):
    write_dng(Path("a.dng"), linear, as_shot=light_of(kelvin))
    darktable("a.dng")
    assert not is_kept(run, "a.dng", "darktable", "--temperature", 4000)


def entry(number, operation, params):
    fields = {"num": number, "operation": operation, "enabled": 1, "modversion": 3, "params": params}
    return "<rdf:li " + " ".join(f'dt:{name}="{value}"' for name, value in fields.items()) + "/>"


def test_undone_steps_stay_undone_and_keep_their_masks(run, dng):
    undone = struct.pack("<4f", 3, 1, 3, 1).hex()
    sidecar = Path("still.dng.xmp")
    sidecar.write_text(f"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{xmp.RDF}">
    <rdf:Description xmlns:dt="{NAMESPACE}" dt:xmp_version="5" dt:history_end="1">
    <dt:masks_history><rdf:Seq><rdf:li dt:mask_num="0"/><rdf:li dt:mask_num="2"/></rdf:Seq></dt:masks_history>
    <dt:history><rdf:Seq>{entry(0, "crop", "gz01eJw=")}{entry(1, "temperature", undone)}{entry(2, "grain", "00")}
    </rdf:Seq></dt:history></rdf:Description></rdf:RDF></x:xmpmeta>""")
    assert not is_kept(run, dng, "darktable", "--temperature", 4000)
    text = sidecar.read_text()
    operations = ["crop", "temperature", "channelmixerrgb", "temperature", "grain"]
    assert [(int(step["num"]), step["operation"]) for step in steps(text)] == list(enumerate(operations))
    assert (steps(text)[0]["params"], steps(text)[3]["params"]) == ("gz01eJw=", undone)
    assert re.findall(r'(?:history_end|mask_num)="(\d)"', text) == ["3", "0", "4"]
    sidecar.write_text(text.replace('history_end="3"', 'history_end="5"'))
    assert is_kept(run, dng, "darktable", "--temperature", 4000)


def test_a_sidecar_that_another_program_made_or_rewrote_gets_the_balance(run):
    card, sidecar = write_card(light_of(3000)), Path("card.dng.xmp")
    output_of("exiftool", "-XMP:Rating=4", "-XMP:Subject=kept", sidecar)
    assert not is_kept(run, card, "darktable", "--temperature", 6000)
    output_of("exiftool", "-overwrite_original", "-XMP:Rating=5", sidecar)
    assert not is_kept(run, card, "darktable", "--patch", "20,20,80,80")
    assert output_of("exiftool", "-s3", "-Rating", "-Subject", sidecar).split() == [b"5", b"kept"]
    assert cast(darktable(card)) < 0.5
    assert "filmicrgb" in sidecar.read_text()  # darktable has added its default rendering, and saved the file.
    assert not is_kept(run, card, "darktable", "--temperature", 5000)


def test_rawtherapees_own_sidecar_keeps_its_other_edits(run):
    card, sidecar = write_card(light_of(3000)), Path("card.dng.pp3")
    sidecar.write_text("[General]\nRank=4\n[Exposure]\nCompensation=0.5\n")
    assert cast(rawtherapee(card)) > 5
    before = Path("render.tif.pp3").read_bytes().replace(b"\n", b"\r\n")
    sidecar.write_bytes(before)
    assert not is_kept(run, card, "rawtherapee", "--patch", "20,20,80,80")
    balance = re.compile(rb"\[White Balance\][^[]*")
    assert balance.sub(b"", sidecar.read_bytes()) == balance.sub(b"", before)
    assert cast(rawtherapee(card)) < 0.5

    saved = Path("render.tif.pp3").read_bytes()
    sidecar.write_bytes(saved)
    assert not is_kept(run, card, "rawtherapee", "--temperature", 5000)
    for key, value in (
        ("Temperature", 4321),
        ("Green", 1.234),
        ("Equal", 1),
        ("Setting", "Cloudy"),
        ("Enabled", "false"),
    ):
        edited = re.sub(f"(?m)^{key}=.*".encode(), f"{key}={value}".encode(), balance.search(saved)[0])
        sidecar.write_bytes(balance.sub(edited, saved))
        assert is_kept(run, card, "rawtherapee", "--temperature", 5000)


@pytest.mark.parametrize("editor", [Darktable(), RawTherapee()])
def test_any_light_is_known_again_as_greycards(dng, editor):
    with open_file(dng, ReadOptions()) as source:
        sidecar = b""
        for light in np.exp(np.random.default_rng(0).normal(0, 1.5, (40, 3))):
            sidecar = editor.with_balance(sidecar, greycard.Estimate(light, "camera"), source.image)
            assert not editor.holds_users_balance(sidecar, source.image)
    assert len(sidecar) < 1500


@pytest.mark.parametrize("editor", RENDER)
@pytest.mark.parametrize("options", [[], ["--overwrite"]])
def test_an_unreadable_sidecar_is_left_alone(run, dng, editor, options):
    sidecar = Path(f"still.dng{SUFFIXES[editor]}")
    sidecar.write_text("<broken")
    assert "left alone" in run("correct", dng, "--format", editor, *options, status=1).stderr
    assert sidecar.read_text() == "<broken"

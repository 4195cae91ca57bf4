"""Sidecars for darktable and RawTherapee, judged by what those editors make of them."""

import os
import re
import shutil
import struct
from pathlib import Path
from xml.etree import ElementTree as ET

import numpy as np
import pytest
from make_synthetic_raw import MATRIX, light_of, write_dng
from raw_files import fractions, write_stored
from support import angle, load, output_of

import greycard
from greycard.files.sidecar.darktable import Darktable
from greycard.files.sidecar.darktable_history import NAMESPACE, History
from greycard.files.sidecar.rawtherapee import RawTherapee
from greycard.files.sidecar.rawtherapee_matrices import MATRICES
from greycard.files.xmp import descriptions
from greycard.files.xmp import editing as xmp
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
    assert 0.01 < colour.min() <= colour.max() < 0.9
    return angle(colour, (1, 1, 1))


def steps(sidecar):
    entries = ET.fromstring(sidecar).find(f".//{DARKTABLE}history")[0]
    return [{key.removeprefix(DARKTABLE): value for key, value in entry.items()} for entry in entries]


def after_another_edit(sidecar):
    return re.sub(rb'(history_current_hash=")\w+', rb"\g<1>0123", sidecar)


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
        is_ours = old["operation"] in ("temperature", "channelmixerrgb", "highlights")
        assert old == (new | {"params": old["params"]} if is_ours else new)
    lost = set(before.splitlines()) - set(sidecar.read_bytes().splitlines())
    assert all(re.search(rb"darktable:(params|history_end|history_current_hash)=", line) for line in lost)

    assert cast(darktable(card, workflow)) < 0.5


@pytest.mark.parametrize("workflow", ["modern", "legacy"])
def test_darktables_defaults_for_a_real_camera_are_not_a_users_balance(run, data, workflow):
    raw = Path(shutil.copyfile(data / "raw" / "canon-30d.CR2", "a.CR2"))
    darktable(raw, workflow)
    sidecar = Path("a.CR2.xmp")
    default = after_another_edit(sidecar.read_bytes())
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
    Path("a.dng.xmp").write_bytes(after_another_edit(Path("a.dng.xmp").read_bytes()))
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
    operations = ["crop", "temperature", "channelmixerrgb", "highlights", "temperature", "grain"]
    assert [(int(step["num"]), step["operation"]) for step in steps(text)] == list(enumerate(operations))
    assert (steps(text)[0]["params"], steps(text)[4]["params"]) == ("gz01eJw=", undone)
    assert re.findall(r'(?:history_end|mask_num)="(\d)"', text) == ["4", "0", "5"]
    sidecar.write_text(text.replace('history_end="4"', 'history_end="6"'))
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


def case(data, name):
    return Path(shutil.copyfile(data / "cases" / "editors" / name, name))


@pytest.mark.parametrize("name", ["z6-card.nef", "z6ii-card-control.nef", "analog-balance.dng"])
def test_rawtherapee_renders_a_card_grey_whatever_matrix_it_takes(run, data, name):
    raw = case(data, name)
    run("correct", raw, "--format", "rawtherapee", "--patch", "20,20,80,80")
    assert cast(rawtherapee(raw)[5:25, 5:25]) < 0.5


def write_named_card(path, light, tags, make="Test", model="Made up", **options):
    levels = [(50714, "H", 3, [0] * 3), (50717, "H", 3, [4000] * 3)]
    write_stored(path, np.full((200, 300, 3), 400 * light / max(light)).astype(np.uint16), tags + levels, **options)
    output_of("exiftool", "-overwrite_original", f"-Make={make}", f"-Model={model}", path)
    return path


@pytest.mark.parametrize(
    ("make", "model", "software"),
    [
        ("Panasonic", "DMC-G1", "Adobe DNG Converter 15"),
        ("Panasonic", "DMC-G1", "Another converter"),
        ("SONY", "NEX-5", "Adobe DNG Converter 15"),
        ("Canon", "Canon PowerShot G3 X", "Adobe DNG Converter 15"),
    ],
)
def test_rawtherapee_prefers_its_own_table_to_adobes_converter(run, make, model, software):
    assert model.upper() in MATRICES
    card = write_named_card(Path("card.dng"), light_of(3000), [], make, model, software=software)
    run("correct", card, "--format", "rawtherapee", "--patch", "20,20,80,80")
    assert cast(rawtherapee(card)) < 0.5


@pytest.mark.parametrize("second_light", [17, 21, 23])
def test_rawtherapee_takes_one_of_a_dngs_matrices_without_its_calibration(run, second_light):
    calibration = np.diag([1.1, 1, 0.93])
    tags = [fractions(50722, MATRIX * [[1.1], [1], [0.9]]), (50779, "H", 1, second_light)]
    card = write_named_card(
        Path("card.dng"), light_of(3500), [*tags, *(fractions(tag, calibration) for tag in (50723, 50724))]
    )
    run("correct", card, "--format", "rawtherapee", "--patch", "20,20,80,80")
    assert cast(rawtherapee(card)) < 0.5


def test_a_given_camera_does_not_change_what_an_editors_numbers_mean(run):
    card = write_card(light_of(3000))
    greycard.Camera(xyz_to_camera=MATRIX * [[1.1], [1], [0.9]]).save("camera.json")
    run("correct", card, "--format", "rawtherapee", "--patch", "20,20,80,80", "--camera", "camera.json")
    assert cast(rawtherapee(card)) < 0.5


def test_a_balance_beyond_an_editors_sliders_is_named(run):
    card = write_card((3, 1, 1.5))
    assert "RawTherapee cannot hold" in run("correct", card, "--format", "rawtherapee", "--patch", "20,20,80,80").stderr
    assert "cannot hold" not in run("correct", card, "--format", "darktable", "--patch", "20,20,80,80").stderr
    assert cast(darktable(card)) < 0.5


@pytest.mark.parametrize("sidecar", ["\ufeff[White Balance]\r\nSetting={}\r\n", "[A]\r[White Balance]\rSetting={}\r"])
def test_a_profile_that_a_text_editor_saved_is_understood(run, sidecar):
    card, path = write_card(light_of(3000)), Path("card.dng.pp3")
    path.write_bytes((sidecar.format("Custom") + "Temperature=7777").encode())
    assert is_kept(run, card, "rawtherapee", "--patch", "20,20,80,80")
    path.write_bytes(sidecar.format("Camera").encode())
    assert not is_kept(run, card, "rawtherapee", "--patch", "20,20,80,80")
    assert path.read_bytes().count(b"[White Balance]") == 1
    assert cast(rawtherapee(card)) < 0.5


@pytest.mark.parametrize("name", ["analog-balance.dng", "dt-from-wb.nef"])
@pytest.mark.parametrize("edit", [bytes, after_another_edit])
def test_darktables_default_balance_is_replaced(run, data, name, edit):
    raw, sidecar = case(data, name), case(data, f"{name}.xmp")
    sidecar.write_bytes(edit(sidecar.read_bytes()))
    assert not is_kept(run, raw, "darktable", "--patch", "20,20,80,80")


def history_of(*entries, hashes=("aa", "bb")):
    return f"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{xmp.RDF}"><rdf:Description
    xmlns:dt="{NAMESPACE}" dt:xmp_version="5" dt:history_auto_hash="{hashes[0]}" dt:history_current_hash="{hashes[1]}">
    <dt:history><rdf:Seq>{"".join(entries)}</rdf:Seq></dt:history></rdf:Description></rdf:RDF></x:xmpmeta>"""


@pytest.mark.parametrize(("hashes", "kept"), [(("aa", "aa"), False), (("aa", "bb"), True), (("", ""), True)])
def test_darktables_hashes_tell_an_untouched_history(run, dng, hashes, kept):
    balance = entry(0, "temperature", struct.pack("<4f", 3, 1, 3, 1).hex())
    Path("still.dng.xmp").write_text(history_of(balance, hashes=hashes))
    assert is_kept(run, dng, "darktable", "--temperature", 4000) == kept


@pytest.mark.parametrize("opened_before", [False, True])
@pytest.mark.parametrize("layout", [{}, {"pattern": None}])
def test_a_clipped_lamp_stays_white_in_darktable(run, opened_before, layout):
    glow = 0.1 + 30 * np.exp(-((np.indices((400, 400)) - 200) ** 2).sum(0) / 2000)
    write_dng(Path("lamp.dng"), glow[..., None] * light_of(2800), **layout)
    if opened_before:
        darktable("lamp.dng")
    run("correct", "lamp.dng", "--format", "darktable", "--patch", "20,20,80,80")
    assert angle(darktable("lamp.dng")[190:210, 190:210].mean((0, 1)), (1, 1, 1)) < 1


def test_a_users_way_with_highlights_is_kept(run, dng):
    chosen = struct.pack("<i4f", 3, 1, 0, 0, 0.9).hex()
    Path("still.dng.xmp").write_text(history_of(entry(0, "highlights", chosen)))
    assert not is_kept(run, dng, "darktable", "--temperature", 4000)
    assert [step.params.hex() for step in History(Path("still.dng.xmp").read_bytes()).in_effect("highlights")] == [
        chosen
    ]


@pytest.mark.parametrize("name", ["z6-card.nef", "d850-tungsten.nef"])
@pytest.mark.parametrize(
    ("editor", "our_mark", "users"),
    [
        ("xmp", "greycard:Balance", "greycard:Old"),
        ("darktable", "greycard:Gains", "greycard:Old"),
        ("rawtherapee", "=Custom", "=Tungsten"),
    ],
)
def test_a_written_balance_reads_back_as_its_light(run, data, name, editor, our_mark, users):
    raw = case(data, name)
    sidecar = Path(run("correct", raw, "--format", editor, "--patch", "20,20,80,80").stdout.strip())
    sidecar.write_text(sidecar.read_text().replace(our_mark, users))
    with open_file(raw, ReadOptions()) as picture:
        assert angle(picture.users_light(), greycard.estimate(raw, patch=(20, 20, 80, 80))) < 0.1


@pytest.mark.skipif(not hasattr(os, "setxattr"), reason="Python reads extended attributes only on Linux")
def test_a_sidecar_keeps_its_owner_and_extended_attributes(run, dng):
    sidecar = Path("still.dng.pp3")
    sidecar.write_text("[General]\nRank=4\n")
    os.setxattr(sidecar, "user.xdg.tags", b"keeper")
    owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), max(os.getgroups(), default=os.getegid()))
    os.chown(sidecar, *owner)
    sidecar.chmod(0o664)
    assert not is_kept(run, dng, "rawtherapee", "--temperature", 4000)
    status = sidecar.stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (*owner, 0o664)
    assert os.getxattr(sidecar, "user.xdg.tags") == b"keeper"


def test_any_text_is_read_back_as_it_was_written():
    label, text = xmp.Field("xmp", "http://ns.adobe.com/xap/1.0/", "Label"), """Tom & "Jerry" <'s>"""
    added = xmp.with_values(xmp.BLANK, {label: text})
    assert xmp.read(added, [label]) == {label: text}
    assert xmp.with_values(added, xmp.read(added, [label])) == added


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "iso-8859-1"])
def test_descriptions_are_read_in_any_encoding_and_written_as_xml(encoding):
    packet = f"""<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?><x:xmpmeta xmlns:x="adobe:ns:meta/">
    <r:RDF xmlns:r="{xmp.RDF}"><r:Description xmlns:d="http://purl.org/dc/elements/1.1/" d:source="a &amp; b">
    <d:title><r:Alt><r:li xml:lang="fr">été &lt;1&gt;</r:li></r:Alt></d:title></r:Description></r:RDF></x:xmpmeta>"""
    written = ET.fromstring(descriptions.as_xmp(descriptions.from_xmp(packet.encode(encoding))))
    assert written.findtext(".//{http://purl.org/dc/elements/1.1/}source") == "a & b"
    entry = written.find(f".//{{{xmp.RDF}}}li")
    assert (entry.text, list(entry.attrib.values())) == ("été <1>", ["fr"])

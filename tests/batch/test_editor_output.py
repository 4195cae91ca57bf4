"""The balance alone, for a raw editor, checked with exiftool and LibRaw."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import rawpy
from make_synthetic_raw import light_of
from raw_files import write_nef
from support import angle, output_of, save, tags

import greycard
from greycard.core.light import describe
from greycard.files.sidecar.adobe import Adobe
from greycard.files.xmp import editing as xmp
from greycard.pictures.opening import open_file
from greycard.pictures.read_options import ReadOptions

EDITED = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{xmp.RDF}">
<!-- someone's edits -->
<rdf:Description rdf:about="" xmlns:c="{xmp.CRS}" c:Exposure2012="+0.65" c:WhiteBalance='As Shot'>
<c:Temperature>5100</c:Temperature><c:Tint/>
<c:Look><rdf:Description c:Temperature="12"/></c:Look>
</rdf:Description></rdf:RDF></x:xmpmeta>"""


def test_only_the_balance_of_a_sidecar_changes():
    expected = EDITED.replace("As Shot", "Custom").replace("5100", "3210").replace("<c:Tint/>", "<c:Tint>+7</c:Tint>")
    mark = f'\n    xmlns:greycard="{xmp.GREYCARD}"\n    greycard:Balance="3210 7"'
    light = greycard.Estimate((0.5, 1, 0.5), "camera", 3210.2, 6.6)
    assert Adobe().with_balance(EDITED.encode(), light, None).decode() == expected.replace(
        "'Custom'", f"'Custom'{mark}"
    )


def test_a_sidecar_goes_beside_the_raw(run, data):
    shutil.copyfile(data / "raw" / "canon-30d.CR2", "<a & b>.CR2")
    with open_file(Path("<a & b>.CR2"), ReadOptions()) as picture:
        as_adobe_sees_it = picture.image.replace(camera=Adobe().camera(picture.file))
    light, sidecar = describe(greycard.estimate("<a & b>.CR2").illuminant, as_adobe_sees_it), Path("<a & b>.xmp")
    for existing in (None, EDITED):
        if existing:
            sidecar.write_text(existing)
        run("correct", ".", "--format", "xmp")
        found = tags(sidecar)
        assert (found["WhiteBalance"], int(found["Tint"])) == ("Custom", round(light.tint))
        assert found["ColorTemperature"] == round(light.temperature)
    assert float(found["Exposure2012"]) == 0.65
    sidecar.write_text("<broken")
    assert "left alone" in run("correct", ".", "--format", "xmp", status=1).stderr
    assert sidecar.read_text() == "<broken"


def test_tungsten_has_the_numbers_that_adobes_two_matrices_give(run, data):
    run("correct", data / "cases/editors/d850-tungsten.nef", "-o", "out", "--format", "xmp", "--patch", "20,20,80,80")
    found = tags("out/d850-tungsten.xmp")
    assert (found["ColorTemperature"], int(found["Tint"])) == (pytest.approx(2850, abs=15), pytest.approx(0, abs=2))


def test_a_balance_beyond_adobes_sliders_is_named(run):
    write_nef(Path("a.nef"), np.full((200, 300, 3), (0.5, 0.25, 0.05)), light_of(5000), multiple_exposure=0)
    assert "Adobe cannot hold" in run("correct", "a.nef", "--format", "xmp", "--patch", "20,20,80,80").stderr
    assert "cannot hold" not in run("correct", "a.nef", "--format", "xmp", "--temperature", 3000).stderr


@pytest.fixture
def shoot(run, data, dng, photo):
    save("shoot/a.jpg", photo)
    shutil.copyfile(data / "cases" / "raw" / "sony-bayer.ARW", "shoot/a.ARW")
    dng.rename("shoot/a.dng")
    return Path("shoot")


def visible_files():
    return {str(path): path.read_bytes() for path in Path().rglob("*.*") if ".greycard" not in path.parts}


@pytest.mark.parametrize(
    ("options", "written"),
    [
        ("xmp", {"shoot/a.xmp", "shoot/greycard-dng/a.dng"}),
        ("xmp -o out", {"out/a.xmp", "out/a.dng"}),
        ("darktable", {"shoot/a.ARW.xmp", "shoot/a.dng.xmp"}),
        ("darktable -o out", {"out/a.ARW.xmp", "out/a.dng.xmp"}),
        ("rawtherapee", {"shoot/a.ARW.pp3", "shoot/a.dng.pp3"}),
        ("rawtherapee -o out", {"out/a.ARW.pp3", "out/a.dng.pp3"}),
    ],
)
def test_a_mixed_folder_goes_to_an_editor_in_one_command(run, shoot, options, written):
    before = visible_files()
    for _ in range(2):
        said = run("correct", shoot, "--temperature", 4000, "--format", *options.split()).stderr
        assert "passed over 1 photo;" in said
        assert ("balanced copy" in said) == options.startswith("xmp")
        assert visible_files().keys() == before.keys() | written
    assert visible_files().items() >= before.items()


def test_the_copy_that_stands_in_for_a_sidecar_follows_each_run_until_someone_edits_it(run, dng):
    copy = Path("greycard-dng/still.dng")
    for kelvin in (3000, 6000):
        run("correct", dng, "--format", "xmp", "--temperature", kelvin, "--tint", 0)
        assert angle([float(part) for part in tags(copy)["AsShotNeutral"].split()], light_of(kelvin)) < 0.5
    output_of("exiftool", "-overwrite_original", "-XMP-crs:Exposure2012=1", copy)
    run("correct", dng, "--format", "xmp", status=1)
    assert float(tags(copy)["Exposure2012"]) == 1


@pytest.mark.parametrize("kind", ["xmp", "darktable", "rawtherapee"])
def test_a_photo_fails_when_it_is_named_or_there_is_no_raw(run, shoot, photo, kind):
    assert "--format jpg" in run("correct", shoot / "a.jpg", shoot / "a.dng", "--format", kind, status=1).stderr
    assert "--format jpg" in run("correct", save("photos/b.jpg", photo).parent, "--format", kind, status=1).stderr


@pytest.mark.parametrize("name", ["canon-550d-chart.dng", "canon-6d-linear.dng", "nikon-d5000-clipped.dng"])
def test_a_dng_copy_has_the_new_neutral_and_the_same_pixels(run, data, name):
    source = data / "raw" / name
    run("correct", source, "-o", "out", "--format", "dng")
    light = greycard.estimate(source)
    assert angle([float(part) for part in tags(f"out/{name}")["AsShotNeutral"].split()], light) < 0.01
    with rawpy.imread(f"out/{name}") as new, rawpy.imread(str(source)) as old:
        assert angle(1 / np.array(new.camera_whitebalance[:3]), light) < 0.01
        assert np.array_equal(new.raw_image, old.raw_image)

import json
import random
import struct
import subprocess
from pathlib import Path

import pytest

from greycard.files import exif
from greycard.files.raw import ciff, metadata

SIDECAR = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:xap="http://ns.adobe.com/xap/1.0/" xmlns:dc="http://purl.org/dc/elements/1.1/"
 xmlns:crs="http://ns.adobe.com/camera-raw-settings/1.0/" xmlns:tiff="http://ns.adobe.com/tiff/1.0/"
 xmlns:exif="http://ns.adobe.com/exif/1.0/" exif:DateTimeOriginal="2021-03-04T05:06:07.00+01:00"
 xap:Rating="5" crs:Exposure2012="+1.00" tiff:Orientation="6">
<dc:subject><rdf:Bag><rdf:li>Москва</rdf:li><rdf:li>R&amp;D</rdf:li></rdf:Bag></dc:subject>
<dc:description><rdf:Alt><rdf:li xml:lang="x-default">New caption</rdf:li></rdf:Alt></dc:description>
</rdf:Description></rdf:RDF></x:xmpmeta>""".encode()


def exiftool(*arguments):
    return subprocess.run(["exiftool", *map(str, arguments)], capture_output=True, check=True).stdout


def tags_in(path, *options):
    return json.loads(exiftool("-j", *options, path))[0]


def carried(path, tmp_path):
    """What exiftool reads in the EXIF that a developed picture would get."""
    block = exif.block(metadata.of_raw(path.read_bytes(), path).tags)
    (tmp_path / "block.exif").write_bytes(block.removeprefix(exif.PREFIX))
    return tags_in(tmp_path / "block.exif", "-n")


@pytest.fixture
def described(dng):
    words = "-XMP:Rating=2", "-XMP:Label=Red", "-IPTC:Keywords=old", "-IPTC:Caption-Abstract=Old caption"
    exiftool("-overwrite_original", *words, "-IPTC:CopyrightNotice=© Ann", "-ImageDescription=Old caption", dng)
    return dng


def test_a_raws_own_words_are_carried(run, described):
    run("correct", described, "-o", "out")
    found = tags_in("out/still.jpg")
    assert (found["Rating"], found["Keywords"], found["Subject"]) == (2, "old", "old")
    assert found["CopyrightNotice"] == found["Rights"] == "© Ann"


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("still.xmp", "jpg"),
        ("still.XMP", "tiff"),
        ("still.dng.xmp", "png"),
        ("still.DNG.Xmp", "webp"),
        ("STILL.XMP", "heic"),
    ],
)
def test_the_sidecar_prevails_without_its_develop_settings(run, described, name, kind):
    described.with_name(name).write_bytes(SIDECAR)
    run("correct", described, "-o", "out", "--format", kind)
    [written] = Path("out").glob("still.*")
    found = tags_in(written, "-n")
    assert (found["Rating"], found["Label"], found["Rights"]) == (5, "Red", "© Ann")
    assert found["Subject"] == found.get("Keywords", found["Subject"]) == ["Москва", "R&D"]
    assert found["Description"] == found["ImageDescription"] == "New caption"
    assert found["DateTimeOriginal"].startswith("2021:03:04 05:06:07")
    assert found["Orientation"] == 1
    assert "Exposure2012" not in found
    assert b"Old caption" not in written.read_bytes()


def test_a_broken_sidecar_is_named_and_the_picture_is_written(run, described):
    described.with_suffix(".xmp").write_bytes(SIDECAR[:300])
    assert "still.xmp" in run("correct", described, "-o", "out").stderr
    assert tags_in("out/still.jpg")["Rating"] == 2


def test_a_crw_agrees_with_exiftool(data, tmp_path):
    path = data / "raw" / "canon-g1-four-colour.CRW"
    theirs, ours = tags_in(path, "-n"), carried(path, tmp_path)
    for name in ("Make", "Model", "DateTimeOriginal", "ExposureTime", "ISO", "FocalLength"):
        assert ours[name] == theirs[name]
    assert ours["FNumber"] == round(theirs["FNumber"], 1)
    assert ours["LensInfo"].startswith("7 21 ")


def test_the_lens_comes_out_of_maker_notes(data, tmp_path):
    assert carried(data / "raw" / "canon-30d.CR2", tmp_path)["LensModel"] == "EF-S18-55mm f/3.5-5.6"
    nikon = data / "raw" / "nikon-d1.NEF"
    assert carried(nikon, tmp_path)["LensInfo"] == tags_in(nikon, "-n")["Lens"]


def containers():
    block = exif.block({exif.MAKE: exif.Value.text(b"Maker")})
    tiff = exif.block({exif.MAKE: exif.Value.text(b"Maker"), 700: exif.Value(1, len(SIDECAR), SIDECAR)})[6:]
    size = struct.pack(">I", len(tiff))
    return {
        "orf": b"IIRO" + tiff[4:],
        "rw2": b"IIU\0" + tiff[4:],
        "mrw": b"\0MRM" + size + b"\0TTW" + size + tiff,
        "raf": b"FUJIFILMCCD-RAW \xff\xd8\xff\xe1.." + block + b"\xff\xe1..http://ns.adobe.com/xap/1.0/\0" + SIDECAR,
        "cr3": b"\0\0\0\x0cftypcrx ....CMT1" + block[6:] + b"....uuid" + bytes(16) + SIDECAR,
    }


@pytest.mark.parametrize("kind", containers())
def test_each_container_gives_its_exif_and_xmp(kind, tmp_path):
    found = metadata.of_raw(containers()[kind], tmp_path / f"a.{kind}")
    assert exif.find(found.tags, exif.MAKE) == b"Maker"
    assert "Москва".encode() in found.blocks["xmp-data"]


def test_a_mutated_crw_raises_nothing(data):
    whole, chance = (data / "raw" / "canon-g1-four-colour.CRW").read_bytes(), random.Random(1)
    for _ in range(300):
        file = bytearray(whole)
        for _ in range(150):
            file[-chance.randint(1, 9000)] = chance.choice([0, 127, 128, 255, chance.randrange(256)])
        exif.block(ciff.read(bytes(file)))


def test_mutated_descriptions_raise_nothing(described):
    whole, chance = described.read_bytes(), random.Random(1)
    starts = [whole.index(sign) for sign in (b"<x:xmpmeta", b"\x1c\x02")]
    for _ in range(200):
        file, sidecar = bytearray(whole), bytearray(SIDECAR)
        for start in starts:
            file[start + chance.randrange(60)] = chance.randrange(256)
        sidecar[chance.randrange(len(sidecar))] = chance.randrange(256)
        described.with_suffix(".xmp").write_bytes(sidecar)
        exif.block(metadata.of_raw(bytes(file), described).tags)

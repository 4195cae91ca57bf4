import io
import random
import struct
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import PIL.Image
import pillow_heif
import pytest

import greycard
from greycard.files.isobmff import Box
from greycard.files.photo.heic import encode_heic, heic_views, read_heic
from greycard.files.photo.heic_items import HIDDEN, Group, Item, ItemReference, Property
from greycard.files.photo.heic_packer import pack
from greycard.files.photo.heic_parser import parse

C2PA = Box(b"uuid", bytes.fromhex("d8fec3d61b0e483c92975828877ec481") + b"\0\0\0\0manifest\0")


def exiftool(*arguments):
    return subprocess.run(["exiftool", *map(str, arguments)], capture_output=True, check=True).stdout


def heic(pixels, mode=None, **details):
    buffer = io.BytesIO()
    mode = mode or {2: "L", 3: "RGB"}[pixels.ndim]
    pillow_heif.encode(mode, pixels.shape[1::-1], pixels.tobytes(), buffer, quality=90, **details)
    return buffer.getvalue()


def opened(file):
    return pillow_heif.open_heif(io.BytesIO(file))


def difference(a, b):
    return np.abs(np.asarray(a, float) - np.asarray(b, float)).mean()


def recoloured(file):
    """The file with red and blue exchanged, and the pixels that it should show."""
    photo = read_heic(file)
    pixels = photo.pixels.copy()
    pixels[..., :3] = pixels[..., 2::-1]
    return encode_heic(replace(photo, pixels=pixels)), pixels


def add_picture(container, pixels, auxiliary=None):
    number, other = container.unused_number(), parse(heic(pixels))
    container.items[number] = item = other.items[other.primary]
    if auxiliary:
        item.flags = HIDDEN
        item.properties.append(Property(Box(b"auxC", bytes(4) + auxiliary + b"\0"), True))
        container.references.append(ItemReference(b"auxl", number, (container.primary,)))
    return number


@pytest.fixture(scope="module")
def scene(photo):
    return photo[::2, ::2][:96, :128].copy()


@pytest.fixture(scope="module")
def laden(scene):
    """Tiles, a thumbnail, a depth map, a matte, an ISO gain map and a clip."""
    container = parse(heic(scene, tile_size=64, thumbnails=[64]))
    add_picture(container, scene[..., 0], b"urn:mpeg:hevc:2015:auxid:2")
    add_picture(container, scene[..., 1], b"urn:com:apple:photo:2018:aux:portraiteffectsmatte")
    gains = add_picture(container, scene[..., 2])
    container.items[gains].flags = HIDDEN
    size = Property(Box(b"ispe", struct.pack(">3I", 0, 128, 96)), False)
    container.items[100] = Item(b"tmap", data=bytes(range(62)), inline=True, properties=[size])
    container.references.append(ItemReference(b"dimg", 100, (container.primary, gains)))
    container.groups.append(Group(b"altr", bytes(4), 101, (100, container.primary), b"", []))
    container.trailer = bytes(Box(b"mpvd", children=[Box(b"ftyp", b"mp42")]))
    return pack(container)


def test_an_iphone_photo_keeps_its_gain_map_and_maker_notes(data, tmp_path):
    source = data / "photos" / "iphone.heic"
    photo = read_heic(source.read_bytes())
    assert photo.extras == ("the HDR gain map",)
    encoded = encode_heic(replace(photo, pixels=photo.pixels[::8, ::8]))
    assert not encoded.dropped
    (tmp_path / "a.heic").write_bytes(encoded.data)
    wanted = "-a", "-s", "-exif:all", "-apple:all", "-xmp:all", "-icc_profile:all", "-Rotation", "-AuxiliaryImageType"
    assert sorted(exiftool(*wanted, tmp_path / "a.heic").splitlines()) == sorted(exiftool(*wanted, source).splitlines())
    before, after = opened(source.read_bytes()), opened(encoded.data)
    assert after.size == (378, 504)
    [[number]] = after.info["aux"].values()
    assert after.get_aux_image(number).data == before.get_aux_image(number).data


def test_maps_mattes_and_groups_are_kept(laden):
    assert set(read_heic(laden).extras) == {"the depth map", "the mattes", "the HDR gain map", "the motion clip"}
    encoded, pixels = recoloured(laden)
    assert not encoded.dropped
    before, after = opened(laden), opened(encoded.data)
    assert difference(after, pixels) < 3
    assert after.info["depth_images"][0].data == before.info["depth_images"][0].data
    assert after.info["aux"] == before.info["aux"] != {}
    old, new = parse(laden), parse(encoded.data)
    base, gains = new.targets(b"dimg", 100)
    assert (base, new.items[100], new.items[gains]) == (new.primary, old.items[100], old.items[gains])
    assert new.groups == old.groups
    assert not any(old.items[tile].data in encoded.data for tile in old.targets(b"dimg", old.primary))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_kept_and_the_thumbnail_is_corrected(scene, orientation):
    tags = PIL.Image.Exif()
    tags[274] = orientation
    file = heic(scene[:63, :95].copy(), exif=tags.tobytes(), thumbnails=[48])
    encoded, pixels = recoloured(file)
    assert difference(opened(encoded.data), pixels) < 4
    old, new = parse(file), parse(encoded.data)
    for kind in (b"irot", b"imir"):
        assert new.items[new.primary].body_of(kind) == old.items[old.primary].body_of(kind)
    [new.primary] = new.sources(b"thmb", new.primary)
    new.references = []
    small = opened(pack(new))
    assert max(small.size) == 48
    assert difference(small, PIL.Image.fromarray(pixels).resize(small.size)) < 6


def test_the_exif_thumbnail_is_corrected(scene, tmp_path):
    (tmp_path / "a.heic").write_bytes(heic(scene))
    PIL.Image.fromarray(scene).save(tmp_path / "small.jpg")
    exiftool("-Artist=Ann", f"-ThumbnailImage<={tmp_path / 'small.jpg'}", tmp_path / "a.heic")
    encoded, pixels = recoloured((tmp_path / "a.heic").read_bytes())
    (tmp_path / "b.heic").write_bytes(encoded.data)
    assert difference(PIL.Image.open(io.BytesIO(exiftool("-b", "-ThumbnailImage", tmp_path / "b.heic"))), pixels) < 5


@pytest.mark.parametrize("mode", ["RGBA", "RGBa"])
def test_alpha_is_kept_exactly(scene, mode):
    alpha = np.broadcast_to(np.linspace(100, 255, 128).astype(np.uint8), (96, 128))
    colour = (scene * (alpha[..., None] / 255)).astype(np.uint8) if mode == "RGBa" else scene
    file = heic(np.dstack([colour, alpha]), mode)
    after = opened(recoloured(file)[0].data)
    assert after.mode == "RGBA"
    assert np.array_equal(np.asarray(after)[..., 3], np.asarray(opened(file))[..., 3])
    assert difference(np.asarray(after)[..., :3], scene[..., ::-1]) < 4


@pytest.mark.parametrize("transfer", [16, 18])
def test_hdr_tags_are_kept(scene, transfer):
    tags = {"color_primaries": 9, "transfer_characteristics": transfer, "matrix_coefficients": 9, "full_range_flag": 0}
    encoded, pixels = recoloured(heic(scene.astype(np.uint16) * 257, "RGB;16", **tags))
    after = opened(encoded.data)
    assert tags.items() <= after.info["nclx_profile"].items()
    assert difference(after, pixels / 257) < 3


def test_a_motion_clip_is_kept(run, data):
    source = data / "cases" / "photo" / "motion.heic"
    run("correct", source, "-o", "out", "--temperature", 4000)
    written = Path("out/motion.heic").read_bytes()
    length = int(exiftool("-b", "-DirectoryItemLength", "out/motion.heic"))
    assert written != source.read_bytes()
    assert written[-length - 8 :] == source.read_bytes()[-length - 8 :]


def test_samsungs_pointer_follows_the_clip(scene):
    still, clip = heic(scene), bytes(Box(b"ftyp", b"mp42"))
    pointer = b"MotionPhoto_Datampv2" + struct.pack(">II", len(still) + 8, len(clip))
    written = recoloured(still + bytes(Box(b"mpvd", clip)) + bytes(Box(b"sefd", pointer)))[0].data
    start, size = struct.unpack(">II", written[-8:])
    assert start != len(still) + 8
    assert written[start : start + size] == clip


def test_a_signature_is_removed_and_named(scene):
    container = parse(heic(scene, xmp=b'<x xmlns:t="http://purl.org/dc/terms/" t:provenance="self#jumbf" a="kept"/>'))
    container.leading.append(C2PA)
    encoded, _ = recoloured(pack(container))
    assert encoded.dropped == ("the C2PA signature",)
    assert b"manifest" not in encoded.data
    assert b"jumbf" not in encoded.data
    assert b"kept" in encoded.data


def test_a_stereo_pair_is_replaced_or_else_named(scene):
    container = parse(heic(scene))
    other = add_picture(container, scene[::-1].copy())
    container.groups.append(Group(b"ster", bytes(4), 50, (container.primary, other), b"", []))
    photo = read_heic(pack(container))
    views = {number: replace(view, pixels=view.pixels[..., ::-1]) for number, view in heic_views(photo).items()}
    both = encode_heic(replace(photo, views=views))
    assert not both.dropped
    assert parse(both.data).groups == container.groups
    assert difference(photo.pixels[::-1, :, ::-1], views[other].pixels) < 3
    assert difference(opened(both.data)[1], views[other].pixels) < 3
    one = encode_heic(photo)
    assert (one.dropped, len(opened(one.data)), parse(one.data).groups) == (("the other views",), 1, [])


def test_a_burst_is_refused(scene):
    container = parse(heic(scene))
    add_picture(container, scene)
    with pytest.raises(greycard.InputError, match="bursts"):
        read_heic(pack(container))


def test_a_file_cut_short_or_zeroed_is_refused(data):
    whole = (data / "photos" / "iphone.heic").read_bytes()
    half = len(whole) // 2
    size_at = whole.index(b"mdat") - 4
    open_ended = whole[:size_at] + bytes(4) + whole[size_at + 4 : half]
    holed = whole[:half] + bytes(4096) + whole[half + 4096 :]
    for file in (whole[:half], whole[:-1], open_ended, whole[:half].ljust(len(whole), b"\0"), holed):
        with pytest.raises(greycard.InputError, match="damaged or truncated"):
            read_heic(file)


def test_mutations_raise_only_our_errors(laden):
    chance, refused = random.Random(1), 0
    for attempt in range(1500):
        file = bytearray(laden)
        for _ in range(chance.randint(1, 3)):
            file[chance.randrange(laden.index(b"mdat") + 16)] = chance.choice([0, 1, 255, chance.randrange(256)])
        try:
            pack(parse(bytes(file)))
            if attempt % 50 == 0:
                recoloured(bytes(file))
        except greycard.Error:
            refused += 1
    assert 100 < refused < 1400

"""Pictures that are fit to hand over: the camera's tones, clean detail, and exposure, quality and size."""

import struct

import numpy as np
import pytest
import pyvips
import rawpy
import tifffile
from make_synthetic_raw import light_of, scene, sensor_data, write_dng
from support import load, output_of, save, tags

import greycard
from greycard.colour import curves
from greycard.core.mosaic import Bayer
from greycard.files import exif
from greycard.files.isobmff import Box
from greycard.files.photo.heic_items import MADE_OF, Item, ItemReference
from greycard.files.photo.heic_packer import pack
from greycard.files.photo.heic_parser import parse
from greycard.files.photo.reader import further_views, read_photo
from greycard.files.raw.embedded import camera_rendering
from greycard.files.raw.reader import Raw
from greycard.pictures.opening import open_file
from greycard.pictures.read_options import ReadOptions
from greycard.render import bayer, tone
from greycard.render.develop import develop_image
from greycard.video.frame_folder import FrameFolder

WHITE = (1, 1, 1)
DAYLIGHT = light_of(5500)


def spread(pixels):
    return np.percentile(pixels[..., :3] @ [0.299, 0.587, 0.114], [1, 50, 99])


def linear_of(pixels):
    return curves.SRGB.decode(pixels / 255)


def jpeg_of(pixels):
    return pyvips.Image.new_from_array(np.ascontiguousarray(pixels), interpretation="srgb").jpegsave_buffer(Q=90)


def table_of(path):
    with open_file(path, ReadOptions()) as source:
        return source.tone_table


@pytest.fixture(scope="module")
def still(tmp_path_factory):
    path = tmp_path_factory.mktemp("raw") / "still.dng"
    write_dng(path, 0.5 * sensor_data(DAYLIGHT, 200, 300), as_shot=DAYLIGHT)
    return path


def rendering(gain=1.0, contrast=1.0):
    """The still life as some camera would show it."""
    level = (gain * scene(200, 300)) ** contrast
    return (255 * curves.SRGB.encode(level / (level + 0.35))).round().astype(np.uint8)


@pytest.fixture
def embed(monkeypatch):
    return lambda preview: monkeypatch.setattr(Raw, "embedded_preview", lambda raw: preview)


@pytest.mark.parametrize(
    ("name", "bars"),
    [("canon-30d.CR2", 0), ("canon-6d-linear.dng", 0), ("nikon-d1.NEF", 9), ("nikon-d5000-clipped.dng", 0)],
)
def test_real_raws_have_their_previews_tones(data, name, bars):
    path = data / "raw" / name
    with rawpy.imread(str(path)) as raw:
        preview = raw.extract_thumb().data
    preview = pyvips.Image.new_from_buffer(preview, "").numpy() if isinstance(preview, bytes) else preview
    developed = greycard.correct(path)[::3, ::3]
    assert spread(developed) == pytest.approx(spread(preview[bars : len(preview) - bars]), abs=12)


@pytest.mark.parametrize(("gain", "contrast"), [(0.3, 1), (1, 1.6), (4, 1.3), (1, 0.7)])
@pytest.mark.parametrize("framing", ["whole", "letterboxed", "turned", "square", "tiny"])
def test_a_planted_curve_is_found(still, embed, gain, contrast, framing):
    truth = rendering(gain, contrast)
    framed = {
        "whole": truth,
        "letterboxed": np.pad(truth, ((16, 16), (0, 0), (0, 0))),
        "turned": np.rot90(truth),
        "square": truth[:, 50:250],
        "tiny": truth[::4, ::4],
    }
    embed(jpeg_of(framed[framing]))
    assert spread(greycard.correct(still, DAYLIGHT)) == pytest.approx(spread(truth), abs=6)


def test_a_preview_in_adobe_rgb(data, embed):
    path = data / "raw" / "nikon-d1.NEF"
    embed(np.full((40, 60, 3), (160, 100, 20), np.uint8))
    with Raw(path.read_bytes(), path) as raw:
        raw.tags = {exif.EXIF: {exif.INTEROP: {exif.INTEROP_INDEX: exif.Value.text(b"R03")}}}
        red, green, blue = 255 * camera_rendering(raw, 256)[20, 30]
    assert (red, green, blue) == pytest.approx((179, 100, 0), abs=2)


@pytest.mark.parametrize("fault", ["black", "grey", "noise", "cut short", "not a JPEG", "a few pixels"])
def test_a_useless_preview_gives_the_default_curve(still, embed, fault):
    default, dark = table_of(still), rendering(0.2)
    previews = {
        "black": jpeg_of(dark * 0),
        "grey": jpeg_of(dark * 0 + 90),
        "noise": jpeg_of(np.random.default_rng(0).integers(0, 256, dark.shape, np.uint8)),
        "cut short": jpeg_of(dark)[:3000],
        "not a JPEG": b"\xff\xd8 nothing",
        "a few pixels": jpeg_of(dark[::25, ::25]),
    }
    embed(previews[fault])
    assert np.array_equal(table_of(still), default)


@pytest.mark.parametrize("seed", range(12))
def test_any_curve_rises_smoothly_from_black_to_white(seed):
    rng = np.random.default_rng(seed)
    linear = np.exp(rng.normal(rng.uniform(-5, -1), rng.uniform(0.05, 2), (40, 60, 1))).clip(0, 1).repeat(3, 2)
    posterised = np.round(curves.SRGB.encode((linear * rng.uniform(0.5, 6)).clip(0, 1)) * 4) / 4
    table = tone.matching_table(linear, posterised)
    assert (table[0], table[-1]) == (0, 1)
    assert np.diff(table).min() >= 0
    one_percent_apart = tone.looked_up(table, np.geomspace(1e-3, 0.9, 685))
    assert np.diff(one_percent_apart).max() < 3 / 255


def test_the_default_curve_is_like_a_cameras(data):
    with open_file(data / "raw" / "canon-30d.CR2", ReadOptions()) as source:
        by_default = develop_image(source.image, source.image.as_shot)
        cameras = pyvips.Image.new_from_buffer(source.file.embedded_preview(), "").numpy()
    assert spread(by_default) == pytest.approx(spread(cameras[::3, ::3]), abs=12)


@pytest.mark.parametrize("name", ["raw/canon-550d-chart.dng", "raw/nikon-d1.NEF", "cases/raw/sony-ycc.ARW"])
def test_a_preview_developed_with_the_table_matches_the_picture(data, name):
    def blocks(pixels):
        image = pyvips.Image.new_from_array(np.ascontiguousarray(pixels))
        return image.thumbnail_image(16, height=12, size="force").numpy().astype(float)

    with open_file(data / name, ReadOptions()) as source:
        light = source.image.as_shot * (0.8, 1, 1.3)
        small = develop_image(source.image, light, source.tone_table)
    assert abs(blocks(small) - blocks(greycard.correct(data / name, light))).mean() < 2


def test_frames_share_the_middle_exposure(tmp_path):
    paths = [tmp_path / f"{index}.dng" for index in range(3)]
    for path, level in zip(paths, (0.1, 0.4, 0.2), strict=True):
        write_dng(path, level * sensor_data(DAYLIGHT, 60, 90), as_shot=DAYLIGHT)
    assert FrameFolder(tmp_path, ReadOptions(), 25).tone_table == pytest.approx(table_of(paths[2]), abs=1e-3)


def test_fine_grey_detail_has_less_false_colour_than_with_libraws_default(tmp_path):
    grain = pyvips.Image.new_from_array(np.random.default_rng(0).random((120, 160))).gaussblur(0.7, precision="float")
    write_dng(tmp_path / "a.dng", 0.8 * grain.numpy()[..., None] * DAYLIGHT, as_shot=DAYLIGHT)
    with rawpy.imread(str(tmp_path / "a.dng")) as raw:
        theirs = raw.postprocess(use_camera_wb=True, no_auto_bright=True)

    def false_colour(pixels):
        return np.ptp(pixels[8:-8, 8:-8], axis=2).mean() / pixels.mean(2).std()

    assert false_colour(greycard.correct(tmp_path / "a.dng", DAYLIGHT)) < 0.7 * false_colour(theirs)


@pytest.mark.parametrize("first_red", [(0, 0), (0, 1), (1, 0), (1, 1)])
@pytest.mark.parametrize("shape", [(40, 60), (77, 4001)])
def test_demosaicing_restores_ramps_and_straight_edges(first_red, shape):
    y, x = np.indices(shape)
    truth = (0.001 * y + 0.4 * (x > 30))[..., None] + np.array([0.1, 0.2, 0.3])
    site_row, site_column = (y + first_red[0]) % 2, (x + first_red[1]) % 2
    black, gains = np.array([100, 200, 300, 400], np.float32), np.array([2, 1, 1.5])
    values = (truth / gains)[y, x, site_row + site_column] * 60_000 + black[2 * site_row + site_column]
    found = bayer.developed(Bayer(values.round().astype(np.uint16), first_red, black, 60_000), gains, abs, np.float32)
    assert found.shape == truth.shape
    assert abs(found - truth)[4:-4].max() < 0.001


@pytest.mark.parametrize("name", ["raw/canon-30d.CR2", "cases/raw/sony-bayer.ARW"])
def test_our_demosaic_has_libraws_colours(data, name, monkeypatch):
    ours = greycard.correct(data / name, temperature=4500)
    monkeypatch.setattr(Raw, "plain_mosaic", lambda raw: None)
    theirs = greycard.correct(data / name, temperature=4500)
    difference = ours[::5, ::5].astype(int) - theirs[::5, ::5]
    assert 0 < abs(difference).mean() < 1.5
    assert abs(difference.mean((0, 1))).max() < 0.3


@pytest.mark.parametrize("stops", [-2, 1])
def test_exposure_of_a_photo_is_in_stops(tmp_path, stops):
    ramp = np.arange(256, dtype=np.uint8)[None, :, None].repeat(4, 2)
    exposed = greycard.correct(save(tmp_path / "a.png", ramp), WHITE, exposure=stops)
    assert linear_of(exposed[0, 60:130, 0]) == pytest.approx(linear_of(ramp[0, 60:130, 0]) * 2.0**stops, rel=0.04)
    assert np.array_equal(exposed[..., 3], ramp[..., 3])
    assert (exposed[0, :245, 0] < 255).all()


def test_exposure_of_a_raw_is_as_if_the_shutter_had_stayed_open(still, tmp_path):
    write_dng(tmp_path / "twice.dng", sensor_data(DAYLIGHT, 200, 300), as_shot=DAYLIGHT)
    with open_file(tmp_path / "twice.dng", ReadOptions()) as source:
        twice = develop_image(source.image, DAYLIGHT, table_of(still))
    assert spread(greycard.correct(still, DAYLIGHT, exposure=1)) == pytest.approx(spread(twice), abs=4)


def test_shrinking_is_in_linear_light_and_hidden_colours_stay_hidden(tmp_path):
    stripes = np.zeros((64, 96, 4), np.uint8)
    stripes[::2], stripes[..., 3] = 255, 255
    stripes[:, 49:] = 255, 0, 0, 0
    small = greycard.correct(save(tmp_path / "a.png", stripes), WHITE, size=24)
    assert small.shape == (16, 24, 4)
    assert small[3:-3, :13, :3] == pytest.approx(188, abs=2)


@pytest.mark.parametrize(("size", "shape"), [(1, (1, 1)), (60, (40, 60)), (210, (140, 210)), (5000, (200, 300))])
def test_sizes_of_a_raw(still, size, shape):
    small = greycard.correct(still, DAYLIGHT, size=size)
    assert small.shape[:2] == shape
    assert linear_of(small).mean() == pytest.approx(linear_of(greycard.correct(still, DAYLIGHT)).mean(), rel=0.1)


@pytest.mark.parametrize("kind", ["jpg", "png", "tiff", "webp"])
@pytest.mark.parametrize("other", [None, "heic"])
def test_metadata_states_the_new_size(tmp_path, photo, kind, other):
    source, target = save(tmp_path / f"a.{kind}", photo), tmp_path / f"b.{other or kind}"
    sides = [f"-{group}:ExifImage{side}" for group in ("EXIF", "XMP") for side in ("Width=300", "Height=200")]
    output_of("exiftool", *sides, "-EXIF:Artist=Someone", source)
    greycard.correct(source, WHITE, size=90, output=target)
    found = tags(target, "-G")
    assert [found[side[1:].partition("=")[0]] for side in sides] == [90, 60, 90, 60]
    assert found["EXIF:Artist"] == "Someone"
    assert read_photo(target.read_bytes()).pixels.shape[:2] == (60, 90)


def test_further_views_shrink_too(data, tmp_path):
    greycard.correct(data / "cases/photo/stereo.jpg", WHITE, size=64, output=tmp_path / "a.jpg")
    first = read_photo((tmp_path / "a.jpg").read_bytes())
    assert [max(view.pixels.shape) for view in (first, *further_views(first).values())] == [64, 64]


def test_a_picture_derived_from_a_shrunk_heic_has_its_size(still, tmp_path):
    greycard.correct(still, DAYLIGHT, size=150, output=tmp_path / "a.heic")
    container = parse((tmp_path / "a.heic").read_bytes())
    (size,) = (own for own in container.items[container.primary].properties if own.box.kind == b"ispe")
    size = size._replace(box=Box(b"ispe", struct.pack(">3I", 0, 150, 100)))
    container.items[100] = Item(b"tmap", data=bytes(62), inline=True, properties=[size])
    container.references.append(ItemReference(MADE_OF, 100, (container.primary,)))
    (tmp_path / "a.heic").write_bytes(pack(container))
    greycard.correct(tmp_path / "a.heic", WHITE, size=90, output=tmp_path / "b.heic")
    assert parse((tmp_path / "b.heic").read_bytes()).items[100].body_of(b"ispe") == struct.pack(">3I", 0, 90, 60)


def test_a_shrunk_map_does_not_claim_the_old_scale(data, tmp_path):
    with pytest.warns(UserWarning, match="place on the map"):
        greycard.correct(data / "cases/photo/geo.tif", WHITE, size=20, output=tmp_path / "a.tif")
    with tifffile.TiffFile(tmp_path / "a.tif") as tiff:
        assert "ModelPixelScaleTag" not in tiff.pages.first.tags


@pytest.mark.parametrize("kind", ["jpg", "webp", "heic"])
def test_quality_applies_even_to_an_unchanged_photo(tmp_path, photo, kind):
    source = tmp_path / f"a.{kind}"
    greycard.correct(save(tmp_path / "a.png", photo[::2, ::2]), WHITE, output=source)
    greycard.correct(source, WHITE, quality=20, output=tmp_path / f"b.{kind}")
    assert (tmp_path / f"b.{kind}").stat().st_size < 0.7 * source.stat().st_size


def test_the_command(run, still):
    run("correct", still, "-o", "out", "--size", 120, "--quality", 80, "--exposure", -0.5, "--each")
    assert load("out/still.jpg").shape == (80, 120, 3)
    assert tags("out/still.jpg", "-JPEGQualityEstimate")["JPEGQualityEstimate"] == 80
    assert "other input, settings" in run("correct", still, "-o", "out", "--size", 100, status=1).stderr
    for wrong in (["--format", "xmp", "--size", 9], ["--format", "dng", "--exposure", 0], ["--each", "--together"]):
        run("correct", still, "-o", "out", *wrong, status=2)


@pytest.mark.parametrize("wrong", [{"size": 0}, {"size": 1.5}, {"quality": 101}, {"exposure": np.nan}, {"size": "9"}])
def test_wrong_settings(still, wrong):
    with pytest.raises(greycard.InputError, match=next(iter(wrong))):
        greycard.correct(still, **wrong)


def test_arrays_are_refused(photo):
    with pytest.raises(greycard.InputError, match="for files"):
        greycard.correct(photo, size=10)

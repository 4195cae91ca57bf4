"""What a file says about its shot, as exiftool reads it, and previews of any size."""

import json
from datetime import datetime

import numpy as np
import pytest
from support import output_of, save

from greycard.core.capture import Capture
from greycard.files import exif
from greycard.files.capture_tags import capture_of
from greycard.pictures.opening import open_file
from greycard.pictures.read_options import ReadOptions


def capture_in(path):
    with open_file(path, ReadOptions()) as source:
        return source.image.capture


@pytest.mark.parametrize("order", ["II", "MM"])
def test_a_photos_planted_facts_are_read(tmp_path, photo, order):
    save(path := tmp_path / "a.jpg", photo)
    output_of("exiftool", "-all=", path)
    assert capture_in(path) == Capture()
    tags = {"DateTimeOriginal": "2024:02:29 23:59:58", "SubSecTimeOriginal": "05", "Make": "Acme", "Model": "One"}
    tags |= {"SerialNumber": "X12", "ExposureTime": 0.004, "FNumber": 2.8, "ISO": 800, "Flash": 25, "WhiteBalance": 1}
    output_of("exiftool", "-n", f"-ExifByteOrder={order}", *(f"-EXIF:{k}={v}" for k, v in tags.items()), path)
    taken = datetime(2024, 2, 29, 23, 59, 58, 50_000)
    assert capture_in(path) == Capture(taken, "Acme", "One", "X12", 0.004, 2.8, 800, True, "manual")


@pytest.mark.parametrize("name", ["raw/canon-30d.CR2", "raw/canon-6d-linear.dng", "photos/iphone.heic"])
def test_real_files_agree_with_exiftool(data, name):
    (told,) = json.loads(output_of("exiftool", "-j", "-n", data / name))
    capture = capture_in(data / name)
    assert f"{capture.time:%Y:%m:%d %H:%M:%S}" == told["DateTimeOriginal"][:19]
    assert (capture.make, capture.model) == (told["Make"], told["Model"])
    assert capture.serial.lstrip("0") == str(told.get("SerialNumber", "")).lstrip("0")
    numbers = [told["ExposureTime"], told["FNumber"], told["ISO"]]
    assert [capture.exposure_time, capture.aperture, capture.iso] == pytest.approx(numbers, rel=0.01)


def test_nonsense_counts_as_absent():
    shot = {36867: exif.Value.text(b"0000:00:00 00:00:00"), 33434: exif.Value(5, 1, bytes(8)), 33437: {}}
    assert capture_of({exif.EXIF: shot | {34855: exif.Value(3, 0, b""), 41987: exif.Value.short(7)}}) == Capture()


def test_a_preview_of_any_file_has_the_size_asked_for_and_its_mask(tmp_path, photo, dng):
    save(tmp_path / "a.png", photo)
    for path in (tmp_path / "a.png", dng):
        with open_file(path, ReadOptions()) as source:
            mask = np.ones(source.shape, bool)
        mask[:, : mask.shape[1] // 2] = False
        with open_file(path, ReadOptions(mask=mask)) as source:
            small = source.preview(40)
        assert (max(small.pixels.shape), small.mask.shape) == (40, small.pixels.shape[:2])
        assert (small.mask[:, 0].any(), small.mask[:, -1].all(), small.space) == (False, True, source.image.space)

"""INTEL-TAU's processed 1080p version: a folder for each camera, with a `.wp` file beside each TIFF.

Its pictures have their black level removed, clip at the top of their range, and show no chart. The layout follows
the loader of Laakom, the set's first author.
"""

from pathlib import Path

from greycard.datasets.published.cameras import camera_named
from greycard.datasets.published.listing import ListedShot, Listing, checked_light, visible
from greycard.errors import InputError
from greycard.storage.text import read_text

_CAMERAS = {"C_5DSR": "canon-5dsr", "N_D810": "nikon-d810", "S_IMX135": "sony-imx135"}
"""By the start of a picture's name."""


def label_files(folder: Path) -> list[Path]:
    return visible(folder, "*.wp", "field_?_cameras/*.wp", "lab_printouts/*.wp", "lab_realscene/*.wp")


def _shot(label: Path) -> ListedShot:
    picture = label.with_suffix(".tiff")
    if not picture.is_file():
        raise InputError(f"{label} has no {picture.name} beside it; of INTEL-TAU, the processed 1080p version is read")
    return ListedShot(picture, checked_light(read_text(label).replace(",", " ").split(), label))


def listings(folder: Path) -> list[Listing]:
    by_camera: dict[str, list[Path]] = {}
    for label in label_files(folder):
        known = (name for start, name in _CAMERAS.items() if label.name.startswith(start))
        by_camera.setdefault(next(known, folder.resolve().name), []).append(label)
    return [
        Listing(f"tau-{name}", camera_named(name), [_shot(label) for label in labels], labels)
        for name, labels in by_camera.items()
    ]

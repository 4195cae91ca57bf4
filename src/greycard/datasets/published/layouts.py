"""Which published set a folder holds."""

from pathlib import Path

from greycard.datasets.published import cube, gehler, intel_tau, nus
from greycard.datasets.published.listing import Listing

_LAYOUTS = (
    (cube.label_files, cube.listings),
    (gehler.label_files, gehler.listings),
    (nus.label_files, nus.listings),
    (intel_tau.label_files, intel_tau.listings),
)


def is_published(folder: Path) -> bool:
    return folder.is_dir() and any(label_files(folder) for label_files, _ in _LAYOUTS)


def listings_in(folder: Path) -> list[Listing]:
    return [listing for label_files, listings in _LAYOUTS if label_files(folder) for listing in listings(folder)]

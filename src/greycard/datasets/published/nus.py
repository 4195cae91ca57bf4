"""The NUS set of Cheng, Prasad and Brown: PNG files, and each camera's lights, levels and charts in `CAMERA_gt.mat`.

The layout follows the loaders in github.com/yuanming-hu/fc4 and github.com/huawei-noah/multi_hyp_cc.
"""

from collections.abc import Mapping
from pathlib import Path

from greycard.datasets.published.cameras import camera_named
from greycard.datasets.published.listing import (
    ChartMask,
    ListedShot,
    Listing,
    checked_light,
    png_files,
    read_matlab,
    visible,
)
from greycard.errors import InputError

_CAMERAS = {
    "Canon1DsMkIII": "canon-1ds-mk3",
    "Canon600D": "canon-600d",
    "FujifilmXM1": "fujifilm-xm1",
    "NikonD40": "nikon-d40",
    "NikonD5200": "nikon-d5200",
    "OlympusEPL6": "olympus-epl6",
    "PanasonicGX1": "panasonic-gx1",
    "SamsungNX2000": "samsung-nx2000",
    "SonyA57": "sony-a57",
}
_VARIABLES = ("all_image_names", "groundtruth_illuminants", "CC_coords", "darkness_level", "saturation_level")


def label_files(folder: Path) -> list[Path]:
    return visible(folder, "*_gt.mat", "ground*truth/*_gt.mat")


def _listing(labels: Path, pictures: Mapping[str, Path]) -> Listing:
    names, lights, boxes, black, white = read_matlab(labels, *_VARIABLES)
    published_name = labels.name.removesuffix("_gt.mat")
    name = _CAMERAS.get(published_name, published_name.lower())
    try:
        lights, boxes = lights.reshape(names.size, 3), boxes.astype(float).reshape(names.size, 4)
        camera = camera_named(name, black.tolist(), white.tolist())
    except (TypeError, ValueError):
        raise InputError(f"{labels} must hold two levels, and a light and a chart's box for each name") from None
    shots = []
    for image_name, light, (top, bottom, left, right) in zip(names.ravel(), lights, boxes, strict=True):
        stem = Path(str(image_name).strip()).stem
        if stem not in pictures:
            raise InputError(f"{labels} lists {stem}, but there is no {stem}.PNG")
        chart = ChartMask.box(left - 1, top - 1, right, bottom)  # MATLAB counts from 1, and includes both ends.
        shots.append(ListedShot(pictures[stem], checked_light(light, f"{labels}, {stem}"), chart))
    return Listing(f"nus-{name}", camera, shots, [labels])


def listings(folder: Path) -> list[Listing]:
    pictures = png_files(folder)
    return [_listing(labels, pictures) for labels in label_files(folder)]

"""The cast that remains in rendered photos, beside OpenCV's methods.

    python benchmarks/rendered.py [scenes] [raws] [pairs] [rooms] [finished] [best_light] [developed] [no_ir_filter]

The scenes are Gehler's, which `dense-rendered` was not trained on. They are rendered by a pipeline that training
does not have: each camera's own matrix, a mean-based exposure, and a filmic curve applied to luminance.
The pairs are real photos, which a camera's pipeline rendered both wrongly and rightly.
GREYCARD_DEVELOPED is the folder that developed.py wrote.
"""

import os
from pathlib import Path

import cv2
import numpy as np
import rawpy
from common import DATA, MODEL, SPLIT, draw_sheet, mean_difference, read_photo, run_chosen
from scipy.optimize import minimize

import greycard
from greycard.colour.angles import recovery_error
from greycard.colour.spaces import SRGB
from greycard.colour.temperature import daylight_tint, from_temperature
from greycard.datasets.dataset import read_datasets
from greycard.render.develop import camera_to_srgb

PRESETS = (2850, 3800, 5500, 6500, 7500)
PEERS = {
    "xphoto simple": cv2.xphoto.createSimpleWB,
    "xphoto grey world": cv2.xphoto.createGrayworldWB,
    "xphoto learned": cv2.xphoto.createLearningBasedWB,
}


def _render(sensor, balance, camera, middle):
    linear = ((sensor / balance) @ camera_to_srgb(camera, balance).T).clip(0) * 0.2 / middle
    y = linear @ SRGB.to_xyz[1] * 0.7 + 1e-9
    filmic = y * (2.51 * y + 0.25) / (y * (2.43 * y + 0.59) + 0.2)
    return (SRGB.curve.encode((linear * (0.7 * filmic / y)[..., None]).clip(0, 1)) * 255 + 0.5).astype(np.uint8)


def _through(before, after, neutral):
    """Where a peer's correction, which maps each channel by itself, takes the neutral."""
    channels = zip(before.reshape(-1, 3).T, after.reshape(-1, 3).T, neutral, strict=True)
    return np.array(
        [np.polyval(np.polyfit(x[(inside := (y > 0) & (y < 255))], y[inside], 1), value) for x, y, value in channels]
    )


def _judge(wrong, right, neutral):
    """For each method: the cast of `neutral` (8-bit sRGB) after correction, and CIEDE2000 against `right`."""
    light, linear = greycard.estimate(wrong, model=MODEL), SRGB.curve.decode(neutral / 255)
    card = greycard.correct(np.reshape(neutral / 255, (1, 1, 3)), light, encoding="srgb")[0, 0]
    results = {
        "uncorrected": (wrong, linear),
        "greycard": (greycard.correct(wrong, light), SRGB.curve.decode(card)),
    }
    for name, make in PEERS.items():
        pixels = make().balanceWhite(np.ascontiguousarray(wrong[..., ::-1]))[..., ::-1]
        results[name] = pixels, SRGB.curve.decode(_through(wrong, pixels, neutral).clip(1, 255) / 255)
    return {
        name: (recovery_error(grey, np.ones(3)), mean_difference(pixels[::2, ::2], right[::2, ::2]))
        for name, (pixels, grey) in results.items()
    }


def _report(title, cases, rights):
    moved = [recovery_error(greycard.estimate(right, model=MODEL).illuminant, np.ones(3)) for right in rights]
    print(f"{title}: {len(cases)} renderings; rightly balanced ones move by a median of {np.median(moved):.2f} degrees")
    for name in cases[0]:
        cast, difference = np.mean([case[name] for case in cases], 0)
        print(f"  {name}: cast {cast:.2f} degrees, CIEDE2000 {difference:.2f}", flush=True)


def _preset(camera, kelvin):
    return camera.light_from_xyz(from_temperature(kelvin, daylight_tint(kelvin)))


def scenes():
    cases, rights = [], []
    for dataset in read_datasets(sorted(DATA.glob("thumbnails/gehler-*"))):
        for index, (image, truth) in enumerate(zip(dataset.images(), dataset.lights, strict=True)):
            sensor, camera = image.pixels.astype(float), dataset.camera
            middle, preset = sensor[..., 1][sensor[..., 1] > 0].mean(), _preset(camera, PRESETS[index % len(PRESETS)])
            rights.append(_render(sensor, truth, camera, middle))
            wrong, neutral = (_render(own, preset / preset[1], camera, middle) for own in (sensor, truth * middle))
            cases.append(_judge(wrong, rights[-1], neutral))
    _report("Gehler scenes", cases, rights)


def raws():
    """The D1's matrix does not describe its data, so its wrong balances are the 30D's, relative to as-shot."""
    canon = greycard.estimate(DATA / "raw" / "canon-30d.CR2").colours
    for name in ("canon-30d.CR2", "nikon-d1.NEF"):
        with rawpy.imread(str(DATA / "raw" / name)) as raw:
            as_shot = np.array(raw.camera_whitebalance[:3])

            def develop(gains, raw=raw):
                return raw.postprocess(half_size=True, user_wb=[*gains, gains[1]], gamma=(2.4, 12.92))[::2, ::2]

            right, cases = develop(as_shot), []
            matrix = camera_to_srgb(greycard.Camera(xyz_to_camera=raw.rgb_xyz_matrix[:3]), 1 / as_shot)
            for kelvin in PRESETS:
                cast = _preset(canon, 5200) / _preset(canon, kelvin)
                grey = matrix @ cast
                neutral = 255 * SRGB.curve.encode((0.2 * grey / (SRGB.to_xyz[1] @ grey)).clip(1e-3, 1))
                cases.append(_judge(develop(as_shot * cast), right, neutral))
        _report(name, cases, [right])


def _best_light(wrong, right):
    """The light whose removal brings `wrong` nearest to `right`, judged on every sixth row and column."""

    def light(logs):
        return np.exp([logs[0], 0, logs[1]])

    def difference(logs):
        return mean_difference(greycard.correct(wrong[::6, ::6], light(logs)), right[::6, ::6])

    ratio = np.log(wrong.mean((0, 1)) / right.mean((0, 1))) * 2.2  # From white, the search can stop far from the best.
    simplex = ratio[::2] - ratio[1] + np.array([[0, 0], [0.3, -0.3], [0.3, 0.3]])
    options = {"initial_simplex": simplex, "xatol": 0.005, "fatol": 0.005}
    return light(minimize(difference, simplex[0], method="Nelder-Mead", options=options).x)


def with_right_ones(paths):
    """Each wrong rendering's path and pixels, and the right one's pixels."""
    rights = [path.with_stem(f"{path.stem.rpartition('-')[0]}-right") for path in paths]
    return [
        (path, read_photo(path), read_photo(right)) for path, right in zip(paths, rights, strict=True) if path != right
    ]


def _judged(folder):
    return with_right_ones(sorted((DATA / "judged" / folder).iterdir()))


def _score(name, cases):
    lights = [greycard.estimate(path, model=MODEL) for path, _, _ in cases]
    before = [mean_difference(wrong, right) for _, wrong, right in cases]
    after = [mean_difference(greycard.correct(path, model=MODEL), right) for path, _, right in cases]
    print(f"{name}: CIEDE2000 {np.mean(before):.2f} uncorrected, {np.mean(after):.2f} after, {max(after):.1f} at worst")
    draw_sheet(name, [wrong for _, wrong, _ in cases], lights, after)


def pairs():
    _score("pairs", _judged("pairs"))


def rooms():
    _score("rooms", _judged("rooms"))


def finished():
    _score("finished", [(path, *[read_photo(path)] * 2) for path in sorted(DATA.glob("judged/finished/*.jpg"))])


def developed():
    _score("developed", with_right_ones(sorted(Path(os.environ["GREYCARD_DEVELOPED"], SPLIT).glob("*/*.png"))))


def no_ir_filter():
    grey = greycard.correct(DATA / "cases/subjects/no-ir-filter.jpg", model=MODEL)[-32:-25, 36:43]
    print(f"no-ir-filter.jpg: {recovery_error(SRGB.curve.decode(grey / 255).mean((0, 1)), np.ones(3)):.1f} (limit 8)")


def best_light():
    each = [mean_difference(greycard.correct(w, _best_light(w, right)), right) for _, w, right in _judged("pairs")]
    print(f"pairs, given the best light: CIEDE2000 {np.mean(each):.2f}")


if __name__ == "__main__":
    run_chosen(
        {part.__name__: part for part in (scenes, raws, pairs, rooms, finished, best_light, developed, no_ir_filter)}
    )

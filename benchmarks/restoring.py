"""Restoring, flats and true colours.

python benchmarks/restoring.py [water] [fades] [good] [toned] [shading] [chart] [speed]

The fades come from a spectral model of three dyes, which the perceptron's training does not have.
"""

import numpy as np
import pyvips
from common import DATA, SHEETS, SPLIT, mean_difference, race, read_photo, run_chosen
from photos import everyday_photos

import greycard
from greycard.balance.notices import FADED
from greycard.colour import colorchecker
from greycard.colour.angles import recovery_error
from greycard.colour.spaces import SRGB

NANOMETRES = np.arange(400, 701, 10)


def _bands(peaks, widths):
    return np.exp(-0.5 * ((NANOMETRES - np.array(peaks)[:, None]) / np.array(widths)[:, None]) ** 2)


DYES, SCANNER = _bands((655, 545, 440), (55, 42, 45)), _bands((620, 540, 450), (18, 22, 18))
FADES = {"red": (0.25, 0.85, 0.6), "magenta": (0.45, 0.9, 0.45), "green": (0.8, 0.45, 0.7), "blue": (0.8, 0.55, 0.35)}
"""The share of cyan, magenta and yellow that is left."""


def stored(linear):
    return np.uint8(255 * SRGB.curve.encode(linear.clip(0, 1)) + 0.5)


def faded(pixels, kept, rng):
    """Dyes that give the picture on a scanner, faded, on a base that has yellowed."""
    scanner = SCANNER / SCANNER.sum(1, keepdims=True)
    density = -np.log10(SRGB.curve.decode(pixels / 255) + 0.004)
    dyes = (density @ np.linalg.inv(DYES @ scanner.T)).clip(0) * np.multiply(kept, rng.uniform(0.85, 1.1, 3))
    spectra = 10 ** -(dyes @ DYES + rng.uniform(0.02, 0.2) * np.exp((400 - NANOMETRES) / 130))
    return stored(spectra @ scanner.T * rng.normal(1, 0.008, pixels.shape))


def _photos():
    return everyday_photos(SPLIT, "flickr", "cid22")


def _is_named(pixels):
    return FADED in greycard.estimate(pixels).notices


def _score(name, wrongs, rights, inside=lambda pixels: pixels):
    restored = [greycard.correct(wrong, restore=True) for wrong in wrongs]
    before, after = (
        np.array([mean_difference(inside(one), right) for one, right in zip(group, rights, strict=True)])
        for group in (wrongs, restored)
    )
    print(
        f"{name}: CIEDE2000 {before.mean():.2f} as it came, {after.mean():.2f} restored, {after.max():.1f} at worst;",
        end=" ",
    )
    print(f"the notice names {sum(map(_is_named, wrongs))} of {len(wrongs)}", flush=True)
    if SHEETS:
        tiles = [
            one[at] for at in np.argsort(-after)[:: max(len(after) // 12, 1)][:12] for one in (wrongs, restored, rights)
        ]
        tiles = [pyvips.Image.new_from_array(tile, interpretation="srgb").thumbnail_image(160) for tile in tiles]
        pyvips.Image.arrayjoin(tiles, across=9, shim=3).write_to_file(f"{SHEETS}/{name}.png")


def water():
    rights = sorted(DATA.glob("judged/water/*-right.*"))
    wrongs = sorted(set(DATA.glob("judged/water/*.jpg")) - set(rights))
    _score("water", list(map(read_photo, wrongs)), list(map(read_photo, rights)))


def fades():
    rng, photos = np.random.default_rng(0), _photos()
    for index, (name, kept) in enumerate(FADES.items()):
        _score(name, [faded(one, kept, rng) for one in photos[index::4]], photos[index::4])
    framed = [
        np.pad(faded(one, FADES["red"], rng), [(12, 12), (12, 12), (0, 0)], constant_values=(5, 250)[at % 2])
        for at, one in enumerate(photos[::4])
    ]
    _score("red, in a border", framed, photos[::4], lambda pixels: pixels[12:-12, 12:-12])


def good():
    groups = {"everyday": everyday_photos(SPLIT, "flickr", "cid22", "clic", "unsplash")}
    for folder in ("ordinary/right", "finished") if SPLIT != "validation" else ():
        groups[folder.split("/")[0]] = list(map(read_photo, sorted(DATA.glob(f"judged/{folder}/*.jpg"))))
    for name, photos in groups.items():
        _score(name, photos, photos)


def toned_print(pixels, gammas):
    return np.uint8(255 * (pixels @ np.array([0.3, 0.59, 0.11]) / 255)[..., None] ** np.array(gammas) + 0.5)


def toned():
    for name, gammas in {"sepia": (0.78, 1, 1.35), "cyanotype": (1.5, 1, 0.7)}.items():
        files = (pyvips.Image.new_from_array(toned_print(one, gammas)).jpegsave_buffer(Q=85) for one in _photos())
        moves = recovery_error([greycard.estimate(file).illuminant for file in files], np.ones(3))
        print(f"{name}: {np.mean(moves > 3):.0%} move by over 3 degrees, and the most by {moves.max():.1f}")


def shading():
    folder = DATA / "cases" / "subjects"
    even = greycard.correct(folder / "colour-shading.jpg", flat=folder / "colour-shading-flat.jpg", strength=0)
    print(f"colour-shading.jpg: CIEDE2000 {mean_difference(even, read_photo(folder / 'colour-shading-right.jpg')):.2f}")


def with_a_chart(photo):
    """Linear sRGB, with a ColorChecker on a dark card in the middle."""
    scene = SRGB.curve.decode(photo / 255) * 0.85
    patches = (colorchecker.UNDER_D65 @ SRGB.from_xyz.T).reshape(4, 6, 3)
    card = np.pad(
        np.broadcast_to(patches[:, None, :, None], (4, 36, 6, 36, 3)),
        [(0, 0), (4, 4)] * 2 + [(0, 0)],
        constant_values=0.01,
    )
    card = np.pad(card.reshape(176, 264, 3), [(8, 8), (8, 8), (0, 0)], constant_values=0.01)
    top, left = (np.subtract(scene.shape, card.shape) // 2)[:2]
    scene[top : top + 192, left : left + 280] = card
    return scene


def misrendered(scene, rng):
    """Under a cast, a wrong matrix and an S-curve."""
    matrix = np.eye(3) + abs(rng.normal(0.08, 0.05, (3, 3)))
    signal = SRGB.curve.encode((scene @ (matrix / matrix.sum(0)) * rng.uniform(0.55, 0.9, 3)).clip(0, 1))
    return np.uint8(255 * (signal + rng.uniform(0.1, 0.5) * signal * (1 - signal) * (2 * signal - 1)) + 0.5)


def chart():
    rng, results = np.random.default_rng(0), []
    for photo in everyday_photos(SPLIT, "flickr")[:20]:
        scene = with_a_chart(photo.repeat(3, 0).repeat(3, 1))
        wrong = misrendered(scene, rng)
        versions = wrong, greycard.correct(wrong, chart=True), greycard.correct(wrong, chart=True, true_colours=True)
        results.append([mean_difference(one[::3, ::3], stored(scene[::3, ::3])) for one in versions])
    print(
        "whole pictures: CIEDE2000 {:.2f} as they came, {:.2f} by the greys, {:.2f} with true colours;".format(
            *np.mean(results, 0)
        ),
        end=" ",
    )
    print(f"{np.max(results, 0)[2]:.2f} at worst")


def speed():
    photo = pyvips.Image.new_from_array(faded(_photos()[0], FADES["red"], np.random.default_rng(0)))
    frame, flat = photo.thumbnail_image(1920, height=1080, size="force").numpy(), np.full((90, 160, 3), 150, np.uint8)

    def plain():
        return greycard.correct(frame, (1.3, 1, 0.7))

    race("restore", lambda: greycard.correct(frame, restore=True), plain, 5, 15)
    race("flat", lambda: greycard.correct(frame, (1, 1, 1), flat=flat), plain, 5, 15)


if __name__ == "__main__":
    run_chosen({part.__name__: part for part in (water, fades, good, toned, shading, chart, speed)})

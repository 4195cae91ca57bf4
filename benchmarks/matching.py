"""How well `match` gives one picture another's colour, and how seldom it takes strangers for one view.

python benchmarks/matching.py [renderings] [pairs] [strangers]
"""

from itertools import pairwise

import numpy as np
from common import DATA, SPLIT, read_photo, run_chosen
from photos import everyday_photos
from rendered import mean_difference

import greycard
from greycard.colour.angles import recovery_error
from greycard.colour.spaces import SRGB

RAWS = ("canon-30d.CR2", "canon-550d-chart.dng", "nikon-d1.NEF")
GREY = 0.06
"""A pixel of the reference is a grey when its channels differ by less than this share."""


def renderings():
    """One raw at two balances, a stop apart, with a fifth cut from opposite sides."""
    for name in RAWS:
        raw = DATA / "raw" / name
        right = greycard.correct(raw, size=900)
        light, fifth = np.array(greycard.estimate(raw).illuminant), right.shape[1] // 5
        is_grey = (np.ptp(right, axis=2) < GREY * right.max(2)) & (right.min(2) > 50) & (right.max(2) < 200)
        errors = []
        for gains, stops in (((0.75, 1, 1.4), -1), ((1.3, 1, 0.75), 1), ((1.1, 1, 1.1), -1)):
            wrong = greycard.correct(raw, light * gains, exposure=stops, size=900)
            mended = greycard.correct(wrong, greycard.estimate(wrong[:, fifth:], match=right[:, :-fifth]))
            errors.append(recovery_error(*(SRGB.curve.decode(one[is_grey] / 255).mean(0) for one in (mended, right))))
        print(f"{name}: greys are {np.round(errors, 2)} degrees from the reference's (limit 1)")


def pairs():
    differences = []
    for path in sorted((DATA / "judged" / "pairs").glob("*.png")):
        if (right := path.with_stem(f"{path.stem.split('-')[0]}-right")) != path:
            differences.append(mean_difference(greycard.correct(path, match=right), read_photo(right)))
    print(f"real pairs: CIEDE2000 of {np.mean(differences):.2f} (limit 3.1), from {np.round(differences, 2)}")


def _is_matched(pixels, reference):
    try:
        return bool(greycard.estimate(pixels, match=reference))
    except greycard.InputError:
        return False


def strangers():
    photos = everyday_photos(SPLIT, "flickr")
    false = sum(_is_matched(*pair) for pair in pairwise(photos))
    true = sum(_is_matched(one[len(one) // 7 :, one.shape[1] // 5 :], one[:, : -one.shape[1] // 9]) for one in photos)
    print(f"of {len(photos)} photos, {true} match another crop of themselves, and {false} match the next photo")


if __name__ == "__main__":
    run_chosen({part.__name__: part for part in (renderings, pairs, strangers)})

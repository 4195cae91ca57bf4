"""What the default does to real photos: those that need nothing, and those with a cast.

python benchmarks/photos.py [judged] [everyday] [landscapes] [faces] [steps] [steadiness]

GREYCARD_LANDSCAPES is the folder `datasets` of github.com/luangtatipsy/intel-image-classification: woods, seas,
mountains and streets as their authors published them. It states no licence, so nothing is trained on it.
"""

import csv
import os
from pathlib import Path

import numpy as np
import rawpy
from common import DATA, MODEL, SPLIT, draw_sheet, mean_difference, read_photo, run_chosen

import greycard
from greycard.colour.angles import recovery_error
from greycard.colour.spaces import SRGB
from greycard.colour.temperature import from_temperature
from greycard.estimators.common_space import light_at
from greycard.estimators.sampling import to_sensor_like
from greycard.training.photos.casts import PRESETS

WHITE = np.ones(3)
MILD_CASTS = [SRGB.from_xyz @ from_temperature(*light) for light in ((5050, 10), (5050, 3), (9200, 14), (9200, 6))]
CASTS = [SRGB.from_xyz @ from_temperature(*light) for light in ((4050, 10), (4050, -4), (16000, 18), (16000, 2))]
"""Warm and cool, a little to either side of the locus: about 10 and about 20 degrees from white."""
SET_FOR_LAMPS = light_at(-PRESETS[0], SRGB)
"""The blue of daylight, when the camera's balance was left at 2850 K."""
JUDGED = {
    "finished": (5, "most 5"),
    "cast": (10, "least 9"),
    "ordinary/right": (5, "most 4"),
    "ordinary/cast": (3, "least 10"),
}
"""For each folder, the degrees that count as a move, and how many photos should make it."""
STEP_DEGREES = 0.7
SHIFTS = [(0, 0), (1, 5), (2, 2), (3, 7), (4, 4), (5, 1), (6, 6), (7, 3)]


def _estimate(source):
    return greycard.estimate(source, model=MODEL)


def everyday_photos(split, *folders):
    with (DATA / "everyday" / "photos.csv").open() as table:
        files = [row["file"] for row in csv.DictReader(table) if row["split"] == split]
    return [read_photo(DATA / "everyday" / file) for file in files if file.split("/")[0] in folders]


def landscape_photos(split):
    """An even choice; those that autumn or a sunset fills; and those that ice, water or dusk does."""
    folder = Path(os.environ["GREYCARD_LANDSCAPES"], "seg_test" if split == "validation" else "seg_pred")
    photos = list(map(read_photo, sorted(folder.rglob("*.jpg"))))
    by_red, by_blue = (
        sorted(photos, key=lambda pixels: (pixels[..., less].mean() + 5) / (pixels[..., more].mean() + 5))
        for more, less in ((0, 1), (2, 0))
    )
    return {
        "landscapes": photos[:: len(photos) // 600],
        "the reddest landscapes": by_red[: len(photos) // 25],
        "the bluest landscapes": by_blue[: len(photos) // 25],
    }


def _moves(name, pictures, sources=None):
    lights = [_estimate(source) for source in sources or pictures]
    moves = recovery_error([light.illuminant for light in lights], WHITE)
    draw_sheet(name, pictures, lights, moves)
    return moves, np.array([light.radius for light in lights])


def judged():
    for folder, (degrees, target) in JUDGED.items():
        paths = sorted((DATA / "judged" / folder).glob("*.jpg"))
        moves, _ = _moves(folder.replace("/", "-"), list(map(read_photo, paths)), paths)
        moved = {path.stem: round(float(move), 1) for path, move in zip(paths, moves, strict=True) if move > degrees}
        print(f"{folder}: {len(moved)} of {len(paths)} move over {degrees} degrees ({target}): {moved}")
        named = np.array([_estimate(path).left_alone for path in paths])
        print(f"  {named.sum()} may have a cast; {(~named & (moves <= degrees)).sum()} are neither moved nor named")


def with_cast(pixels, cast, in_sensor):
    """By gains on the picture's own channels or on an average sensor's, turned down so that little clips."""
    basis = to_sensor_like(SRGB) if in_sensor else np.eye(3)
    matrix = np.linalg.inv(basis) @ np.diag(basis @ cast) @ basis / cast.max() ** 0.5
    linear = SRGB.curve.decode(np.arange(256) / 255)[pixels]
    return (255 * SRGB.curve.encode((linear @ matrix.T).clip(0, 1)) + 0.5).astype(np.uint8)


def under_casts(pictures, casts):
    """Each picture under a warm and a cool cast, and those casts."""
    turns = [(index, casts[side + index % 2]) for index in range(len(pictures)) for side in (0, 2)]
    spoilt = [with_cast(pictures[index], cast / cast[1], index % 4 > 1) for index, cast in turns]
    return spoilt, np.array([cast for _, cast in turns])


def _remaining(name, pictures, casts):
    """The degrees that are left of each added cast, from white and from the photo's own corrected look, since it may
    have had a cast already; and whether the radius covers the cast."""
    spoilt, added = under_casts(pictures, casts)
    lights = [_estimate(pixels) for pixels in spoilt]
    found = np.array([light.illuminant for light in lights])
    left = recovery_error(added / found, WHITE)
    draw_sheet(name, spoilt, lights, left)
    before = np.repeat([_estimate(pixels).illuminant for pixels in pictures], 2, 0)
    return (
        left,
        recovery_error(added * before / found, WHITE),
        recovery_error(found, added) <= [light.radius for light in lights],
    )


def everyday():
    pictures = everyday_photos(SPLIT, "flickr")
    moves, radii = _moves("flickr", pictures)
    print(f"flickr, {len(pictures)} photos: {np.mean(moves > 10):.1%} move over 10 degrees,", end=" ")
    print(f"{np.mean(moves > 5):.1%} over 5, {np.mean(moves == 0):.0%} not at all;", end=" ")
    print(f"the radius covers {np.mean(moves <= radii):.0%}")
    for casts in (MILD_CASTS, CASTS):
        size = recovery_error(casts, WHITE).mean()
        left, beside_own, covered = _remaining(f"flickr-casts-{size:.0f}", pictures, casts)
        print(f"  of casts of {size:.0f} degrees, a mean of {left.mean() / size:.2f} remains,", end=" ")
        print(
            f"or {beside_own.mean() / size:.2f} from its own look; the radius covers {covered.mean():.0%} (87 to 93%)",
            flush=True,
        )
        spoilt = enumerate(zip(*under_casts(pictures, casts), strict=True))
        differences = [mean_difference(greycard.correct(*case), pictures[index // 2]) for index, case in spoilt]
        print(f"  given the true light, the median CIEDE2000 is {np.median(differences):.2f}")


def landscapes():
    groups = landscape_photos(SPLIT)
    for name, pictures in groups.items():
        moves, _ = _moves(name, pictures)
        print(f"{name}, {len(pictures)} photos: {np.mean(moves > 5):.1%} move over 5 degrees,", end=" ")
        print(f"{np.mean(moves > 10):.1%} over 10, and the most by {moves.max():.0f}", flush=True)
    lights = [_estimate(with_cast(pixels, SET_FOR_LAMPS, True)).illuminant for pixels in groups["landscapes"]]
    left = recovery_error(lights, SET_FOR_LAMPS) / recovery_error(WHITE, SET_FOR_LAMPS)
    print(f"set for lamps: a mean of {left.mean():.2f} of the cast remains, and over half in {np.mean(left > 0.5):.0%}")


def faces():
    """Thirds by the luminance of the middle of the face, which depends on the exposure as well as on the skin."""

    def lightness(pixels):
        return np.median(SRGB.curve.decode(pixels[32:72, 28:68] / 255) @ SRGB.to_xyz[1])

    pictures = sorted(everyday_photos(SPLIT, "faces"), key=lightness)
    for name, rows in zip(("darkest", "middle", "lightest"), np.array_split(range(len(pictures)), 3), strict=True):
        third = [pictures[row] for row in rows]
        moves, left = _moves(f"faces-{name}", third)[0], _remaining(f"faces-{name}-casts", third, CASTS)[0]
        print(f"{name} faces move {moves.mean():.2f} degrees; of the casts {left.mean():.2f} remains")


def steps():
    """The largest step of the light as a cast grows from nothing to 20 degrees."""
    largest = []
    for index, pixels in enumerate(everyday_photos(SPLIT, "flickr")):
        cast = CASTS[index % 4] / CASTS[index % 4][1]
        shares = np.arange(0, 1, STEP_DEGREES / recovery_error(cast, WHITE))
        lights = np.array([_estimate(with_cast(pixels, cast**share, False)).illuminant for share in shares])
        largest.append(recovery_error(lights[1:], lights[:-1]).max())
    print(f"the largest step is {np.percentile(largest, 95):.2f} degrees at the 95th percentile (limit 3)")


def shifted(pixels):
    height, width = np.subtract(pixels.shape[:2], 7)
    return [pixels[y : y + height, x : x + width] for y, x in SHIFTS]


def _spread(pixels):
    lights = np.array([_estimate(view).illuminant for view in shifted(pixels)])
    return recovery_error(lights[:, None], lights).max()


def _border_move(pixels, level, rng):
    margins = [(len(pixels) // 8,) * 2, (pixels.shape[1] // 8 * (level > 128),) * 2, (0, 0)]
    framed = np.pad(pixels.astype(float), margins, constant_values=np.nan)
    framed = np.where(np.isnan(framed), rng.normal(level, 3, framed.shape), framed).clip(0, 255).astype(np.uint8)
    return recovery_error(_estimate(framed).illuminant, _estimate(pixels).illuminant)


def steadiness():
    rng, flickr = np.random.default_rng(0), everyday_photos(SPLIT, "flickr")
    groups = {"flickr": flickr, "with casts": [with_cast(one, CASTS[n % 4], True) for n, one in enumerate(flickr)]}
    if SPLIT != "validation":
        groups["judged"] = [read_photo(path) for path in sorted(DATA.glob("judged/[cf]*/*.jpg"))]
    for name, pictures in groups.items():
        steady = np.mean([_spread(pixels) < 2 for pixels in pictures])
        moves = np.array([_border_move(one, (8, 245)[n % 2], rng) for n, one in enumerate(pictures)])
        print(f"{name}: shifts spread under 2 degrees on {steady:.1%} (least 95%);", end=" ")
        print(f"a border moves {moves.mean():.2f} on average, under 1.5 on {np.mean(moves < 1.5):.0%}", flush=True)
    with rawpy.imread(str(DATA / "raw" / "canon-550d-chart.dng")) as raw:
        print(f"the chart, as shot: a spread of {_spread(raw.postprocess(use_camera_wb=True)):.2f} degrees (limit 3)")
    bare, *framed = (_estimate(read_photo(path)).illuminant for path in sorted(DATA.glob("cases/photo/b*.jpg")))
    print(f"the dark and white borders move the estimate by {recovery_error(framed, bare).round(2)} (limit 1.5)")


if __name__ == "__main__":
    run_chosen({part.__name__: part for part in (judged, everyday, landscapes, faces, steps, steadiness)})

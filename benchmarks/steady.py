"""Whether the same thing keeps the same colour: in a time-lapse, in a drifting clip, and as the camera turns.

python benchmarks/steady.py [cases] [pans] [drifts] [lapses] [strangers]

The photos are alternate ones of `judged/ordinary/right`: the validation half set the constants.
"""

import csv
import io
from contextlib import redirect_stdout
from itertools import cycle, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import cv2
import numpy as np
from common import DATA, SPLIT, read_photo, run_chosen

import greycard
from greycard.cli import cli
from greycard.colour.angles import from_chroma, recovery_error
from greycard.colour.spaces import SRGB
from greycard.estimators.sampling import to_sensor_like

CASES = DATA / "cases" / "steady"
SIZE, FRAMES, FPS, PHOTOS = (320, 180), 90, 15, 30
SPACES = ((to_sensor_like(SRGB), 0.65), (np.eye(3), 1))
"""A camera balances in its sensor's RGB, where the same cast takes smaller gains, and an editor in sRGB."""
_BT601, _SRGB_CURVE = 6, 13
GREY_CARD = np.s_[-29:-15, 39:53]


def _run(*arguments):
    with redirect_stdout(io.TextIOWrapper(io.BytesIO())):
        cli.main([*map(str, arguments)], standalone_mode=False)


def _decoded(clip):
    with av.open(clip) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def _spread(colours):
    """Degrees between the two that are furthest apart."""
    colours = np.array(colours)
    return recovery_error(colours[:, None], colours).max()


def _greys(pictures):
    return _spread([SRGB.curve.decode(picture[GREY_CARD] / 255).mean((0, 1)) for picture in pictures])


def _live(frames):
    tracker = greycard.Tracker(fps=FPS)
    return [tracker.update(frame) for frame in frames]


def _track(clip, folder):
    _run("video", clip, "--csv", table := Path(folder, "track.csv"), "--overwrite")
    return [[float(row[name]) for name in "rgb"] for row in csv.DictReader(table.read_text().splitlines())]


def cases():
    with TemporaryDirectory() as folder:
        try:
            _run("correct", CASES / "lapse", "-o", folder)
        except SystemExit:
            before, after = (map(read_photo, Path(place).glob("*.jpg")) for place in (CASES / "lapse", folder))
            print(f"lapse: greys {_greys(before):.1f} degrees apart become {_greys(after):.1f} (limit 2.5)")
        _run("video", CASES / "drift.mp4", "-o", clip := Path(folder, "drift.mp4"))
        frames = _decoded(CASES / "drift.mp4")
        live = _greys(map(greycard.correct, frames, _live(frames)))
        print(f"drift: {_greys(frames):.1f} become {_greys(_decoded(clip)):.1f}, and {live:.1f} live (limit 2.5)")
        live = _spread([light.illuminant for light in _live(_decoded(CASES / "tilt.mp4"))])
        print(f"tilt: the light wanders {_spread(_track(CASES / 'tilt.mp4', folder)):.1f}, and {live:.1f} live")


def _photos():
    paths = sorted((DATA / "judged" / "ordinary" / "right").glob("*.jpg"))
    return map(read_photo, paths[SPLIT == "test" :: 2][:PHOTOS])


def _turning(photo, rng):
    """From one side of the photo to the other, across it or down it, with a little roll and zoom."""
    sides = np.array(photo.shape[1::-1])
    scale = (2 * np.array(SIZE) / sides).max()
    photo, room = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC), sides * scale
    places = 0.55 * np.array(SIZE), room - 0.55 * np.array(SIZE)
    start, end = (np.where(np.arange(2) == axis, place, room / 2) for axis in [rng.integers(2)] for place in places)
    roll, zoom = rng.normal(0, 2), rng.normal(0, 0.03)
    for done in np.linspace(0, 1, FRAMES):
        warp = cv2.getRotationMatrix2D(centre := start + done * (end - start), roll * done, 1 + zoom * done)
        warp[:, 2] += np.array(SIZE) / 2 - centre
        yield cv2.warpAffine(photo, warp, SIZE, borderMode=cv2.BORDER_REFLECT)


def _as_clip(frames, folder):
    with av.open(clip := Path(folder, "clip.mp4"), "w") as container:
        stream = container.add_stream("libx264", FPS, {"crf": "18"}, width=SIZE[0], height=SIZE[1])
        stream.codec_context.colorspace, stream.codec_context.color_trc = _BT601, _SRGB_CURVE
        for frame in [*(av.VideoFrame.from_ndarray(frame, "rgb24") for frame in frames), None]:
            container.mux(stream.encode(frame))
    return clip


def _with_cast(picture, chroma, space, rng):
    """With a grey card, and noise. The gains are applied in `space`."""
    linear = SRGB.curve.decode(picture.astype(np.float32) / 255)
    linear[GREY_CARD] = 0.2
    signal = 255 * SRGB.curve.encode((linear @ (np.linalg.inv(space) * from_chroma(chroma) @ space).T).clip(0, 1))
    return (signal + rng.normal(0.5, 1.5, signal.shape)).clip(0, 255).astype(np.uint8)


def _summary(name, values, limit):
    print(
        f"{name}: median {np.median(values):.2f}, worst {max(values):.2f} degrees; "
        f"{(np.array(values) > limit).sum()} of {len(values)} are over {limit}",
        flush=True,
    )


def pans():
    rng, in_files, live = np.random.default_rng(0), [], []
    with TemporaryDirectory() as folder:
        for photo in _photos():
            clip = _as_clip(_turning(photo, rng), folder)
            in_files.append(_spread(_track(clip, folder)))
            live.append(_spread([light.illuminant for light in _live(_decoded(clip))]))
    _summary("the light's wander over a pan, in a file", in_files, 1.5)
    _summary("live", live, 1.5)


def drifts():
    """A pan, while the camera's balance drifts by ten degrees. The card is read from before compression."""
    rng, in_files, live = np.random.default_rng(0), [], []
    with TemporaryDirectory() as folder:
        for photo, (space, scale) in zip(_photos(), cycle(SPACES)):
            casts = scale * np.linspace((0, 0), (rng.choice((-0.32, 0.32)), rng.normal(0, 0.04)), FRAMES)
            views = zip(_turning(photo, rng), casts, strict=True)
            frames = [_with_cast(frame, cast, space, rng) for frame, cast in views]
            clip = _as_clip(frames, folder)
            in_files.append(_greys(map(greycard.correct, frames, _track(clip, folder))))
            live.append(_greys(map(greycard.correct, frames, _live(_decoded(clip)))))
    _summary("greys after a drift in a pan, in a file", in_files, 2.5)
    _summary("live", live, 2.5)


def lapses():
    """Twelve shots from a camera that shakes a little, and whose exposure and balance hop."""
    rng, before, after = np.random.default_rng(0), [], []
    for photo, (space, scale) in zip(_photos(), cycle(SPACES)):
        views = [photo[y : y - 8, x : x - 8] * rng.uniform(0.85, 1) for y, x in rng.integers(8, size=(12, 2))]
        shots = [_with_cast(view, scale * rng.normal(0, (0.09, 0.03)), space, rng) for view in views]
        before.append(_greys(shots))
        after.append(_greys(map(greycard.correct, shots, greycard.estimate_series(shots))))
    _summary("greys in a time-lapse, as it came", before, 2.5)
    _summary("as a series", after, 2.5)


def strangers():
    """Unrelated photos must not be taken for one view under two lights."""
    from greycard.change.meter import ChangeMeter
    from greycard.change.thumbnail import SMOOTH, thumbnail_of

    photos = [*map(read_photo, sorted((DATA / "everyday" / "flickr").glob("*.jpg")))]
    views = filter(None, (thumbnail_of(greycard.Image(photo), SMOOTH) for photo in photos))
    matched = [
        ChangeMeter(one, are_frames=False).step_to(other, np.zeros(2)) is not None for one, other in pairwise(views)
    ]
    print(f"{sum(matched)} of {len(matched)} pairs of strangers are taken to overlap")


if __name__ == "__main__":
    run_chosen({part.__name__: part for part in (cases, pans, drifts, lapses, strangers)})

"""Whether the same thing keeps the same colour: in a time-lapse, in a drifting clip, and as the camera turns.

python benchmarks/steady.py [cases] [folders] [harms] [long] [starts] [pans] [drifts] [lapses] [halves] [strangers]

The photos are alternate ones of `judged/ordinary/right`: the validation half set the constants.
"""

import csv
import io
from contextlib import redirect_stderr, redirect_stdout, suppress
from itertools import cycle, islice, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import cv2
import harms as made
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
WHITE = np.ones(3)
FOLDERS = {"push-in": 4, "jpeg-bracket": 1, "survey-turn": 2.5, "untimed-lapse": 2.5, "match-clip": 2}
GREY_CARD = np.s_[-29:-15, 39:53]


def _run(*arguments):
    with redirect_stdout(io.TextIOWrapper(io.BytesIO())), redirect_stderr(io.StringIO()), suppress(SystemExit):
        cli.main([*map(str, arguments)], standalone_mode=False)


def _decoded(clip):
    with av.open(clip) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def _spread(colours):
    """Degrees between the two that are furthest apart."""
    colours = np.array(colours)
    return recovery_error(colours[:, None], colours).max()


def _moves(lights):
    return recovery_error([getattr(light, "illuminant", light) for light in lights], WHITE)


def _greys(pictures):
    return _spread([SRGB.curve.decode(picture[GREY_CARD] / 255).mean((0, 1)) for picture in pictures])


def _live(frames, fps=FPS):
    tracker = greycard.Tracker(fps=fps)
    return [tracker.update(frame) for frame in frames]


def _track(clip, folder):
    _run("video", clip, "--csv", table := Path(folder, "track.csv"), "--overwrite")
    return [[float(row[name]) for name in "rgb"] for row in csv.DictReader(table.read_text().splitlines())]


def cases():
    with TemporaryDirectory() as folder:
        _run("correct", CASES / "lapse", "-o", folder)
        before, after = (map(read_photo, Path(place).glob("*.jpg")) for place in (CASES / "lapse", folder))
        print(f"lapse: greys {_greys(before):.1f} degrees apart become {_greys(after):.1f} (limit 2.5)")
        _run("video", CASES / "drift.mp4", "-o", clip := Path(folder, "drift.mp4"))
        frames = _decoded(CASES / "drift.mp4")
        live = _greys(map(greycard.correct, frames, _live(frames)))
        print(f"drift: {_greys(frames):.1f} become {_greys(_decoded(clip)):.1f}, and {live:.1f} live (limit 2.5)")
        live = _spread([light.illuminant for light in _live(_decoded(CASES / "tilt.mp4"))])
        print(f"tilt: the light wanders {_spread(_track(CASES / 'tilt.mp4', folder)):.1f}, and {live:.1f} live")


def grey_error(picture, right):
    """The colour of `picture` over that of `right`, on the latter's greyest mid-tones."""
    one, other = (SRGB.curve.decode(pixels.reshape(-1, 3) / 255) for pixels in (picture, right))
    is_mid = (other.min(1) > 0.02) & (other.max(1) < 0.7)
    colourfulness = np.where(is_mid, np.ptp(other, axis=1) / (other.max(1) + 1e-9), np.inf)
    greyest = colourfulness.argsort()[: max(is_mid.sum() // 10, 1)]
    return one[greyest].mean(0) / other[greyest].mean(0)


def one_colour(name, folder):
    """The degrees between the outputs of one of the folders, beside the right pictures."""
    case, output = CASES / name, Path(folder, name)
    if name in ("push-in", "match-clip"):
        match = ["--match", case / "left.mp4"] * (name == "match-clip")
        _run("video", case / "in.mp4", "-o", clip := output.with_suffix(".mp4"), *match)
        if match:
            return max(recovery_error(grey_error(one, read_photo(case / "right.jpg")), WHITE) for one in _decoded(clip))
        return _spread(list(map(grey_error, _decoded(clip), _decoded(case / "right.mp4"))))
    if name == "jpeg-bracket":
        return _spread([light.illuminant for light in greycard.estimate_series(sorted(case.glob("in/*.jpg")))])
    _run("correct", case / "in", "-o", output)
    paths = sorted(output.glob("*.jpg"))
    rights = [case / "right.jpg" if name == "untimed-lapse" else case / "right" / path.name for path in paths]
    return _spread(list(map(grey_error, map(read_photo, paths), map(read_photo, rights))))


def folders():
    with TemporaryDirectory() as folder:
        for name, limit in FOLDERS.items():
            print(f"{name}: {one_colour(name, folder):.1f} degrees (limit {limit})")
        for name in ("lamp", "stage", "screen", "dissolve"):
            frames = _decoded(clip := CASES / f"{name}.mp4")
            alone, live = (
                [one.illuminant for one in some]
                for some in (greycard.estimate([frames[0], frames[-1]]), _live(frames, 24))
            )
            ends = (
                recovery_error(np.array(lights)[[0, -1]], WHITE).round(1)
                for lights in (alone, _track(clip, folder), live)
            )
            print("{}: the ends move by {} alone, {} in the file and {} live".format(name, *ends))
    for name in ("swatches", "good-bracket"):
        paths = sorted((CASES / name).glob("*.jpg"))
        both = map(greycard.estimate, paths), greycard.estimate_series(paths)
        print("{}: {} alone, {} as a series".format(name, *(_moves(lights).round(1) for lights in both)))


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


def _as_clip(frames, folder, fps=FPS, size=SIZE):
    with av.open(clip := Path(folder, "clip.mp4"), "w") as container:
        stream = container.add_stream(
            "libx264", fps, {"crf": "18", "preset": "veryfast"}, width=size[0], height=size[1]
        )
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
    values = np.array(values)
    print(
        f"{name}: median {np.median(values):.2f}, worst {max(values):.2f} degrees; "
        f"{(values > limit).sum()} of {len(values)} are over {limit}",
        flush=True,
    )


def harm_in(frames, is_white, folder):
    """In a file and live: the most that a frame under white light is moved beyond what it would be alone."""
    frames = _decoded(clip := _as_clip(frames, folder, made.FPS, made.SIZE))
    judged = np.flatnonzero(is_white)[:: max(is_white.sum() // 12, 1)]
    alone = _moves(greycard.estimate([frames[index] for index in judged]))
    return [(_moves(lights)[judged] - alone).max() for lights in (_track(clip, folder), _live(frames, made.FPS))]


def _clips(rng, photos, **rounds):
    for name in ("lamp", "stage", "screen"):
        yield name, (getattr(made, name)(photo, rng, **rounds) for photo in photos)
    yield "dissolve", (made.dissolve(one, rng, other, **rounds) for one, other in pairwise([*photos, photos[0]]))


def harms():
    rng, photos = np.random.default_rng(0), list(_photos())
    with TemporaryDirectory() as folder:
        for name, clips in _clips(rng, photos):
            in_files, live = zip(*(harm_in(*clip, folder) for clip in clips), strict=True)
            _summary(f"{name}, beyond alone, in a file", in_files, 3)
            _summary("live", live, 3)
    for make in (made.swatches, made.bracket):
        series = (make(photo, rng)[0] for photo in photos)
        beyond = [(_moves(greycard.estimate_series(one)) - _moves(greycard.estimate(one))).max() for one in series]
        _summary(f"{make.__name__}, beyond alone", beyond, 3)


def long():
    """The same harms, repeated for one minute and for ten, on two photos."""
    photos = list(islice(_photos(), 2))
    with TemporaryDirectory() as folder:
        for name, clips in _clips(np.random.default_rng(0), photos, rounds=2):
            loops = [(frames, is_white, 60 * made.FPS // len(frames) + 1) for frames, is_white in clips]
            for minutes in (1, 10):
                worst = np.max(
                    [harm_in(one * n * minutes, np.tile(white, n * minutes), folder) for one, white, n in loops], 0
                )
                print(f"{name}, {minutes} min: at worst {worst[0]:.1f} in a file and {worst[1]:.1f} live", flush=True)


def starts():
    for fault in ("overexposed", "green", "out of focus"):
        ends = (
            [_live(frames, made.FPS)[-1].illuminant for frames in made.bad_start(photo, fault)] for photo in _photos()
        )
        _summary(f"three seconds after a start that is {fault}", [recovery_error(*pair) for pair in ends], 1)


def halves():
    """The first half is edited by a known light, and the second should be too."""
    rng, errors = np.random.default_rng(0), []
    for photo in _photos():
        first, second = np.array_split(photo, 2, 1)
        edit = from_chroma(rng.normal(0, (0.25, 0.06)))
        try:
            errors.append(
                recovery_error(
                    greycard.estimate_series([first, second], match=greycard.correct(first, edit))[1].illuminant, edit
                )
            )
        except greycard.InputError:
            errors.append(np.inf)
    _summary("the second half, from the first's edit", errors, 2)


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
    from greycard.change.thumbnail import OF_STILLS, thumbnail_of

    photos = [*map(read_photo, sorted((DATA / "everyday" / "flickr").glob("*.jpg")))]
    views = filter(None, (thumbnail_of(greycard.Image(photo), OF_STILLS) for photo in photos))
    matched = [ChangeMeter(one, are_frames=False).step_to(other) is not None for one, other in pairwise(views)]
    print(f"{sum(matched)} of {len(matched)} pairs of strangers are taken to overlap")


if __name__ == "__main__":
    run_chosen(
        {part.__name__: part for part in (cases, folders, harms, long, starts, pans, drifts, lapses, halves, strangers)}
    )

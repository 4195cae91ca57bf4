"""Every way in, on a small and a large picture, each beside its peer or floor. The worst rows come first.

python benchmarks/crossed.py [corrections] [estimates] [streams] [batches] [files] [commands] [clips] [starts] [exports]

Batches, commands and clips have all the cores, and the rest one thread. GREYCARD_ONLY picks rows by a word.
"""

import compileall
import io
import os
import subprocess
import sys
import warnings
from dataclasses import replace
from functools import cache, partial
from itertools import cycle, islice, product
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import cv2
import numpy as np
import pyvips
import tifffile
from common import COMMAND, DATA, median_times
from threadpoolctl import threadpool_limits

import greycard
from greycard.colour.spaces import SRGB
from greycard.files.photo.reader import coloured_gain_maps, read_photo
from greycard.files.photo.writer import encode_photo

SIZES = {"360p": (640, 360), "1080p": (1920, 1080)}
FILE_SIZES = {"1 MP": (1224, 816), "8 MP": (3456, 2304)}
LIGHT = (1.3, 1, 0.7)
PAN = 60
OPENCV_SCRIPT = """
import sys, pathlib, cv2
balancer = cv2.xphoto.createLearningBasedWB()
for path in pathlib.Path(sys.argv[1]).iterdir():
    cv2.imwrite(f"{sys.argv[2]}/{path.name}", balancer.balanceWhite(cv2.imread(str(path))))
"""
FIRST_CORRECT = "import sys, greycard, numpy; greycard.correct(numpy.load(sys.argv[1]))"
FIRST_OPENCV = "import sys, cv2, numpy; cv2.xphoto.createLearningBasedWB().balanceWhite(numpy.load(sys.argv[1]))"
LIVE_LOOP = """
import sys, time, greycard, numpy
frame, times = numpy.load(sys.argv[1]), []
for _ in range(150):
    start = time.perf_counter()
    greycard.correct(frame)
    times.append(time.perf_counter() - start)
    time.sleep(max(1 / 30 - times[-1], 0))
print(max(times[1:]), numpy.median(times))
"""


@cache
def _photo():
    """The cast is strong, since a photo that is left alone is only copied, and that would flatter us."""
    return greycard.correct(DATA / "raw" / "canon-30d.CR2", temperature=12000)


def _picture(size):
    noise = np.random.default_rng(0).integers(4, size=(*size[::-1], 3), dtype=np.uint8)
    return cv2.add(cv2.resize(_photo(), size, interpolation=cv2.INTER_CUBIC), noise)


def _nv12(rgb):
    planar, height = cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420), len(rgb)
    planar[height:] = planar[height:].reshape(2, -1).T.reshape(height // 2, -1)
    return planar


def _sensor(rgb):
    return (64 + SRGB.curve.decode(rgb / 255) * (700, 900, 600)).astype(np.uint16)


def _mosaic(rgb):
    rows, columns = np.indices(rgb.shape[:2])
    return _sensor(rgb)[rows, columns, rows % 2 + columns % 2]


def _floats(rgb, dtype, *, linear=False):
    return (SRGB.curve.decode(rgb / 255) if linear else rgb / 255).astype(dtype)


TEN_BITS = {"encoding": "linear", "black_level": 64, "white_level": 1023}
FORMS = {
    "RGB": (np.copy, {}),
    "BGR": (lambda rgb: rgb[..., ::-1].copy(), {"channels": "bgr"}),
    "RGBA": (lambda rgb: cv2.cvtColor(rgb, cv2.COLOR_RGB2RGBA), {}),
    "channels first": (lambda rgb: rgb.transpose(2, 0, 1).copy(), {"layout": "chw"}),
    "NV12": (_nv12, {"layout": "nv12"}),
    "I420": (lambda rgb: cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420), {"layout": "i420"}),
    "YUYV": (lambda rgb: cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_YUYV), {"layout": "yuyv"}),
    "P010": (lambda rgb: _nv12(rgb).astype(np.uint16) << 8, {"layout": "p010"}),
    "Bayer": (_mosaic, {"layout": "rggb", **TEN_BITS}),
    "sensor uint16": (_sensor, TEN_BITS),
    **{
        f"16-bit {name}": (lambda rgb: rgb * np.uint16(200), {"encoding": name})
        for name in ("srgb", "hlg", "pq", "s-log3")
    },
    **{
        f"{dtype} {name}": (partial(_floats, dtype=dtype, linear="linear" in name), {"encoding": name})
        for dtype, name in product(("float32", "float16"), ("srgb", "linear-srgb", "linear", "hlg"))
    },
    "int32": (lambda rgb: rgb.astype(np.int32), {"encoding": "srgb", "white_level": 255}),
    "big-endian": (lambda rgb: (rgb * np.uint16(257)).astype(">u2"), {"encoding": "srgb"}),
    "float32 channels first": (
        lambda rgb: _floats(rgb, "float32").transpose(2, 0, 1).copy(),
        {"layout": "chw", "encoding": "srgb"},
    ),
}
"""How each is made from 8-bit RGB, and its options."""
STREAMED = ("RGB", "NV12", "I420", "YUYV", "P010", "Bayer")


def corrections():
    for (name, size), (form, (make, options)) in product(SIZES.items(), FORMS.items()):
        rgb = _picture(size)
        ours, target = partial(greycard.correct, make(rgb), LIGHT, **options), 1.5 if form == "RGBA" else 4
        if form != "RGB":
            yield f"correct, {form}, {name} / our 8-bit RGB", ours, partial(greycard.correct, rgb, LIGHT), target


def estimates():
    tiny = _picture((160, 120))
    grey = partial(cv2.xphoto.createGrayworldWB().balanceWhite, tiny)
    yield "grey-world, RGB, 160 x 120 / OpenCV's", partial(greycard.estimate, tiny, method="grey-world"), grey, 5
    sensor = _sensor(rgb := _picture(SIZES["1080p"]))
    grey = partial(cv2.xphoto.createGrayworldWB().balanceWhite, rgb)
    yield (
        "estimate, sensor uint16, 1080p / OpenCV's grey world",
        partial(greycard.estimate, sensor, **TEN_BITS),
        grey,
        1.2,
    )
    for name, size in SIZES.items():
        rgb = _picture(size)
        grey, learned = (
            partial(make().balanceWhite, rgb)
            for make in (cv2.xphoto.createGrayworldWB, cv2.xphoto.createLearningBasedWB)
        )
        yield f"estimate and correct, RGB, {name} / LearningBasedWB", partial(greycard.correct, rgb), learned, 0.55
        for form in ("RGB", "NV12", "float32 srgb", "sensor uint16", "Bayer"):
            estimate = partial(greycard.estimate, FORMS[form][0](rgb), **FORMS[form][1])
            yield f"grey-world, {form}, {name} / OpenCV's", partial(estimate, method="grey-world"), grey, 0.5
            yield f"estimate, {form}, {name} / LearningBasedWB", estimate, learned, 1.2 if name == "360p" else 0.75


def _each(function, frames):
    """No result is kept, as in a stream. Fresh memory for each would cost more than the work."""
    for frame in frames:
        function(frame)


def _streaming(frames, options):
    tracker, frames = greycard.Tracker(**options), cycle(frames)
    return lambda: _each(lambda frame: greycard.correct(frame, tracker.update(frame), **options), islice(frames, PAN))


def streams():
    """A pan across a sixth of the picture and back, many frames at a time so that every kind of frame counts."""
    for name, (width, height) in SIZES.items():
        wide, step = _picture((width + width // 6, height)), width // 6 // (PAN // 2)
        pan = [wide[:, step * abs(PAN // 2 - index) :][:, :width].copy() for index in range(PAN)]
        balancer = cv2.xphoto.createLearningBasedWB()
        for form in STREAMED:
            ours = _streaming(list(map(FORMS[form][0], pan)), FORMS[form][1])
            peer = partial(_each, balancer.balanceWhite, pan)
            yield f"Tracker and correct, {form}, {name} / LearningBasedWB", ours, peer, 0.35


def batches():
    for count, side in ((64, 224), (256, 64)):
        batch = np.stack([cv2.resize(_photo()[:, 2 * left :], (side, side)) for left in range(count)])
        for function in (greycard.estimate, greycard.correct):
            loop = partial(lambda function, batch: list(map(function, batch)), function, batch)
            yield f"{function.__name__}, {count} of {side} x {side} / our loop", partial(function, batch), loop, 0.5


def _recoded(data, suffix, **options):
    return pyvips.Image.new_from_buffer(data, "").copy_memory().write_to_buffer(suffix, **options)


def _recoded_tiff(data):
    tifffile.imwrite(io.BytesIO(), tifffile.imread(io.BytesIO(data)))


def _thumbnail(data):
    return pyvips.Image.thumbnail_buffer(data, 1000).jpegsave_buffer(Q=96)


def _ultra_hdr(rgb):
    """With a gain map of three channels, a quarter as wide."""
    photo = read_photo((DATA / "cases" / "photo" / "gain-map-rgb.jpg").read_bytes())
    ((start, gain_map),) = coloured_gain_maps(photo).items()
    views = {start: replace(gain_map.picture, pixels=rgb[::4, ::4].copy())}
    return encode_photo(replace(photo, pixels=rgb, views=views), "jpg").data


def files():
    for name, size in FILE_SIZES.items():
        image = pyvips.Image.new_from_array(rgb := _picture(size), interpretation="srgb")
        jpeg, png = image.jpegsave_buffer(Q=92, subsample_mode="off"), image.pngsave_buffer(compression=1)
        tifffile.imwrite(tiff := io.BytesIO(), rgb)
        correct, tiff = partial(greycard.correct, temperature=4000), tiff.getvalue()
        recoded = partial(_recoded, jpeg, ".jpg", Q=96, subsample_mode="off")
        yield f"a JPEG, {name} / decoding and encoding", partial(greycard.correct, jpeg), recoded, 1.3
        small = partial(greycard.correct, jpeg, size=1000)
        yield f"a JPEG with size, {name} / libvips's thumbnail", small, partial(_thumbnail, jpeg), 1.5
        recoded = partial(_recoded, png, ".png", compression=4, filter="paeth")
        yield f"a PNG, {name} / decoding and encoding", partial(correct, png), recoded, 1.3
        yield f"an uncompressed TIFF, {name} / tifffile", partial(correct, tiff), partial(_recoded_tiff, tiff), 4
        ultra = _ultra_hdr(rgb)
        recoded = partial(_recoded, ultra, ".jpg", Q=96)
        yield f"Ultra HDR, {name} / decoding and encoding", partial(correct, ultra), recoded, 2
    with_previews = (DATA / "photos" / "rotated.jpg").read_bytes()
    recoded = partial(_recoded, with_previews, ".jpg", Q=96)
    yield "a camera's JPEG with previews / decoding and encoding", partial(correct, with_previews), recoded, 1.3


def _call(*arguments):
    return partial(subprocess.run, list(map(str, arguments)), check=True, capture_output=True)


def commands():
    compileall.compile_dir(Path(greycard.__file__).parent, quiet=1)  # As pip does, and has done for the peer.
    for name, count, size, target in (("one JPEG", 1, FILE_SIZES["8 MP"], 3), ("150 small JPEGs", 150, (640, 427), 2)):
        with TemporaryDirectory() as source, TemporaryDirectory() as out:
            for index in range(count):
                cv2.imwrite(f"{source}/{index}.jpg", np.roll(_picture(size), 3 * index, 1)[..., ::-1])
            ours = _call(*COMMAND, "correct", source, "-o", out, "--overwrite")
            script = _call(sys.executable, "-c", OPENCV_SCRIPT, source, out)
            yield f"the command on {name} / an OpenCV script", ours, script, target


def clips():
    hlg = "-pix_fmt yuv420p10le -color_trc arib-std-b67 -color_primaries bt2020 -colorspace bt2020nc"
    for name, tags in (("a clip", "-pix_fmt yuv420p"), ("a clip in HLG", hlg)):
        with TemporaryDirectory() as here:
            still, source, out = (Path(here, file) for file in ("still.png", "in.mp4", "out.mp4"))
            cv2.imwrite(str(still), _picture((2400, 1080))[..., ::-1])
            pan = "-vf", "crop=1920:1080:4*n:0,noise=alls=3:allf=t", "-frames:v", 90, "-preset", "ultrafast"
            _call("ffmpeg", "-loop", 1, "-framerate", 30, "-i", still, *pan, *tags.split(), "-crf", 20, source)()
            mixer = "-vf", "colorchannelmixer=rr=0.8:bb=1.3", "-crf", 18, *tags.split()
            ours = _call(*COMMAND, "video", source, "-o", out, "--overwrite")
            yield (
                f"{name}, 1080p / FFmpeg's colorchannelmixer",
                ours,
                _call("ffmpeg", "-y", "-i", source, *mixer, out),
                1.2,
            )


def starts():
    """New processes, each with nothing compiled."""
    with TemporaryDirectory() as here:

        def cold(script):
            with TemporaryDirectory() as cache:
                return _call(sys.executable, "-c", script, frame)(env=os.environ | {"NUMBA_CACHE_DIR": cache}).stdout

        np.save(frame := Path(here, "frame.npy"), _picture((640, 480)))
        yield "a first correct, 480p / an OpenCV process", partial(cold, FIRST_CORRECT), partial(cold, FIRST_OPENCV), 4
        worst, median = map(float, cold(LIVE_LOOP).split())
        print(f"{worst / median:6.2f} (target 20) {worst * 1000:.1f} ms  the worst later frame, 480p / the median")


def exports():
    import onnxruntime

    with TemporaryDirectory() as here:
        _call(*COMMAND, "export", "--encoding", "srgb", "--correct", "-o", path := Path(here, "model.onnx"))()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        pixels = _floats(_picture(SIZES["1080p"]), "float32")
        ours = partial(onnxruntime.InferenceSession(path, options).run, None, {"pixels": pixels})
        yield (
            "the exported correction, 1080p / the library's",
            ours,
            partial(greycard.correct, pixels, encoding="srgb"),
            10,
        )


def main(names):
    parts = {
        part.__name__: part
        for part in (corrections, estimates, streams, batches, files, commands, clips, starts, exports)
    }
    rows = []
    for name in names or parts:
        for label, ours, peer, target in parts[name]():
            if os.environ.get("GREYCARD_ONLY", "") in label:
                mine, theirs = median_times(ours, peer, repeats=50, seconds=0.5)
                rows.append((mine / theirs / target, label, mine, mine / theirs, target))
    for excess, label, mine, ratio, target in sorted(rows, reverse=True):
        print(f"{ratio:6.2f} (target {target:4}{', MISSED' if excess > 1 else ''}) {mine:7.1f} ms  {label}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    cv2.setNumThreads(1)
    pyvips.concurrency_set(1)
    pyvips.cache_set_max(0)
    with threadpool_limits(1), patch("greycard.kernels.jit.THREADS", 1):
        main(sys.argv[1:])

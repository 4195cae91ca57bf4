"""Speed, as ratios to peers in the same run. Both sides are allowed the same threads.

python benchmarks/speed.py [stream] [papers] [raw] [folder] [clip]
"""

import shutil
import subprocess
import sys
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import av
import cv2
import numpy as np
import rawpy
import references
from common import COMMAND, DATA, race, run_chosen
from threadpoolctl import threadpool_limits

import greycard
from greycard.batch.running import cores
from greycard.colour.angles import recovery_error
from greycard.datasets.dataset import read_dataset
from greycard.estimators import cocoa, registry
from greycard.estimators.sampling import sample
from greycard.files.clip.codecs import encoder_options
from greycard.files.clip.writer import CRF, Output
from greycard.pictures.opening import open_file
from greycard.pictures.read_options import ReadOptions
from greycard.video.job import VideoJob, open_footage

CR2 = DATA / "raw" / "canon-30d.CR2"
DEVELOP = "import sys, rawpy; rawpy.imread(sys.argv[1]).postprocess(use_auto_wb=True)"
LOOP = """
import sys, pathlib, pyvips, rawpy
for path in pathlib.Path(sys.argv[1]).iterdir():
    with rawpy.imread(str(path)) as raw:
        image = pyvips.Image.new_from_array(raw.postprocess(use_auto_wb=True), interpretation="srgb")
    image.jpegsave(f"{sys.argv[2]}/{path.stem}.jpg", Q=96, subsample_mode="off")
"""
WRONG_KELVIN = 12000
"""The cast is strong, since a photo that is left alone is only copied, and that would flatter us."""
PAN_FRAMES, PAN_ACROSS, PAN_DOWN = 100, 6, 2
"""The pan's length, and the pixels by which it moves in each frame."""


def _call(*arguments):
    return partial(subprocess.run, list(map(str, arguments)), check=True, capture_output=True)


def _linear(size):
    with open_file(CR2, ReadOptions()) as source:
        image = source.preview(2000)
    return cv2.resize(np.ascontiguousarray(image.pixels), size, interpolation=cv2.INTER_AREA).clip(0, 1), image.camera


def _frame():
    return cv2.resize(greycard.correct(CR2, temperature=WRONG_KELVIN), (1920, 1080), interpolation=cv2.INTER_AREA)


def _pan():
    """1080p frames that move across a photo and back, each with its own noise."""
    photo, random = greycard.correct(CR2, temperature=WRONG_KELVIN), np.random.default_rng(0)
    frames = []
    for index in range(PAN_FRAMES):
        top, left = 400 + PAN_DOWN * index, PAN_ACROSS * index
        noise = random.integers(4, size=(1080, 1920, 3), dtype=np.uint8)
        frames.append(cv2.add(photo[top : top + 1080, left : left + 1920], noise))
    return frames + frames[-2:0:-1]


@threadpool_limits.wrap(limits=1)
def stream():
    for threads in sorted({1, cores()}):
        print(f"with {threads} thread(s) each")
        cv2.setNumThreads(threads)
        with patch("greycard.kernels.jit.THREADS", threads):
            _stream()


def _stream():
    tracker, pan, balancer = greycard.Tracker(), _pan(), cv2.xphoto.createLearningBasedWB()
    assert greycard.estimate(pan[0]).illuminant != (1, 1, 1)
    our_frames, their_frames = cycle(pan), cycle(pan)

    def ours():
        """Many frames at a time, so that those on which the network runs count too."""
        for moved in islice(our_frames, PAN_FRAMES):
            greycard.correct(moved, tracker.update(moved))

    def peer():
        for moved in islice(their_frames, PAN_FRAMES):
            balancer.balanceWhite(moved)

    race(f"Tracker and correct, {PAN_FRAMES} frames of a pan / LearningBasedWB", ours, peer, 0.4, 5)


@threadpool_limits.wrap(limits=1)
def papers():
    import torch

    torch.set_num_threads(1)
    linear, camera = _linear((256, 171))
    cues = [cocoa.cue_of("cocoa-fast", name) for name in cocoa.default_inputs("cocoa-fast")]
    ours = partial(greycard.estimate, linear, camera=camera, method="cocoa-fast")
    race(
        "cocoa-fast / its inputs in SciPy", ours, lambda: [references.grey_edge(linear, *cue) for cue in cues], 0.1, 100
    )

    weights = registry.shipped("multi-hypothesis").model.weights

    def quick(image):
        return greycard.estimate(image, method="multi-hypothesis").illuminant

    def direct(image):
        return references.multi_hypothesis(weights, sample(image), weights["candidates"] * image.camera.matrix_daylight)

    dataset = read_dataset(DATA / "thumbnails" / "gehler-canon-5d")
    dataset = dataset.subset(np.arange(0, len(dataset), 2))
    race(
        "multi-hypothesis / direct PyTorch",
        partial(quick, dataset.image(0)),
        partial(direct, dataset.image(0)),
        0.1,
        10,
    )
    lights = np.array([[way(image) for image in dataset.images()] for way in (quick, direct)])
    difference = np.subtract(*recovery_error(lights, dataset.lights).mean(1))
    print(f"  over {len(dataset)} images, the mean errors differ by {difference:+.3f} degree (limit 0.03)")


def raw():
    def unpack():
        with rawpy.imread(str(CR2)) as opened:
            opened.unpack()

    race("estimate, CR2 / LibRaw's unpacking", partial(greycard.estimate, CR2), unpack, 1.1, 9)
    race(
        "greycard estimate / a rawpy script",
        _call(*COMMAND, "estimate", CR2),
        _call(sys.executable, "-c", DEVELOP, CR2),
        1,
        7,
    )


def folder():
    with TemporaryDirectory() as raws, TemporaryDirectory() as out:
        for index in range(16):
            shutil.copyfile(CR2, Path(raws, f"{index}.CR2"))
        ours, loop = (
            _call(*COMMAND, "correct", raws, "-o", out, "--overwrite"),
            _call(sys.executable, "-c", LOOP, raws, out),
        )
        race("16 raws / a rawpy loop", ours, loop, 0.65, 2)


def _transcode(source, target):
    with av.open(source) as reading, av.open(target, "w") as writing:
        stream, out = reading.streams.video[0], writing.add_stream("libx264", 30, encoder_options("libx264", CRF))
        out.codec_context.width, out.codec_context.height = stream.codec_context.width, stream.codec_context.height
        stream.codec_context.thread_type = out.codec_context.thread_type = "AUTO"
        for frame in reading.decode(stream):
            frame.pict_type = av.video.frame.PictureType.NONE
            writing.mux(out.encode(frame))
        writing.mux(out.encode())


def clip():
    with TemporaryDirectory() as here:
        still, source, target = (Path(here, name) for name in ("still.jpg", "in.mp4", "out.mp4"))
        greycard.correct(CR2, temperature=WRONG_KELVIN, output=still)
        pan = "crop=1920:1080:6*n:400+2*n,noise=alls=4:allf=t,format=yuv420p"
        _call("ffmpeg", "-loop", 1, "-framerate", 30, "-i", still, "-vf", pan, "-frames:v", 120, "-crf", 20, source)()

        def ours():
            job = VideoJob(open_footage(source, ReadOptions()), ReadOptions())
            job.write_clip(job.track(), Output(target, CRF, overwrite=True, inputs=[source]))

        race("a 1080p clip / decoding and encoding it", ours, partial(_transcode, source, target), 1.25, 2)


if __name__ == "__main__":
    run_chosen({part.__name__: part for part in (stream, papers, raw, folder, clip)})

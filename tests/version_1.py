"""Models as the first release wrote them, with any number of members and cameras."""

import json
from pathlib import Path

import numpy as np
import safetensors.numpy

STORED = Path(__file__).parent / "stored"
CAMERAS = ["camera:one", "camera:greycard Synthetic", "camera:three"]


def write_dense(path, method, members, cameras):
    """The stored model's weights, moved a little for each member, with seeded rows for the cameras."""
    stored, rng, tensors = safetensors.numpy.load_file(STORED / "dense-1.safetensors"), np.random.RandomState(0), {}
    for member in range(members):
        for name in sorted(key[2:] for key in stored if key.startswith("0.")):
            values = stored[f"0.{name}"]
            if name.startswith("known."):
                values = np.vstack([values[:2], 0.1 * rng.randn(cameras, values.shape[1])])
            tensors[f"{member}.{name}"] = (values * (1 + 0.2 * rng.randn(*values.shape))).astype(np.float32)
    settings = {"members": members, "softness": 0.1 if method == "dense" else 0.01, "widening": 0.95}
    settings |= {"cameras": CAMERAS[:cameras], "daylights": [[0.47, 1, 0.64]] * cameras}
    metadata = {"format_version": "1", "method": method, "settings": json.dumps(settings), "trained_on": "{}"}
    safetensors.numpy.save_file(tensors | {"trained_on.fingerprints": np.zeros(0, np.uint64)}, path, metadata)
    return path


def dense_answers(greycard, folder, linear, camera):
    """`stored/dense-answers.json` holds what the first release returned from this."""
    photo = (255 * (linear / camera.matrix_daylight).clip(0, 1) ** 0.45).astype(np.uint8)
    framed = np.pad(photo.repeat(3, 0).repeat(3, 1), ((50, 50), (0, 0), (0, 0)), constant_values=9)
    sensor = write_dense(folder / "sensor", "dense", 2, 3)
    portable = write_dense(folder / "portable", "dense", 3, 0)
    rendered = write_dense(folder / "rendered", "dense-rendered", 2, 0)
    lights = [
        greycard.estimate(linear, camera=camera, model=sensor),
        greycard.estimate(linear, encoding="linear", model=sensor),
        greycard.estimate(linear.repeat(9, 0).repeat(9, 1), camera=camera, model=portable),
        *(
            greycard.estimate(own, model=rendered, caution=0)
            for own in (photo, framed, 0 * photo + np.uint8([200, 40, 30]))
        ),
    ]
    return [[*light.illuminant, light.radius] for light in lights]

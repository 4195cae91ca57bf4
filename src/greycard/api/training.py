"""`greycard.train`."""

from collections.abc import Iterable
from pathlib import Path

from numpy.typing import ArrayLike

from greycard.api.options import checked_path, listed, warn
from greycard.api.research import labelled_in_memory
from greycard.core.camera import Camera
from greycard.errors import InputError
from greycard.estimators import registry
from greycard.estimators.own_function import Function, full_name_of
from greycard.pictures.read_options import ReadOptions
from greycard.storage.output import check_target
from greycard.training.job import options_for, train_and_save
from greycard.types import EncodingName, FilePath, Layout, Method, quiet


def train(
    data: FilePath | Iterable[FilePath] | ArrayLike,
    method: Method = "auto",
    *,
    output: FilePath,
    lights: ArrayLike | None = None,
    init: FilePath | None = None,
    seed: int = 0,
    steps: int | None = None,
    members: int | None = None,
    inputs: Iterable[str | Function] = (),
    select: int | None = None,
    candidates: str = "k-means",
    recipe: str = "ours",
    portable: bool = False,
    casts: FilePath | None = None,
    camera: Camera | FilePath | None = None,
    encoding: EncodingName | None = None,
    layout: Layout = "hwc",
    channels: str = "rgb",
    black_level: ArrayLike | None = None,
    white_level: ArrayLike | None = None,
    mask: ArrayLike | FilePath | None = None,
    overwrite: bool = False,
) -> Path:
    """Train or fine-tune a model, as `greycard train` does, and return the path of its file.

    With `lights`, their N x 3 labels, `data` is N pictures in memory.

    >>> import greycard, numpy as np
    >>> lights = np.linspace((0.4, 1, 0.8), (0.8, 1, 0.4), 6)
    >>> scenes = np.random.default_rng(0).uniform(0.1, 0.9, (6, 64, 64, 3)) * lights[:, None, None]
    >>> path = greycard.train(scenes, "cocoa-fast", lights=lights, steps=50, output="mine.safetensors")
    >>> greycard.estimate("examples/synthetic.dng", model=path).method
    'cocoa-fast'
    """
    paths = [checked_path("data", path) for path in listed(data)] if lights is None else []
    if not paths and lights is None:
        raise InputError("give a data set, a table of estimates or a folder of good photos to train on")
    target, start = checked_path("output", output), None if init is None else str(checked_path("init", init))
    check_target(
        target, overwrite=overwrite, inputs=[path for path in (start, camera, mask) if isinstance(path, str | Path)]
    )
    sizes = {"steps": steps, "members": members, "select": select, "seed": seed}
    names = tuple(full_name_of(one) if callable(one) else str(one) for one in listed(inputs))
    choices = {"inputs": names, "candidates": candidates, "recipe": recipe}
    options = options_for(paths, registry.check_name(method), start, portable=portable, **sizes, **choices)
    read_options = ReadOptions.given(camera, encoding, black_level, white_level, mask, layout=layout, channels=channels)
    in_memory, notices = [] if lights is None else [labelled_in_memory(data, lights, read_options)], list[str]()
    table = None if casts is None else checked_path("casts", casts)
    train_and_save(
        paths,
        options,
        read_options,
        target,
        casts=table,
        overwrite=overwrite,
        say=notices.append,
        progress=quiet,
        more=in_memory,
    )
    warn(notices)
    return target

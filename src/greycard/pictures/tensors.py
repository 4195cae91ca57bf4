"""PyTorch tensors to and from arrays. A tensor's own methods do the work, so PyTorch is never imported here."""

import sys
from itertools import permutations
from typing import Any

import numpy as np

from greycard.errors import InputError
from greycard.types import Array


def is_tensor(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def to_array(value: Any) -> Array:
    """The values of a tensor or of anything like an array, without a copy where that is possible."""
    try:
        if not is_tensor(value):
            return np.asarray(value)
        is_unknown_to_numpy = str(value.dtype) == "torch.bfloat16"
        return np.asarray((value.float() if is_unknown_to_numpy else value).numpy(force=True))
    except ValueError:
        raise InputError("expected an H x W x 3 array of pixels, got ragged rows") from None
    except (TypeError, RuntimeError) as error:
        raise InputError(f"cannot read this {type(value).__name__} as pixels: {error}") from None


def like(original: Any, result: Any) -> Any:
    """`result` as a tensor with the type and device of `original`, if that is one. It has no gradients."""
    if isinstance(result, tuple):  # A frame's planes.
        return type(original)(map(like, original, result))
    return sys.modules["torch"].from_numpy(result).to(original) if is_tensor(original) else result


def check_out(out: Any, source: Any, *, in_planes: bool = False) -> None:
    """`out` must be able to take the corrected `source`."""
    if in_planes:
        if not isinstance(out, list | tuple) or len(out) != len(source):
            raise InputError(f"out must be {len(source)} planes, as the frame is")
        for plane, given in zip(out, source, strict=True):
            check_out(plane, given)
        return
    if not all(isinstance(value, np.ndarray) or is_tensor(value) for value in (out, source)):
        raise InputError("out is an array or tensor to fill, and needs an array or tensor to correct")
    found, needed = (f"{tuple(value.shape)} {str(value.dtype).removeprefix('torch.')}" for value in (out, source))
    if found != needed:
        raise InputError(f"out must have the picture's shape and type, {needed}; got {found}")
    if out.requires_grad if is_tensor(out) else not out.flags.writeable:
        raise InputError("out cannot be written to: it is read-only, or a tensor with gradients")


def memory_of(out: Any, source: Any) -> Any:
    """`out` as an array that `source` can be corrected straight into. None if it must be filled afterwards."""
    if isinstance(out, list | tuple):  # A frame's planes.
        planes = tuple(map(memory_of, out, source))
        crossed = (
            np.may_share_memory(to_array(out[a]), to_array(source[b])) for a, b in permutations(range(len(out)), 2)
        )
        return None if any(plane is None for plane in planes) or any(crossed) else planes
    if is_tensor(out) and (out.device.type != "cpu" or str(out.dtype) == "torch.bfloat16"):
        return None
    target, given = to_array(out), to_array(source)
    is_itself = (target.ctypes.data, target.strides) == (given.ctypes.data, given.strides)
    return target if target.flags.c_contiguous and (is_itself or not np.may_share_memory(target, given)) else None


def filled(out: Any, result: Any) -> Any:
    if isinstance(out, list | tuple):
        for plane, its_result in zip(out, result, strict=True):
            filled(plane, its_result)
    elif (target := memory_of(out, result)) is None or target.ctypes.data != result.ctypes.data:
        try:
            out[...] = like(out, result).reshape(out.shape)
        except RuntimeError as error:  # PyTorch's, for an expanded tensor or one that was made for inference.
            raise InputError(f"out cannot be written to: {error}") from None
    return out

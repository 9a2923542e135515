"""The kinds of image that libraries take, to and from HWC arrays."""

import enum
import importlib
import re
import zlib
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

_TENSOR_LIBRARIES = ("torch", "torchvision", "kornia", "timm")
_BATCH_LIBRARIES = ("torch.nn", "kornia")
_DEEPEST_OBJECT = 4


class NeedsPlanes(Exception):
    """The library has no kind of image with these channels."""


def learn_bfloat16() -> None:
    """It takes NumPy a second, so a `call` waits until it needs it. Unpickling such an image does the same."""
    importlib.import_module("ml_dtypes")


def is_pillow(value: Any) -> bool:
    return _kind_of(value.__class__) == "pillow"


def is_tensor(value: Any) -> bool:
    return _kind_of(value.__class__) == "tensor"


def is_image(value: Any) -> bool:
    return _kind_of(value.__class__) is not None


@cache
def _kind_of(own: type) -> str | None:
    if any(each.__name__ == "Tensor" and each.__module__ == "torch" for each in own.__mro__):
        return "tensor"
    return "pillow" if hasattr(own, "getbands") else "array" if issubclass(own, np.ndarray) else None


def as_array(value: Any) -> Any:
    """In the value's own order of axes."""
    if not is_tensor(value):
        return np.asarray(value)
    if "bfloat16" in str(value.dtype):
        learn_bfloat16()
        return value.detach().float().numpy().astype("bfloat16")
    return value.detach().numpy()


def interleaved(value: Any) -> Any:
    pixels = as_array(value)
    if not is_tensor(value):
        return pixels
    pixels = pixels[0] if pixels.ndim == 4 and len(pixels) == 1 else pixels
    return np.moveaxis(pixels, 0, 2) if pixels.ndim == 3 else pixels


def for_library(value: Any, library: str) -> Any:
    """`library` is the dotted name of the function that gets the image."""
    package = library.partition(".")[0]
    if package == "torchvision" and is_pillow(value):  # it takes both kinds, and the call has made this one
        return value
    if package == "PIL" and library != "PIL.Image.fromarray":
        return value if is_pillow(value) else _to_pillow(interleaved(value))
    if package not in _TENSOR_LIBRARIES or library in ("torch.from_numpy", "torch.as_tensor"):
        return interleaved(value)
    torch, planes = importlib.import_module("torch"), np.moveaxis(np.atleast_3d(interleaved(value)), 2, 0)
    is_bfloat = planes.dtype.name == "bfloat16"
    tensor = torch.from_numpy(planes.astype(np.float32 if is_bfloat else planes.dtype, order="C"))
    tensor = tensor.bfloat16() if is_bfloat else tensor
    return tensor[None] if library.startswith(_BATCH_LIBRARIES) else tensor


def _to_pillow(pixels: Any) -> Any:
    """Its 32-bit modes hold the other dtypes, a channel at a time."""
    pixels = np.atleast_3d(pixels)
    if pixels.shape[2] > (4 if pixels.dtype == np.uint8 else 1):
        raise NeedsPlanes
    if pixels.dtype != np.uint8:
        pixels = pixels.astype(np.int32 if pixels.dtype.kind in "iu" else np.float32)
    return importlib.import_module("PIL.Image").fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def have_same_values(a: Any, b: Any) -> bool:
    """Axes of length one and the dtype may differ, but not the sign of a zero."""
    a, b = np.squeeze(a), np.squeeze(b)
    if a.shape != b.shape or a.dtype.hasobject or b.dtype.hasobject:
        return False
    if a.dtype == b.dtype and a.ndim and a[..., :1].tobytes() == b[..., :1].tobytes() and a.tobytes() == b.tobytes():
        return True
    is_equal = a == b
    if a.dtype.kind == b.dtype.kind == "f":
        is_equal &= np.signbit(a) == np.signbit(b)
    return bool((is_equal | ((a != a) & (b != b))).all())


def leaves(value: Any, depth: int = 0) -> Iterator[Any]:
    """What an argument holds: images, callables and plain values."""
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, (tuple, list)):
        yield len(value)
        yield from (leaf for item in value for leaf in leaves(item, depth))
    elif is_image(value) or isinstance(value, (enum.Enum, type)) or not hasattr(value, "__dict__"):
        yield value
    else:
        yield getattr(value, "__qualname__", type(value).__qualname__)
        if depth < _DEEPEST_OBJECT:
            yield from leaves(vars(value), depth + 1)


def fingerprint(leaf: Any) -> str:
    if type(leaf) in (int, float, bool):
        return repr(leaf)
    if not is_image(leaf):
        return re.sub(r"0x[0-9a-f]+|\b[0-9A-Fa-f]{12,16}>", "", repr(leaf))
    pixels = as_array(leaf)
    return f"{pixels.dtype}{pixels.shape}{zlib.crc32(pixels.tobytes())}"

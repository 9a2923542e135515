"""Arrays of other libraries, such as JAX, viewed through DLPack or an array interface, with no copy."""

import math
import sys
from typing import Any

import numpy as np

from opspec.api import gpu
from opspec.api.libraries import CUPY, NUMPY, Described, Memory, has_a_mask
from opspec.core import native
from opspec.errors import Code, InvalidArgument

_DLPACK_HOST, _DLPACK_CUDA = (1, 3), (2, 13)
_DLPACK_DEFAULT_STREAM, _DLPACK_NO_ORDERING = 1, -1


def is_on_device(value: Any) -> bool:
    if isinstance(value, type):
        return False
    if hasattr(value, "__dlpack_device__"):
        return value.__dlpack_device__()[0] in _DLPACK_CUDA
    return hasattr(value, "__cuda_array_interface__")


def describe(value: Any, label: str, stream: object) -> Described:
    try:
        return _on_device(value, label, stream) if is_on_device(value) else _on_host(value, label)
    except (BufferError, TypeError) as error:
        raise InvalidArgument(Code.UNSUPPORTED_ARRAY, f"{label} cannot be shared without a copy: {error}") from error


def _on_host(value: Any, label: str) -> Described:
    if hasattr(value, "__array_interface__") or _is_jax(value):
        view = np.asarray(value)
        return Described(NUMPY, Memory.of(view), view.flags.writeable, owner=view)
    if hasattr(value, "__dlpack__") and value.__dlpack_device__()[0] in _DLPACK_HOST:
        return Described(NUMPY, _capsule(value), True, owner=value)
    message = f"{label} is a {type(value).__name__}; pass a NumPy, CuPy, torch or JAX array, or a DLPack producer"
    raise InvalidArgument(Code.UNSUPPORTED_ARRAY, message)


def _on_device(value: Any, label: str, stream: object) -> Described:
    """An array interface that names no stream may be an old one, whose producer is busy all the same."""
    interface = {} if _is_jax(value) else getattr(value, "__cuda_array_interface__", {})
    if interface.get("mask") is not None:
        raise has_a_mask(label)
    is_writable = not _is_jax(value) and not (interface and interface["data"][1])
    if interface and (interface.get("stream") is not None or not hasattr(value, "__dlpack__")):
        producers = None if interface.get("stream") is None else gpu.handle_of(interface["stream"])
        return Described(CUPY, _memory(interface), is_writable, producers, value)

    device = value.__dlpack_device__()[1]
    with gpu.cupy().cuda.Device(device):
        # The producer orders its work before CuPy's current stream, and the core orders the call after that.
        ordered = CUPY.current_stream(device) or _DLPACK_DEFAULT_STREAM
        if _is_in_a_capture(device, stream):
            if _is_jax(value):
                message = f"{label} is a JAX array, which may move, so a graph cannot hold it; pass a CuPy or torch one"
                raise InvalidArgument(Code.UNSUPPORTED_ARRAY, message)
            ordered = _DLPACK_NO_ORDERING  # a capture cannot wait for work outside it
        return Described(CUPY, _capsule(value, stream=ordered), is_writable, owner=value)


def _capsule(value: Any, **keywords: int) -> object:
    try:
        return value.__dlpack__(max_version=(1, 0), copy=False, **keywords)
    except TypeError:  # DLPack's own rule for producers older than its version 1
        return value.__dlpack__(**keywords)


def _memory(interface: dict[str, Any]) -> Memory:
    address, shape, dtype = interface["data"][0], tuple(interface["shape"]), np.dtype(interface["typestr"])
    packed = [dtype.itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    runtime = gpu.cupy().cuda.runtime
    device = runtime.pointerGetAttributes(address).device if address else runtime.getDevice()
    return Memory(address, shape, tuple(interface.get("strides") or packed), dtype, device)


def _is_in_a_capture(device: int, stream: object) -> bool:
    streams = {CUPY.current_stream(device)}
    if stream is not None:
        streams.add(gpu.handle_of(stream))
    if "torch" in sys.modules and sys.modules["torch"].cuda.is_initialized():
        streams.add(sys.modules["torch"].cuda.current_stream(device).cuda_stream)
    return any(native.is_capturing(device, each) for each in streams)


def like(example: Any, result: Any) -> Any:
    """Give NumPy or CuPy results to the example's library, if that has a way to take them."""
    if isinstance(example, list | tuple):
        example = example[0]
    if isinstance(result, dict):
        return {key: like(example, item) for key, item in result.items()}
    if isinstance(result, list | tuple):
        return type(result)(like(example, item) for item in result)
    if _is_jax(example):
        jax = sys.modules["jax"]
        on_host = isinstance(result, np.ndarray)
        return jax.device_put(result, example.device) if on_host else jax.dlpack.from_dlpack(result)
    if hasattr(example, "__array_namespace__"):
        return example.__array_namespace__().from_dlpack(result)
    return result


def _is_jax(value: Any) -> bool:
    return "jax" in sys.modules and isinstance(value, sys.modules["jax"].Array)

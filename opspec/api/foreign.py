"""Arrays of other libraries, such as JAX, viewed through DLPack or an array interface, with no copy."""

import sys
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from opspec.api import gpu
from opspec.errors import Code, InvalidArgument

_DLPACK_HOST, _DLPACK_CUDA = (1, 3), (2, 13)


@dataclass(frozen=True)
class Adopted:
    """A NumPy or CuPy view of a foreign array, and the stream that its producer says it is in use on."""

    array: Any
    writable: bool
    stream: int | None = None


def is_on_device(value: Any) -> bool:
    if hasattr(value, "__dlpack_device__"):
        return value.__dlpack_device__()[0] in _DLPACK_CUDA
    return hasattr(value, "__cuda_array_interface__")


def adopt(value: Any, name: str) -> Adopted:
    try:
        return _adopt(value, name)
    except (BufferError, TypeError) as error:
        raise InvalidArgument(Code.UNSUPPORTED_ARRAY, f"`{name}` cannot be shared without a copy: {error}") from error


def _adopt(value: Any, name: str) -> Adopted:
    if is_on_device(value):
        return _adopt_from_device(value, name)
    if hasattr(value, "__array_interface__") or _is_jax(value):
        view = np.asarray(value)
    elif hasattr(value, "__dlpack__") and value.__dlpack_device__()[0] in _DLPACK_HOST:
        view = np.from_dlpack(value)
    else:
        message = f"`{name}` is a {type(value).__name__}; pass a NumPy, CuPy, torch or JAX array, or a DLPack producer"
        raise InvalidArgument(Code.UNSUPPORTED_ARRAY, message)
    return Adopted(view, view.flags.writeable)


def _adopt_from_device(value: Any, name: str) -> Adopted:
    cupy = gpu.cupy()
    if _is_jax(value) or not hasattr(value, "__cuda_array_interface__"):
        with cupy.cuda.Device(value.__dlpack_device__()[1]):  # the producer orders its work before the current stream
            return Adopted(cupy.from_dlpack(value), writable=not _is_jax(value))
    interface = dict(value.__cuda_array_interface__)
    if interface.get("mask") is not None:
        raise InvalidArgument(Code.UNSUPPORTED_ARRAY, f"`{name}` has a mask, which operators would ignore")
    # CuPy would wait on the host for the producer's stream; the launch waits for it on the device instead.
    stream = interface.pop("stream", None)
    address, read_only = interface["data"]
    device = cupy.cuda.runtime.pointerGetAttributes(address).device if address else cupy.cuda.runtime.getDevice()
    with cupy.cuda.Device(device):
        view = cupy.asarray(SimpleNamespace(__cuda_array_interface__=interface, owner=value))
    return Adopted(view, not read_only, None if stream is None else gpu.handle_of(stream))


def like(example: Any, result: Any) -> Any:
    """Give a NumPy or CuPy result to the example's library, if that has a way to take it."""
    if _is_jax(example):
        jax = sys.modules["jax"]
        on_host = isinstance(result, np.ndarray)
        return jax.device_put(result, example.device) if on_host else jax.dlpack.from_dlpack(result)
    if hasattr(example, "__array_namespace__"):
        return example.__array_namespace__().from_dlpack(result)
    return result


def _is_jax(value: Any) -> bool:
    return "jax" in sys.modules and isinstance(value, sys.modules["jax"].Array)

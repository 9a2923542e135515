"""Devices, streams and modules, through CuPy. A stream is passed around as its integer handle."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from opspec import forks
from opspec.codegen.kernel import Kernel
from opspec.errors import BackendUnavailable, Code, InvalidArgument
from opspec.toolchain import nvrtc

_LEGACY_STREAM = 1

_functions: dict[tuple[int, str], Any] = {}


@cache
def cupy() -> Any:
    try:
        with forks.held_back():
            import cupy

            _ = cupy.cuda.runtime  # an uninstall may leave an empty folder, which imports
    except Exception as error:  # a broken install fails in any way
        if isinstance(error, ModuleNotFoundError) and error.name == "cupy":
            raise BackendUnavailable(f"CuPy cannot be imported: {nvrtc.INSTALL_HINT}") from error
        cause = f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
        raise BackendUnavailable(f"CuPy is installed, but broken ({cause}): {nvrtc.INSTALL_HINT} again") from error
    return cupy


def device_count() -> int:
    """How many GPUs there are; raises if there are none."""
    runtime = cupy().cuda.runtime
    try:
        return int(runtime.getDeviceCount())
    except Exception as error:  # CUDA's own, or a library that CuPy loads only now
        reason = str(error).split(":")[0]
        raise BackendUnavailable(f"no CUDA device is usable ({reason}): check the GPU and its driver") from None


def is_available() -> bool:
    with suppress(BackendUnavailable):
        return device_count() > 0
    return False


def architecture(device: int) -> int:
    return int(cupy().cuda.Device(device).compute_capability)


def load(kernel: Kernel, device: int) -> Any:
    """The kernel's function on a device, which must be the current one."""
    key = device, kernel.source
    if key not in _functions:
        module = cupy().cuda.Module()
        module.load(nvrtc.build(kernel, architecture(device)).code)
        # If threads race, the first one's must stay: the core holds only its address.
        _functions.setdefault(key, module.get_function(kernel.entry))
    return _functions[key]


def handle_of(stream: object) -> int:
    """The handle of a CuPy, torch or other framework's stream, or the handle itself."""
    if hasattr(stream, "__cuda_stream__"):
        handle = stream.__cuda_stream__()[1]
    else:
        handle = getattr(stream, "ptr", getattr(stream, "cuda_stream", stream))
    if not isinstance(handle, int) or isinstance(handle, bool) or not 0 <= handle < 2**63:
        raise InvalidArgument(Code.BAD_STREAM, f"`stream` must be a CUDA stream or its handle, not {stream!r}")
    return 0 if handle == _LEGACY_STREAM else handle


@dataclass(frozen=True)
class _Handle:
    handle: int

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.handle


@lru_cache(maxsize=256)
def stream_object(handle: int) -> Any:
    cuda = cupy().cuda
    if handle == 0:
        return cuda.Stream.null
    return (
        cuda.Stream.from_external(_Handle(handle))
        if hasattr(cuda.Stream, "from_external")
        else cuda.ExternalStream(handle)
    )

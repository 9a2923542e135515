"""Building cubins. NVRTC is called directly because CuPy's own compile step flushes subnormals; it needs no GPU."""

import re
from dataclasses import dataclass
from functools import cache as memoize
from typing import Any

from opspec import forks
from opspec.codegen.kernel import PRELUDE_NAME, Kernel, prelude
from opspec.errors import BackendUnavailable, CompilerBug
from opspec.toolchain import cache, counters

INSTALL_HINT = "install opspec's `cuda12` or `cuda13` extra"
EXACT_FLAGS = ("--fmad=false", "--ftz=false")
_OLDEST_ARCHITECTURE = 70  # kernels take their records as `__grid_constant__`
_OPTIONS = ("--std=c++17", *EXACT_FLAGS, "--ptxas-options=-v")


@dataclass(frozen=True)
class Cubin:
    """For a GPU that is newer than NVRTC, `code` is PTX, which the driver finishes."""

    code: bytes
    log: str

    @property
    def spilled_bytes(self) -> int | None:
        """None if the log does not say."""
        reported = re.findall(r"(\d+) bytes spill stores", self.log)
        return sum(map(int, reported)) if reported else None


@memoize
def _library() -> tuple[Any, str]:
    try:
        from cuda.bindings import nvrtc

        _, major, minor = nvrtc.nvrtcVersion()
    except Exception as error:  # a missing shared library raises a different type in each release
        raise BackendUnavailable(f"NVRTC cannot be loaded ({type(error).__name__}): {INSTALL_HINT}") from error
    return nvrtc, f"{major}.{minor}"


def version() -> str:
    return _library()[1]


def build(kernel: Kernel, architecture: int) -> Cubin:
    with forks.held_back():
        target = f"--gpu-architecture={_target(architecture)}"
        # From 12.9, NVRTC has a cache of its own, and a hit in it comes with no report of spills.
        has_own_cache = tuple(map(int, version().split("."))) >= (12, 9)
        options = (*_OPTIONS, "--no-cache") if has_own_cache else _OPTIONS
        cubin = _cached(kernel, (*options, target))
        return _cached(kernel, (*options, "-DOPSPEC_ALL_REGISTERS", target)) if cubin.spilled_bytes else cubin


def _target(architecture: int) -> str:
    known = [each for each in _library()[0].nvrtcGetSupportedArchs()[1] if each >= _OLDEST_ARCHITECTURE]
    if architecture < min(known):
        advice = "the `cuda12` extra goes back to sm_70" if architecture >= _OLDEST_ARCHITECTURE else "use a newer GPU"
        raise BackendUnavailable(
            f"this GPU is sm_{architecture}, and with NVRTC {version()} opspec needs sm_{min(known)} or later; {advice}"
        )
    nearest = max(each for each in known if each <= architecture)
    return f"sm_{nearest}" if nearest == architecture else f"compute_{nearest}"


def _cached(kernel: Kernel, options: tuple[str, ...]) -> Cubin:
    name = cache.digest(version(), *options, prelude(), kernel.source) + ".cubin"
    entry = cache.read(name)
    if entry is None:
        entry = _compile(kernel, options)
        counters.note_compiles(1)
        cache.write([name], entry)
    log, _, code = entry.partition(b"\0")
    return Cubin(code, log.decode(errors="replace"))


def _compile(kernel: Kernel, options: tuple[str, ...]) -> bytes:
    """The log, a zero byte, and the code."""
    nvrtc, _ = _library()
    headers = 1, [prelude().encode()], [PRELUDE_NAME.encode()]
    _, program = nvrtc.nvrtcCreateProgram(kernel.source.encode(), b"kernel.cu", *headers)
    try:
        (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [option.encode() for option in options])
        log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
        nvrtc.nvrtcGetProgramLog(program, log)
        if status == nvrtc.nvrtcResult.NVRTC_ERROR_INVALID_OPTION:
            raise BackendUnavailable(
                f"NVRTC {version()} cannot build for {options[-1].partition('=')[2]}: {INSTALL_HINT}"
            )
        if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
            raise CompilerBug(f"a generated kernel does not compile:\n{log.decode(errors='replace')[:4000]}")
        is_ptx = "compute_" in options[-1]
        code = bytearray((nvrtc.nvrtcGetPTXSize if is_ptx else nvrtc.nvrtcGetCUBINSize)(program)[1])
        (nvrtc.nvrtcGetPTX if is_ptx else nvrtc.nvrtcGetCUBIN)(program, code)
        return bytes(log).replace(b"\0", b"") + b"\0" + bytes(code)
    finally:
        nvrtc.nvrtcDestroyProgram(program)

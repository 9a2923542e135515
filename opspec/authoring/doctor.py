"""What this machine can run, and how to get the rest."""

import platform
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

from opspec import __version__
from opspec.api import gpu
from opspec.errors import BackendUnavailable
from opspec.toolchain import cache, cxx, nvrtc


@dataclass(frozen=True)
class Diagnosis:
    part: str
    needed_for: str
    works: bool
    detail: str


def diagnose() -> list[Diagnosis]:
    probes: list[tuple[str, str, Callable[[], str]]] = [
        ("opspec", "the numpy back end", lambda: f"{__version__} on Python {platform.python_version()}"),
        ("C++ compiler", "the cpu back end; the gate", _compiler),
        ("NVRTC", "the cuda back end; the gate", nvrtc.version),
        ("GPU", "the cuda back end", _gpus),
        ("OpenCV", "the catalogue's oracles", lambda: _library("cv2")),
        ("Pillow", "the catalogue's oracles", lambda: _library("PIL")),
        ("Kernel cache", "quick first calls", lambda: str(cache.folder())),
    ]
    found = []
    for part, needed_for, probe in probes:
        try:
            found.append(Diagnosis(part, needed_for, True, probe()))
        except BackendUnavailable as error:
            found.append(Diagnosis(part, needed_for, False, str(error)))
    return found


def _compiler() -> str:
    compiler = cxx.find_compiler()
    if compiler is None:
        raise BackendUnavailable(f"none was found: {cxx.INSTALL_HINT}")
    return " ".join(compiler)


def _gpus() -> str:
    devices = range(gpu.device_count())
    names = (gpu.cupy().cuda.runtime.getDeviceProperties(device)["name"].decode() for device in devices)
    return ", ".join(f"{name} (sm_{gpu.architecture(device)})" for device, name in enumerate(names))


def _library(module: str) -> str:
    try:
        return str(import_module(module).__version__)
    except ImportError:
        raise BackendUnavailable("not installed: install opspec's `oracles` extra") from None

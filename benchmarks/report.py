"""Printing a benchmark's table, and saving its figures with the machine that they came from."""

import json
import platform
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from opspec.bench.timing import device_name
from opspec.environment import usable_cores

LIBRARIES = ("opspec", "cupy", "cvcuda", "torch", "triton", "cv2", "numpy")


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    lines.insert(1, "|---" * len(header) + "|")
    return "\n".join(lines)


def not_run(what: str, error: Exception) -> str:
    """Say on stderr why something could not be timed, and return the reason."""
    reason = f"{type(error).__name__}: {' '.join(str(error).split())[:400]}"
    print(f"not run: {what}: {reason}", file=sys.stderr)
    return reason


def hardware() -> dict[str, Any]:
    import cupy

    return {
        "gpu": device_name(on_gpu=True),
        "cuda_driver": cupy.cuda.runtime.driverGetVersion(),
        "cpu": cpu_name(),
        "cores": usable_cores(),
    }


def cpu_name() -> str:
    listing = Path("/proc/cpuinfo")
    lines = listing.read_text().splitlines() if listing.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


def versions() -> dict[str, str]:
    """Python's, and those of the libraries that this run has imported."""
    imported = {name: str(sys.modules[name].__version__) for name in LIBRARIES if name in sys.modules}
    return {"python": platform.python_version(), **imported}


def save(path: Path | None, run: dict[str, Any]) -> None:
    if path:
        path.write_text(json.dumps({**run, "versions": versions()}, indent=2) + "\n")

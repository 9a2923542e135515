"""Building kernels with the host's C++ compiler, and loading them."""

import concurrent.futures
import ctypes
import errno
import os
import platform
import shlex
import shutil
import signal
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache as memoize
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT, Popen
from threading import RLock

from opspec import forks
from opspec.codegen.kernel import BUILT_APART, Kernel, Target, prelude
from opspec.environment import usable_cores
from opspec.errors import BackendUnavailable, CompilerBug
from opspec.toolchain import cache, counters

INSTALL_HINT = "install g++ 11 or later or clang++, or set CXX"

EXACT_FLAGS = ("-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math")
_FOR_LONG_KERNELS = (
    "-O1",
    "-ftree-vectorize",
    "-fno-tree-slp-vectorize",  # the function for one pixel stays scalar
    "--param=max-combine-insns=2",  # or GCC's combiner can take most of the build, and gain nothing
    "-Wno-unused-command-line-argument",  # clang has no such param
)
_LINES_PER_UNIT = 12_000
_LINES_WORTH_ALL_PASSES = 1400  # with all of them, GCC can take 19 s over 4,000 lines
_SHORT_LOOP_LINES, _LINES_AROUND_A_SHORT_LOOP = 700, 2000
_LINES_WORTH_OPTIMISING = 140  # an emulated kernel is for checking, and builds five times as fast unoptimised

_functions: dict[str, int] = {}
_lock = RLock()


def find_compiler() -> tuple[str, ...] | None:
    return _find_compiler(os.environ.get("CXX", ""), os.environ.get("PATH", ""))


@memoize
def _find_compiler(chosen: str, path: str) -> tuple[str, ...] | None:
    candidates = [_words("CXX", chosen)] if chosen.strip() else [["g++"], ["clang++"], ["c++"]]
    return next(((found, *flags) for name, *flags in candidates if (found := shutil.which(name, path=path))), None)


def _words(variable: str, text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise BackendUnavailable(f"{variable} cannot be split into words: {str(error).lower()}") from None


def load(kernel: Kernel) -> int:
    """The address of its entry, which is a `HostFunction` of the core's."""
    build([kernel])
    return _functions[_key(kernel)]


def build(kernels: Iterable[Kernel]) -> None:
    """Make the kernels ready to load. Those not in the cache are compiled many to a translation unit."""
    with _lock:
        missing: dict[tuple[str, ...], dict[str, Kernel]] = {}
        for kernel in kernels:
            key = _key(kernel)
            if key not in _functions and not _load_cached(key):
                missing.setdefault(_command(kernel), {})[key] = kernel
        units = [(command, unit) for command, group in missing.items() for unit in _units(group)]
        if len(units) == 1:
            _build_unit(*units[0])
        elif units:
            with concurrent.futures.ThreadPoolExecutor(usable_cores()) as pool:
                list(pool.map(lambda unit: _build_unit(*unit), units))


def _command(kernel: Kernel) -> tuple[str, ...]:
    lines = kernel.source.count("\n")
    if kernel.target is Target.CPU:
        tuning = ["-O3"] if all(map(_is_short, kernel.source.split(BUILT_APART))) else list(_FOR_LONG_KERNELS)
        tuning.append("-march=native" if platform.machine() == "x86_64" else "-mcpu=native")
    else:
        tuning = ["-O1" if lines < _LINES_WORTH_OPTIMISING else "-O0"]
    return _with_flags(tuning)


def _with_flags(tuning: list[str]) -> tuple[str, ...]:
    compiler = find_compiler()
    if compiler is None:
        raise BackendUnavailable(f"no C++ compiler was found: {INSTALL_HINT}")
    extra = _words("OPSPEC_CXXFLAGS", os.environ.get("OPSPEC_CXXFLAGS", ""))
    return (*compiler, "-std=c++17", "-shared", "-fPIC", *EXACT_FLAGS, *tuning, *extra)


def _is_short(source: str) -> bool:
    """Where the loop is short, most of the kernel is the function for one pixel, which stays scalar."""
    lines = source.count("\n")
    loop_lines = source.count("\n", max(source.find("OPSPEC_VECTORISE"), 0))
    return lines < _LINES_WORTH_ALL_PASSES or (lines < _LINES_AROUND_A_SHORT_LOOP and loop_lines < _SHORT_LOOP_LINES)


def _key(kernel: Kernel) -> str:
    command = _command(kernel)
    return cache.digest(_machine(command[0]), *command, prelude(), kernel.source)


@memoize
def _machine(compiler: str) -> str:
    """The compiler's build and the processor's features: a cache may be shared by several machines."""
    status = Path(compiler).stat()
    features = platform.machine()
    with suppress(OSError), Path("/proc/cpuinfo").open() as lines:
        features += next((line for line in lines if line.startswith(("flags", "Features"))), "")
    return f"{status.st_size} {status.st_mtime_ns} {features}"


def _units(kernels: dict[str, Kernel]) -> list[dict[str, Kernel]]:
    lines = sum(kernel.source.count("\n") for kernel in kernels.values())
    count = min(len(kernels), max(usable_cores(), lines // _LINES_PER_UNIT))
    items = list(kernels.items())
    return [dict(items[first::count]) for first in range(count)]


def _build_unit(command: tuple[str, ...], kernels: dict[str, Kernel]) -> None:
    parts = [prelude()]
    for key, kernel in kernels.items():
        parts.append(f"namespace unit_{key} {{\n{kernel.renamed(f'opspec_{key}')}}}")
    with _scratch_folder() as scratch:
        library = scratch / f"{next(iter(kernels))}.so"
        if (log := _compile(command, "\n".join(parts), library)) is not None:
            # A compiler that cannot build anything of ours is another matter than a kernel that we got wrong.
            if _compile(command, prelude(), library) is not None:
                raise BackendUnavailable(f"{Path(command[0]).name} cannot build kernels: {INSTALL_HINT}\n{log[:1000]}")
            raise CompilerBug(f"a generated kernel does not compile:\n{log[:4000]}")
        counters.note_compiles(len(kernels))
        cache.write([f"{key}.so" for key in kernels], library.read_bytes())
        if not _load_cached(next(iter(kernels)), *kernels):
            _bind(library, kernels)


@contextmanager
def _scratch_folder() -> Iterator[Path]:
    """Unlike a TemporaryDirectory, it is not removed by a forked child's exit."""
    try:
        with forks.held_back():
            folder = tempfile.mkdtemp(prefix="opspec-")
        try:
            yield Path(folder)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
    except OSError as error:
        place = tempfile.tempdir or "a temporary folder"
        raise BackendUnavailable(f"kernels cannot be built in {place} (TMPDIR): {error.strerror or error}") from error


def _compile(command: tuple[str, ...], source: str, library: Path) -> str | None:
    """The compiler's complaints, if it fails."""
    unit = library.with_suffix(".cpp")
    unit.write_text(source, encoding="utf-8")
    settings = os.environ | {"LC_ALL": "C", "TMPDIR": str(library.parent)}
    with forks.held_back():  # a child that inherited the far end of a pipe would keep us waiting
        compiler = Popen([*command, unit, "-o", library], stdin=DEVNULL, stdout=PIPE, stderr=STDOUT, env=settings)
    log = compiler.communicate()[0].decode(errors="replace")
    if compiler.returncode == 0:
        return None
    if compiler.returncode == -signal.SIGXFSZ or str(signal.strsignal(signal.SIGXFSZ)) in log:
        raise OSError(errno.EFBIG, os.strerror(errno.EFBIG))
    for number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        if os.strerror(number) in log:
            raise OSError(number, os.strerror(number))
    return log


def _load_cached(key: str, *others: str) -> bool:
    if cache.read(f"{key}.so") is None:
        return False
    try:
        _bind(cache.folder() / f"{key}.so", (key, *others))
    except (OSError, AttributeError):  # pruned, or replaced by another process, since it was read
        return False
    return True


def _bind(path: Path, keys: Iterable[str]) -> None:
    library = ctypes.CDLL(str(path))
    for key in keys:
        _functions[key] = ctypes.cast(library[f"opspec_{key}"], ctypes.c_void_p).value or 0


def _forget_other_threads() -> None:
    global _lock
    _lock = RLock()


os.register_at_fork(after_in_child=_forget_other_threads)

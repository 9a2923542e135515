import shutil
import subprocess

import pytest

from opspec.environment import usable_cores

ONLY_CELLS_OPTIMISED = 'case "$*" in */cells/*) exec "$@";; *) exec "$@" -O0;; esac'


@pytest.fixture
def shell():
    """Run a command, which must succeed, and return what it prints."""

    def run(*command):
        result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
        assert result.returncode == 0, (result.stdout + result.stderr)[-4000:]
        return result.stdout

    return run


@pytest.fixture
def build(shell, tmp_path):
    """Build a folder with warnings as errors, for the host alone unless an architecture is given.

    `optimised` is "nothing", "kernels" or "all": the core is the same for every operator, and takes most of the time.
    """

    def run(folder, compiler="g++", architecture=None, flags="", optimised="nothing"):
        for tool in ("cmake", compiler, *["nvcc"] * bool(architecture)):
            if not shutil.which(tool):
                pytest.skip(f"needs {tool}")
        options = {
            "OPSPEC_WERROR": "ON",
            "OPSPEC_CUDA": "ON" if architecture else "OFF",
            "CMAKE_CUDA_ARCHITECTURES": architecture or 90,
            "CMAKE_CXX_COMPILER": compiler,
            "CMAKE_C_COMPILER": {"g++": "gcc", "clang++": "clang"}[compiler],
            "CMAKE_CXX_FLAGS": flags,
        }
        if optimised == "nothing":
            options["CMAKE_CXX_FLAGS_RELEASE"] = "-O0"
        elif optimised == "kernels":
            (tmp_path / "launcher").write_text(ONLY_CELLS_OPTIMISED)
            options["CMAKE_CXX_COMPILER_LAUNCHER"] = f"sh;{tmp_path / 'launcher'}"
        shell("cmake", "-S", folder, "-B", f"{folder}/build", *(f"-D{key}={value}" for key, value in options.items()))
        shell("cmake", "--build", f"{folder}/build", "-j", usable_cores())

    return run

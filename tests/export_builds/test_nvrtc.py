"""An export's CUDA files also build under NVRTC. `make test-export` runs this with NVRTC 12, and again with 13."""

import os
from pathlib import Path

import pytest
from cuda.bindings import nvrtc

from opspec.toolchain.nvrtc import EXACT_FLAGS, version


def test_the_version_is_the_one_meant():
    assert version().partition(".")[0] in os.environ.get("NVRTC_MAJOR", "12 13").split()


@pytest.mark.parametrize(
    ("name", "only"), [("compositor", "NHWC"), ("resize", "uint8x3,interpolation=linear"), ("clahe", "uint8x1")]
)
def test_the_kernels_build_with_no_warning(cli, name, only):
    assert cli("export", name, "-o", "library", "--only", only)[0] == 0
    source = min(Path("library/src/cells").glob("*.cu"))
    _, program = nvrtc.nvrtcCreateProgram(source.read_bytes(), source.name.encode(), 0, [], [])
    options = [each.encode() for each in ("--std=c++17", *EXACT_FLAGS, "-Ilibrary/src", "--gpu-architecture=sm_80")]
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
    log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
    nvrtc.nvrtcGetProgramLog(program, log)
    assert (status, log.rstrip(b"\0").decode()) == (nvrtc.nvrtcResult.NVRTC_SUCCESS, "")
    assert nvrtc.nvrtcGetCUBINSize(program)[1] > 0

"""No kernel reads or writes outside its arrays, misaligns an access or overflows."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = [sys.executable, str(Path(__file__).with_name("sanitized_calls.py"))]
SHORT_ARRAY = """
import numpy as np
from opspec import ops
memory = np.zeros(6000, np.uint8)
ops.invert(np.lib.stride_tricks.as_strided(memory, (1, 6001), (0, 1)), backend="emulated")
"""


def under_sanitizers(command):
    runtime = subprocess.check_output(["g++", "-print-file-name=libasan.so"], text=True).strip()
    flags = "-O0 -fsanitize=address,undefined -fno-sanitize-recover=all"
    settings = {"CXX": "g++", "OPSPEC_CXXFLAGS": flags, "LD_PRELOAD": runtime, "ASAN_OPTIONS": "detect_leaks=0"}
    return subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)


@pytest.mark.parametrize("backend", ["emulated", "cpu"])
def test_host_kernels_are_clean_under_asan_and_ubsan(backend):
    result = under_sanitizers([*SCRIPT, backend])
    assert (result.returncode, result.stdout) == (0, "76 calls\n"), result.stderr[:3000]


def test_the_sanitizer_sees_a_read_one_byte_too_far():
    assert "heap-buffer-overflow" in under_sanitizers([sys.executable, "-c", SHORT_ARRAY]).stderr


@pytest.mark.gpu
@pytest.mark.parametrize("tool", ["memcheck", "racecheck"])
def test_gpu_kernels_are_clean_under_compute_sanitizer(tool):
    if not shutil.which("compute-sanitizer"):
        pytest.skip("needs compute-sanitizer")
    command = [
        "compute-sanitizer",
        "--tool",
        tool,
        "--report-api-errors",
        "no",
        "--error-exitcode",
        "9",
        *SCRIPT,
        "cuda",
    ]
    result = subprocess.run(command, capture_output=True, text=True)
    if "Device not supported" in result.stdout:
        pytest.skip("compute-sanitizer cannot attach to this device")
    assert result.returncode == 0, result.stdout[:3000] + result.stderr[-2000:]
    assert "76 calls" in result.stdout

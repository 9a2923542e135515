"""Two pretend GPUs, as a pytest plugin: `pytest -p fake_gpu -m gpu` runs the GPU tests on a machine that has none."""

import os
import sys
from types import SimpleNamespace

import pytest

from fake_gpu import cupy, driver
from opspec.core import native
from opspec.toolchain import nvrtc


def build(kernel, architecture):
    cupy.kernels[kernel.source] = kernel
    return SimpleNamespace(code=kernel.source.encode())


def pytest_configure():
    sys.modules["cupy"] = cupy
    nvrtc.build = build
    ignored = os.environ.get("FAKE_GPU_IGNORES")  # to show that the tests notice its absence
    native.use_driver(lambda name: driver.address_of(name, does_nothing=name == ignored))


@pytest.fixture(autouse=True)
def no_faults():
    yield
    driver.finish_everything()
    faults, driver.faults[:] = list(driver.faults), []
    assert faults == []

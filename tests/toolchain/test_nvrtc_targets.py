"""What is built for each GPU, and when it is built again."""

import pytest

import opspec
from opspec import ops
from opspec.toolchain import nvrtc
from support import image


@pytest.fixture
def kernel(monkeypatch, tmp_path):
    monkeypatch.setenv("OPSPEC_CACHE_DIR", str(tmp_path))
    return ops.invert.kernels(None, image(4, 64, 1), backend="emulated")[0]


def test_a_known_gpu_gets_a_cubin_and_a_newer_one_ptx(kernel):
    assert nvrtc.build(kernel, 87).code.startswith(b"\x7fELF")
    assert b".entry" in nvrtc.build(kernel, 990).code


def test_a_gpu_that_is_too_old_is_named(kernel):
    with pytest.raises(opspec.BackendUnavailable, match="this GPU is sm_35"):
        nvrtc.build(kernel, 35)


def test_another_nvrtc_builds_again(kernel, monkeypatch):
    def compiles():
        before = opspec.stats().compiles
        nvrtc.build(kernel, 90)
        return opspec.stats().compiles - before

    assert [compiles(), compiles()] == [1, 0]
    monkeypatch.setattr(nvrtc, "version", lambda present=nvrtc.version(): f"{present}.1")  # noqa: B008
    assert compiles() == 1

"""Exported libraries build without warnings, and pass their own tests. `make test-export` runs these."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from opspec.api import gpu
from support import CUDA, ROOT

HERE = Path(__file__).parent
SANITIZERS = "-fsanitize=address,undefined -fno-sanitize-recover=all"
KINDS = {
    "pointwise": ("compositor", "compat=none"),
    "geometric": ("resize", "uint8x3,NHWC,interpolation=linear"),
    "stencil": ("gaussian_blur", "uint8x3,NCHW,ksize=3,border=reflect101"),
    "reduction": ("equalize_hist", "uint8x1,HWC"),
    "fused": ("detector_input", "NHWC"),
    "awkward": (HERE / "awkward.yaml", "float16,HWC,case=-0.5"),
    "several outputs": (HERE / "several.yaml", "uint8x3,HWC"),
}


def export(cli, name, only, folder="library"):
    status, printed = cli("export", name, "-o", folder, "--only", only)
    assert status == 0, printed
    return Path(name).stem


def assert_passes(printed):
    samples, negatives, failed = re.search(r"(\d+) samples and (\d+) negatives.* (\d+) failed", printed).groups()
    assert (int(samples) >= 5, int(negatives) >= 20, failed) == (True, True, "0")


@pytest.mark.parametrize(
    ("kind", "compiler"),
    [*((kind, "g++") for kind in KINDS), *((kind, "clang++") for kind in ("geometric", "stencil", "awkward"))],
)
def test_the_host_form(cli, build, shell, kind, compiler):
    stem = export(cli, *KINDS[kind])
    build("library", compiler, optimised="all" if kind == "awkward" else "kernels")
    assert_passes(shell(f"library/build/test_{stem}", "host", "library/test/gold.bin"))
    assert float(shell(f"library/build/bench_{stem}", "host").split()[-3]) > 0


@pytest.mark.parametrize("kind", KINDS)
def test_the_gpu_form_builds(cli, build, shell, kind):
    stem = export(cli, *KINDS[kind])
    build("library", architecture=75)
    assert_passes(shell(f"library/build/test_{stem}", "host", "library/test/gold.bin"))


@pytest.mark.gpu
@pytest.mark.parametrize("kind", KINDS)
def test_the_gpu_form(cli, build, shell, kind):
    stem = export(cli, *KINDS[kind])
    build("library", architecture=gpu.architecture(0))
    assert_passes(shell(f"library/build/test_{stem}", "gpu", "library/test/gold.bin"))


def test_the_generated_test_sees_a_wrong_kernel_and_a_missing_rule(cli, build):
    export(cli, "invert", "uint8x1,HWC")
    faults = {
        "cells/1_uint8x1.cpp": ("255;", "254;"),
        "core/outputs.cpp": ("!overlaps_itself(images, entry)", "true"),
    }
    for name, (old, new) in faults.items():
        path = Path("library/src", name)
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
    build("library")
    command = ["library/build/test_invert", "host", "library/test/gold.bin"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert "FAILED uint8x1/random, HWC to HWC, strided: element 0" in result.stdout
    assert "FAILED dst: broadcast" in result.stdout


def test_two_libraries_in_one_program_under_the_sanitizers(cli, build, shell):
    for name in ("flip", "invert"):
        export(cli, name, "uint8x1,HWC", name)
    Path("CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.24)
        project(Both CXX)
        add_subdirectory(flip)
        add_subdirectory(invert)
        add_executable(both {HERE / "two_libraries.cpp"})
        target_link_libraries(both opspec::Flip opspec::Invert)
    """)
    build(".", flags=SANITIZERS)
    assert shell("build/both").splitlines() == [
        "in place: done",
        "a flip in place: 1 output-overlap",
        "halves: done",
        "overlapping halves: 1 output-overlap",
        "empty: done",
        "an empty flip: 1 bad-size",
        "no memory: 1 unsupported-array",
        "two places: 1 device-mismatch",
        "no CUDA: 2 ",
        "a stream: 1 bad-stream",
        "255 254 250 251 251 250 254 255 254000000 254000000 254000000 ",
    ]


def test_a_program_for_the_released_c_api_prints_what_it_did(cli, build, shell):
    export(cli, "letterbox", "uint8x3", "letterbox")
    export(cli, "compositor", "HWC", "compositor")
    Path("CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.24)
        project(Released C CXX)
        add_subdirectory(letterbox)
        add_subdirectory(compositor)
        add_executable(released {HERE / "released_program.c"})
        target_link_libraries(released opspec::Letterbox opspec::Compositor)
    """)
    build(".")
    assert shell("build/released") == (HERE / "released_program.txt").read_text()


@pytest.mark.parametrize("place", ["cpu", CUDA])
def test_lists_and_params_for_each_sample(cli, build, shell, place):
    export(cli, "crop", "uint8x1", "crop")
    Path("CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.24)
        project(Batches CXX)
        add_subdirectory(crop)
        add_executable(batches {HERE / "batches.cpp"})
        target_link_libraries(batches opspec::Crop)
    """)
    build(".", **{"architecture": gpu.architecture(0), "flags": "-DON_GPU"} if place == "cuda" else {})
    assert shell("build/batches").splitlines() == [
        "a list: 1 2 7 8;",
        "two boxes: 4 5 1 2;",
        "a box in each: 5 6 9 10;",
        "two sizes: 5; 9 10;",
        "too few images: batch-mismatch",
    ]


def test_the_manuals_example(cli, build, shell, monkeypatch):
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/export.md").read_text(), re.DOTALL))
    monkeypatch.setenv("CUDAARCHS", "90")
    (_, *arguments), *commands = map(shlex.split, blocks["sh"].splitlines())
    assert cli(*arguments)[0] == 0
    Path("CMakeLists.txt").write_text(blocks["cmake"])
    Path("main.cpp").write_text(blocks["cpp"])
    build(".")
    assert shell("build/detect") == blocks["text"]
    assert "100% tests passed" in [shell(*command) for command in commands][-1]

"""Ten times the size costs about ten times the work. Work is counted, since times vary from run to run."""

import time

import numpy as np
import pytest

import opspec
from opspec import ops
from opspec.api.chain import chain_of
from opspec.lang.lower import lower
from opspec.spec import project
from opspec.toolchain import warm_start
from support import calls_made

IMAGE = np.zeros((32, 32, 3), np.uint8)
ABOUT_TENFOLD = 12


def growth(prepare, size):
    prepare(size)()  # so that loading and imports are not counted
    return calls_made(prepare(10 * size)) / calls_made(prepare(size))


@pytest.fixture
def settled_folders(monkeypatch):
    monkeypatch.setattr(project, "_has_settled", lambda status: True)


@pytest.mark.parametrize(
    ("pattern", "repeats"),
    [
        ([ops.convert_to.step(dtype="uint8", scale=1.1), ops.invert], 2),
        ([ops.invert, ops.dilate, ops.flip, ops.resize.step(height=32, width=32)], 3),
        ([ops.invert, opspec.tap(), ops.flip], 4),
    ],
    ids=["pointwise", "mixed", "tapped"],
)
def test_lowering_grows_with_a_chains_length(pattern, repeats):
    def prepare(count):
        lower.cache_clear()
        warm_start.plan.cache_clear()
        chain_of.cache_clear()
        return lambda: opspec.fuse(*pattern * count).check(IMAGE)

    with warm_start.bypassed():
        assert growth(prepare, repeats) < ABOUT_TENFOLD


def test_binding_arguments_grows_with_a_chains_length():
    def prepare(count):
        return opspec.fuse(*[ops.flip.step(horizontal=True, vertical=True)] * count).check_arguments

    assert growth(prepare, 20) < ABOUT_TENFOLD


def test_finding_specs_grows_with_their_number(tmp_path_factory, settled_folders):
    def prepare(count):
        folder, names = tmp_path_factory.mktemp("specs"), [f"spec{index}" for index in range(count)]
        for name in names:
            (folder / f"{name}.yaml").touch()
        return lambda: [project.find_spec(folder, name) for name in names]

    assert growth(prepare, 10) < ABOUT_TENFOLD


def test_a_remembered_folder_is_listed_again_when_it_changes(tmp_path, settled_folders):
    assert project.find_spec(tmp_path, "BoxBlur") is None
    time.sleep(0.02)  # past a tick of the file system's clock
    (tmp_path / "box_blur.yaml").touch()
    assert project.find_spec(tmp_path, "BoxBlur") == tmp_path / "box_blur.yaml"

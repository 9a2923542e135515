"""The kernel cache, and machines that lack something."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from opspec import BackendUnavailable
from opspec.toolchain import cache, cxx
from support import python

CALL = """
import numpy as np, opspec
print(opspec.ops.invert(np.full((2, 2), 5, np.uint8)).sum(), opspec.stats().compiles)
"""


def call(**settings):
    return python(CALL, env=os.environ | {name: str(value) for name, value in settings.items()}).split()


def test_the_cache_is_private_reused_and_rebuilt_when_damaged(tmp_path):
    assert call(OPSPEC_CACHE_DIR=tmp_path) == ["1000", "1"]
    assert (tmp_path / "kernels").stat().st_mode & 0o777 == 0o700
    assert call(OPSPEC_CACHE_DIR=tmp_path) == ["1000", "0"]
    for entry in (tmp_path / "kernels").iterdir():
        entry.write_bytes(entry.read_bytes()[:500])
    assert call(OPSPEC_CACHE_DIR=tmp_path) == ["1000", "1"]


@pytest.mark.parametrize("suffix", [".so", ".kernel", ".program", ".spec"])
def test_a_flipped_bit_or_another_entrys_file_is_never_used(tmp_path, suffix):
    python(CALL.replace("invert", "flip"), env=os.environ | {"OPSPEC_CACHE_DIR": str(tmp_path)})
    (other,) = (tmp_path / "kernels").glob(f"*{suffix}")
    call(OPSPEC_CACHE_DIR=tmp_path)
    (entry,) = set((tmp_path / "kernels").glob(f"*{suffix}")) - {other}
    flipped = bytearray(entry.read_bytes())
    flipped[len(flipped) // 3] ^= 1
    for damaged in (flipped, other.read_bytes()):
        entry.write_bytes(damaged)
        assert call(OPSPEC_CACHE_DIR=tmp_path)[0] == "1000"
        assert entry.read_bytes() != damaged


@pytest.mark.parametrize("limit", [100, 10_000])
def test_a_limit_on_file_size_is_named(tmp_path, limit):
    code = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit})){CALL}"
    with pytest.raises(AssertionError, match=r"BackendUnavailable: kernels cannot be built in .*: File too large"):
        python(code, env=os.environ | {"OPSPEC_CACHE_DIR": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"})


def test_a_full_temporary_folder_is_named(tmp_path):
    compiler = tmp_path / "compiler"
    compiler.write_text("#!/bin/sh\nexec g++ -S -xc++ /dev/null -o /dev/full\n")
    compiler.chmod(0o755)
    with pytest.raises(AssertionError, match=r"kernels cannot be built in .*TMPDIR.: No space left on device"):
        call(CXX=compiler, OPSPEC_CACHE_DIR=tmp_path)


def test_processes_racing_on_one_cache_agree(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        assert [result[0] for result in pool.map(lambda _: call(OPSPEC_CACHE_DIR=tmp_path), range(4))] == ["1000"] * 4
    suffixes = sorted(entry.suffix for entry in (tmp_path / "kernels").iterdir())
    assert suffixes == [".kernel", ".program", ".so", ".spec"]


def test_a_cache_that_cannot_be_written_or_trusted_is_not_used(tmp_path):
    (tmp_path / "file").touch()
    assert call(OPSPEC_CACHE_DIR=tmp_path / "file") == ["1000", "1"]
    (tmp_path / "kernels").mkdir()
    (tmp_path / "kernels").chmod(0o777)
    assert call(OPSPEC_CACHE_DIR=tmp_path) == ["1000", "1"]
    assert not list((tmp_path / "kernels").iterdir())


def test_pruning_drops_the_least_recently_used(tmp_path, monkeypatch):
    monkeypatch.setenv("OPSPEC_CACHE_MB", "1")
    for age, name in enumerate(("new", "middle", "old")):
        (tmp_path / name).write_bytes(bytes(400_000))
        os.utime(tmp_path / name, (1000 - age, 1000 - age))
    cache.prune(tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["middle", "new"]


def test_with_no_compiler_the_evaluator_runs_and_warns_once():
    code = """
        import warnings, numpy as np, opspec
        with warnings.catch_warnings(record=True, action="always") as caught:
            sums = [int(opspec.ops.invert(np.zeros((1, n), np.uint8)).sum()) for n in (1, 2)]
        print(sums, len(caught), caught[0].message)
        try:
            opspec.ops.invert(np.zeros((1, 1), np.uint8), backend="cpu")
        except opspec.BackendUnavailable as error:
            print(error)
    """
    warned, refused = python(code, env=os.environ | {"PATH": "", "CXX": ""}).splitlines()
    assert warned.startswith("[255, 510] 1 no C++ compiler")
    assert "install g++" in refused


def test_a_compiler_that_does_not_work_is_named():
    with pytest.raises(AssertionError, match="BackendUnavailable: false cannot build kernels"):
        call(CXX="false")


def test_a_compiler_setting_with_an_open_quote_is_named(monkeypatch):
    monkeypatch.setenv("CXX", "'g++")
    with pytest.raises(BackendUnavailable, match="CXX cannot be split"):
        cxx.find_compiler()


def test_importing_opspec_loads_nothing_heavy():
    code = """
        import sys
        import opspec
        from opspec import ops
        heavy = {"numpy", "pydantic", "yaml", "cupy", "torch", "hypothesis"}
        print(heavy & set(sys.modules), sum(name.startswith("opspec") for name in sys.modules) < 10)
    """
    assert python(code) == "set() True\n"

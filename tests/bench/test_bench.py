"""`opspec bench`, on the host."""

import json
from dataclasses import replace

import pytest

from opspec.bench import runner
from opspec.errors import CompilerBug
from support import spec_text

ARGUMENTS = "bench", "probe", "--backend", "cpu"


@pytest.fixture
def probe(cli, tmp_path):
    cli("init")
    (tmp_path / "specs/probe.yaml").write_text(spec_text("out = ~src & 255", "bench: [{height: 240, width: 320}]"))


def test_a_users_spec_is_timed_and_compared(cli, probe, tmp_path):
    status, text = cli(*ARGUMENTS, "--out", "run.json")
    assert (status, "Of copy" in text) == (0, True)
    saved = json.loads((tmp_path / "run.json").read_text())
    assert [case["case"] for case in saved["cases"]] == ["1: uint8x3 NHWC", "1: uint8x3 NCHW", "1: uint8x3 list of HWC"]
    for factor, wanted in ((1e-6, 0), (1e6, 1)):
        cases = [case | {"share_of_copy": case["share_of_copy"] * factor, "spread": 0} for case in saved["cases"]]
        (tmp_path / "other.json").write_text(json.dumps(saved | {"cases": cases}))
        assert cli(*ARGUMENTS, "--compare", "other.json")[0] == wanted
    (tmp_path / "other.json").write_text(json.dumps(saved | {"device": "another"}))
    assert cli(*ARGUMENTS, "--compare", "other.json")[0] == 2


def test_a_wrong_result_is_not_timed(cli, probe, monkeypatch):
    monkeypatch.setattr(runner.Configuration, "evaluate", lambda self, images, params: images[0])
    with pytest.raises(CompilerBug, match="not timed"):
        cli(*ARGUMENTS)


def test_a_wrong_last_sample_is_not_timed(cli, probe, monkeypatch):
    call = runner.Operator.__call__

    def spoilt(operator, *images, **arguments):
        result = call(operator, *images, **arguments)
        result[-1] ^= 1
        return result

    monkeypatch.setattr(runner.Operator, "__call__", spoilt)
    with pytest.raises(CompilerBug, match="not timed"):
        cli(*ARGUMENTS, "--only", "NHWC")


def test_a_small_case_takes_turns_among_more_data_than_a_cache_holds(cli, probe, monkeypatch):
    sizes = {}

    def note(operator, *arrays, **arguments):
        sizes.update((array.ctypes.data, array.nbytes) for array in arrays)

    monkeypatch.setattr(runner.Operator, "into", note)
    assert cli(*ARGUMENTS, "--only", "NHWC")[0] == 0
    assert sum(sizes.values()) >= 2**28


@pytest.mark.parametrize(
    ("milliseconds", "moved", "wanted"),
    [(1.2, 2**30, 100), (0.5, 2**30, 300), (5, 2**30, 30), (0.1, 2**32, 200), (1000, 2**30, 1)],
    ids=["fits", "too short", "too long", "bound by memory", "very slow"],
)
def test_a_batch_is_fitted_to_a_millisecond_or_two(milliseconds, moved, wanted):
    assert runner.fitted_batch(100, milliseconds / 1000, moved) == wanted


def test_a_slow_case_is_not_shown_as_zero(cli, probe, monkeypatch):
    run_case = runner.run_case

    def slowed(*arguments):
        return replace(run_case(*arguments), gigabytes_per_second=0.25, share_of_copy=0.004)

    monkeypatch.setattr("opspec.cli.bench.run_case", slowed)
    assert cli(*ARGUMENTS, "--only", "NHWC")[1].split()[-2:] == ["0.25", "0.4%"]

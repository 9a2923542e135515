"""`opspec bench`, on the host."""

import json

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

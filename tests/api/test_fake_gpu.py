"""The GPU tests of streams, graphs, lifetimes and devices, run on the fake driver so that they can fail with no GPU."""

import os
import re
import subprocess
import sys

import pytest

from support import ROOT

FILES = ["streams", "graphs", "devices", "foreign_arrays", "latch", "repeated_calls"]


def run_on_the_fake(names, *options, ignored=""):
    paths = [f"tests/api/test_{name}.py" for name in names]
    command = [sys.executable, "-m", "pytest", "-p", "fake_gpu", "-p", "no:cacheprovider", "-q", "-m", "gpu"]
    settings = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    settings |= {"FAKE_GPU_IGNORES": ignored, "PYTHONPATH": f"{ROOT}{os.pathsep}{ROOT / 'tests'}"}
    return subprocess.run([*command, *options, *paths], cwd=ROOT, env=settings, capture_output=True, text=True)


def test_they_pass():
    result = run_on_the_fake(FILES)
    assert result.returncode == 0, result.stdout[-6000:] + result.stderr[-2000:]
    assert "skipped" not in result.stdout
    assert int(re.search(r"(\d+) passed", result.stdout)[1]) >= 40


@pytest.mark.parametrize(
    ("ignored", "name", "test"),
    [
        ("cuStreamWaitEvent", "streams", "slow_producer"),
        ("cuStreamWaitEvent", "streams", "input_dropped"),
        ("cuEventQuery", "streams", "records_of_calls_in_flight"),
        ("cuThreadExchangeStreamCaptureMode", "graphs", "owns_its_workspace"),
        ("cuCtxPushCurrent_v2", "devices", "runs_where"),
    ],
)
def test_they_fail_without_one_of_the_cores_calls(ignored, name, test):
    result = run_on_the_fake([name], "-x", "-k", test, ignored=ignored)
    assert "1 failed" in result.stdout, result.stdout[-3000:]

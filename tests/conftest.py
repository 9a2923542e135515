import os
from itertools import count

import pytest
from hypothesis import HealthCheck, settings

import opspec
from opspec.api import gpu
from opspec.cli import main
from opspec.toolchain import warm_start
from support import ROOT, forget_plans, spec_text

os.environ["OPENCV_IPP"] = "disabled"
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not gpu.is_available():
        pytest.skip("needs a GPU")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """One kernel cache for all workers, and never the user's own."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    os.environ["OPSPEC_CACHE_DIR"] = str(shared / "cache")


@pytest.fixture(scope="session")
def compile_spec(tmp_path_factory):
    folder, numbers = tmp_path_factory.mktemp("specs"), count()

    def load(semantics, extra="", **keywords):
        path = folder / f"probe_{next(numbers)}.yaml"
        path.write_text(spec_text(semantics, extra, **keywords))
        return opspec.load(path)

    return load


@pytest.fixture
def fresh_plans():
    with warm_start.bypassed():
        yield
    forget_plans()


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Run `opspec` in an empty folder, and return its exit status and all that it printed."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments):
        with pytest.raises(SystemExit) as exit:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return exit.value.code, printed.out + printed.err

    return invoke

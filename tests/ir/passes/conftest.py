import pytest

from opspec.cases.configuration import Configuration
from opspec.ir.passes.costs import GPU_COSTS
from opspec.lang import lower


@pytest.fixture
def as_written(monkeypatch):
    """What the evaluator makes of a spec that no pass has touched."""

    def evaluate(operator, source, **params):
        configuration = Configuration(operator.specs[0], {}, source.dtype.name, source.shape[2])
        with monkeypatch.context() as patch:
            patch.setattr(lower, "run_passes", lambda *arguments: None)
            program = lower.lower.__wrapped__(configuration.links, *configuration.pixel_type, (), GPU_COSTS)
        return configuration.evaluate([source], params, program)

    return evaluate

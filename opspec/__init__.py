"""Compile YAML specs to fused GPU image operators.

Importing this package is cheap: NumPy, the compiler and the catalogue load when they are first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from opspec.errors import BackendUnavailable, InvalidArgument, SpecError

if TYPE_CHECKING:
    from opspec import ops
    from opspec.api.latch import Latched, latched
    from opspec.api.operators import Operator, fuse, load, tap
    from opspec.api.steps import Step
    from opspec.api.tracing.annotations import Param, Seed
    from opspec.api.tracing.draws import random
    from opspec.api.tracing.pipeline import Pipeline, pipeline
    from opspec.api.tracing.saving import save
    from opspec.api.tracing.verbs import max as max
    from opspec.api.tracing.verbs import min as min
    from opspec.api.tracing.verbs import report, require, switch, take, where
    from opspec.integrations.dropins.huggingface import from_huggingface
    from opspec.integrations.dropins.torchvision import from_torchvision
    from opspec.toolchain.counters import stats

__version__ = "0.2.0"
__all__ = [
    "BackendUnavailable",
    "InvalidArgument",
    "Latched",
    "Operator",
    "Param",
    "Pipeline",
    "Seed",
    "SpecError",
    "Step",
    "from_huggingface",
    "from_torchvision",
    "fuse",
    "latched",
    "load",
    "ops",
    "pipeline",
    "random",
    "report",
    "require",
    "save",
    "stats",
    "switch",
    "take",
    "tap",
    "where",
]  # without `min` and `max`, which would hide the built-in ones

_HOMES = {
    "Operator": "opspec.api.operators",
    "fuse": "opspec.api.operators",
    "load": "opspec.api.operators",
    "tap": "opspec.api.operators",
    "Step": "opspec.api.steps",
    "Latched": "opspec.api.latch",
    "latched": "opspec.api.latch",
    "stats": "opspec.toolchain.counters",
    "from_huggingface": "opspec.integrations.dropins.huggingface",
    "from_torchvision": "opspec.integrations.dropins.torchvision",
    "save": "opspec.api.tracing.saving",
    "random": "opspec.api.tracing.draws",
    **dict.fromkeys(["Param", "Seed"], "opspec.api.tracing.annotations"),
    **dict.fromkeys(["Pipeline", "pipeline"], "opspec.api.tracing.pipeline"),
    **dict.fromkeys(["max", "min", "report", "require", "switch", "take", "where"], "opspec.api.tracing.verbs"),
}


def _load(name: str) -> object:
    if name == "ops":
        return import_module("opspec.ops")
    if name not in _HOMES:
        is_operator = not name.startswith("_") and name in dir(import_module("opspec.ops"))
        raise AttributeError(f"module 'opspec' has no attribute {name!r}" + f"; use `opspec.ops.{name}`" * is_operator)
    with import_module("opspec.forks").held_back():
        globals()[name] = getattr(import_module(_HOMES[name]), name)
    return globals()[name]


if not TYPE_CHECKING:  # so that type checkers still report a misspelt name
    __getattr__ = _load

"""What a new process takes from the disk cache, to skip validating and lowering specs, and writing kernels."""

import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache as memoize
from functools import lru_cache
from pathlib import Path

import numpy as np
import pydantic

from opspec.codegen.kernel import Kernel, Target, Variant
from opspec.ir.passes.costs import CPU_COSTS, GPU_COSTS
from opspec.lang.lower import Link, lower
from opspec.plan.plan import Plan
from opspec.spec.loader import load_spec
from opspec.spec.model import Spec
from opspec.spec.project import spec_files
from opspec.toolchain import cache

_COMPILER_FILES = ("*.py", "ir/**/*.py", "spec/*.py", "lang/*.py", "codegen/**/*.py", "plan/*.py", "core/*.inc")
_bypasses: list[None] = []


@contextmanager
def bypassed() -> Iterator[None]:
    """The gate judges what today's compiler writes, and would fill the cache with cells that nobody calls."""
    _bypasses.append(None)
    try:
        yield
    finally:
        _bypasses.pop()


def catalogue_spec(path: Path) -> Spec:
    """The first validation in a process builds pydantic's schemas, which takes longer than the rest of a call."""
    texts = [each.read_text(encoding="utf-8") for each in spec_files(path.parent)]  # it may name any of them
    key = [pydantic.VERSION, str(path), *texts]
    spec: Spec = pickle.loads(_kept("spec", key, lambda: pickle.dumps(load_spec(path, path.name))))
    return spec


@lru_cache(maxsize=512)
def plan(
    name: str,
    links: tuple[Link, ...],
    dtype: str,
    channels: int,
    on_device: tuple[tuple[str, str], ...],
    target: Target,
) -> Plan:
    cell = dtype, channels, on_device, CPU_COSTS if target is Target.CPU else GPU_COSTS
    if _bypasses or any(link.spec and not link.spec.is_its_text for link in links):
        return Plan(name, lower(links, *cell))
    steps = [(link.spec and link.spec.digest, link.options, link.input_types, link.tapped) for link in links]
    return Plan(name, pickle.loads(_kept("program", [repr((steps, cell))], lambda: pickle.dumps(lower(links, *cell)))))


def kernel(plan: Plan, number: int, variant: Variant) -> Kernel:
    if _bypasses or (number, variant) in plan.kernels:
        return plan.kernel(number, variant)
    form = variant.target, variant.addressing, sorted(variant.planar), variant.per_sample

    def written() -> bytes:
        # A copy, because another thread may fill a cached property of the plan's own while it is being pickled.
        return pickle.dumps(replace(plan.kernel(number, variant)))

    entry = _kept("kernel", [_contents(plan), repr((number, form))], written)
    return plan.kernels.setdefault((number, variant), pickle.loads(entry))


def _kept(suffix: str, key: list[str], make: Callable[[], bytes]) -> bytes:
    name = f"{cache.digest(_compiler(), *key)}.{suffix}"
    entry = cache.read(name)
    if entry is None:
        entry = make()
        cache.write([name], entry)
    return entry


@lru_cache(maxsize=16)
def _contents(plan: Plan) -> str:
    lowered = plan.program
    parts = plan.name, lowered.graph.nodes, lowered.graph.labels, lowered.buffers, lowered.params, lowered.stages
    shared = lowered.takes, lowered.drawn, sorted(lowered.settled), lowered.rooms
    return cache.digest(*map(repr, (*parts, *shared)))


@memoize
def _compiler() -> str:
    """The compiler's own text, so that an upgrade or an edit starts afresh."""
    package = Path(__file__).parent.parent
    paths = sorted(path for pattern in _COMPILER_FILES for path in package.glob(pattern))
    return cache.digest(sys.version, np.__version__, *(path.read_text(encoding="utf-8") for path in paths))

"""Timing a spec's bench cases, each checked before it is timed."""

import math
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np

from opspec.api import gpu
from opspec.api.operators import Operator
from opspec.bench.timing import Timing, measure
from opspec.cases.benchmarks import MAX_BATCH, BenchCase
from opspec.cases.compare import mismatch
from opspec.cases.configuration import Configuration
from opspec.cases.one_output import outputs_in
from opspec.cases.pixels import random_bits
from opspec.dtypes import Array, dtype_named, saturate
from opspec.errors import CompilerBug, InvalidArgument
from opspec.ir.program import Buffer
from opspec.layouts import arrange, interleave, is_batched, with_batch_axis
from opspec.spec.model import Spec

_HOST_BATCH = 8
_SHORTEST_SECONDS, _LONGEST_SECONDS = 1e-3, 2e-3  # of one call on a GPU
_MOST_BYTES = 2**33
_BEYOND_CACHE_BYTES = 2**28
_MOST_COPIES = 100  # an operator stays warm for this many lists of inputs
_LIST_SIZES = 4
_LIST_STEP = 48  # a list's images shrink by multiples of this, which keeps most rules about divisibility


@dataclass(frozen=True)
class Measurement:
    """`spread` is the interquartile range over the median. Bytes are those of the inputs and the output."""

    operator: str
    case: str
    batch: int
    milliseconds: float
    spread: float
    gigabytes_per_second: float
    share_of_copy: float


def run_case(spec: Spec, case: BenchCase, backend: str, copy_speed: float) -> Measurement:
    on_gpu = backend == "cuda"
    trial = _Trial(spec, case, backend)
    batch = case.batch if on_gpu else min(case.batch, _HOST_BATCH)
    timing, moved = trial.run(batch)
    # A case's batch comes from an estimate of the operator's speed, unless the spec states it.
    is_estimate = batch > 1 and all(job.batch != batch for job in spec.definition.bench)
    if on_gpu and is_estimate and (fitted := fitted_batch(batch, timing.seconds, moved)) != batch:
        batch = fitted
        timing, moved = trial.run(batch)
    speed = moved / timing.seconds
    return Measurement(
        spec.name, case.name, batch, timing.seconds * 1000, timing.spread, speed / 1e9, speed / copy_speed
    )


def fitted_batch(batch: int, seconds: float, moved: int) -> int:
    """A batch that takes 1 to 2 ms, as far as memory allows, given the time and the bytes of this one."""
    if _SHORTEST_SECONDS <= seconds <= _LONGEST_SECONDS:
        return batch
    factor = min((_SHORTEST_SECONDS + _LONGEST_SECONDS) / 2 / seconds, _MOST_BYTES / moved)
    return min(max(round(batch * factor), 1), MAX_BATCH)


class _Trial:
    """A case with its random images and the right result, which serve any size of batch."""

    def __init__(self, spec: Spec, case: BenchCase, backend: str) -> None:
        self.case, self.operator, self.on_gpu = case, Operator.of(spec), backend == "cuda"
        self.arguments = {**case.arguments, "backend": backend}
        options = {name: case.arguments[name] for name in spec.definition.options}
        self.configuration = Configuration(spec, options, case.dtype, case.channels)
        self.samples = [_random_image(*each) for each in zip(self.configuration.inputs, case.sizes, strict=True)]
        self.wanted = self.configuration.evaluate(self.samples, case.arguments)

    def run(self, batch: int) -> tuple[Timing, int]:
        """The time of one call, and the bytes of its inputs and its output."""
        try:
            images = _batches(self.configuration, self.case, self.samples, batch, self.on_gpu, _LIST_STEP)
            result = self.operator(*images, **self.arguments)
        except InvalidArgument:  # the arguments fit only the full size
            images = _batches(self.configuration, self.case, self.samples, batch, self.on_gpu, 0)
            result = self.operator(*images, **self.arguments)
        self._check(images, result)
        moved = _bytes_in([result, *images])
        copies = _copies_beyond_cache([result, *images], moved)
        for arrays in copies:  # a list's first call works out its geometry
            self.operator.into(*arrays, **self.arguments)
        turns = cycle(copies)
        return measure(lambda: self.operator.into(*next(turns), **self.arguments), self.on_gpu), moved

    def _check(self, images: list[Any], result: Any) -> None:
        """The first sample, and the last that has the same input."""
        configuration = self.configuration
        axes = self.operator.check(*images, **self.arguments).results[0].axes
        result = outputs_in(result)[0]
        results = result if isinstance(result, list) or is_batched(axes) else [result]
        last = (len(results) - 1) // _LIST_SIZES * _LIST_SIZES if self.case.varshape else -1
        for each in (results[0], results[0 if configuration.program.knows_its_batch else last]):
            got = interleave(each.get() if self.on_gpu else each, with_batch_axis(axes, False))
            if mismatch(got, self.wanted):
                name = f"{configuration.spec.name}, case {self.case.name}"
                raise CompilerBug(f"{name}: the result is wrong, so it was not timed")


def _bytes_in(item: Any) -> int:
    if isinstance(item, dict | tuple):
        return _bytes_in(outputs_in(item))
    return sum(map(_bytes_in, item)) if isinstance(item, list) else int(item.nbytes)


def _copies_beyond_cache(arrays: list[Any], size: int) -> list[list[Any]]:
    """A call's arrays, and enough copies that calls which take them in turn find none in the cache."""

    def copied(item: Any) -> Any:
        if isinstance(item, dict):
            return {key: copied(each) for key, each in item.items()}
        return type(item)(map(copied, item)) if isinstance(item, list | tuple) else item.copy()

    count = min(math.ceil(_BEYOND_CACHE_BYTES / size), _MOST_COPIES)
    return [arrays, *(copied(arrays) for _ in range(count - 1))]


def _random_image(buffer: Buffer, size: tuple[int, int]) -> Array:
    rng = np.random.default_rng(list(buffer.name.encode()))
    dtype, shape = dtype_named(buffer.dtype), (*size, buffer.channels)
    return saturate(rng.random(shape, np.float32), dtype) if dtype.is_float else random_bits(dtype, shape, rng)


def _batches(
    configuration: Configuration, case: BenchCase, samples: list[Array], batch: int, on_gpu: bool, step: int
) -> list[Any]:
    """Every sample is a copy in memory of its own, so the data is as much larger than the cache as the batch is."""
    library = gpu.cupy() if on_gpu else np
    batches: list[Any] = []
    for buffer, sample in zip(configuration.inputs, samples, strict=True):
        axes = with_batch_axis(buffer.axes(case.layout), False)
        image = library.asarray(sample)
        if case.varshape:
            can_cut = min(sample.shape[:2]) > _LIST_SIZES * step
            cuts = [step * (index % _LIST_SIZES) if can_cut else 0 for index in range(batch)]
            batches.append([arrange(image[cut:, cut:], axes).copy() for cut in cuts])
        else:
            stacked = library.repeat(arrange(image, axes).copy()[None], batch, axis=0)
            batches.append(stacked if is_batched(case.layout) else stacked[0])
    return batches

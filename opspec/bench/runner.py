"""Timing a spec's bench cases, each checked before it is timed."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from opspec.bench.timing import measure
from opspec.cases.benchmarks import BenchCase
from opspec.cases.compare import mismatch
from opspec.cases.configuration import Configuration
from opspec.cases.pixels import random_bits
from opspec.dtypes import Array, dtype_named, saturate
from opspec.errors import CompilerBug, InvalidArgument
from opspec.ir.program import Buffer
from opspec.layouts import arrange, interleave, is_batched, with_batch_axis
from opspec.runtime import gpu
from opspec.runtime.operators import Operator
from opspec.spec.model import Spec

_HOST_BATCH = 8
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
    on_gpu, operator = backend == "cuda", Operator.of(spec)
    options = {name: case.arguments[name] for name in spec.definition.options}
    configuration = Configuration(spec, options, case.dtype, case.channels)
    batch = case.batch if on_gpu else min(case.batch, _HOST_BATCH)
    samples = [_random_image(buffer, size) for buffer, size in zip(configuration.inputs, case.sizes, strict=True)]
    arguments = {**case.arguments, "backend": backend}
    try:
        images = _batches(configuration, case, samples, batch, on_gpu, _LIST_STEP)
        result = operator(*images, **arguments)
    except InvalidArgument:  # the arguments fit only the full size
        images = _batches(configuration, case, samples, batch, on_gpu, 0)
        result = operator(*images, **arguments)
    axes = operator.check(*images, **arguments).results[0].axes
    first = result[0] if isinstance(result, list) or is_batched(axes) else result
    got = interleave(first.get() if on_gpu else first, with_batch_axis(axes, False))
    wanted = configuration.evaluate(samples, case.arguments)
    if mismatch(got, wanted, configuration.tolerances if configuration.is_inexact else ()):
        raise CompilerBug(f"{spec.name}, case {case.name}: the result is wrong, so it was not timed")
    timing = measure(lambda: operator.into(result, *images, **arguments), on_gpu)
    speed = (
        sum(each.nbytes for item in (result, *images) for each in (item if isinstance(item, list) else [item]))
        / timing.seconds
    )
    return Measurement(
        spec.name, case.name, batch, timing.seconds * 1000, timing.spread, speed / 1e9, speed / copy_speed
    )


def _random_image(buffer: Buffer, size: tuple[int, int]) -> Array:
    rng, dtype, shape = (
        np.random.default_rng(list(buffer.name.encode())),
        dtype_named(buffer.dtype),
        (*size, buffer.channels),
    )
    return saturate(rng.random(shape, np.float32), dtype) if dtype.is_float else random_bits(dtype, shape, rng)


def _batches(
    configuration: Configuration, case: BenchCase, samples: list[Array], batch: int, on_gpu: bool, step: int
) -> list[Any]:
    """Every sample is a copy in memory of its own, so the data is as much larger than the cache as the batch is."""
    library = gpu.cupy() if on_gpu else np
    batches: list[Any] = []
    for buffer, sample in zip(configuration.inputs, samples, strict=True):
        axes = with_batch_axis(case.layout, False) if buffer.follows_layout else "HWC"
        image = library.asarray(sample)
        if case.varshape:
            cuts = [step * (index % 4) if min(sample.shape[:2]) > 4 * step else 0 for index in range(batch)]
            batches.append([arrange(image[cut:, cut:], axes).copy() for cut in cuts])
        else:
            stacked = library.repeat(arrange(image, axes).copy()[None], batch, axis=0)
            batches.append(stacked if is_batched(case.layout) else stacked[0])
    return batches

"""Where there are few enough inputs, try them all."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from opspec.artifacts.text import counted
from opspec.cases.arguments import Sampler
from opspec.cases.configuration import Configuration
from opspec.cases.pixels import draw_image
from opspec.dtypes import Array, dtype_named
from opspec.errors import InvalidArgument
from opspec.gate.checks.base import check
from opspec.gate.faults import judged
from opspec.gate.findings import CannotRun, Domain, Outcome, Status, manual, not_applicable
from opspec.gate.oracles.process import OracleFailed
from opspec.gate.samples import Sample, generator, largest_trusted_pixel, steady_maker
from opspec.gate.subject import Subject
from opspec.ir.nodes import Op

_MAX_BITS = 24
_CHUNK_SIDE_BITS = 10
_MAX_CHUNKS = 16_384
_PARAM_DRAWS = {8: 300, 16: 48, 24: 5}  # by the bits of a sweep

Variable = tuple[str, int]
"""An input and one of its channels."""
Sweep = dict[Variable, int]
"""Where each variable's bits lie in a counter. Variables that never meet in one output may share bits."""


class _TooSmall(Exception):
    """The inputs would take too many images of the largest size allowed."""


@check("test.proof", Domain.TEST, fix="correct the semantics for that input", needs_run=True, can_be_waived=True)
def proof(subject: Subject) -> Outcome:
    """Where an output depends on at most 2^24 combinations of input values, every one is tried, at each dtype
    and option value, and at the default params and 5 to 300 others."""
    evidence = []
    for configuration in _chosen(subject):
        dependencies, counts = _dependencies(configuration), []
        for sweep in _sweeps(configuration, dependencies):
            bits = max((shift + _bits(configuration, variable) for variable, shift in sweep.items()), default=8)
            try:
                failure, count = _try_all(subject, configuration, sweep, bits)
            except _TooSmall as error:
                return manual(str(error), fix="loosen `requires`, or raise `max_size`")
            if failure:
                return failure
            counts.append(count)
        most = max(sum(_bits(configuration, each) for each in needed) for needed in dependencies)
        channels = f"{len(dependencies)} of {counted(configuration.output.channels, 'channel')}"
        params = f", at {counted(min(counts), 'value')} of the params" if configuration.program.params else ""
        evidence += [f"{configuration}: {channels}, up to 2^{most} combinations each{params}"] * bool(min(counts))
    if not evidence:
        return not_applicable("no output depends on so few values of its own pixel alone")
    _refuse_beside_a_failure(subject)
    summary = f"every combination of input values equals the oracle on {', '.join(subject.backends)}"
    basis = f"a proof at {len(evidence)} of {counted(len(subject.configurations), 'combination')} of cell and options"
    return Outcome(Status.PASS, summary, tuple(evidence), basis=basis)


def _refuse_beside_a_failure(subject: Subject) -> None:
    """The proof tries some params and layouts, and must not seem to vouch for one that is known to fail."""
    provable = [each for each in subject.configurations if _dependencies(each)]
    try:
        for sample in (one for each in provable for one in subject.samples[each].all if one.is_in_domain):
            if subject.comparisons.wrong.isdisjoint(provable):
                subject.comparisons.of_evaluator(sample)
    except OracleFailed as error:
        raise CannotRun(str(error), "see `test.gold`") from None
    wrong = {trial.configuration for trial, _, observed in subject.executed.observed if observed.wrong}
    for configuration in (each for each in provable if each in wrong | subject.comparisons.wrong):
        raise CannotRun(f"another comparison fails at {configuration}", "mend the gaps above")


def _chosen(subject: Subject) -> list[Configuration]:
    chosen: list[Configuration] = []
    proved: set[object] = set()
    for configuration in dict.fromkeys([*subject.compiled, *subject.configurations]):
        values = {("<dtype>", configuration.dtype), ("<output>", configuration.result), *configuration.options.items()}
        dependencies = _dependencies(configuration) if subject.samples[configuration].batch else []
        if all(sum(_bits(configuration, each) for each in needed) < _MAX_BITS for needed in dependencies):
            values.add(("<channels>", configuration.channels))
        if dependencies and not values <= proved:
            chosen.append(configuration)
            proved |= values
    return chosen


def _bits(configuration: Configuration, variable: Variable) -> int:
    dtype = configuration.program.buffers[variable[0]].dtype
    return _MAX_BITS + 1 if dtype == "bool" else 8 * dtype_named(dtype).size  # most bytes are not a bool


def _dependencies(configuration: Configuration) -> list[list[Variable]]:
    """For each output channel that can be proved, the values that it depends on."""
    program, source = configuration.program, configuration.inputs[0]
    stage = program.stages[-1]
    is_plain = len(program.stages) == 1 and program.is_pointwise(stage) and stage.sizes == [source.height, source.width]
    if not is_plain or program.is_open(stage) or program.takes or stage.when is not None:
        return []
    found = []
    for value in stage.stores[program.outputs[configuration.result]]:
        needed = sorted({(load.name, load.number) for load in program.graph.find([value], Op.LOAD)})
        alone = replace(stage, stores={"": (value,)})
        is_local = not program.uses_position(alone) and not program.graph.find([value], Op.SYMBOL)
        if is_local and sum(_bits(configuration, each) for each in needed) <= _MAX_BITS:
            found.append(needed)
    return found


def _sweeps(configuration: Configuration, dependencies: list[list[Variable]]) -> list[Sweep]:
    sweeps: list[Sweep] = []
    for needed in dependencies:
        for sweep in (*sweeps, {}):
            if (extended := _extended(configuration, sweep, needed)) is not None:
                sweeps = [each for each in sweeps if each is not sweep] + [extended]
                break
    return sweeps


def _extended(configuration: Configuration, sweep: Sweep, needed: list[Variable]) -> Sweep | None:
    """The sweep with bits of their own for each of the needed variables, if they fit."""
    extended, taken = dict(sweep), 0
    for variable in sorted(needed, key=lambda each: (each not in sweep, -_bits(configuration, each))):
        mask = (1 << _bits(configuration, variable)) - 1
        shifts = [sweep[variable]] if variable in sweep else range(0, _MAX_BITS, 8)
        free = [shift for shift in shifts if not taken & mask << shift and mask << shift < 1 << _MAX_BITS]
        if not free:
            return None
        extended[variable], taken = free[0], taken | mask << free[0]
    return extended


def _try_all(subject: Subject, configuration: Configuration, sweep: Sweep, bits: int) -> tuple[Outcome | None, int]:
    """Also at how many values of the params it held."""
    first = subject.samples[configuration].batch[0]
    size = _chunk_size(first, bits)
    draws = _params(first, size, _PARAM_DRAWS[bits])
    skipped: set[int] = set()
    is_built = configuration in subject.tiled_layouts
    for images in _chunks(subject, configuration, sweep, bits, size):
        for number, params in enumerate(draws):
            sample = Sample("proof", configuration, images, params)
            if not subject.takes(sample):
                skipped.add(number)
                continue
            try:
                for backend in subject.backends if number == 0 and is_built else [subject.fast_backend]:
                    if failure := judged(subject, sample, backend):
                        return failure, 0
            except (OracleFailed, InvalidArgument) as error:
                raise CannotRun(f"on a large image, {error}", "mend the oracle, or loosen `requires`") from None
    return None, len(draws) - len(skipped)


def _chunk_size(first: Sample, bits: int) -> tuple[int, int]:
    domain = first.configuration.spec.definition.domain
    largest = (domain and domain.max_size) or 2**_CHUNK_SIDE_BITS
    side = 1 << min(bits // 2, _CHUNK_SIDE_BITS, largest.bit_length() - 1)
    draw = Sampler(first.configuration, generator(0, "proof")).valid((side, side), first.params)
    height, width = draw.sizes[0] if draw else first.images[0].shape[:2]  # `requires` may want another size
    if 2**bits > _MAX_CHUNKS * height * width:
        raise _TooSmall(f"the spec allows images of only {height}x{width}, too small to try every input")
    return height, width


def _params(first: Sample, size: tuple[int, int], count: int) -> list[dict[str, Any]]:
    """The defaults; then every value of whole numbers that have few, or else draws that the seed does not change."""
    slots = first.configuration.program.params
    if all(slot.kind in ("int", "bool") and not slot.shape for slot in slots.values()):
        ranges = [range(int(slot.bounds.low), int(slot.bounds.high) + 1) for slot in slots.values()]
        if math.prod(each.stop - each.start for each in ranges) <= 2 * count:
            every = [dict(zip(slots, values, strict=True)) for values in product(*ranges)]
            return sorted(every, key=lambda params: params != first.params)
    drawn = {repr(first.params): first.params}
    samplers = [steady_maker(first.configuration, 0, f"proof{number}", number).sampler for number in range(8)]
    for draw in (draw for sampler in samplers if len(drawn) <= count for draw in sampler.several(size, count)):
        drawn.setdefault(repr(draw.params), draw.params)
    return list(drawn.values())[: count + 1]


def _chunks(
    subject: Subject, configuration: Configuration, sweep: Sweep, bits: int, size: tuple[int, int]
) -> Iterator[list[Array]]:
    rng, (height, width) = generator(subject.request.seed, "proof", str(configuration)), size
    # Shuffling each variable's values keeps those that share bits from always being equal.
    orders = {variable: rng.permutation(1 << _bits(configuration, variable)) for variable in sweep}
    shapes = {each.name: (dtype_named(each.dtype), (height, width, each.channels)) for each in configuration.inputs}
    limit = largest_trusted_pixel(configuration)
    for start in range(0, 2**bits, height * width):
        counter = np.arange(start, start + height * width, dtype=np.uint32).reshape(height, width)
        images = {name: draw_image("random", *shape, (), rng) for name, shape in shapes.items()}
        for (name, channel), shift in sweep.items():
            raw = images[name].view(f"u{images[name].itemsize}")
            order = orders[name, channel].astype(raw.dtype)
            raw[..., channel] = order.take(counter >> shift & len(order) - 1)
        for name, image in images.items():
            if limit is not None and shapes[name][0].is_float:
                image[~(abs(image.astype(np.float32)) <= limit)] = 0
        yield list(images.values())

"""Where there are few enough inputs, try them all."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from opspec.artifacts.text import counted
from opspec.cases.arguments import Sampler
from opspec.cases.compare import Mismatch
from opspec.cases.configuration import Configuration
from opspec.cases.pixels import draw_image
from opspec.dtypes import dtype_named
from opspec.errors import InvalidArgument
from opspec.gate.checks.backends import COMPILER_FAULT
from opspec.gate.checks.base import check
from opspec.gate.checks.gold import spec_fault
from opspec.gate.findings import CannotRun, Domain, Outcome, Status, gap, not_applicable, passed
from opspec.gate.reference import ReferenceFailed
from opspec.gate.samples import Sample, generator
from opspec.gate.shrink import describe
from opspec.gate.subject import Subject
from opspec.ir.nodes import Op

_MAX_BITS = 24
_CHUNK_SIDE_BITS = 10
_MAX_CHUNKS = 16_384

Variable = tuple[str, int]
"""An input and one of its channels."""
Sweep = dict[Variable, int]
"""Where each variable's bits lie in a counter. Variables that never meet in one output may share bits."""


class _TooSmall(Exception):
    """The inputs would take too many images of the largest size allowed."""


@check("test.proof", Domain.TEST, fix="correct the semantics for that input", needs_run=True)
def proof(subject: Subject) -> Outcome:
    """Where an integer output depends on at most 2^24 combinations of input values at given params, every one is tried,
    on one cell for each option value."""
    evidence = []
    for configuration in _chosen(subject):
        dependencies = _dependencies(configuration)
        for sweep in _sweeps(configuration, dependencies):
            try:
                for sample in _chunks(subject, configuration, sweep):
                    if failure := _failure(subject, sample):
                        return failure
            except _TooSmall as error:
                return Outcome(Status.MANUAL, str(error), fix="loosen `requires`, or raise `max_size`")
        bits = max(sum(_bits(configuration, each) for each in needed) for needed in dependencies)
        channels = f"{len(dependencies)} of {counted(configuration.output.channels, 'channel')}"
        evidence.append(f"{configuration}: {channels}, up to 2^{bits} combinations each")
    if not evidence:
        return not_applicable("no integer output depends on so few values of its own pixel alone")
    return passed(f"every combination of input values equals the reference on {', '.join(subject.backends)}", *evidence)


def _chosen(subject: Subject) -> list[Configuration]:
    chosen: list[Configuration] = []
    proved: set[object] = set()
    for configuration in dict.fromkeys([*subject.compiled, *subject.configurations]):
        values = set(configuration.options.items()) or {("", "")}
        if not values <= proved and subject.samples[configuration].batch and _dependencies(configuration):
            chosen.append(configuration)
            proved |= values
    return chosen


def _bits(configuration: Configuration, variable: Variable) -> int:
    return 8 * dtype_named(configuration.program.buffers[variable[0]].dtype).size


def _dependencies(configuration: Configuration) -> list[list[Variable]]:
    """For each output channel that can be proved, the values that it depends on."""
    program, source = configuration.program, configuration.inputs[0]
    stage = program.stages[-1]
    is_plain = len(program.stages) == 1 and program.is_pointwise(stage) and stage.sizes == [source.height, source.width]
    if not is_plain or dtype_named(configuration.output.dtype).is_float:
        return []
    found = []
    for value in stage.values:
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


def _chunks(subject: Subject, configuration: Configuration, sweep: Sweep) -> Iterator[Sample]:
    rng = generator(subject.request.seed, "proof", str(configuration))
    oracle = subject.spec.definition.oracle
    largest = (oracle and oracle.domain and oracle.domain.max_size) or 2**_CHUNK_SIDE_BITS
    bits = max((shift + _bits(configuration, variable) for variable, shift in sweep.items()), default=8)
    side = 1 << min(bits // 2, _CHUNK_SIDE_BITS, largest.bit_length() - 1)
    params = subject.samples[configuration].batch[0].params
    draw = Sampler(configuration, rng).valid((side, side), params)  # `requires` may want another size
    height, width = draw.sizes[0] if draw else subject.samples[configuration].batch[0].images[0].shape[:2]
    if 2**bits > _MAX_CHUNKS * height * width:
        raise _TooSmall(f"the spec allows images of only {height}x{width}, too small to try every input")
    # Shuffling each variable's values keeps those that share bits from always being equal.
    orders = {variable: rng.permutation(1 << _bits(configuration, variable)) for variable in sweep}
    shapes = {each.name: (dtype_named(each.dtype), (height, width, each.channels)) for each in configuration.inputs}
    for start in range(0, 2**bits, height * width):
        counter = np.arange(start, start + height * width, dtype=np.uint32).reshape(height, width)
        images = {name: draw_image("random", *shape, (), rng) for name, shape in shapes.items()}
        for (name, channel), shift in sweep.items():
            raw = images[name].view(f"u{images[name].itemsize}")
            order = orders[name, channel].astype(raw.dtype)
            raw[..., channel] = order.take(counter >> shift & len(order) - 1)
        if oracle and oracle.domain and oracle.domain.finite:
            images = {name: np.where(np.isfinite(image), image, image.dtype.type(0)) for name, image in images.items()}
        yield Sample("proof", configuration, list(images.values()), params)


def _failure(subject: Subject, sample: Sample) -> Outcome | None:
    try:
        wanted = subject.reference(sample.images, sample.configuration.reference_arguments(sample.params)).image
        results = [(backend, subject.call(sample, backend)) for backend in subject.backends]
    except (ReferenceFailed, InvalidArgument) as error:
        raise CannotRun(f"on a large image, {error}", "mend the reference, or loosen `requires`") from None
    for backend, got in results:
        found: Mismatch | None = sample.against_oracle(got, wanted)
        if found and sample.against_oracle(sample.evaluated, wanted):
            return gap("one combination of input values is wrong", spec_fault(subject, sample, found, subject.replay()))
        if found:
            return gap(f"the {backend} back end is wrong", [*describe(sample, found), COMPILER_FAULT, subject.replay()])
    return None

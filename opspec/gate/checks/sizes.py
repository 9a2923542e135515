"""Does it equal its oracle at real sizes, and over many sizes and params?

Sizes and params are drawn with a seed of their own, so that the verdict does not hang on `--seed`.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np

from opspec.artifacts.text import counted
from opspec.cases.arguments import Draw
from opspec.cases.configuration import Configuration
from opspec.gate.checks.base import check
from opspec.gate.faults import judged, oracle_failure
from opspec.gate.findings import CannotRun, Domain, Outcome, not_applicable, passed
from opspec.gate.oracles.process import OracleFailed
from opspec.gate.samples import Maker, Sample, steady_maker
from opspec.gate.subject import Subject
from opspec.ir.nodes import Op, Type
from opspec.spec.approval import PHOTO_SIZE

FULL_HD = 1080, 1920
_STRIPS = (4, 70_002), (70_002, 4)  # past 16 bits
_HUGE = 4608, 7680  # float32 cannot count its pixels
_SMALLEST_SIDE = 64
_SIZES_OF_A_RESIZE, _SIZES_OF_OTHERS, _DRAWS_AT_A_SIZE = 72, 18, 6
_ROOM = 40_000  # pixels in one of the many cases
_FIX = "correct the semantics for that input"


@check("test.sizes", Domain.TEST, fix=_FIX, needs_run=True)
def real_sizes(subject: Subject) -> Outcome:
    """The compiled operator equals the oracle at 1080p and on strips of 70,000 pixels, at every dtype, channel count
    and option value. So it does at 12 megapixels: at each of those if it resizes or reduces, and otherwise at two.
    One that multiplies sizes or positions is also tried at 35 megapixels."""
    subject.oracle.start()
    count, largest, longest = 0, (0, 0), 0
    for sample in (each for each in _real_samples(subject) if each.is_in_domain):
        height, width = sample.images[0].shape[:2]
        try:
            if failure := judged(subject, sample, subject.fast_backend):
                return failure
        except OracleFailed as error:
            if sample.name.startswith("strip"):
                continue  # some libraries stop at 16 bits
            return oracle_failure(sample, error, subject.replay())
        count, largest = count + 1, max(largest, (height, width), key=np.prod)
        longest = max(longest, height, width)
    if not count:
        raise CannotRun("no valid call was found", "see `support.accepts`")
    where = f"the largest {largest[0]} high and {largest[1]} wide, with sides up to {longest}"
    return passed(f"{counted(count, 'large case')} equal the oracle on {subject.fast_backend}, {where}")


def _real_samples(subject: Subject) -> Iterator[Sample]:
    for number, configuration in enumerate(subject.covering):
        maker = steady_maker(configuration, subject.request.seed, "sizes", number)
        reduces = any(stage.bins for stage in configuration.program.stages)
        kinds = ["random", "light"] if number < 2 else ["random"]
        yield from at_real_size(maker, FULL_HD, kinds, other_params=1 + _resizes(configuration))
        if reduces:
            yield from at_real_size(maker, FULL_HD, ["narrow", "two-valued", "ramp"])
        if number < 2 or reduces or _resizes(configuration):
            kinds = ["random", "mostly-bright", "bright"] if reduces else ["random"]
            yield from at_real_size(maker, PHOTO_SIZE, kinds, other_params=_resizes(configuration) and number < 2)
        for size in _STRIPS:
            yield from maker.at(f"strip-{size[0]}x{size[1]}", size, match=True)
        if number < 2 and _uses_sizes(configuration):
            yield from _sparse_samples(configuration, number)
        if number == 0 and _counts_pixels(configuration):
            yield from at_real_size(maker, _HUGE, ["random"])


def _sparse_samples(configuration: Configuration, number: int) -> Iterator[Sample]:
    """Where the few pixels lie decides what is found, so that does not follow the seed either."""
    maker = steady_maker(configuration, 0, "sparse", number)
    yield from at_real_size(maker, FULL_HD, ["specks", "holes"])
    for size, kind in product(_STRIPS, ("specks", "holes")):
        yield from maker.at(f"strip-{kind}-{size[0]}x{size[1]}", size, kind, match=True)


def _counts_pixels(configuration: Configuration) -> bool:
    """Whether a position is multiplied by a size, or a size by another."""
    graph = configuration.program.graph

    def is_extent(index: int) -> bool:
        return bool(graph.find([index], Op.SYMBOL, Op.VARIABLE)) and not graph.find([index], Op.LOAD, Op.PARAM)

    products = graph.find(configuration.values, Op.MUL)
    return any(node.type <= Type.F32 and all(map(is_extent, node.operands)) for node in products)


def at_real_size(maker: Maker, size: tuple[int, int], kinds: list[str], other_params: int = 0) -> Iterator[Sample]:
    """Or as near it as the spec allows: with the params that its author wrote, and then with others."""
    domain = maker.configuration.spec.definition.domain
    height, width = (min(side, (domain and domain.max_size) or side) for side in size)
    while not (draw := _typical(maker, (height, width)) or _typical(maker, (width, width))):
        if width < _SMALLEST_SIDE:
            return
        height, width = height * 3 // 4, width * 3 // 4
    name = "x".join(map(str, draw.sizes[0]))
    yield from (maker.sample(f"{kind}-{name}", draw, kind) for kind in kinds)
    if other_params and maker.configuration.program.params:
        others = [
            each for each in maker.sampler.several(draw.sizes[0], 24) if np.prod(each.output) <= np.prod(size) * 2
        ]
        others.sort(key=lambda each: min(each.output) < min(_SMALLEST_SIDE, *draw.output))
        yield from (maker.sample(f"params-{name}", each, "random") for each in others[:other_params])


def _typical(maker: Maker, size: tuple[int, int]) -> Draw | None:
    sampler, slots = maker.sampler, maker.configuration.program.params
    written = {name: seeds[-1].reshape(slots[name].shape) for name, seeds in sampler.seeds.items() if seeds}
    pinned = {name: value for name, value in written.items() if slots[name].kind != "int"}
    for kept in (pinned, {}):
        draw = sampler.valid(size, kept, typical=True, match=True)
        if draw and np.prod(draw.sizes[0]) * 2 > np.prod(size):
            return draw
    return None


def _resizes(configuration: Configuration) -> bool:
    source, output = configuration.inputs[0], configuration.output
    return (output.height, output.width) != (source.height, source.width)


def _uses_sizes(configuration: Configuration) -> bool:
    program = configuration.program
    is_local = len(program.stages) == 1 and not program.uses_position(program.stages[0])
    return not is_local or _resizes(configuration) or bool(program.graph.find(configuration.values, Op.SYMBOL))


@check("test.sweep", Domain.TEST, fix=_FIX, needs_run=True)
def sweep(subject: Subject) -> Outcome:
    """At every dtype and option value, the compiled operator equals the oracle over about a hundred draws of sizes and
    params, and over four hundred if it resizes."""
    subject.oracle.start()
    count = 0
    for number, configuration in enumerate(subject.covering):
        maker = steady_maker(configuration, subject.request.seed, "sweep", number)
        for sample in (each for each in _swept(maker) if each.is_in_domain):
            count += 1
            try:
                if failure := judged(subject, sample, subject.fast_backend):
                    return failure
            except OracleFailed as error:
                return oracle_failure(sample, error, subject.replay())
    if not count:
        return not_applicable("the result depends on no size, position or param")
    return passed(f"{counted(count, 'draw')} of sizes and params equal the oracle on {subject.fast_backend}")


def _swept(maker: Maker) -> Iterator[Sample]:
    configuration, rng = maker.configuration, maker.sampler.rng
    if not configuration.program.params and not _uses_sizes(configuration):
        return
    for number in range(_SIZES_OF_A_RESIZE if _resizes(configuration) else _SIZES_OF_OTHERS):
        long, short = int(2 ** rng.uniform(4, 12 if number % 4 == 3 else 9.5)), int(rng.integers(2, 9))
        size = [(long, short), (short, long), tuple(rng.integers(4, 100, 2).tolist())][number % 3]
        for draw in maker.sampler.several((size[0], size[1]), _DRAWS_AT_A_SIZE, _ROOM):
            yield maker.sample(f"sweep-{size[0]}x{size[1]}", draw, "random")

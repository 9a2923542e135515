"""Does it equal its oracle at real sizes?

Sizes and params are drawn with a seed of their own, so that the verdict does not hang on `--seed`.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

import numpy as np

from opspec.artifacts.text import counted
from opspec.cases.arguments import Draw
from opspec.cases.configuration import Configuration
from opspec.gate.checks.base import check
from opspec.gate.faults import judged, oracle_failure
from opspec.gate.findings import CannotRun, Domain, Outcome, manual, passed
from opspec.gate.oracles.process import OracleFailed
from opspec.gate.samples import Maker, Sample, steady_maker
from opspec.gate.subject import Subject
from opspec.ir.nodes import FOLDS, Op, Type
from opspec.spec.approval import PHOTO_SIZE, domain_limits

FULL_HD = 1080, 1920
_STRIP, _SHORTEST_STRIP, _LONGEST_STRIP = 70_002, 16_000, 1_100_002  # past 16 bits, within 14, and past 20
_COMMON_SIZES = (224, 224), (256, 256), (480, 640), (512, 512), (640, 640), (720, 1280), (1024, 1024)
_HUGE = 4608, 7680  # float32 cannot count its pixels
_SMALLEST_SIDE = 64
_OTHER_STRIPS = 6
_RATIOS = (1, 1), (1, 2), (2, 1), (3, 4), (2, 3), (9, 16), (1, 3), (1, 4)  # that `requires` may ask for
_FIX = "correct the semantics for that input"


@check("test.sizes", Domain.TEST, fix=_FIX, needs_run=True, can_be_waived=True)
def real_sizes(subject: Subject) -> Outcome:
    """The compiled operator equals the oracle at 1080p and on strips of 70,000 pixels, at every dtype, channel count
    and option value. So it does at 12 megapixels: at each of those if it resizes or reduces, and otherwise at two.
    One that reduces, loops over a side, or multiplies sizes or positions, is also tried at 35 megapixels. A difference
    from what the library gives beyond `max_size` needs a person."""
    subject.oracle.start()
    count, largest, longest = 0, (0, 0), 0
    for sample in (each for each in _real_samples(subject) if each.is_in_domain):
        height, width = sample.images[0].shape[:2]
        try:
            if failure := judged(subject, sample, subject.fast_backend):
                return failure
        except OracleFailed as error:
            if sample.name.startswith("strip") and max(height, width) >= _STRIP:
                continue  # some libraries stop at 16 bits
            return oracle_failure(sample, error, subject.replay())
        count, largest = count + 1, max(largest, (height, width), key=np.prod)
        longest = max(longest, height, width)
    if not count:
        raise CannotRun("no valid call was found", "see `support.accepts`")
    if hidden := beyond_max_size(subject):
        return hidden
    where = f"the largest {largest[0]} high and {largest[1]} wide, with sides up to {longest}"
    return passed(f"{counted(count, 'large case')} equal the oracle on {subject.fast_backend}, {where}")


def _real_samples(subject: Subject) -> Iterator[Sample]:
    for number, configuration in enumerate(subject.covering):
        maker = steady_maker(configuration, subject.request.seed, "sizes", number)
        reduces = any(stage.bins for stage in configuration.program.stages)
        kinds = ["random", "light"] if number < 2 else ["random"]
        yield from at_real_size(maker, FULL_HD, kinds, other_params=1 + resizes(configuration))
        if reduces:
            yield from at_real_size(maker, FULL_HD, ["narrow", "two-valued", "ramp"])
        if number < 2 or reduces or resizes(configuration):
            kinds = ["random", "mostly-bright", "bright"] if reduces else ["random"]
            yield from at_real_size(maker, PHOTO_SIZE, kinds, other_params=resizes(configuration) and number < 2)
        yield from _strips(maker, _STRIP)
        if number == 0 and uses_sizes(configuration):
            yield from chain(_strips(maker, _SHORTEST_STRIP), _strips(maker, _LONGEST_STRIP, thickness=2))
            yield from (each for size in _COMMON_SIZES for each in at_real_size(maker, size, ["random"]))
        if number < 2 and uses_sizes(configuration):
            yield from _sparse_samples(configuration, number)
        if number == 0 and reduces:  # whether float32 holds a count is chance, which must not follow the seed
            yield from at_real_size(steady_maker(configuration, 0, "huge"), _HUGE, ["random", "random", "bright"])
        elif number == 0 and (_counts_pixels(configuration) or _loops_over_a_side(configuration)):
            yield from at_real_size(steady_maker(configuration, 0, "huge"), _HUGE, ["random"])
        if number == 0 and resizes(configuration) and configuration.program.params:
            yield from _strips_with_other_params(maker)
    for configuration in (each for each in subject.compiled if resizes(each) and each not in subject.covering):
        yield from _strips(steady_maker(configuration, subject.request.seed, "pairs"), _STRIP)


def _strips_with_other_params(maker: Maker) -> Iterator[Sample]:
    """A factor that enlarges is otherwise drawn small, to keep the output small."""
    for size in ((2, _SHORTEST_STRIP), (_SHORTEST_STRIP, 2)):
        for draw in maker.sampler.several(size, _OTHER_STRIPS, room=FULL_HD[0] * FULL_HD[1]):
            yield maker.sample(f"params-{size[0]}x{size[1]}", draw, "random")


def _strips(maker: Maker, length: int, kind: str = "random", thickness: int = 4) -> Iterator[Sample]:
    for size in ((thickness, length), (length, thickness)):
        yield from maker.at(f"strip-{kind}-{size[0]}x{size[1]}", size, kind, match=True)


def beyond_max_size(subject: Subject) -> Outcome | None:
    """A limit that `spec.oracle` has put before a person is left to that one."""
    domain = subject.spec.definition.domain
    if not domain or not domain.max_size or domain_limits(domain) or subject.oracle.steps:
        return None
    subject.oracle.start()
    maker = steady_maker(subject.covering[0], 0, "beyond")
    lengths = [min(2 * domain.max_size + 2, _LONGEST_STRIP), *([_STRIP] if domain.max_size < _STRIP else [])]
    samples = [each for length in lengths for each in _strips(maker, length)]
    if domain.max_size < max(_HUGE) and _counts_pixels(maker.configuration):
        samples += maker.at("huge", _HUGE, match=True)
    for sample in (each for each in samples if each.is_trusted):
        with suppress(OracleFailed):
            wanted = subject.oracle.regardless_of_domain(sample)
            if found := sample.against_oracle(subject.call(sample, subject.fast_backend), wanted):
                difference = f"in case {sample.id}, the spec gives {found.got} and the oracle {found.wanted}"
                return manual(f"`max_size` hides a difference: {difference}", fix=f"{_FIX}, and drop `max_size`")
    return None


def _sparse_samples(configuration: Configuration, number: int) -> Iterator[Sample]:
    """Where the few pixels lie decides what is found, so that does not follow the seed either."""
    maker = steady_maker(configuration, 0, "sparse", number)
    yield from at_real_size(maker, FULL_HD, ["specks", "holes"])
    for kind in ("specks", "holes"):
        yield from _strips(maker, _STRIP, kind)


def _counts_pixels(configuration: Configuration) -> bool:
    """Whether a position is multiplied by a size, or a size by another."""
    graph = configuration.program.graph

    def is_extent(index: int) -> bool:
        return bool(graph.find([index], Op.SYMBOL, Op.VARIABLE)) and not graph.find([index], Op.LOAD, Op.PARAM)

    products = graph.find(configuration.values, Op.MUL)
    return any(node.type <= Type.F32 and all(map(is_extent, node.operands)) for node in products)


def _loops_over_a_side(configuration: Configuration) -> bool:
    graph = configuration.program.graph
    bounds = (graph.nodes[fold.operands[0]].operands for fold in graph.find(configuration.values, *FOLDS))
    return any(graph.find(each, Op.SYMBOL) and all(map(graph.is_uniform, each)) for each in bounds)


def at_real_size(maker: Maker, size: tuple[int, int], kinds: list[str], other_params: int = 0) -> Iterator[Sample]:
    """Or as near it as the spec allows: with the params that its author wrote, and then with others."""
    domain = maker.configuration.spec.definition.domain
    height, width = (min(side, (domain and domain.max_size) or side) for side in size)
    while not (draw := _typical(maker, (height, width)) or _of_another_shape(maker, width)):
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


def _of_another_shape(maker: Maker, longest: int) -> Draw | None:
    for down, across in _RATIOS:
        unit = longest // max(down, across)
        if unit and (draw := _typical(maker, (down * unit, across * unit))):
            return draw
    return None


def _typical(maker: Maker, size: tuple[int, int]) -> Draw | None:
    sampler, slots = maker.sampler, maker.configuration.program.params
    written = {name: seeds[-1].reshape(slots[name].shape) for name, seeds in sampler.seeds.items() if seeds}
    pinned = {name: value for name, value in written.items() if slots[name].kind != "int"}
    for kept in (pinned, {}):
        draw = sampler.valid(size, kept, typical=True, match=True)
        if draw and np.prod(draw.sizes[0]) * 2 > np.prod(size):
            return draw
    return None


def resizes(configuration: Configuration) -> bool:
    source, output = configuration.inputs[0], configuration.output
    return (output.height, output.width) != (source.height, source.width)


def uses_sizes(configuration: Configuration) -> bool:
    program = configuration.program
    is_local = len(program.stages) == 1 and not program.uses_position(program.stages[0])
    return not is_local or resizes(configuration) or bool(program.graph.find(configuration.values, Op.SYMBOL))

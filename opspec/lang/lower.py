"""A chain of specs, at one dtype and channel count, to a fused program. One operator is a chain of one."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import islice, product

from opspec.errors import Code, InvalidArgument, SpecError
from opspec.ir.nodes import MAX_SIZE
from opspec.ir.passes.costs import GPU_COSTS, Costs
from opspec.ir.passes.order import run_passes
from opspec.ir.program import ANY_CHANNELS, FEWEST_OPEN_CHANNELS, Buffer, Kind, Program, Role, Stage, symbol_name
from opspec.ir.ranges import dtype_range
from opspec.ir.verify import verify
from opspec.lang import params, pipelines
from opspec.lang.application import MAX_FIXED_CHANNELS, Application
from opspec.lang.checks import check_code
from opspec.lang.values import NeedsChannelCount
from opspec.spec.fields import OptionValue
from opspec.spec.matrix import Options
from opspec.spec.model import PixelType, Spec

_MOST_GUESSES = 400


@dataclass(frozen=True)
class Link:
    """A spec at given options. `tapped` also makes its result an output; with no spec, the image passes through."""

    spec: Spec | None
    options: tuple[tuple[str, OptionValue], ...] = ()
    tapped: bool = False
    input_types: tuple[PixelType, ...] = ()  # of the later inputs that say `any`


def argument_prefix(links: int, index: int) -> str:
    """What a step's params and later inputs are called in the program, before their own names."""
    return "" if links == 1 else f"step{index + 1}."


def source_name(links: tuple[Link, ...]) -> str:
    return links[0].spec.first_input if len(links) == 1 and links[0].spec else "source"


def link_of(spec: Spec, options: Options, dtype: str, channels: int) -> Link:
    """Where the caller may choose an input's type, it is the first of some likely ones that the steps take."""
    links = [Link(spec, tuple(options.items()), input_types=each) for each in likely_input_types(spec, dtype, channels)]
    return links[0] if len(links) == 1 else next((each for each in links if fits(each, dtype, channels)), links[0])


def likely_input_types(spec: Spec, dtype: str, channels: int) -> list[tuple[PixelType, ...]]:
    likely = [(dtype, channels), ("uint8", 1), (dtype, 1), ("float32", 1), ("float32", 2), ("uint8", 3), ("uint8", 4)]
    return list(islice(product(dict.fromkeys(likely), repeat=len(spec.definition.open_inputs)), _MOST_GUESSES))


def fits(link: Link, dtype: str, channels: int) -> bool:
    try:
        sketch((link,), dtype, channels)
    except (SpecError, InvalidArgument):
        return False
    return True


def lower_spec(spec: Spec, options: Options, dtype: str, channels: int) -> Program:
    return lower((link_of(spec, options, dtype, channels),), dtype, channels, (), GPU_COSTS)


def sketch(links: tuple[Link, ...], dtype: str, channels: int) -> Program:
    """With its buffers and their sizes, but no pixels. It takes much less time."""
    return _unfused(Program(is_sketch=True), links, dtype, channels, [])


@lru_cache(maxsize=512)
def lower(
    links: tuple[Link, ...], dtype: str, channels: int, on_device: tuple[tuple[str, str], ...], costs: Costs
) -> Program:
    """`on_device` names the params that are device arrays, each with that array's dtype."""

    def lowered(count: int) -> Program:
        intermediates: list[str] = []
        program = _unfused(Program(dtypes_on_device=dict(on_device)), links, dtype, count, intermediates)
        verify(program)
        fixed = {name: held for name, held in on_device if not program.params[name].has_any_rows}
        run_passes(program, intermediates, fixed, costs)
        return program

    first = next((link.spec for link in links if link.spec), None)
    if channels >= FEWEST_OPEN_CHANNELS and first and first.definition.support.takes_any_channels:
        with suppress(NeedsChannelCount, SpecError, InvalidArgument):  # a real mistake shows again below
            return lowered(ANY_CHANNELS)
    if first and channels > MAX_FIXED_CHANNELS:
        message = f"{first.name} needs code for each channel, so it takes up to {MAX_FIXED_CHANNELS}, not {channels}"
        raise InvalidArgument(Code.UNSUPPORTED_CHANNELS, message)
    return lowered(channels)


def _unfused(program: Program, links: tuple[Link, ...], dtype: str, channels: int, intermediates: list[str]) -> Program:
    results = {"out": _declare_input(program, source_name(links), dtype, channels, follows_layout=True)}
    taps: list[str] = []
    for index, link in enumerate(links):
        try:
            if len(results) > 1:
                raise InvalidArgument(Code.BAD_STEP, "the step before it has several outputs; use `opspec.pipeline`")
            if link.spec:
                (source,) = results.values()
                results = _apply(program, link, source, argument_prefix(len(links), index), intermediates)
        except InvalidArgument as error:
            if len(links) == 1:
                raise
            raise InvalidArgument(error.code, f"step {index + 1}, {error.message}") from None
        if link.tapped:
            taps += [_add_output(program, image, f"tap{len(taps) + n + 1}") for n, image in enumerate(results.values())]
    names = ["out", *(f"out{number}" for number in range(2, len(results) + 1))]
    program.outputs = [*map(partial(_add_output, program), results.values(), names), *taps]
    if taps:
        program.keys, program.gives_tuple = None, True
    return program


def _apply(program: Program, link: Link, source: Buffer, prefix: str, intermediates: list[str]) -> dict[str, Buffer]:
    assert link.spec is not None
    spec = link.spec.at([(source.dtype, source.channels), *link.input_types], dict(link.options))
    check_code(spec)
    definition, given_types = spec.definition, dict(zip(spec.definition.open_inputs, link.input_types, strict=False))
    step = Application(program, spec, dict(link.options), source, intermediates)
    for name in definition.params:
        step.names[name] = params.given_by_caller(program, step.slot(name, prefix))
    for name in definition.later_inputs:
        dtype, channels = step.input_type(name, given_types.get(name))
        declared = definition.inputs[name]
        is_open = name in given_types or declared.channels in [f"{each}.channels" for each in given_types]
        follows_layout = is_open or (declared.size == "same" and channels == source.channels)
        step.set_input(name, _declare_input(program, prefix + name, dtype, channels, follows_layout))
    results = pipelines.lower(step)
    program.reports.update(step.reports)
    program.traced += [spec] * program.is_sketch
    program.keys = tuple(results) if definition.outputs and definition.returns == "dict" else None
    program.gives_tuple = definition.returns == "tuple"
    if not prefix:
        program.steps, program.trusted = step.steps, step.trusted()
        program.results = [image.name for image in results.values()]
    return results


def _declare_input(program: Program, name: str, dtype: str, channels: int, follows_layout: bool) -> Buffer:
    height, width = (program.graph.symbol(symbol_name(name, key), 1, MAX_SIZE).id for key in ("height", "width"))
    program.buffers[name] = Buffer(name, Role.INPUT, dtype, channels, height, width, dtype_range(dtype), follows_layout)
    return program.buffers[name]


def _add_output(program: Program, image: Buffer, name: str) -> str:
    """Have each stage that makes the image store it a second time, in the caller's memory."""
    name = f"<{name}>"  # no input can be called this
    program.buffers[name] = replace(image, name=name, role=Role.OUTPUT)
    writers = [(index, stage) for index, stage in enumerate(program.stages) if image.name in stage.stores]
    for index, stage in writers:
        program.stages[index] = replace(stage, stores={**stage.stores, name: stage.stores[image.name]})
    if writers:
        return name
    pixel = tuple(value.id for value in program.load(image, program.y, program.x))
    program.stages.append(Stage(Kind.MAP, image.height, image.width, {name: pixel}))
    return name

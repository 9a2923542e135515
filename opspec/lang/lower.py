"""A chain of specs, at one dtype and channel count, to a fused program. One operator is a chain of one."""

from dataclasses import dataclass, replace
from functools import lru_cache

from opspec.errors import InvalidArgument
from opspec.ir.nodes import MAX_SIZE
from opspec.ir.passes.costs import GPU_COSTS, Costs
from opspec.ir.passes.order import run_passes
from opspec.ir.program import Buffer, Kind, Program, Role, Stage, symbol_name
from opspec.ir.ranges import dtype_range
from opspec.ir.verify import verify
from opspec.lang import params
from opspec.lang.application import Application
from opspec.lang.checks import check_code
from opspec.spec.fields import OptionValue
from opspec.spec.matrix import Options
from opspec.spec.model import Spec


@dataclass(frozen=True)
class Link:
    """A spec at given options. `tapped` also makes its result an output; with no spec, the image passes through."""

    spec: Spec | None
    options: tuple[tuple[str, OptionValue], ...] = ()
    tapped: bool = False


def argument_prefix(links: int, index: int) -> str:
    """What a step's params and later inputs are called in the program, before their own names."""
    return "" if links == 1 else f"step{index + 1}."


def source_name(links: tuple[Link, ...]) -> str:
    return links[0].spec.first_input if len(links) == 1 and links[0].spec else "source"


def lower_spec(spec: Spec, options: Options, dtype: str, channels: int) -> Program:
    return lower((Link(spec, tuple(options.items())),), dtype, channels, (), GPU_COSTS)


@lru_cache(maxsize=512)
def lower(
    links: tuple[Link, ...], dtype: str, channels: int, on_device: tuple[tuple[str, str], ...], costs: Costs
) -> Program:
    """`on_device` names the params that are device arrays, each with that array's dtype."""
    program = Program()
    intermediates: list[str] = []
    current = _declare_input(program, source_name(links), dtype, channels, follows_layout=True)
    taps: list[str] = []
    for index, link in enumerate(links):
        try:
            if link.spec:
                current = _apply(program, link, current, argument_prefix(len(links), index), intermediates)
        except InvalidArgument as error:
            if len(links) == 1:
                raise
            raise InvalidArgument(error.code, f"step {index + 1}, {error.message}") from None
        if link.tapped:
            taps.append(_add_output(program, current, f"tap{len(taps) + 1}"))
    program.outputs = [_add_output(program, current, "out"), *taps]
    verify(program)
    run_passes(program, intermediates, dict(on_device), costs)
    return program


def _apply(program: Program, link: Link, source: Buffer, prefix: str, intermediates: list[str]) -> Buffer:
    assert link.spec is not None
    check_code(link.spec)
    definition = link.spec.definition
    step = Application(program, link.spec, dict(link.options), source, intermediates)
    for name in definition.params:
        step.names[name] = params.given_by_caller(program, step.slot(name, prefix))
    for name in definition.later_inputs:
        dtype, channels = step.input_type(name)
        follows_layout = definition.inputs[name].size == "same" and channels == source.channels
        step.set_input(name, _declare_input(program, prefix + name, dtype, channels, follows_layout))
    result = step.lower()
    program.reports.update(step.reports)
    if not prefix:
        program.steps, program.trusted = step.steps, step.trusted()
    return result


def _declare_input(program: Program, name: str, dtype: str, channels: int, follows_layout: bool) -> Buffer:
    height, width = (program.graph.symbol(symbol_name(name, key), 1, MAX_SIZE).id for key in ("height", "width"))
    program.buffers[name] = Buffer(name, Role.INPUT, dtype, channels, height, width, dtype_range(dtype), follows_layout)
    return program.buffers[name]


def _add_output(program: Program, image: Buffer, name: str) -> str:
    """Have the stage that makes the image store it a second time, in the caller's memory."""
    name = f"<{name}>"  # no input can be called this
    program.buffers[name] = replace(image, name=name, role=Role.OUTPUT)
    for index, stage in enumerate(program.stages):
        if image.name in stage.stores:
            program.stages[index] = replace(stage, stores={**stage.stores, name: stage.stores[image.name]})
            return name
    pixel = tuple(value.id for value in program.load(image, program.y, program.x))
    program.stages.append(Stage(Kind.MAP, image.height, image.width, {name: pixel}))
    return name

"""A Plan and its kernels as the bytes that `core/plan.cpp` reads. The two files go field by field in one order."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from opspec.codegen.kernel import MAX_TILED_AREA, MAX_TILED_SIDE, Addressing, Alignment, Kernel, Target, Variant
from opspec.errors import Code as Rule
from opspec.ir.nodes import NodeId, Op, float_bits
from opspec.ir.program import FEWEST_OPEN_CHANNELS, PLACE, Buffer, Kind, ParamSlot, Role, Stage, Take
from opspec.layouts import LAYOUTS, with_batch_axis
from opspec.plan.code import Code, Scope
from opspec.plan.plan import Plan, StagePlan
from opspec.plan.writer import Writer
from opspec.spec.matrix import Cell, refusal
from opspec.spec.model import Spec

Refusal = tuple[Rule, str] | None


def cell_refusal(spec: Spec, cell: Cell, is_list: bool) -> Refusal:
    """Why the spec does not take such a first input. A list counts as a batch where only that is supported."""
    support = spec.definition.support
    if is_list and cell.layout not in support.layouts:
        cell = Cell(cell.dtype, cell.channels, with_batch_axis(cell.layout))
    refused = refusal(support, cell)
    return refused and (refused[0], f"{spec.name}: {refused[1]}")


def _list_refusal(specs: Sequence[Spec]) -> Refusal:
    for spec in specs:
        if not spec.definition.support.varshape:
            return Rule.UNSUPPORTED_VARSHAPE, f"{spec.name} takes no lists of images; stack them"
    return None


def _places(names: Iterable[str]) -> dict[str, int]:
    return {name: place for place, name in enumerate(names)}


def _first_buffers(plan: Plan) -> list[str]:
    program = plan.program
    return [
        *plan.inputs,
        *program.outputs,
        *program.takes,
        *(name for name in program.params if name in program.buffers),
    ]


def _scope(plan: Plan, launch_buffers: Iterable[str] = ()) -> Scope:
    return Scope(_places(_first_buffers(plan)), _places(plan.program.params), _places(launch_buffers))


def encode_plan(plan: Plan, specs: Sequence[Spec]) -> bytes:
    """`specs` are the chain's, whose support matrices say which calls it takes."""
    return _PlanWriter(plan).encoded(specs)


class _PlanWriter:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.program = plan, plan.program
        self.writer = Writer("opspec plan 1")
        self.sizes, self.reported = (Code(self.program.graph, _scope(plan)) for _ in range(2))
        used = [name for planned in plan.stages for name in planned.buffers]
        sources = [take.source for take in self.program.takes.values()]
        self.buffers = _places(dict.fromkeys([*_first_buffers(plan), *used, *sources]))
        self.arguments = _places([*plan.inputs, *self.program.params, *self.program.takes, PLACE])
        self.always = self.program.always.id

    def encoded(self, specs: Sequence[Spec]) -> bytes:
        plan, program, writer = self.plan, self.program, self.writer
        source = program.buffers[plan.inputs[0]]
        for is_list in (False, True):
            for layout in LAYOUTS:
                self._refusal(
                    cell_refusal(specs[0], Cell(source.dtype, source.channels or FEWEST_OPEN_CHANNELS, layout), is_list)
                )
        self._refusal(_list_refusal(specs))
        writer.words(plan.keeps_size, plan.works_in_place, MAX_TILED_SIDE, MAX_TILED_AREA)
        writer.words(len(plan.inputs), len(program.outputs), len(program.takes))
        for slot in writer.listing(program.params.values()):
            self._param(slot)
        for arguments in writer.listing(program.seeds):
            self._arguments(arguments)
        for take in writer.listing(program.takes.values()):
            self._take(take)
        self._codes()
        read, measured = self._uses()
        bands = {stage.band.table for stage in program.stages if stage.band}
        for name in writer.listing(self.buffers):
            buffer = program.buffers[name]
            writer.texts(name, buffer.dtype)
            writer.words(buffer.channels, buffer.follows_layout, name in program.params, name in read, name in measured)
            writer.words(name in bands)
            self._size(buffer.height, buffer.width)
        for check in writer.listing(program.checks):
            writer.words(self.sizes.result(check.condition))
            self._refusal((check.code, check.message))
            self._arguments(program.arguments_of([check.condition]))
        for planned in writer.listing(plan.stages):
            self._stage(planned)
        for name, nodes in writer.listing(plan.reports.items()):
            writer.texts(name)
            writer.word_list([self.reported.result(node) for node in nodes])
            writer.words(*(program.graph.nodes[node].type.is_float for node in nodes))
            self._arguments(program.arguments_of(nodes))
        return writer.sealed()

    def _codes(self) -> None:
        """The codes come before what refers to their results, so all that they compute is asked for here."""
        buffers_and_stages: list[Buffer | Stage] = [self.program.buffers[name] for name in self.buffers]
        for sized in buffers_and_stages + [planned.stage for planned in self.plan.stages]:
            self._size_places(sized.height, sized.width)
        for planned in self.plan.stages:
            self._when(planned.stage)
        shared = [self.sizes.result(index) for index in self.program.drawn]
        for check in self.program.checks:
            self.sizes.result(check.condition)
        for nodes in self.plan.reports.values():
            for node in nodes:
                self.reported.result(node)
        self.sizes.write(self.writer)
        self.reported.write(self.writer)
        self.writer.word_list(shared)

    def _uses(self) -> tuple[set[str], set[str]]:
        """The buffers whose pixels each sample reads for itself, and those whose sizes it does."""
        program, sources = self.program, {take.source for take in self.program.takes.values()}
        read = {name for planned in self.plan.stages for name in planned.buffers} | self.buffers.keys() - sources
        roots = [each for stage in program.stages for each in (*stage.values, *stage.uniforms)]
        roots += [*(check.condition for check in program.checks), *(take.index for take in program.takes.values())]
        roots += [*program.drawn, *(node for nodes in self.plan.reports.values() for node in nodes)]
        symbols = (node.name.rpartition(":") for node in program.graph.find(roots, Op.SYMBOL))
        return read, read | {owner for owner, _, attribute in symbols if attribute in ("height", "width")}

    def _take(self, take: Take) -> None:
        program, code = self.program, Code(self.program.graph, _scope(self.plan))
        source = program.buffers[take.source]
        sides = (take.index,) * 2 if source.role is Role.INPUT else (source.height, source.width)
        _, *places = map(code.result, (take.index, *sides))
        self.writer.words(self.buffers[take.source], self._is_settled(take.index))
        code.write(self.writer)
        self.writer.words(*places)

    def _is_settled(self, index: NodeId) -> bool:
        return not self.program.settled.isdisjoint(self.program.arguments_of([index]))

    def _when(self, stage: Stage) -> int:
        """Where only the device knows, every sample is launched."""
        return self.sizes.result(self.always if stage.when is None or self._is_settled(stage.when) else stage.when)

    def _param(self, slot: ParamSlot) -> None:
        writer, is_whole = self.writer, slot.is_whole
        writer.texts(slot.name)
        writer.words(is_whole, slot.kind == "float", slot.kind == "seed", slot.has_any_rows)
        writer.texts(slot.dtype)
        writer.word_list((1, *slot.shape[1:]) if slot.has_any_rows else slot.shape)
        for bound in slot.bounds[:2]:
            writer.words(float_bits(bound), int(bound) if is_whole else 0)
        defaults = [] if slot.default is None else np.ravel(np.array(slot.default, object)).tolist()
        writer.word_list([int(value) if is_whole else float_bits(float(value)) for value in defaults])
        writer.word_list([self.buffers[slot.name]] if slot.name in self.buffers else [])

    def _stage(self, planned: StagePlan) -> None:
        stage = planned.stage
        self.writer.word_list([self.buffers[name] for name in planned.buffers])
        self.writer.words(len(stage.stores))
        self._size(stage.height, stage.width)
        self._arguments(sorted(planned.arguments))
        self.writer.words(self._when(stage), stage.kind in (Kind.SUM, Kind.MAXIMUM))
        self.writer.words(planned.can_flatten, planned.is_worth_tiling, planned.is_settled)

    def _size(self, height: NodeId, width: NodeId) -> None:
        self.writer.words(*self._size_places(height, width))

    def _size_places(self, *sides: NodeId) -> list[int]:
        return [self.sizes.result(self.program.rooms.get(side, side)) for side in sides]

    def _arguments(self, names: Iterable[str]) -> None:
        self.writer.word_list([self.arguments[name] for name in dict.fromkeys(names)])

    def _refusal(self, refused: Refusal) -> None:
        self.writer.texts(*refused or ("", ""))


def encode_kernel(plan: Plan, number: int, variant: Variant, kernel: Kernel) -> bytes:
    writer = Writer("opspec kernel 1")
    writer.words(
        number, list(Target).index(variant.target), list(Addressing).index(variant.addressing), variant.per_sample
    )
    writer.texts("".join("01"[name in variant.planar] for name in kernel.buffers))
    record = kernel.record_dtype
    writer.words(kernel.threads, kernel.records_in_memory, record.itemsize)
    for name in writer.listing(kernel.buffers):
        alignment = kernel.alignments.get(name, Alignment())
        writer.words(alignment.bytes, alignment.whole_rows)

    scope = _scope(plan, kernel.buffers)
    prologue = Code(kernel.graph, scope)
    prologue.result(kernel.blocks)
    values: list[tuple[str, int, int]] = []
    tables: list[tuple[str, int, int]] = []
    places: Mapping[str, tuple[Any, ...]] = record.fields or {}
    for member in kernel.fields:
        offset, size = places[member.name][1], np.dtype(member.dtype).itemsize
        if member.param:
            tables.append((member.dtype, offset, scope.params[member.param]))
        for place, value in enumerate(member.values):
            values.append((member.dtype, offset + place * size, prologue.result(value)))
    prologue.write(writer)
    for fields in (values, tables):
        for dtype, offset, source in writer.listing(fields):
            writer.texts(dtype)
            writer.words(offset, source)
    return writer.sealed()

"""An intermediate whose size follows a value on the device is given room for a bound that the host can compute."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from itertools import product

from opspec.errors import Code, InvalidArgument
from opspec.ir.expr import Expr
from opspec.ir.graph import IntegerOverflow
from opspec.ir.nodes import MAX_SIZE, ROUNDINGS, Node, NodeId, Op, Type
from opspec.ir.program import Program

_ABSURD_SIDE = 2**20
_RISING = (Op.ADD, Op.MIN, Op.MAX, Op.CAST, Op.SQRT, *ROUNDINGS)
_EXTREME_AT_CORNERS = (Op.MUL, Op.SUB, Op.NEG, Op.DIV, Op.FLOOR_DIV)


def give_room(program: Program) -> None:
    """Each size is also cut to its room, so that no value on the device can make a kernel leave it."""
    graph, bounds = program.graph, _Bounds(program)
    sides = [side for each in program.buffers.values() for side in (each.height, each.width)]
    sizes = {*sides, *(size for stage in program.stages for size in stage.sizes[:2])}
    limits = dict(_limits(program, bounds))
    rooms: dict[NodeId, NodeId] = {}

    def rule(index: NodeId, node: Node) -> NodeId | None:
        value = graph[graph.make(node)]
        if index in limits:
            value = value.minimum(limits[index].maximum(int(value.range.low)))
        if index in sizes and not bounds.is_known(value):
            room = bounds.of(value)[1].clamp(int(value.range.low), MAX_SIZE)
            _refuse_if_absurd(program, value, room)
            value = value.minimum(room)
            rooms[value.id] = room.id
        return value.id

    roots = [*sides, *(each for stage in program.stages for each in (*stage.values, *stage.uniforms))]
    new = graph.copy(graph, roots, rule)
    program.rooms = rooms
    program.buffers = {
        name: replace(each, height=new[each.height], width=new[each.width]) for name, each in program.buffers.items()
    }
    for place, stage in enumerate(program.stages):
        height, width, *tile = map(new.__getitem__, stage.sizes)
        moved = stage.with_values([new[value] for value in stage.values])
        when = None if stage.when is None else new[stage.when]
        program.stages[place] = replace(moved, height=height, width=width, tile=tuple(tile), when=when)


def _refuse_if_absurd(program: Program, size: Expr, room: Expr) -> None:
    if room.range.low > _ABSURD_SIDE:
        name = min(program.settled.intersection(program.arguments_of([size.id])))
        message = (
            f"`{name}` sets the size of an image in memory, with no bound: pass it on the host, or give it a `max`"
        )
        raise InvalidArgument(Code.PARAM_ON_DEVICE, message)


def _limits(program: Program, bounds: "_Bounds") -> Iterator[tuple[NodeId, Expr]]:
    """What checks such as `top + height <= src.height` say of each term. On a device, nobody makes those checks."""
    graph = program.graph

    def of_terms(total: Expr, limit: Expr) -> Iterator[tuple[NodeId, Expr]]:
        if not bounds.is_known(total):
            yield total.id, limit
        if total.node.op is Op.ADD:
            a, b = map(graph.__getitem__, total.node.operands)
            yield from of_terms(a, limit - int(b.range.low))
            yield from of_terms(b, limit - int(a.range.low))

    pending = [graph[check.condition] for check in program.checks if check.code is Code.REQUIRES]
    while pending:
        condition = pending.pop()
        operands = list(map(graph.__getitem__, condition.node.operands))
        if condition.node.op is Op.AND:
            pending += operands
        elif condition.node.op in (Op.LESS, Op.LESS_EQUAL) and operands[0].type is Type.INT:
            is_modest = all(each.range.within(-(2**40), 2**40) for each in operands)
            if is_modest and bounds.is_known(operands[1]):
                yield from of_terms(operands[0], operands[1] - int(condition.node.op is Op.LESS))


class _Bounds:
    """Interval arithmetic whose ends are values that the host knows."""

    def __init__(self, program: Program) -> None:
        self.program, self.graph = program, program.graph
        self._found: dict[NodeId, tuple[Expr, Expr]] = {}

    def is_known(self, value: Expr) -> bool:
        return self.program.settled.isdisjoint(self.program.arguments_of([value.id]))

    def of(self, value: Expr) -> tuple[Expr, Expr]:
        for each in map(self.graph.__getitem__, self.graph.cone([value.id], self._found)):
            operands = [self._found[operand] for operand in each.node.operands]
            is_given = each.node.op is Op.PARAM and each.node.name in self.program.settled
            is_exact = all(self._found[index] == (self.graph[index],) * 2 for index in each.node.operands)
            if is_exact and not is_given and not self.graph.open_loops[each.id]:
                self._found[each.id] = each, each
                continue
            low, high = (self.graph.convert(end, each.type) for end in each.range[:2])
            try:
                ends = self._from_operands(each.node, operands)
            except IntegerOverflow:
                ends = []
            if ends:
                low, high = reduce(Expr.minimum, ends).maximum(low), reduce(Expr.maximum, ends).minimum(high)
            self._found[each.id] = low, high
        return self._found[value.id]

    def _from_operands(self, node: Node, operands: list[tuple[Expr, Expr]]) -> list[Expr]:
        """Values among which are its least and its greatest, if any are known."""
        graph = self.graph

        def at(*ends: Expr) -> Expr:
            return graph[graph.make(node.with_operands(tuple(end.id for end in ends)))]

        if node.type is Type.BOOL:
            return []
        if node.op in (Op.SELECT, Op.PICK):
            return [end for each in operands[1:] for end in each]
        if node.op in _RISING:
            return [at(*ends) for ends in zip(*operands, strict=True)]
        may_cross_zero = node.op in (Op.DIV, Op.FLOOR_DIV) and graph.ranges[node.operands[1]].low <= 0
        if node.op in _EXTREME_AT_CORNERS and not may_cross_zero:
            return [at(*corner) for corner in product(*operands)]
        return []

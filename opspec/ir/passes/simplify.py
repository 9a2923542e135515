"""Rewrites that keep every bit of a result, applied as each node is made.

Integer sums are kept as `base + constant`, so that the pixels of a tile share their neighbours' loads.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from opspec.ir import arithmetic
from opspec.ir.graph import Graph, IntegerOverflow
from opspec.ir.nodes import FOLDS, INT32, ROUNDINGS, Node, NodeId, Op, Type, float_bits
from opspec.ir.ranges import to_f32

_COMMUTATIVE = {Op.ADD, Op.MUL, Op.AND, Op.OR, Op.XOR, Op.MIN, Op.MAX, Op.MAX_OR_NAN, Op.EQUAL}
_NEVER_FOLDED = {Op.CONST, Op.SYMBOL, Op.VARIABLE, Op.PARAM, Op.LOAD, Op.INDEX, *(op for op in Op if op >= Op.OFFSET)}
_SMALL_OFFSET = 2**32


class Simplifier(Graph):
    """A graph that simplifies each node before it stores it."""

    def __init__(self) -> None:
        super().__init__()
        self._made: dict[Node, NodeId] = {}
        self._rules: dict[Op, Callable[[Node], NodeId | None]] = {
            Op.ADD: self._sum,
            Op.SUB: self._sum,
            Op.NEG: self._negation,
            Op.MUL: self._product,
            Op.DIV: self._product,
            Op.FLOOR_DIV: self._quotient,
            Op.MOD: self._remainder,
            Op.SHIFT_LEFT: self._shift,
            Op.SHIFT_RIGHT: self._shift,
            Op.AND: self._bitwise,
            Op.OR: self._bitwise,
            Op.MIN: self._extreme,
            Op.MAX: self._extreme,
            Op.ABS: self._absolute,
            Op.EQUAL: self._equality,
            Op.NOT: self._not,
            Op.SELECT: self._select,
            Op.PICK: self._pick,
            Op.BORDER: self._border,
            Op.INSIDE: self._border,
            Op.CAST: self._cast,
            Op.NARROW: self._narrow,
            Op.OFFSET: self._offset,
            **dict.fromkeys(ROUNDINGS, self._rounding),
        }

    def make(self, node: Node) -> NodeId:
        index = self._made.get(node)
        if index is None:
            index = self._made[node] = self._simplified(node)
        return index

    def number(self, value: float, type: Type = Type.INT) -> NodeId:
        if type.is_float:
            rounded = to_f32(value) if type is Type.F32 else float(value)
            return self.intern(Node(Op.CONST, type, number=float_bits(rounded)))
        return self.intern(Node(Op.CONST, type, number=int(value)))

    def _simplified(self, node: Node) -> NodeId:
        if node.op in _COMMUTATIVE:
            node = node.with_operands(tuple(sorted(node.operands, key=lambda i: (self.nodes[i].op is Op.CONST, i))))
        bounds = self.range_of(node)
        if node.op not in _NEVER_FOLDED and node.op not in FOLDS:
            if node.type <= Type.INT and bounds.low == bounds.high:
                return self.number(bounds.low, node.type)
            if all(self.nodes[operand].op is Op.CONST for operand in node.operands):
                return self._folded(node)
        rule = self._rules.get(node.op)
        try:
            rewritten = rule(node) if rule else None
        except IntegerOverflow:
            rewritten = None  # only the regrouped form overflows, so keep the author's
        return self.intern(node, bounds) if rewritten is None else rewritten

    def _folded(self, node: Node) -> NodeId:
        with np.errstate(all="ignore"):
            operands = [arithmetic.apply(self.nodes[operand], ()) for operand in node.operands]
            return self.number(arithmetic.apply(node, operands).item(), node.type)

    def _integer(self, op: Op, *operands: NodeId) -> NodeId:
        return self.make(Node(op, Type.INT, operands))

    def _plus(self, base: NodeId, offset: int) -> NodeId:
        return self._integer(Op.ADD, base, self.number(offset)) if offset else base

    def _sum(self, node: Node) -> NodeId | None:
        if node.type is not Type.INT:
            subtracts_zero = node.op is Op.SUB and node.operands[1] == self.number(0.0, node.type)
            return node.operands[0] if subtracts_zero else None
        (a, a_offset), (b, b_offset) = map(self.split_offset, node.operands)
        sign = 1 if node.op is Op.ADD else -1
        if self.nodes[b].op is Op.CONST:
            offset = a_offset + sign * self.nodes[b].number
            is_normal = sign == 1 and a_offset == 0 and offset != 0
            return None if is_normal else self._plus(a, offset)
        if self.nodes[a].op is Op.CONST:
            return self._plus(self._integer(Op.NEG, b), self.nodes[a].number - b_offset)
        if sign == -1 and a == b:
            return self.number(a_offset - b_offset)
        if a_offset or b_offset:
            return self._plus(self._integer(node.op, a, b), a_offset + sign * b_offset)
        return None

    def _negation(self, node: Node) -> NodeId | None:
        inner = self.nodes[node.operands[0]]
        if inner.op is Op.NEG:
            return inner.operands[0]
        base, offset = self.split_offset(node.operands[0])
        return self._plus(self._integer(Op.NEG, base), -offset) if offset else None

    def _product(self, node: Node) -> NodeId | None:
        a, b = node.operands
        factor = self.constant(b)
        if factor == 1:
            return a
        if node.type is not Type.INT or factor is None:
            return None
        base, offset = self.split_offset(a)
        if offset and abs(offset * factor) < _SMALL_OFFSET:
            return self._plus(self._integer(Op.MUL, base, b), offset * int(factor))
        inner = self.nodes[a]
        if inner.op is Op.MUL and (inner_factor := self.constant(inner.operands[1])) is not None:
            return self._integer(Op.MUL, inner.operands[0], self.number(inner_factor * factor))
        return None

    def _quotient(self, node: Node) -> NodeId | None:
        a, b = node.operands
        divisor = self.constant(b)
        if divisor == 1:
            return a
        base, offset = self.split_offset(a)
        if divisor and divisor > 0 and offset and self.multiples[base] % divisor == 0:
            return self._plus(self._integer(Op.FLOOR_DIV, base, b), offset // int(divisor))
        inner = self.nodes[a]
        if divisor and inner.op is Op.MUL and (factor := self.constant(inner.operands[1])) and factor % divisor == 0:
            return self._integer(Op.MUL, inner.operands[0], self.number(factor // divisor))
        return None

    def _remainder(self, node: Node) -> NodeId | None:
        a, b = node.operands
        if self.ranges[a].within(0, self.ranges[b].low - 1):
            return a
        divisor = self.constant(b)
        base, offset = self.split_offset(a)
        if divisor and self.multiples[base] % divisor == 0:
            return self.number(offset % divisor)
        return None

    def _shift(self, node: Node) -> NodeId | None:
        return node.operands[0] if self.constant(node.operands[1]) == 0 else None

    def _bitwise(self, node: Node) -> NodeId | None:
        a, b = node.operands
        mask = self.constant(b)
        if a == b:
            return a
        if mask is None:
            return None
        if node.type is Type.BOOL:
            return a if mask == (node.op is Op.AND) else b
        if node.op is Op.OR:
            return a if mask == 0 else None
        keeps_every_bit = int(mask) & int(mask + 1) == 0 and self.ranges[a].within(0, mask)
        return a if keeps_every_bit else None

    def _extreme(self, node: Node) -> NodeId | None:
        a, b = node.operands
        if a == b:
            return a
        for lower, upper in ((a, b), (b, a)):
            below, above = self.ranges[lower], self.ranges[upper]
            # Floats that compare equal may still be -0 and +0.
            touching = below.high == above.low and (node.type is Type.INT or below.high != 0)
            if not below.nan and not above.nan and (below.high < above.low or touching):
                return lower if node.op is Op.MIN else upper
        return None

    def _absolute(self, node: Node) -> NodeId | None:
        return node.operands[0] if node.type is Type.INT and self.ranges[node.operands[0]].low >= 0 else None

    def _equality(self, node: Node) -> NodeId | None:
        a, b = node.operands
        return self.number(True, Type.BOOL) if a == b and not self.ranges[a].nan else None

    def _not(self, node: Node) -> NodeId | None:
        inner = self.nodes[node.operands[0]]
        return inner.operands[0] if inner.op is Op.NOT else None

    def _select(self, node: Node) -> NodeId | None:
        condition, if_true, if_false = node.operands
        decided = self.constant(condition)
        if decided is not None or if_true == if_false:
            return if_true if decided else if_false
        if self.nodes[condition].op is Op.NOT:
            return self.make(node.with_operands((self.nodes[condition].operands[0], if_false, if_true)))
        return None

    def _pick(self, node: Node) -> NodeId | None:
        index, *items = node.operands
        if self.nodes[index].op is Op.CONST:
            return items[self.nodes[index].number]
        if len(set(items)) == 1:
            return items[0]
        if node.type is Type.INT:
            stepped = self._progression(index, items)
            if stepped is not None:
                return stepped
        first = self.nodes[items[0]]
        if all(self.nodes[item].op is Op.PARAM and self.nodes[item].name == first.name for item in items):
            element = self._progression(index, [self.nodes[item].operands[0] for item in items])
            if element is not None:
                return self.make(first.with_operands((element,)))
        return None

    def _progression(self, index: NodeId, items: list[NodeId]) -> NodeId | None:
        """`items[index]` as arithmetic, if the items rise in equal steps."""
        parts = [(None, self.nodes[i].number) if self.nodes[i].op is Op.CONST else self.split_offset(i) for i in items]
        steps = {second[1] - first[1] for first, second in pairwise(parts)}
        if len(steps) != 1 or len({base for base, _ in parts}) != 1:
            return None
        return self._integer(Op.ADD, items[0], self._integer(Op.MUL, index, self.number(steps.pop())))

    def _border(self, node: Node) -> NodeId | None:
        position, size = node.operands
        inner = self.nodes[position]
        is_mapped = inner.op is Op.BORDER and inner.operands[1] == size
        is_in_range = self.ranges[position].within(0, self.ranges[size].low - 1)
        if not (is_mapped or is_in_range or self._counts_below(position, size)):
            return None
        return position if node.op is Op.BORDER else self.number(True, Type.BOOL)

    def _counts_below(self, position: NodeId, size: NodeId) -> bool:
        """Whether the position is the counter of a loop that starts at 0 or later and ends by the size."""
        counter = self.nodes[position]
        if counter.op is not Op.INDEX or self.ranges[position].low < 0:
            return False
        end = self.nodes[counter.operands[1]]
        return counter.operands[1] == size or (end.op is Op.MIN and size in end.operands)

    def _cast(self, node: Node) -> NodeId | None:
        return node.operands[0] if self.nodes[node.operands[0]].type is node.type else None

    def _narrow(self, node: Node) -> NodeId | None:
        inner = self.nodes[node.operands[0]]
        return node.operands[0] if inner.op is Op.NARROW and inner.name == node.name else None

    def _rounding(self, node: Node) -> NodeId | None:
        inner = self.nodes[node.operands[0]]
        if inner.op is not Op.CAST or self.nodes[inner.operands[0]].type is not Type.INT:
            return None
        exact = (-(2**24), 2**24) if inner.type is Type.F32 else INT32
        return inner.operands[0] if self.ranges[inner.operands[0]].within(*exact) else None

    def _offset(self, node: Node) -> NodeId | None:
        offset, index, stride = node.operands
        if 0 in (self.constant(index), self.constant(stride)):
            return offset
        base, constant = self.split_offset(offset)
        if self.nodes[stride].op is Op.CONST:
            index, steps = self.split_offset(index)
            constant += steps * self.nodes[stride].number
        if constant:
            return self._plus(self.make(node.with_operands((base, index, stride))), constant)
        return None

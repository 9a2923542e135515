"""A program's values as z3 terms: integers as bit vectors of their range's width, and floats as IEEE floats.

What z3 has no word for becomes an unknown in its range. So "unsatisfiable" is a proof, and a model is only a guess.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

import z3

from opspec.ir.nodes import INT32, ROUNDINGS, Node, NodeId, Op, Range, Type
from opspec.ir.program import Kind, Program, Role

Term = Any
_MOST_TERMS = 20_000  # each load of an earlier stage repeats that stage's terms
_LONGEST_CHOICE = 300
_MOST_RELATED_READS = 32
_FLOAT_ARITHMETIC = {Op.ADD: z3.fpAdd, Op.SUB: z3.fpSub, Op.MUL: z3.fpMul, Op.DIV: z3.fpDiv}
_FLOAT_ARITHMETIC |= {Op.FMA: z3.fpFMA, Op.SQRT: z3.fpSqrt}
_FLOAT_OTHERS = {Op.NEG: z3.fpNeg, Op.ABS: z3.fpAbs, Op.LESS: z3.fpLT, Op.LESS_EQUAL: z3.fpLEQ, Op.EQUAL: z3.fpEQ}
_ON_BOOLS = {Op.AND: z3.And, Op.OR: z3.Or, Op.XOR: z3.Xor, Op.NOT: z3.Not}
_ROUNDING_MODES = {Op.ROUND: z3.RNE, Op.FLOOR: z3.RTN, Op.CEIL: z3.RTP, Op.TRUNC: z3.RTZ}
_ON_INTEGERS: dict[Op, Callable[..., Term]] = {
    Op.ADD: lambda a, b: a + b,
    Op.SUB: lambda a, b: a - b,
    Op.MUL: lambda a, b: a * b,
    Op.FLOOR_DIV: lambda a, b: z3.If(b == 0, b, (a - a % b) / b),
    Op.MOD: lambda a, b: z3.If(b == 0, b, a % b),
    Op.SHIFT_LEFT: lambda a, b: a << b,
    Op.SHIFT_RIGHT: lambda a, b: a >> b,
    Op.AND: lambda a, b: a & b,
    Op.OR: lambda a, b: a | b,
    Op.XOR: lambda a, b: a ^ b,
    Op.NEG: lambda a: -a,
    Op.ABS: lambda a: z3.If(a < 0, -a, a),
    Op.MIN: lambda a, b: z3.If(a < b, a, b),
    Op.MAX: lambda a, b: z3.If(a > b, a, b),
    Op.MAX_OR_NAN: lambda a, b: z3.If(a > b, a, b),
    Op.LESS: lambda a, b: a < b,
    Op.LESS_EQUAL: lambda a, b: a <= b,
    Op.EQUAL: lambda a, b: a == b,
    Op.INSIDE: lambda position, size: z3.And(position >= 0, position < size),
}


@dataclass(frozen=True)
class Read:
    """One value of an input."""

    name: str
    channel: int
    row: Term
    column: Term
    value: Term


class Formulas:
    """`facts` hold for every call. `is_exact` is false once an unknown stands for something that is computed."""

    def __init__(self, program: Program) -> None:
        self.program, self.graph = program, program.graph
        self.facts: list[Term] = []
        self.reads: list[Read] = []
        self.sizes: dict[str, Term] = {}
        self.params: dict[tuple[str, int], Term] = {}
        self.is_exact = True
        self._count = self._made = 0
        self._related: dict[tuple[str, int], list[Read]] = {}

    def terms(self, roots: list[NodeId], known: dict[NodeId, Term]) -> list[Term]:
        """`known` has the terms so far for one position, and gains the new ones."""
        pending = list(roots)
        while pending:
            node = self.graph.nodes[index := pending[-1]]
            needed = [each for each in node.operands if each not in known] if self._is_expressed(node) else []
            if index not in known and needed:
                pending += needed
                continue
            if pending.pop() not in known:
                known[index] = self._term(index, node, known)
                self._made += 1
        return [known[root] for root in roots]

    def number(self, value: float, like: Term) -> Term:
        if z3.is_bool(like):
            return z3.BoolVal(bool(value))
        if z3.is_fp(like):
            return z3.FPVal(float(value), None, like.sort())
        return z3.BitVecVal(int(value), like.size())

    @staticmethod
    def _is_expressed(node: Node) -> bool:
        opaque = (
            Op.FOLD_ADD,
            Op.FOLD_MIN,
            Op.FOLD_MAX,
            Op.MATH,
            Op.ORDER_KEY,
            Op.FROM_ORDER_KEY,
            Op.BIT_LENGTH,
            Op.PHILOX,
        )
        reads_any_channel = node.op is Op.LOAD and len(node.operands) > 2
        return node.op not in opaque and not reads_any_channel and len(node.operands) <= _LONGEST_CHOICE

    def _unknown(self, type: Type, bounds: Range) -> Term:
        self._count += 1
        name = f"unknown{self._count}"
        if type is Type.BOOL:
            return z3.Bool(name)
        if type is Type.INT:
            term = z3.BitVec(name, _width(bounds))
            self.facts += [term >= int(bounds.low), term <= int(bounds.high)]
            return term
        term = z3.FP(name, self._sort(type))
        inside = z3.And(z3.fpGEQ(term, self.number(bounds.low, term)), z3.fpLEQ(term, self.number(bounds.high, term)))
        self.facts.append(z3.Or(inside, z3.fpIsNaN(term)) if bounds.nan else inside)
        return term

    def _guess(self, index: NodeId) -> Term:
        self.is_exact = False
        return self._unknown(self.graph.nodes[index].type, self.graph.ranges[index])

    def _sort(self, type: Type) -> Any:
        return (z3.Float32 if type is Type.F32 else z3.Float64)()

    def _term(self, index: NodeId, node: Node, known: Mapping[NodeId, Term]) -> Term:
        bounds = self.graph.ranges[index]
        if not self._is_expressed(node):
            return self._guess(index)
        operands = [known[each] for each in node.operands]
        match node.op:
            case Op.CONST:
                return self._constant(node, bounds)
            case Op.SYMBOL:
                return self.sizes.get(node.name) if node.name in self.sizes else self._size(node.name, bounds)
            case Op.VARIABLE:
                return self._unknown(node.type, bounds)
            case Op.INDEX:
                counter = self._unknown(node.type, bounds)
                begin, end, turn = aligned(*operands, counter)
                self.facts.append(z3.Or(begin >= end, z3.And(begin <= turn, turn < end)))
                return counter
            case Op.PARAM:
                return self._param(index, node, operands[0])
            case Op.LOAD:
                return self._load(index, node, *operands)
        term = self._operation(index, node, operands)
        return _resized(term, _width(bounds)) if node.type is Type.INT else term

    def _constant(self, node: Node, bounds: Range) -> Term:
        if node.type is Type.BOOL:
            return z3.BoolVal(bool(node.number))
        if node.type is Type.INT:
            return z3.BitVecVal(node.number, _width(bounds))
        return z3.FPVal(node.constant, None, self._sort(node.type))

    def _size(self, name: str, bounds: Range) -> Term:
        if name in self.graph.lone_values:
            return self.terms([self.graph.lone_values[name]], {})[0]
        return self.sizes.setdefault(name, self._unknown(Type.INT, bounds))

    def _param(self, index: NodeId, node: Node, place: Term) -> Term:
        rows, columns = self.program.params[node.name].rows_and_columns
        fixed = self.graph.constant(node.operands[0])
        places = range(rows * columns) if fixed is None else [int(fixed)]
        if len(places) > _LONGEST_CHOICE:
            return self._guess(index)
        for each in places:
            if (node.name, each) not in self.params:
                self.params[node.name, each] = self._unknown(node.type, self.graph.ranges[index])
        return _chosen(place, [self.params[node.name, each] for each in places])

    def _load(self, index: NodeId, node: Node, row: Term, column: Term) -> Term:
        if self.program.buffers[node.name].role is not Role.INPUT:
            stage = next((stage for stage in self.program.stages if node.name in stage.stores), None)
            is_large = self._count > _LONGEST_CHOICE or self._made > _MOST_TERMS
            if not stage or stage.when is not None or stage.kind is not Kind.MAP or is_large:
                return self._guess(index)
            position = {self.program.y.id: row, self.program.x.id: column}
            return self.terms([stage.stores[node.name][node.number]], position)[0]
        read = Read(node.name, node.number, row, column, self._unknown(node.type, self.graph.ranges[index]))
        related = self._related.setdefault((node.name, node.number), [])
        self.is_exact &= len(related) < _MOST_RELATED_READS
        for other in related[:_MOST_RELATED_READS] if len(related) < _MOST_RELATED_READS else ():
            same = z3.And(is_equal(row, other.row), is_equal(column, other.column))
            self.facts.append(z3.Implies(same, read.value == other.value))
        related.append(read)
        self.reads.append(read)
        return read.value

    def _operation(self, index: NodeId, node: Node, operands: list[Term]) -> Term:
        first = operands[0]
        match node.op:
            case Op.SELECT:
                return z3.If(first, *aligned(*operands[1:]))
            case Op.PICK:
                return _chosen(first, operands[1:])
            case Op.CAST:
                return self._cast(first, node.type)
            case Op.BORDER:
                return self._border(index, node.name, *aligned(*operands))
            case Op.RANK:
                return self._rank(index, node.number, aligned(*operands))
        if z3.is_bool(first):
            return _ON_BOOLS[node.op](*operands) if node.op in _ON_BOOLS else self._guess(index)
        if z3.is_fp(first):
            return self._on_floats(index, node, operands)
        width = max(_width(self.graph.ranges[index]), *(each.size() for each in operands)) + 1
        return _ON_INTEGERS[node.op](*(_resized(each, width) for each in operands))

    def _cast(self, value: Term, type: Type) -> Term:
        if z3.is_bool(value):
            value = z3.If(value, z3.BitVecVal(1, 2), z3.BitVecVal(0, 2))
        if type is Type.BOOL:
            return z3.Not(z3.fpIsZero(value)) if z3.is_fp(value) else value != 0
        if type is Type.INT:
            return value
        convert = z3.fpFPToFP if z3.is_fp(value) else z3.fpSignedToFP
        return convert(z3.RNE(), value, self._sort(type))

    def _border(self, index: NodeId, rule: str, position: Term, size: Term) -> Term:
        if rule == "replicate":
            return z3.If(position < 0, self.number(0, size), z3.If(position < size, position, size - 1))
        position, size = (_resized(each, size.size() + 2) for each in (position, size))
        if rule == "wrap":
            near = z3.If(position < 0, position + size, position - size)
        else:
            repeats = int(rule == "reflect")
            near = z3.If(position < 0, -position - repeats, 2 * size - 2 + repeats - position)
        near = z3.If(z3.And(position >= 0, position < size), position, near)
        near, size, far = aligned(near, size, self._unknown(Type.INT, self.graph.ranges[index]))
        self.facts.append(far < size)
        return z3.If(z3.And(near >= 0, near < size), near, far)

    def _rank(self, index: NodeId, place: int, items: list[Term]) -> Term:
        if z3.is_fp(items[0]):
            return self._guess(index)
        ranked, *items = aligned(self._unknown(Type.INT, self.graph.ranges[index]), *items)
        self.facts.append(z3.AtMost(*(each < ranked for each in items), place))
        self.facts.append(z3.AtLeast(*(each <= ranked for each in items), place + 1))
        return ranked

    def _on_floats(self, index: NodeId, node: Node, operands: list[Term]) -> Term:
        first, nearest = operands[0], z3.RNE()
        if node.op in _FLOAT_ARITHMETIC:
            return _FLOAT_ARITHMETIC[node.op](nearest, *operands)
        if node.op in _FLOAT_OTHERS:
            return _FLOAT_OTHERS[node.op](*operands)
        if node.op in (Op.MIN, Op.MAX):
            wins = (z3.fpLT if node.op is Op.MIN else z3.fpGT)(*operands)
            return z3.If(z3.Or(wins, z3.fpIsNaN(operands[1])), *operands)
        if node.op in ROUNDINGS:
            mode, limit = _ROUNDING_MODES[node.op](), self.number(2.0**31, first)
            whole = z3.fpToSBV(mode, first, z3.BitVecSort(34))
            low, high, zero = (self.number(each, whole) for each in (*INT32, 0))
            inside = z3.If(z3.fpLEQ(first, z3.fpNeg(limit)), low, z3.If(whole > high, high, whole))
            return z3.If(z3.fpIsNaN(first), zero, z3.If(z3.fpGEQ(first, limit), high, inside))
        if node.op is Op.FRACTION:
            part = z3.fpSub(nearest, first, z3.fpRoundToIntegral(z3.RTN(), first))
            return z3.If(z3.fpIsNaN(part), self.number(0, part), part)
        if node.op is Op.NARROW:
            narrow = z3.FPSort(*((5, 11) if node.name == "float16" else (8, 8)))
            return self._cast(z3.fpFPToFP(nearest, first, narrow), Type.F32)
        return self._guess(index)


def _width(bounds: Range) -> int:
    return max(int(bounds.high), ~int(bounds.low), 1).bit_length() + 1


def _resized(term: Term, width: int) -> Term:
    if term.size() == width:
        return term
    return z3.SignExt(width - term.size(), term) if term.size() < width else z3.Extract(width - 1, 0, term)


def aligned(*terms: Term) -> list[Term]:
    """Integers at one width."""
    if not z3.is_bv(terms[0]):
        return list(terms)
    return [_resized(each, max(term.size() for term in terms)) for each in terms]


def is_equal(a: Term, b: Term) -> Term:
    """Bit for bit."""
    a, b = aligned(a, b)
    return a == b


def _chosen(place: Term, items: list[Term]) -> Term:
    place, (*others, last) = _resized(place, max(place.size(), len(items).bit_length() + 1)), aligned(*items)
    return reduce(lambda rest, each: z3.If(place == each[0], each[1], rest), enumerate(others), last)

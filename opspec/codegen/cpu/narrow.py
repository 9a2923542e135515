"""Conditions, floats and 32-bit integers for eight pixels: one vector."""

from collections.abc import Callable, Container
from dataclasses import dataclass

from opspec.codegen.cpu.loop import Loop
from opspec.codegen.cpu.vector_functions import NAMESPACE, Vec
from opspec.codegen.cpu.vectors import Vectors, sources, verbatim
from opspec.codegen.cpu.wide import plain_limit
from opspec.codegen.emit.record import Record
from opspec.codegen.intrinsics import Intrinsic
from opspec.ir.expr import Expr
from opspec.ir.nodes import INT32, ROUNDINGS, NodeId, Op, Type

_KINDS = {Type.BOOL: "BOOL", Type.INT: "I32", Type.F32: "F32"}
_SHARED_OPS = {Op.ADD, Op.SUB, Op.MUL, Op.NEG, Op.ABS, Op.MIN, Op.MAX, Op.LESS, Op.LESS_EQUAL, Op.EQUAL}
_INTEGER_OPS = {*_SHARED_OPS, Op.AND, Op.OR, Op.XOR, Op.NOT, Op.INSIDE, Op.BIT_LENGTH}
_FLOAT_OPS = {*_SHARED_OPS, Op.DIV, Op.MAX_OR_NAN, Op.FRACTION, Op.SQRT, Op.FMA}
_INT16 = (-(2**15), 2**15 - 1)


def for_lanes(operation: str, type: Type) -> Vec:
    return Vec[f"{operation}_{_KINDS[type]}"]


def fits_lane(value: Expr) -> bool:
    return value.type in (Type.BOOL, Type.F32) or (value.type is Type.INT and value.range.within(*INT32))


@dataclass(frozen=True)
class NarrowForms:
    """`vector` gives any value in lanes, which those `made` are in already. `loaded` stand behind LOADED nodes."""

    loop: Loop
    vectors: Vectors
    record: Record
    loaded: list[Expr]
    vector: Callable[[Expr], Expr]
    made: Container[NodeId]

    def of_intrinsic(self, value: Expr, operands: list[Expr]) -> Expr | None:
        name = value.node.name
        if name == Vec.LOADED:
            return self.loaded[operands[1].node.number]
        if name == Vec.ELEMENT:
            word, first, size = operands
            return self.vectors.from_fields(self.vectors.field(self.vector(word), first.node.number, size.node.number))
        if name == Vec.AS_READ:
            return self.vector(operands[0])
        if name == Vec.GATHER:
            pointer, start, offset = operands
            return self.vectors.call(Vec.GATHER, pointer, start, self.vector(offset))
        if name.startswith(NAMESPACE):
            return self._call(Vec(name), *operands)
        if Intrinsic.DIVIDE_BY_MAGIC.operands_in(value):
            return self.vectors.call(Vec.DIVIDE_BY_MAGIC, self.vector(operands[0]), *operands[1:])
        if Intrinsic.REMAINDER.operands_in(value):
            return self.vectors.call(Vec.SUB_I32, self.vector(operands[0]), self._call(Vec.MUL_I32, *operands[1:]))
        return None

    def of_operation(self, op: Op, value: Expr, operands: list[Expr]) -> Expr | None:
        node = value.node
        match op:
            case Op.SELECT:
                return self._call(Vec.SELECT, *operands)
            case Op.CAST:
                return self._cast(operands[0], node.type)
            case Op.PARAM | Op.PICK if node.type is not Type.BOOL:
                table = verbatim(self.loop.graph, self.record.table(node))
                return self.vectors.call(Vec.LOOK_UP, table, self.vector(operands[0]))
            case Op.NARROW:
                dtype = node.name.upper()
                return self.vectors.call(Vec[f"FROM_{dtype}"], self._call(Vec[f"{dtype}_BITS"], *operands))
            case Op.BORDER if node.name == "replicate":
                return self._call(Vec.REPLICATE, *operands)
            case Op.BORDER if operands[1].range.low >= 0:
                return self._call(Vec[f"BY_{node.name.upper()}"], *operands)
        if operands[0].type is Type.F32:
            return self._of_floats(op, operands)
        return self._of_integers(op, operands)

    def _call(self, function: Vec, *operands: Expr) -> Expr:
        return self.vectors.call(function, *map(self.vector, operands))

    def _cast(self, value: Expr, type: Type) -> Expr | None:
        if type is Type.BOOL or value.type is Type.F32:
            return None
        whole = self._call(Vec.NEG_I32, value) if value.type is Type.BOOL else self.vector(value)
        return self.vectors.call(Vec.TO_F32, whole) if type is Type.F32 else whole

    def _rounded(self, op: Op, value: Expr) -> Expr:
        vector = self.vector(value) if op is Op.ROUND else self._call(for_lanes(op.name, Type.F32), value)
        fits = not value.range.nan and value.range.within(*INT32)
        return self.vectors.call(Vec.NEAREST if fits else Vec.NEAREST_SATURATED, vector)

    def _of_floats(self, op: Op, operands: list[Expr]) -> Expr | None:
        if op in ROUNDINGS:
            return self._rounded(op, operands[0])
        if (limit := plain_limit(op, operands)) is not None:
            return self._call(Vec.AT_MOST if op is Op.MIN else Vec.AT_LEAST, operands[1 - limit], operands[limit])
        return self._call(for_lanes(op.name, Type.F32), *operands) if op in _FLOAT_OPS else None

    def _of_integers(self, op: Op, operands: list[Expr]) -> Expr | None:
        are_short = all(each.range.within(*_INT16) for each in operands)
        if op is Op.MUL and are_short and any(each.range.low >= 0 for each in operands):
            return self._call(Vec.DOT, *operands)  # one operand's upper halves are 0, so they add nothing
        if op is Op.ADD and (paired := self._two_products(*operands)):
            return paired
        if op in (Op.SHIFT_LEFT, Op.SHIFT_RIGHT) and operands[1].range.within(0, 31):
            return self._call(for_lanes(op.name, Type.INT), *operands)
        if op in (Op.FLOOR_DIV, Op.MOD):
            return self._divided(op, *operands)
        if op is Op.INSIDE and operands[1].range.low < 0:
            return None
        return self._call(for_lanes(op.name, Type.INT), *operands) if op in _INTEGER_OPS else None

    def _divided(self, op: Op, value: Expr, divisor: Expr) -> Expr:
        call, quotient = self.vectors.call, self._call(Vec.FLOOR_DIV_I32, value, divisor)
        if op is Op.FLOOR_DIV:
            return quotient
        rest = call(Vec.SUB_I32, self.vector(value), call(Vec.MUL_I32, quotient, self.vector(divisor)))
        if not divisor.range.low <= 0 <= divisor.range.high:
            return rest
        return call(Vec.AND_I32, rest, call(Vec.FROM_BOOL, self.vector(divisor)))

    def _two_products(self, first: Expr, second: Expr) -> Expr | None:
        """One instruction weights and adds two elements, if one shuffle brings them side by side."""
        factors = [self._element_and_weight(product) for product in (first, second)]
        if factors[0] is None or factors[1] is None:
            return None
        (a, a_weight), (b, b_weight) = factors[0], factors[1]
        halves = (self.vectors.field(self.vector(element), 0, 2) for element in (a, b))
        pairs = [low + high for low, high in zip(*halves, strict=True)]
        if len(sources([byte for pair in pairs for byte in pair])) > 1:
            return None
        weights = (a_weight & 0xFFFF) + b_weight * 0x10000
        return self.vectors.call(Vec.DOT, self.vectors.from_fields(pairs), self.vector(weights))

    def _element_and_weight(self, product: Expr) -> tuple[Expr, Expr] | None:
        factors = [self.loop.graph[operand] for operand in product.node.operands]
        if product.node.op is not Op.MUL or not all(factor.range.within(*_INT16) for factor in factors):
            return None
        weight, element = sorted(factors, key=lambda factor: self.loop.moves(factor.id))
        is_known = element.id in self.made and not self.loop.moves(weight.id)
        return (element, weight) if is_known else None

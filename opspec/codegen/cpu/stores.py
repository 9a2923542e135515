"""Stores of eight pixels: their channels are interleaved by shuffles, and saturated by packing where they are bytes."""

from opspec.codegen.body import Effect
from opspec.codegen.cpu.narrow import fits_lane
from opspec.codegen.cpu.vector_functions import Vec
from opspec.codegen.cpu.vectorise import Vectoriser, rounded_float
from opspec.codegen.cpu.vectors import HALF_BYTES, LANES, Byte, sources
from opspec.dtypes import Dtype
from opspec.ir.expr import Expr
from opspec.ir.nodes import Op

_PACKED = 4  # vectors that one pack turns into bytes


def store_vectors(vectoriser: Vectoriser, name: str, row: Expr, pixel: list[Expr]) -> list[Effect]:
    memory, x = vectoriser.loop.memory, vectoriser.loop.x
    planes = [pixel] if memory.is_interleaved(name) else [[value] for value in pixel]
    address = f"buffers.{memory.members[name]} + {{}}"
    effects = []
    for plane, values in enumerate(planes):
        start = memory.element_offset(name, row, x, plane)
        fields = _fields(vectoriser, values, memory.dtype(name))
        in_order = [byte for lane in range(LANES) for channel in fields for byte in channel[lane]]
        length = len(in_order) // 2
        for first in range(0, length, HALF_BYTES):
            size = min(length - first, HALF_BYTES)
            low, high = (_padded(in_order[at : at + size]) for at in (first, length + first))
            vector = vectoriser.vectors.assemble(low + high)
            if size == length:
                effects.append(Effect(f"vec::store_joined<{size}>({address}, {{}});", (start.id, vector.id)))
            else:
                operands = (start + first).id, (start + length + first).id, vector.id
                effects.append(Effect(f"vec::store_halves<{size}>({address}, {address}, {{}});", operands))
    return effects


def _padded(half: list[Byte]) -> list[Byte]:
    """The bytes that are not stored may as well stay where they are, which can save a shuffle."""
    first = half[0]
    if first and half == [(first[0], place) for place in range(len(half))]:
        return [(first[0], place) for place in range(HALF_BYTES)]
    return half + [None] * (HALF_BYTES - len(half))


def _fields(vectoriser: Vectoriser, values: list[Expr], dtype: Dtype) -> list[list[list[Byte]]]:
    """The bytes to store, by channel and lane."""
    vectors = vectoriser.vectors
    plain = [vectors.field(_bits(vectoriser, value, dtype), 0, dtype.size) for value in values]
    unclamped = [_before_saturation(vectoriser, value) for value in values] if dtype.name == "uint8" else []
    is_one_shuffle = len(sources([byte for channel in plain for field in channel for byte in field])) == 1
    if not unclamped or (is_one_shuffle and unclamped == list(map(vectoriser.vector, values))):
        return plain
    fields: list[list[list[Byte]]] = []
    for first in range(0, len(values), _PACKED):
        group = unclamped[first : first + _PACKED]
        packed = vectors.call(Vec.PACK_BYTES, *(group * _PACKED)[:_PACKED])
        fields += [[[(packed, 4 * channel + lane % 4)] for lane in range(LANES)] for channel in range(len(group))]
    return fields


def _bits(vectoriser: Vectoriser, value: Expr, dtype: Dtype) -> Expr:
    if not dtype.is_float or dtype.size == 4:
        return vectoriser.vector(value)
    if value.node.op is Op.NARROW and value.node.name == dtype.name:
        value = _operand(vectoriser, value) or value  # the store rounds it anyway
    return vectoriser.vectors.call(Vec[f"{dtype.name.upper()}_BITS"], vectoriser.vector(value))


def _before_saturation(vectoriser: Vectoriser, value: Expr) -> Expr:
    """A vector that gives the value once it is clamped to a byte."""
    for op, limit in ((Op.MIN, 255), (Op.MAX, 0)):
        if value.node.op is op and value.builder.constant(value.node.operands[1]) == limit:
            value = _operand(vectoriser, value) or value
    unrounded = rounded_float(value)
    if unrounded and vectoriser.has(unrounded) and (unrounded.range.nan or unrounded.range.high >= 2**31):
        return vectoriser.vectors.call(Vec.NEAREST_UNSIGNED, vectoriser.vector(unrounded))
    return vectoriser.vector(value)


def _operand(vectoriser: Vectoriser, value: Expr) -> Expr | None:
    operand = value.builder[value.node.operands[0]]
    return operand if fits_lane(operand) and vectoriser.has(operand) else None

"""The functions of the prelude's `vec` namespace."""

from enum import StrEnum, auto
from typing import Any

from opspec.codegen.intrinsics import ANY_WORD
from opspec.ir.expr import Builder, Expr, Operand
from opspec.ir.nodes import Op, Range, Type

NAMESPACE = "vec::"


class Vec(StrEnum):
    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[Any]) -> str:
        return NAMESPACE + name.lower()

    # Between scalars and lanes.
    OF_I32 = auto()
    OF_I64 = auto()
    OF_F32 = auto()
    OF_F64 = auto()
    OF_BOOL = auto()
    ALL_I32 = auto()
    ALL_I64 = auto()
    ALL_F32 = auto()
    ALL_F64 = auto()
    ALL_BOOL = auto()
    COUNT_FROM = auto()
    LANE_I32 = auto()
    LANE_F32 = auto()
    LANE_F64 = auto()
    LANE_BOOL = auto()
    LANE_I64 = auto()
    LARGEST = auto()

    # Moving bytes.
    SHUFFLE = auto()
    PACK_BYTES = auto()
    SELECT = auto()
    LOAD = auto()
    LOAD_HALVES = auto()
    GATHER = auto()
    LOOK_UP = auto()

    # Integers and conditions.
    ADD_I32 = auto()
    SUB_I32 = auto()
    MUL_I32 = auto()
    NEG_I32 = auto()
    ABS_I32 = auto()
    BIT_LENGTH_I32 = auto()
    MIN_I32 = auto()
    MAX_I32 = auto()
    AND_I32 = auto()
    OR_I32 = auto()
    XOR_I32 = auto()
    NOT_I32 = auto()
    SHIFT_LEFT_I32 = auto()
    SHIFT_RIGHT_I32 = auto()
    LESS_I32 = auto()
    LESS_EQUAL_I32 = auto()
    EQUAL_I32 = auto()
    INSIDE_I32 = auto()
    FLOOR_DIV_I32 = auto()
    DIVIDE_BY_MAGIC = auto()
    REPLICATE = auto()
    BY_REFLECT = auto()
    BY_REFLECT101 = auto()
    BY_WRAP = auto()
    DOT = auto()

    # Four integers of 64 bits.
    ADD_I64 = auto()
    SUB_I64 = auto()
    MUL_I64 = auto()
    NEG_I64 = auto()
    ABS_I64 = auto()
    MIN_I64 = auto()
    MAX_I64 = auto()
    SHIFT_LEFT_I64 = auto()
    SHIFT_RIGHT_I64 = auto()
    LESS_I64 = auto()
    LESS_EQUAL_I64 = auto()
    EQUAL_I64 = auto()
    INSIDE_I64 = auto()
    REPLICATE_I64 = auto()
    SHIFT_RIGHT_U64 = auto()
    WIDE_PRODUCT = auto()
    PHILOX = auto()

    # Floats.
    ADD_F32 = auto()
    SUB_F32 = auto()
    MUL_F32 = auto()
    DIV_F32 = auto()
    NEG_F32 = auto()
    ABS_F32 = auto()
    MIN_F32 = auto()
    MAX_F32 = auto()
    MAX_OR_NAN_F32 = auto()
    AT_LEAST = auto()
    AT_MOST = auto()
    FMA_F32 = auto()
    SQRT_F32 = auto()
    FLOOR_F32 = auto()
    CEIL_F32 = auto()
    TRUNC_F32 = auto()
    FRACTION_F32 = auto()
    LESS_F32 = auto()
    LESS_EQUAL_F32 = auto()
    EQUAL_F32 = auto()

    # Four doubles.
    ADD_F64 = auto()
    SUB_F64 = auto()
    MUL_F64 = auto()
    DIV_F64 = auto()
    NEG_F64 = auto()
    ABS_F64 = auto()
    MIN_F64 = auto()
    MAX_F64 = auto()
    AT_LEAST_F64 = auto()
    AT_MOST_F64 = auto()
    FMA_F64 = auto()
    SQRT_F64 = auto()
    ROUND_F64 = auto()
    FLOOR_F64 = auto()
    CEIL_F64 = auto()
    FRACTION_F64 = auto()
    SATURATED_F64 = auto()
    LESS_F64 = auto()
    LESS_EQUAL_F64 = auto()
    EQUAL_F64 = auto()

    # Conversions.
    WIDE_I32 = auto()
    LOW_WORDS = auto()
    DOUBLES_OF_I32 = auto()
    DOUBLES_OF_F32 = auto()
    TRUNCATED_DOUBLES = auto()
    FLOATS_OF_DOUBLES = auto()
    TO_F32 = auto()
    NEAREST = auto()
    NEAREST_SATURATED = auto()
    NEAREST_UNSIGNED = auto()
    FROM_BOOL = auto()
    FROM_INT8 = auto()
    FROM_INT16 = auto()
    FROM_FLOAT16 = auto()
    FROM_BFLOAT16 = auto()
    FLOAT16_BITS = auto()
    BFLOAT16_BITS = auto()

    # These stand in a pixel's IR until it is vectorised, and are never printed.
    LOADED = auto()  # (x, number): one of `VectorLoads.loaded`
    ELEMENT = auto()  # (word, byte, size): some of a gathered word's bytes
    AS_READ = auto()  # (bits): an element that needs no decoding

    def call(self, graph: Builder, *operands: Operand, template: str = "") -> Expr:
        name = f"{self.value}<{template}>" if template else self.value
        return graph.node(Op.INTRINSIC, Type.WORD8, *map(graph.convert, operands), name=name, declared=ANY_WORD)

    def scalar(self, graph: Builder, *operands: Operand, type: Type, values: Range) -> Expr:
        """A call whose result is one number, or that is written for one lane."""
        return graph.node(Op.INTRINSIC, type, *map(graph.convert, operands), name=self.value, declared=values)

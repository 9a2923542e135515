"""The prelude's functions that lowering may call, each with the type of its result."""

from enum import Enum

from opspec.ir.expr import Builder, Expr, Operand
from opspec.ir.nodes import Op, Range, Type

ANY_WORD = Range(0, 2**32 - 1)


class Intrinsic(Enum):
    # An element out of a word, and the bits of one.
    BOOL_OF = "bool_of", Type.BOOL
    UINT8_OF = "uint8_of", Type.INT
    INT8_OF = "int8_of", Type.INT
    UINT16_OF = "uint16_of", Type.INT
    INT16_OF = "int16_of", Type.INT
    UINT32_OF = "uint32_of", Type.INT
    INT32_OF = "int32_of", Type.INT
    INT64_OF = "int64_of", Type.INT
    FLOAT16_OF = "float16_of", Type.F32
    BFLOAT16_OF = "bfloat16_of", Type.F32
    FLOAT32_OF = "float32_of", Type.F32
    FLOAT64_OF = "float64_of", Type.F64
    UINT8_TO_F32 = "uint8_to_f32", Type.F32
    UINT16_TO_F32 = "uint16_to_f32", Type.F32
    FLOAT16_BITS = "float16_bits", Type.WORD
    BFLOAT16_BITS = "bfloat16_bits", Type.WORD
    FLOAT32_BITS = "f32_bits", Type.WORD
    FLOAT64_BITS = "f64_bits", Type.INT

    # Bytes within words.
    WORD_OF = "word_of", Type.WORD
    AS_WORD = "as_word", Type.WORD
    FUNNEL = "funnel", Type.WORD
    PERMUTE = "permute", Type.WORD
    EVEN_BYTES = "even_bytes", Type.WORD
    SATURATED_BYTES = "saturated_bytes", Type.WORD
    BYTE_DISTANCE = "byte_distance", Type.INT
    DOT_LOW = "dot_low", Type.INT
    DOT_OF_FOUR = "dot_of_four", Type.INT
    DOT_HIGH = "dot_high", Type.INT

    # Two 16-bit lanes in a word.
    PAIR_LANES = "pair_lanes", Type.WORD
    BOTH_LANES = "both_lanes", Type.WORD
    ADD_LANES = "add_lanes", Type.WORD
    SUBTRACT_LANES = "subtract_lanes", Type.WORD
    MULTIPLY_LANES = "multiply_lanes", Type.WORD
    SHIFT_LANES = "shift_lanes", Type.WORD
    MIN_LANES = "min_lanes", Type.WORD
    MAX_LANES = "max_lanes", Type.WORD
    EXCESS_LANES = "excess_lanes", Type.WORD
    OTHER_LANES = "other_lanes", Type.WORD

    # Integers.
    CLAMP_FROM_ZERO = "clamp_from_zero", Type.INT
    DIFFERENCE = "difference", Type.INT
    DISTANCE = "distance_between", Type.INT
    DIVIDE_BY_MAGIC = "divide_by_magic", Type.INT
    MULTIPLY_HIGH = "multiply_high", Type.INT
    REMAINDER = "remainder_after", Type.INT
    SATURATING_SHIFT = "saturating_shift", Type.INT
    CAPPED_ADD = "capped_add", Type.INT
    WRAPPING_ADD = "wrapping_add", Type.INT
    WIDE_PRODUCT = "wide_product", Type.INT
    NARROWED_UINT8 = "narrowed<u8>", Type.INT
    NARROWED_INT8 = "narrowed<i8>", Type.INT
    NARROWED_UINT16 = "narrowed<u16>", Type.INT
    NARROWED_INT16 = "narrowed<i16>", Type.INT

    # Positions.
    ASSUMED = "assumed", Type.INT
    ASSUMED_F32 = "assumed_real", Type.F32
    ASSUMED_F64 = "assumed_real", Type.F64
    IN_WHOLE_WARP = "in_whole_warp", Type.BOOL
    IN_INTERVAL = "in_interval", Type.BOOL
    CLAMPED_DISTANCE = "clamped_distance", Type.INT
    REFLECT_NEAR = "reflect_near", Type.INT
    REFLECT101_NEAR = "reflect101_near", Type.INT
    WRAP_NEAR = "wrap_near", Type.INT

    # Floats.
    AT_LEAST = "at_least", Type.F32
    AT_MOST = "at_most", Type.F32
    FINITE_FRACTION_F32 = "finite_fraction", Type.F32
    FINITE_FRACTION_F64 = "finite_fraction", Type.F64
    DOUBLE_AT_LEAST = "double_at_least", Type.F64
    DOUBLE_AT_MOST = "double_at_most", Type.F64
    ORDINARY_QUOTIENT = "ordinary_quotient", Type.F32
    RECIPROCAL = "reciprocal_of", Type.F32
    REFINED_QUOTIENT_F32 = "refined_quotient", Type.F32
    REFINED_QUOTIENT_F64 = "refined_quotient", Type.F64

    # Between floats and integers.
    ROUNDED_BITS = "rounded_bits", Type.WORD
    FLOORED_BITS = "floored_bits", Type.WORD
    FLOORED_PRODUCT_BITS = "floored_product_bits", Type.WORD
    WHOLE_OF = "whole_of", Type.INT
    WHOLE_AS_F32 = "whole_as_f32", Type.F32
    SMALL_TO_F64 = "small_to_f64", Type.F64
    WORD_TO_F32 = "word_to_f32", Type.F32
    ROUND_TO_INT = "round_to_int", Type.INT
    FLOOR_OF_NUMBER = "floor_of_number", Type.INT
    TRUNC_OF_NUMBER = "trunc_of_number", Type.INT
    ROUND_OF_NUMBER = "round_of_number", Type.INT

    def __init__(self, function: str, result: Type) -> None:
        self.function, self.result = function, result

    def call(self, graph: Builder, *operands: Operand, values: Range = ANY_WORD, multiple: int = 0) -> Expr:
        """The result lies in `values`, and `multiple` divides it."""
        given = map(graph.convert, operands)
        return graph.node(Op.INTRINSIC, self.result, *given, name=self.function, number=multiple, declared=values)

    def operands_in(self, value: Expr) -> list[Expr] | None:
        """The value's operands, if it is a call of this function."""
        node = value.node
        is_call = node.op is Op.INTRINSIC and node.name == self.function
        return [value.builder[operand] for operand in node.operands] if is_call else None

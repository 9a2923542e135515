"""The one node type of the IR, and its operations."""

import struct
from enum import IntEnum, auto
from typing import NamedTuple, TypeAlias

NodeId: TypeAlias = int

MAX_SIZE = 2**31 - 1
INT32 = (-(2**31), 2**31 - 1)
INT64 = (-(2**63), 2**63 - 1)
BORDERS = ("replicate", "reflect", "reflect101", "wrap", "constant")


class Type(IntEnum):
    """The first four are in the order of promotion. An INT is mathematical: its range decides its width."""

    BOOL = 0
    INT = 1
    F32 = 2
    F64 = 3
    # Raw 32-bit words, alone or loaded two or four at a time. Only schedules make these.
    WORD = 4
    WORD2 = 5
    WORD4 = 6
    WORD8 = 7  # a CPU's vector

    @property
    def is_float(self) -> bool:
        return self in (Type.F32, Type.F64)


class Range(NamedTuple):
    """Every value lies in [low, high], or is NaN where `nan` allows it."""

    low: float
    high: float
    nan: bool = False

    def within(self, low: float, high: float) -> bool:
        return low <= self.low and self.high <= high


class Op(IntEnum):
    CONST = auto()  # `number` is the integer, or a float's bits
    SYMBOL = auto()  # `name` is a value known before the launch, such as an input's height
    VARIABLE = auto()  # `name` is a value that differs between pixels, such as `y`
    PARAM = auto()  # (index): an element of the param `name`
    LOAD = auto()  # (row, column), both in bounds: channel `number` of the buffer `name`, or a third operand's
    BORDER = auto()  # (position, size): mapped into [0, size) by the rule `name`, along the axis `number`
    INSIDE = auto()  # (position, size): whether it lies in [0, size), along the axis `number`

    INDEX = auto()  # (begin, end): the counter of a loop that is nested `number` deep
    FOLD_ADD = auto()  # (index, initial, *terms): each turn combines the terms into the result, in order
    FOLD_MIN = auto()  # on vectors, a fold has the `name` of the prelude's function that combines them
    FOLD_MAX = auto()

    CAST = auto()
    ADD = auto()
    SUB = auto()
    MUL = auto()
    DIV = auto()
    FLOOR_DIV = auto()
    MOD = auto()
    SHIFT_LEFT = auto()
    SHIFT_RIGHT = auto()
    AND = auto()
    OR = auto()
    XOR = auto()
    NEG = auto()
    ABS = auto()
    MIN = auto()
    MAX = auto()
    MAX_OR_NAN = auto()  # unlike MAX, prefers a NaN operand: sorting puts NaN last
    LESS = auto()
    LESS_EQUAL = auto()
    EQUAL = auto()
    NOT = auto()
    SELECT = auto()  # (condition, if_true, if_false)
    PICK = auto()  # (index, *items), the index in bounds
    RANK = auto()  # (*items): the one at place `number` when they are sorted
    BIT_LENGTH = auto()

    ROUND = auto()
    FLOOR = auto()
    CEIL = auto()
    TRUNC = auto()
    FRACTION = auto()
    NARROW = auto()  # an f32 rounded to the 16-bit float dtype `name`, and read back as f32
    ORDER_KEY = auto()  # an f32 as an integer in the same order
    FROM_ORDER_KEY = auto()
    SQRT = auto()
    FMA = auto()
    MATH = auto()  # the function `name` of `core/elementary.inc`, computed in double
    PHILOX = auto()  # (key, four counters): the word `number` of that block of Philox 4x32-10

    # Only schedules make these.
    OFFSET = auto()  # (offset, index, stride): offset + index * stride, which lies inside an array
    FETCH = auto()  # (offset[, condition]): `number` bytes at that offset of the buffer `name` or of all memory, or 0
    ADDRESS = auto()  # (offset): where that byte of the buffer `name` lies in memory
    INTRINSIC = auto()  # the prelude's function `name`
    HELD = auto()  # what the thread has made of earlier reads, and keeps under the `name`


FOLDS = {Op.FOLD_ADD: Op.ADD, Op.FOLD_MIN: Op.MIN, Op.FOLD_MAX: Op.MAX}
ROUNDINGS = (Op.ROUND, Op.FLOOR, Op.CEIL, Op.TRUNC)
ROWS, COLUMNS = 0, 1


class Node(NamedTuple):
    """One operation. `declared` is the range of a value that does not follow from operands, such as a load's."""

    op: Op
    type: Type
    operands: tuple[NodeId, ...] = ()
    name: str = ""
    number: int = 0
    declared: Range | None = None

    def with_operands(self, operands: tuple[NodeId, ...]) -> "Node":
        return Node(self.op, self.type, operands, self.name, self.number, self.declared)

    @property
    def constant(self) -> float:
        """The value of a CONST."""
        if self.type.is_float:
            return float(struct.unpack("<d", struct.pack("<q", self.number))[0])
        return self.number


def float_bits(value: float) -> int:
    """Constants are keyed by their bits, because 0.0 == -0.0."""
    return int(struct.unpack("<q", struct.pack("<d", value))[0])

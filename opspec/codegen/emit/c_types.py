"""The prelude's name for each dtype that a kernel holds."""

from opspec.ir.nodes import Range, Type
from opspec.ir.ranges import table_dtype

C_TYPES = {
    "bool": "bool",
    "uint8": "u8",
    "int8": "i8",
    "uint16": "u16",
    "int16": "i16",
    "int32": "i32",
    "int64": "i64",
    "float32": "f32",
    "float64": "f64",
}


def holding(type: Type, values: Range, compact: bool = False) -> str:
    """The dtype for such values: of a register, or with `compact` of a table."""
    return "bool" if type is Type.BOOL else table_dtype(type, values, at_least_bytes=1 if compact else 4)

"""What each operation means, on NumPy arrays. Constant folding and the evaluator both come here."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opspec.core import native
from opspec.dtypes import Array, dtype_named
from opspec.ir.nodes import INT32, Node, Op, Type

NUMPY_TYPES: dict[Type, type[Any]] = {
    Type.BOOL: np.bool_,
    Type.INT: np.int64,
    Type.F32: np.float32,
    Type.F64: np.float64,
}


def apply(node: Node, operands: Sequence[Array]) -> Array:
    """Compute a pure node. The caller silences NumPy's floating-point warnings."""
    plain = PLAIN.get(node.op)
    if plain is not None:
        return plain(*operands)
    match node.op:
        case Op.CONST:
            return np.asarray(node.constant, NUMPY_TYPES[node.type])
        case Op.CAST:
            return operands[0].astype(NUMPY_TYPES[node.type])
        case Op.BORDER:
            return _border(node.name, *operands)
        case Op.NARROW:
            return operands[0].astype(dtype_named(node.name).numpy).astype(np.float32)
        case Op.RANK:
            return _rank(node.number, operands)
        case Op.PHILOX:
            return _philox(node.number, *operands)
        case Op.MATH:
            return _math(node.name, operands)
    raise ValueError(f"{node.op.name} is not a pure operation")


def _minimum(a: Array, b: Array) -> Array:
    if a.dtype.kind != "f":
        return np.minimum(a, b)
    return np.where((a < b) | np.isnan(b) | ((a == b) & np.signbit(a)), a, b)


def _maximum(a: Array, b: Array) -> Array:
    if a.dtype.kind != "f":
        return np.maximum(a, b)
    return np.where((a > b) | np.isnan(b) | ((a == b) & np.signbit(b)), a, b)


def _maximum_or_nan(a: Array, b: Array) -> Array:
    return np.where(np.isnan(a), a, np.where(np.isnan(b), b, _maximum(a, b)))


def _to_integer(rounding: Callable[[Array], Array]) -> Callable[[Array], Array]:
    def convert(values: Array) -> Array:
        clamped = np.clip(rounding(values).astype(np.float64), *INT32)
        return np.where(np.isnan(values), 0, clamped).astype(np.int64)

    return convert


def _fraction(values: Array) -> Array:
    return np.where(np.isfinite(values), values - np.floor(values), values.dtype.type(0))


def _order_key(values: Array) -> Array:
    bits = np.asarray(values).view(np.int32).astype(np.int64)
    return np.where(bits < 0, bits ^ 0x7FFFFFFF, bits)


def _from_order_key(keys: Array) -> Array:
    return np.where(keys < 0, keys ^ 0x7FFFFFFF, keys).astype(np.int32).view(np.float32)


def _bit_length(values: Array) -> Array:
    return np.searchsorted(1 << np.arange(63), values, side="right").astype(np.int64)


def _pick(index: Array, *items: Array) -> Array:
    if all(item.ndim == 0 for item in items):
        return np.asarray(np.array(items).take(index, mode="clip"))
    index, *spread = np.broadcast_arrays(np.clip(index, 0, len(items) - 1), *items)
    return np.asarray(np.take_along_axis(np.stack(spread), index[None], axis=0)[0])


def _rank(place: int, items: Sequence[Array]) -> Array:
    stacked = np.stack(np.broadcast_arrays(*items))
    value = np.sort(stacked, axis=0)[place]
    if stacked.dtype.kind != "f":
        return np.asarray(value)
    # NumPy's sort leaves -0 and +0 in any order.
    is_negative = (np.signbit(stacked) & ~np.isnan(stacked)).sum(axis=0) > place
    return np.asarray(np.where(is_negative, -np.abs(value), np.abs(value)))


def _border(rule: str, position: Array, size: Array) -> Array:
    if rule == "wrap":
        return np.asarray(position % size, np.int64)
    if rule == "replicate":
        return _maximum(_minimum(position, size - 1), np.asarray(0))
    period = 2 * size if rule == "reflect" else np.maximum(2 * size - 2, 1)
    phase = position % period
    return _minimum(phase, period - phase - (rule == "reflect"))


def _math(name: str, operands: Sequence[Array]) -> Array:
    """The core has the one definition of these: a library's last bits depend on the processor."""
    wide = np.broadcast_arrays(*(operand.astype(np.float64) for operand in operands))
    result = np.frombuffer(native.compute(name, tuple(each.tobytes() for each in wide)), np.float64)
    return result.reshape(wide[0].shape).astype(operands[0].dtype)


def _philox(word: int, key: Array, *counters: Array) -> Array:
    half, mask = np.uint64(32), np.uint64(0xFFFFFFFF)
    keys = np.asarray(key).astype(np.uint64)
    first_key, second_key = keys & mask, keys >> half
    a, b, c, d = (np.asarray(each).astype(np.uint64) & mask for each in counters)
    for _ in range(10):
        from_a, from_c = a * np.uint64(0xD2511F53), c * np.uint64(0xCD9E8D57)
        a, b, c, d = from_c >> half ^ b ^ first_key, from_c & mask, from_a >> half ^ d ^ second_key, from_a & mask
        first_key, second_key = first_key + np.uint64(0x9E3779B9) & mask, second_key + np.uint64(0xBB67AE85) & mask
    return np.asarray((a, b, c, d)[word]).astype(np.int64)


def _fma(a: Array, b: Array, c: Array) -> Array:
    return _fma_f32(a, b, c) if a.dtype == np.float32 else _fma_f64(a, b, c)


def _two_sum(a: Array, b: Array) -> tuple[Array, Array]:
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


def _add_to_odd(a: Array, b: Array) -> Array:
    """Add in double, rounding to odd, so that a later rounding cannot be a double rounding."""
    total, error = _two_sum(a, b)
    is_even = np.asarray(total).view(np.int64) & 1 == 0
    nudged = np.nextafter(total, np.where(error > 0, np.inf, -np.inf))
    return np.where(is_even & (error != 0) & np.isfinite(total), nudged, total)


def _fma_f32(a: Array, b: Array, c: Array) -> Array:
    exact_product = a.astype(np.float64) * b.astype(np.float64)
    return _add_to_odd(exact_product, c.astype(np.float64)).astype(np.float32)


def _fma_f64(a: Array, b: Array, c: Array) -> Array:
    return np.asarray(np.frompyfunc(_fma_scalar, 3, 1)(a, b, c), np.float64)


def _fma_scalar(a: float, b: float, c: float) -> float:
    if not (math.isfinite(a) and math.isfinite(b)) or a == 0 or b == 0:
        return a * b + c
    if not math.isfinite(c):
        return c
    (a_top, a_bottom), (b_top, b_bottom), (c_top, c_bottom) = (float(v).as_integer_ratio() for v in (a, b, c))
    top = a_top * b_top * c_bottom + c_top * a_bottom * b_bottom
    try:
        return top / (a_bottom * b_bottom * c_bottom)  # Python rounds a ratio of integers once
    except OverflowError:
        return math.inf if top > 0 else -math.inf


PLAIN: dict[Op, Callable[..., Array]] = {
    Op.ADD: np.add,
    Op.SUB: np.subtract,
    Op.MUL: np.multiply,
    Op.DIV: np.divide,
    Op.FLOOR_DIV: np.floor_divide,
    Op.MOD: np.remainder,
    Op.SHIFT_LEFT: np.left_shift,
    Op.SHIFT_RIGHT: np.right_shift,
    Op.AND: np.bitwise_and,
    Op.OR: np.bitwise_or,
    Op.XOR: np.bitwise_xor,
    Op.NEG: np.negative,
    Op.ABS: np.abs,
    Op.MIN: _minimum,
    Op.MAX: _maximum,
    Op.MAX_OR_NAN: _maximum_or_nan,
    Op.LESS: np.less,
    Op.LESS_EQUAL: np.less_equal,
    Op.EQUAL: np.equal,
    Op.NOT: np.logical_not,
    Op.SELECT: np.where,
    Op.PICK: _pick,
    Op.INSIDE: lambda position, size: (position >= 0) & (position < size),
    Op.BIT_LENGTH: _bit_length,
    Op.ROUND: _to_integer(np.rint),
    Op.FLOOR: _to_integer(np.floor),
    Op.CEIL: _to_integer(np.ceil),
    Op.TRUNC: _to_integer(np.trunc),
    Op.FRACTION: _fraction,
    Op.ORDER_KEY: _order_key,
    Op.FROM_ORDER_KEY: _from_order_key,
    Op.SQRT: np.sqrt,
    Op.FMA: _fma,
}

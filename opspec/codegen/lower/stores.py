"""A row of a tile's pixels to stores, as wide as its alignment allows."""

from opspec.codegen.body import Effect
from opspec.codegen.intrinsics import ANY_WORD, Intrinsic
from opspec.codegen.lower import conversions
from opspec.codegen.lower.permutes import selector_of
from opspec.codegen.memory import Memory
from opspec.dtypes import Dtype
from opspec.ir.expr import Expr
from opspec.ir.nodes import INT32, INT64, Op, Range, Type

_UNSIGNED = {1: "u8", 2: "u16", 4: "u32", 8: "u64"}
_ELEMENT_BYTES = {Intrinsic.UINT8_OF: 1, Intrinsic.INT8_OF: 1, Intrinsic.UINT16_OF: 2, Intrinsic.INT16_OF: 2}


def store_row(memory: Memory, name: str, row: Expr, column: Expr, pixels: list[list[Expr]]) -> list[Effect]:
    """Store neighbouring pixels, the first of them at (`row`, `column`)."""
    runs: dict[Expr | int, list[Expr]]
    if memory.buffers[name].is_open:
        runs = {memory.graph.variable("c"): [value for (value,) in pixels]}
    elif memory.is_interleaved(name):
        runs = {0: [value for pixel in pixels for value in pixel]}
    else:
        runs = {channel: [pixel[channel] for pixel in pixels] for channel in range(len(pixels[0]))}
    effects = []
    for channel, values in runs.items():
        bits = [_bits(value, memory.dtype(name)) for value in values]
        effects += _store_run(memory, name, memory.element_offset(name, row, column, channel), column, bits)
    return effects


def _store_run(memory: Memory, name: str, start: Expr, column: Expr, bits: list[Expr]) -> list[Effect]:
    size = memory.dtype(name).size
    address = f"buffers.{memory.members[name]} + {{}}"
    can_widen = memory.is_wide and size <= 4 and len(bits) * size % 4 == 0
    is_aligned = memory.has_aligned_rows(name)
    width = memory.known_alignment(name, column) if can_widen and is_aligned else 1
    if can_widen and not is_aligned and (size < 4 or len(bits) % 2 == 0):
        words, function = _words(bits, memory.dtype(name)), "store_realigned" if size < 4 else "store_elements"
        return [Effect(f"{function}({address}{', {}' * len(words)});", (start.id, *(word.id for word in words)))]
    if width >= 4:
        words = _words(bits, memory.dtype(name))
        count = next(count for count in (4, 2, 1) if count * 4 <= width and len(words) % count == 0)
        memory.require(name, count * 4)
        template = f"{'store<u32>' if count == 1 else 'store_words'}({address}{', {}' * count});"
        groups = ((start + 4 * first, *words[first : first + count]) for first in range(0, len(words), count))
        return [Effect(template, tuple(operand.id for operand in group)) for group in groups]
    template = f"store{memory.suffix}<{_UNSIGNED[size]}>({address}, {{}});"
    return [Effect(template, ((start + place * size).id, value.id)) for place, value in enumerate(bits)]


def _bits(value: Expr, dtype: Dtype) -> Expr:
    if not dtype.is_float:
        return value.builder.convert(value, Type.INT)
    if value.node.op is Op.NARROW and value.node.name == dtype.name:
        value = value.builder[value.node.operands[0]]  # the store rounds it anyway
    values = Range(*INT64) if dtype.size == 8 else ANY_WORD
    return Intrinsic[f"{dtype.name.upper()}_BITS"].call(value.builder, value, values=values)


def _words(bits: list[Expr], dtype: Dtype) -> list[Expr]:
    count = 4 // dtype.size
    groups = (bits[first : first + count] for first in range(0, len(bits), count))
    return [_saturated_word(group, dtype) or _permuted_word(group, dtype.size) for group in groups]


def _saturated_word(values: list[Expr], dtype: Dtype) -> Expr | None:
    """One instruction clamps two values to bytes and packs them."""
    unclamped = [_unclamped(value) for value in values]
    if dtype.name != "uint8" or sum(before != after for before, after in zip(unclamped, values, strict=True)) < 2:
        return None
    return Intrinsic.SATURATED_BYTES.call(values[0].builder, *unclamped)


def _unclamped(value: Expr) -> Expr:
    """What gives the value when it is clamped to a byte."""
    graph = value.builder
    operands = Intrinsic.CLAMP_FROM_ZERO.operands_in(value)
    if value.node.op is Op.MIN and value.range.low >= 0:
        operands = [graph[operand] for operand in value.node.operands]
    if operands and graph.constant(operands[1].id) == 255 and operands[0].range.within(*INT32):
        return conversions.rounding_behind(operands[0]) or operands[0]
    return conversions.before_byte_clamps(value) or value


def _permuted_word(bits: list[Expr], size: int) -> Expr:
    """Join elements pairwise, by permutes that take each from wherever it lies in its word."""
    parts = [_source(value, size) for value in bits]
    words = list(dict.fromkeys(word for word, _ in parts))
    if size == 1 and len(words) <= 2:
        selector = selector_of(4 * words.index(word) + byte for word, byte in parts)
        return Intrinsic.PERMUTE.call(words[0].builder, words[0], words[-1], selector)
    while size < 4:
        joined = []
        for (low, low_byte), (high, high_byte) in zip(parts[::2], parts[1::2], strict=True):
            places = [*range(low_byte, low_byte + size), *range(4 + high_byte, 4 + high_byte + size)]
            joined.append((Intrinsic.PERMUTE.call(low.builder, low, high, selector_of(places)), 0))
        parts, size = joined, size * 2
    return parts[0][0]


def _source(value: Expr, size: int) -> tuple[Expr, int]:
    """The word that the element was taken out of, and its first byte there."""
    for element_of, width in _ELEMENT_BYTES.items():
        if width >= size and (operands := element_of.operands_in(value)):
            return operands[0], operands[1].node.number * width
    return value, 0

"""Values and words as C and C++ text."""

import math
import re
from collections.abc import Iterable

from opspec.ir.nodes import INT64

_KEYWORDS = """
alignas alignof and_eq asm auto bitand bitor bool case catch char char8_t char16_t char32_t co_await co_return co_yield
compl concept const const_cast consteval constexpr constinit decltype default delete do double dynamic_cast enum
explicit export extern false float friend goto inline int long mutable namespace new noexcept not_eq nullptr operator
or_eq private protected public register reinterpret_cast requires restrict short signed sizeof static static_assert
static_cast struct switch template this thread_local throw true typedef typeid typename typeof union unsigned using
virtual void volatile wchar_t xor xor_eq
"""
_MACROS = "errno linux unix stdin stdout stderr complex int64_t int32_t"
_IN_THE_API = "dst params stream layout latch reports values call library opspec handle_ throw_on_failure"
_BYTES_IN_A_LINE = 48
_TAKEN = frozenset(f"{_KEYWORDS} {_MACROS} {_IN_THE_API}".split())


def member(name: str) -> str:
    """A spec's name in C. One that is taken there, or in capitals like a macro, gets a trailing underscore."""
    return f"{name}_" if name.rstrip("_") in _TAKEN or name.isupper() else name


def constant(prefix: str, word: str) -> str:
    return f"{prefix}_{re.sub(r'[^A-Za-z0-9]+', '_', word).upper()}"


def enumerator(word: str) -> str:
    """A dtype or a layout, as `opspec_tensor.h` calls it."""
    return constant("OPSPEC", word)


def string(text: str | bytes) -> str:
    """Octal escapes keep quotes, trigraphs and other scripts from meaning anything."""
    plain = set(range(32, 127)) - set(b'"\\?')
    content = text.encode() if isinstance(text, str) else text
    return '"' + "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in content) + '"'


def byte_constant(name: str, content: bytes) -> str:
    """Most of a Plan's bytes are small, so escapes are short, and a digit is escaped so that it cannot join one."""
    plain = set(range(32, 127)) - set(b'"\\?0123456789')
    lines = []
    for start in range(0, len(content), _BYTES_IN_A_LINE):
        part = content[start : start + _BYTES_IN_A_LINE]
        lines.append('    "' + "".join(chr(byte) if byte in plain else f"\\{byte:o}" for byte in part) + '"')
    return "\n".join([f"constexpr std::string_view {name}{{", *lines, f"    , {len(content)}}};"])


def comment(text: str) -> str:
    """One line that cannot end its comment, join the next line, or be read as a Doxygen command."""
    line = "".join(each for each in " ".join(text.split()) if each.isprintable())
    spaced = re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", line)
    return spaced.replace("@", "\\@").rstrip("\\ ")


def real(value: float) -> str:
    if math.isnan(value):
        return "std::numeric_limits<double>::quiet_NaN()"
    if math.isinf(value):
        return f"{'-' * (value < 0)}std::numeric_limits<double>::infinity()"
    return repr(float(value))


def whole(value: float) -> str:
    clamped = int(min(max(value, INT64[0]), INT64[1]))
    return "INT64_MIN" if clamped == INT64[0] else str(clamped)


def boolean(value: object) -> str:
    return "true" if value else "false"


def braces(items: Iterable[object]) -> str:
    return "{" + ", ".join(map(str, items)) + "}"

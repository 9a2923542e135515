"""Small tables that pixels' values index. A GPU's block copies them to shared memory, where a lookup costs least."""

from dataclasses import dataclass, field

from opspec.codegen.emit.c_types import C_TYPES
from opspec.dtypes import dtype_named
from opspec.ir.expr import Expr

_MOST_BYTES = 14 * 1024  # a reduction takes up to 32 KB beside them, of the 48 that a block may have
_BLOCKS_TO_FILL_GPU, _MOST_TURNS = 4096, 4


@dataclass(frozen=True)
class _Copy:
    name: str
    dtype: str
    length: int

    @property
    def size(self) -> int:
        return dtype_named(self.dtype).size * self.length


@dataclass
class SharedTables:
    is_open: bool  # to further tables
    _copies: dict[str, _Copy] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self._copies)

    def copy_of(self, source: str, dtype: str, length: int) -> str | None:
        """The copy's name, if it gets one. Bytes do not: they lie in few cache lines, and were timed slower copied."""
        if not self.is_open or dtype not in C_TYPES or dtype_named(dtype).size == 1:
            return None
        copy = _Copy(f"shared_{len(self._copies)}", dtype, length)
        if copy.size + sum(each.size for each in self._copies.values()) <= _MOST_BYTES:
            self._copies.setdefault(source, copy)
        return self._copies[source].name if source in self._copies else None

    def declarations(self) -> list[str]:
        return [f"OPSPEC_OF_BLOCK {C_TYPES[each.dtype]} {each.name}[{each.length}];" for each in self._copies.values()]

    def filling(self, threads: int) -> list[str]:
        copies = [
            f"OPSPEC_THREADS({threads}) copy_table<{threads}>({copy.name}, {source}, thread);"
            for source, copy in self._copies.items()
        ]
        return [*copies, "barrier();"] if copies else []


def repaying_copies(blocks: Expr, samples: Expr) -> Expr:
    """A smaller grid, whose blocks each take several turns with their tables, but that still fills the GPU."""
    return blocks.ceil_div((blocks.minimum(2**31) * samples // _BLOCKS_TO_FILL_GPU).clamp(1, _MOST_TURNS))

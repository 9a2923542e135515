"""What code generation is asked for, and what it gives back."""

import re
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, cached_property
from importlib.resources import files
from typing import Any

import numpy as np

from opspec.codegen.schedules import Schedule
from opspec.ir.graph import Graph
from opspec.ir.nodes import NodeId

PRELUDE_NAME = "opspec.h"
STAGE = "<stage>"  # owns the symbols for the rectangle that a launch covers
SHARED = "<shared>"  # owns those for the values that a call computes once for all its kernels
BUILT_APART = "OPSPEC_APART void apart"  # ends a part of a kernel that the compiler optimises on its own
MAX_TILED_SIDE = 2**30
MAX_TILED_AREA = 2**31 - 1


@cache
def prelude() -> str:
    """The header that kernels include, with its parts in place."""

    def read(name: str) -> str:
        folder = files("opspec.core") if name.endswith(".inc") else files(__package__).joinpath("emit/prelude")
        return folder.joinpath(name).read_text(encoding="utf-8")

    return re.sub(r'#include "(.+)"\n', lambda included: read(included[1]), read(PRELUDE_NAME))


class Target(StrEnum):
    GPU = "gpu"
    CPU = "cpu"


class Addressing(StrEnum):
    """From the fastest to the one that takes any arrays."""

    ALIGNED = "aligned"  # tiles, on packed rows at the alignment that the kernel states
    UNALIGNED = "unaligned"  # tiles, on packed rows anywhere
    GENERAL = "general"  # one pixel at a time, with any strides
    BYTEWISE = "bytewise"  # likewise, where even the elements are misaligned

    @property
    def is_tiled(self) -> bool:
        return self in (Addressing.ALIGNED, Addressing.UNALIGNED)


@dataclass(frozen=True)
class Variant:
    """One of a stage's few kernels. Tiled ones take the buffers not in `planar` to be interleaved."""

    target: Target
    addressing: Addressing
    planar: frozenset[str] = frozenset()
    per_sample: bool = False  # each sample has its own record of arguments


@dataclass(frozen=True)
class Alignment:
    """What a buffer's address and strides must be multiples of; with `whole_rows`, the bytes of a row too."""

    bytes: int = 1
    whole_rows: bool = False


@dataclass(frozen=True)
class Field:
    """A member of the argument record: one value, a table of values, or all of a param."""

    name: str
    dtype: str
    values: tuple[NodeId, ...] = ()
    param: str = ""
    length: int = 0  # 0 for a scalar


@dataclass(frozen=True, eq=False)
class Kernel:
    """A kernel's text, and the prologue that computes its record and its grid on each call."""

    target: Target
    entry: str
    source: str
    graph: Graph
    fields: tuple[Field, ...]
    buffers: tuple[str, ...]
    alignments: dict[str, Alignment]
    blocks: NodeId  # per sample
    threads: int
    records_in_memory: bool
    schedule: Schedule
    tile: tuple[int, int]  # the pixels and the fewest rows that a thread takes

    def renamed(self, entry: str) -> str:
        """The text with another name for its entry and no prelude, to stand beside other kernels."""
        text = self.source.replace(f'#include "{PRELUDE_NAME}"\n', "")
        return re.sub(rf"(^|OPSPEC_HOST_ENTRY\(){self.entry}\b", rf"\g<1>{entry}", text, flags=re.MULTILINE)

    @cached_property
    def record_dtype(self) -> np.dtype[Any]:
        members = [(field.name, field.dtype, (field.length,) if field.length else ()) for field in self.fields]
        return np.dtype(members, align=True)

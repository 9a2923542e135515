"""The argument record: everything that a kernel uses which is known before the launch."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from opspec.codegen.emit.c_types import C_TYPES, holding
from opspec.codegen.emit.shared_tables import SharedTables
from opspec.codegen.kernel import Field, Target, Variant
from opspec.codegen.memory import identifier
from opspec.dtypes import dtype_named
from opspec.ir.graph import Graph
from opspec.ir.nodes import Node, NodeId, Op
from opspec.ir.program import ParamSlot
from opspec.ir.ranges import hull

_MAX_BY_VALUE = 3584  # CUDA allows 4 KB of arguments in all
_CACHE_LINE = 128


def declaration(field: Field) -> str:
    return f"{C_TYPES[field.dtype]} {field.name}" + (f"[{field.length}]" if field.length else "")


def args_struct(fields: Iterable[Field]) -> str:
    members = "".join(f"    {declaration(field)};\n" for field in fields)
    return f"struct Args {{\n{members}}};"


class Record:
    def __init__(self, graph: Graph, params: dict[str, ParamSlot], variant: Variant) -> None:
        self.graph, self.params = graph, params
        self.is_argument = variant.target is Target.GPU and not variant.per_sample  # unless it grows too large
        self.shared = SharedTables(is_open=variant.target is Target.GPU and variant.addressing.is_tiled)
        self.constant_tables: dict[tuple[NodeId, ...], Field] = {}
        self._fields: dict[NodeId | str | tuple[NodeId, ...], Field] = {}

    @property
    def fields(self) -> tuple[Field, ...]:
        """Widest first, so that there is no padding. Tables of whole cache lines lead: a warp pays for each line."""

        def order(field: Field) -> tuple[bool, int]:
            size = dtype_named(field.dtype).size
            return not field.length or size * field.length % _CACHE_LINE != 0, -size

        return tuple(sorted(self._fields.values(), key=order))

    @property
    def needs_memory(self) -> bool:
        size = sum(dtype_named(field.dtype).size * max(field.length, 1) for field in self._fields.values())
        return size > _MAX_BY_VALUE

    def scalar(self, index: NodeId, label: str = "") -> str:
        if index not in self._fields:
            node = self.graph.nodes[index]
            name = self._name(label or self.graph.labels.get(index) or node.name or "value")
            self._fields[index] = Field(name, holding(node.type, self.graph.ranges[index]), (index,))
        return f"args.{self._fields[index].name}"

    def table(self, lookup: Node) -> str:
        """The array that a PARAM or a PICK indexes."""
        graph = self.graph
        index, items = lookup.operands[0], lookup.operands[1:]
        values = lookup.declared or hull([graph.ranges[item] for item in items])
        dtype = holding(lookup.type, values, compact=True)
        if is_constant := bool(items) and all(graph.nodes[item].op is Op.CONST for item in items):
            field = Field(f"table_{len(self.constant_tables)}", dtype, items, length=len(items))
        elif items:
            field = Field(self._name(graph.labels.get(items[0], "table")), dtype, items, length=len(items))
        else:
            rows, columns = self.params[lookup.name].rows_and_columns
            field = Field(self._name(lookup.name), dtype, param=lookup.name, length=rows * columns)
        if is_constant:
            array = self.constant_tables.setdefault(items, field).name
        else:
            array = f"args.{self._fields.setdefault(items or lookup.name, field).name}"
        if graph.reads[index] and (copy := self.shared.copy_of(array, dtype, field.length)):
            return copy
        is_divergent = self.is_argument and graph.varies[index] and not is_constant
        return f"as_memory({array})" if is_divergent else array

    def leave_to_the_device(self, is_settled: Callable[[NodeId], bool]) -> dict[str, NodeId]:
        """Take the values out of such fields, and return each by its place in the record."""
        places = {}
        for key, field in self._fields.items():
            if any(map(is_settled, field.values)):
                for number, value in enumerate(field.values):
                    places[field.name + f"[{number}]" * bool(field.length)] = value
                self._fields[key] = replace(field, values=())
        return places

    def _name(self, label: str) -> str:
        return f"{identifier(label)}_{len(self._fields)}"

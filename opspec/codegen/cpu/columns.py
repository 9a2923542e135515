"""Values that depend on the column alone, such as a resize's weights: a block computes them once for all its rows."""

from dataclasses import dataclass, field

from opspec.codegen.body import Body, Effect
from opspec.codegen.cpu.loop import Loop
from opspec.codegen.cpu.narrow import fits_lane
from opspec.codegen.cpu.vector_functions import NAMESPACE, Vec
from opspec.codegen.cpu.vectors import Vectors, verbatim
from opspec.codegen.emit.writer import KernelWriter
from opspec.codegen.memory import identifier
from opspec.ir.expr import Expr
from opspec.ir.nodes import Node, NodeId, Op, Type

# A processor prefetches the short rows of a narrow block poorly, which only a loop with little work notices.
_LENGTHS = 4096, 2048, 512
_USUAL_ELEMENTS = 16_384  # in all the arrays, which lie on the stack
_MOST_ARRAYS = 64
_CHEAP_NODES = 4  # to compute this many again costs no more than to load their result


@dataclass
class Columns:
    """The arrays of a block, which starts at a multiple of their length."""

    writer: KernelWriter
    x: Expr
    arrays: dict[NodeId, str] = field(default_factory=dict)

    @property
    def length(self) -> int:
        return next((each for each in _LENGTHS if each * len(self.arrays) <= _USUAL_ELEMENTS), min(_LENGTHS))

    def worth_keeping(self, loop: Loop) -> list[NodeId]:
        graph = loop.graph
        if loop.x != self.x or self.writer.is_pointwise:
            return []
        own = {self.x.id}
        for index in loop.work:
            node = graph.nodes[index]
            if _is_arithmetic(node) and all(operand in own or graph.is_uniform(operand) for operand in node.operands):
                own.add(index)
        users = (graph.nodes[index] for index in loop.work if index not in own)
        used = own & {*loop.values, *(operand for node in users for operand in node.operands)}
        kept = [
            i for i in sorted(used) if fits_lane(graph[i]) and len(own.intersection(graph.cone([i]))) > _CHEAP_NODES
        ]
        return kept if len(self.arrays.keys() | kept) <= _MOST_ARRAYS else []

    def load(self, vectors: Vectors, index: NodeId) -> Expr:
        return vectors.call(Vec.LOAD, verbatim(vectors.graph, f"columns.{self._name(index)}"), self._place())

    def keep(self, indices: list[NodeId]) -> None:
        self.arrays.update((index, self._name(index)) for index in indices)

    def declaration(self) -> str:
        nodes = self.writer.graph.nodes
        types = {name: "f32" if nodes[index].type is Type.F32 else "i32" for index, name in self.arrays.items()}
        members = "".join(f"    {type} {name}[LAST + 1];\n" for name, type in types.items())
        return f"struct alignas(32) Columns {{\n    static constexpr i32 LAST = {self.length - 1};\n{members}}};"

    def filling(self) -> Body:
        effects = []
        for index, name in self.arrays.items():
            sign = "-(i32)" if self.writer.graph.nodes[index].type is Type.BOOL else ""
            effects.append(Effect(f"columns.{name}[{{}}] = {sign}{{}};", (self._place().id, index)))
        return Body(tuple(effects), loop=self.x.id)

    def _place(self) -> Expr:
        """Counted from the run's own start, so that the compiler sees it rise by one."""
        begin = self.writer.graph[self.x.node.operands[0]]
        last = self.writer.graph.variable("Columns::LAST", max(_LENGTHS) - 1)  # known only once every run is made
        return self.x - (begin - (begin & last))

    def _name(self, index: NodeId) -> str:
        return self.arrays.get(index) or f"{identifier(self.writer.graph.labels.get(index, 'v'))}_{index}"


def _is_arithmetic(node: Node) -> bool:
    """An index into memory may rely on a run's guards, which have not been tested when the arrays are filled."""
    if node.op is Op.INTRINSIC:
        return not node.name.startswith(NAMESPACE)
    return node.op not in (Op.LOAD, Op.PARAM, Op.PICK, Op.INDEX)

"""The rules that every program obeys. A failure here is a bug in opspec."""

from opspec.errors import CompilerBug
from opspec.ir.expr import value_type
from opspec.ir.nodes import Op
from opspec.ir.program import Kind, Program, Role


def verify(program: Program) -> None:
    graph = program.graph
    written = {buffer.name for buffer in program.with_role(Role.INPUT)}
    for stage in program.stages:
        _expect(all(map(graph.is_uniform, stage.uniforms)), "a stage's size varies between pixels")
        _expect(not any(graph.open_loops[value] for value in stage.values), "a loop's counter is used after it")
        _expect(
            {node.name for node in graph.find(stage.values, Op.VARIABLE)} <= {"y", "x", "c"}, "a variable is unbound"
        )
        written.update(stage.stores if stage.kind is Kind.RECURRENCE else ())
        _expect(program.sources(stage) - program.takes.keys() <= written, "a buffer is read before it is written")
        for name, values in stage.stores.items():
            buffer = program.buffers[name]
            _expect(len(values) == max(buffer.channels, 1), f"`{name}` is stored with the wrong channel count")
            types = {graph.nodes[value].type for value in values}
            _expect(types == {value_type(buffer.dtype)}, "a store's type differs")
        written.update(stage.stores)
    _expect(set(program.outputs) <= written, "an output is never written")


def _expect(condition: bool, problem: str) -> None:
    if not condition:
        raise CompilerBug(f"invalid program: {problem}")

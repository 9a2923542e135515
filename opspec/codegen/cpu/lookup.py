"""A byte that depends on one other byte has 256 possible values: a table of them is applied 32 bytes at a time."""

from dataclasses import dataclass

from opspec.codegen.body import Body, Effect
from opspec.codegen.cpu.loop import Loop
from opspec.codegen.cpu.plain import lower_scalars
from opspec.ir.nodes import FOLDS, Op, Type

_CHEAPER_TO_COMPUTE = 3  # nodes in 32 bits


@dataclass(frozen=True)
class Lookup:
    """`filling` computes the array `levels`, once for a block, and `body` is the run that uses it."""

    filling: Body
    body: Body


def as_lookup(loop: Loop) -> Lookup | None:
    graph, memory = loop.graph, loop.memory
    streams = [i for i in loop.work if (node := graph.nodes[i]).op is Op.LOAD and not graph.reads[node.operands[1]]]
    if len(loop.values) != 1 or len(streams) != 1 or graph.find(loop.values, *FOLDS):
        return None
    load, (output,) = graph.nodes[streams[0]], loop.outputs
    is_bytes = (
        memory.is_packed(name) and memory.dtype(name).name == "uint8" and memory.pixel_bytes(name) == 1
        for name in (load.name, output)
    )
    if not all(is_bytes) or not loop.advances(load) or not _is_worth_a_table(loop):
        return None
    lowest, highest, _ = graph.ranges[streams[0]]
    level = graph.node(Op.INDEX, Type.INT, graph.convert(0), graph.convert(256), number=-3).named("level")
    values = graph.substitute(loop.values, {streams[0]: level.clamp(int(lowest), int(highest)).id})
    if graph.find(values, Op.VARIABLE):
        return None
    filling = Body((Effect("levels[{}] = {};", (level.id, *lower_scalars(loop.memory, values))),), loop=level.id)
    begin, end = loop.bounds
    row, column = load.operands
    source = memory.element_offset(load.name, graph[row], loop.at(column, begin), load.number)
    operands = [memory.element_offset(output, loop.y, begin, 0).id, source.id, (end - begin).id]
    to, start = (f"buffers.{memory.members[name]} + {{}}" for name in (output, load.name))
    translation = Effect(f"translate({to}, {start}, {{}}, levels);", tuple(lower_scalars(loop.memory, operands)))
    return Lookup(filling, Body((translation,)))


def _is_worth_a_table(loop: Loop) -> bool:
    nodes = [loop.graph[index] for index in loop.work]
    looks_up = len(loop.loads) > 1 or any(each.node.op in (Op.PARAM, Op.PICK) for each in nodes)
    wide = [each for each in nodes if each.type.is_float or not each.range.within(-(2**15), 2**16 - 1)]
    return looks_up or len(wide) > _CHEAPER_TO_COMPUTE

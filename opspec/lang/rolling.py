"""Rolling a long compile-time loop back up. The unrolled turns are its meaning, and it is proved equal to them."""

from collections.abc import Mapping, Sequence
from itertools import chain

from opspec.ir.expr import Builder, Expr
from opspec.ir.nodes import NodeId, Op, Type
from opspec.lang.folds import scalars
from opspec.lang.operators import Operators
from opspec.lang.values import Guarded, Loop, Term, plain

FEWEST_TURNS = 8
_TURNS_ALWAYS_ROLLED = 64
_NODES_WORTH_ROLLING = 1000
_STEPS_WORTH_SPARING = 6000
_EXACT_ON_INTEGERS = (Op.INDEX, Op.ADD, Op.SUB, Op.NEG, Op.MUL)


def is_worth_rolling(operators: Operators, turns: Sequence[Sequence[Term]]) -> bool:
    if len(turns) < FEWEST_TURNS:
        return False
    graph = operators.graph

    def roots(terms: Sequence[Term]) -> list[NodeId]:
        return [each.id for term in terms for each in scalars(operators, term) if isinstance(each, Expr)]

    first, *others = map(roots, turns)
    later = graph.cone(chain.from_iterable(others), known=set(graph.cone(first)))
    work = sum(graph.varies[index] for index in later)
    return work > _NODES_WORTH_ROLLING or (work > 0 and len(turns) >= _TURNS_ALWAYS_ROLLED)


def is_too_long_to_unroll(turns: int, steps_for_one: int) -> bool:
    return turns >= FEWEST_TURNS and turns * steps_for_one > _STEPS_WORTH_SPARING


def only_shifts_and_weights(graph: Builder, loop: Loop) -> bool:
    """Whether all that follows from the counter alone means the same at run time as it does at compile time."""
    cone = graph.cone(value.id for term in loop.terms for value in _expressions(term))
    per_turn = [index for index in cone if loop.counter.id in graph.open_loops[index] and not graph.varies[index]]
    return bool(per_turn) and all(
        node.op in (Op.PICK, Op.PARAM) or (node.type is Type.INT and node.op in _EXACT_ON_INTEGERS)
        for node in map(graph.nodes.__getitem__, per_turn)
    )


def gives(graph: Builder, loop: Loop, turns: Mapping[int, Sequence[Term]]) -> bool:
    """Whether putting each of those values for its counter gives exactly that turn's terms."""
    return all(_turn(graph, loop, number, wanted) is not None for number, wanted in turns.items())


def _turn(graph: Builder, loop: Loop, number: int, wanted: Sequence[Term]) -> dict[NodeId, NodeId] | None:
    """What each node of the loop is on that turn, if that gives the wanted terms."""
    roots = [value.id for term in loop.terms for value in _expressions(term)]
    copied = graph.copy_in_loop(loop.counter.id, roots, {loop.counter.id: graph.number(number)})
    found = [_mapped(term, copied) for term in loop.terms]
    return copied if _normal(graph, found) == _normal(graph, wanted) else None


def proved(graph: Builder, loop: Loop, turns: Sequence[Sequence[Term]]) -> Loop | None:
    """The loop, if putting each value for its counter gives exactly that turn's terms.

    Its floats that depend only on the counter and on params become tables, so that the host still computes them.
    """
    roots = [value.id for term in loop.terms for value in _expressions(term)]
    cone = graph.cone(roots)
    per_turn = [index for index in cone if loop.counter.id in graph.open_loops[index] and not graph.varies[index]]
    floats = [index for index in per_turn if graph.nodes[index].type.is_float and graph.nodes[index].op is not Op.PARAM]
    if any(len(graph.open_loops[index]) > 1 for index in floats):
        return None
    tables: dict[NodeId, list[Expr]] = {index: [] for index in floats}
    for number, wanted in enumerate(turns):
        if (copied := _turn(graph, loop, number, wanted)) is None:
            return None
        for index, items in tables.items():
            items.append(graph[copied[index]])
    picks = {index: graph.node(Op.PICK, items[0].type, loop.counter, *items).id for index, items in tables.items()}
    tabulated = graph.copy_in_loop(loop.counter.id, roots, picks)
    return Loop(loop.counter, tuple(_mapped(term, tabulated) for term in loop.terms))


def _expressions(term: Term) -> list[Expr]:
    if isinstance(term, Guarded):
        return [term.condition, *_expressions(term.term)]
    if isinstance(term, Loop):
        return [term.counter, *(each for part in term.terms for each in _expressions(part))]
    value = plain(term)
    if isinstance(value, tuple):
        return [each for part in value for each in _expressions(part)]
    return [value] if isinstance(value, Expr) else []


def _mapped(term: Term, copied: dict[NodeId, NodeId]) -> Term:
    def moved(value: Expr) -> Expr:
        return value.builder[copied[value.id]]

    if isinstance(term, Guarded):
        return Guarded(moved(term.condition), _mapped(term.term, copied))
    if isinstance(term, Loop):
        return Loop(moved(term.counter), tuple(_mapped(part, copied) for part in term.terms))
    value = plain(term)
    if isinstance(value, tuple):
        return tuple(_mapped(part, copied) for part in value)  # type: ignore[misc]
    return moved(value) if isinstance(value, Expr) else value


def _normal(graph: Builder, terms: Sequence[Term]) -> list[object]:
    """A form in which equal terms compare equal: settled conditions are gone, and whole numbers are nodes."""
    normal: list[object] = []
    for term in terms:
        if isinstance(term, Guarded):
            settled, inner = graph.constant(term.condition.id), _normal(graph, [term.term])
            if settled:
                normal += inner
            elif settled is None and inner:
                normal.append((term.condition, inner))
        elif isinstance(term, Loop):
            normal.append((term.counter, _normal(graph, term.terms)))
        elif isinstance(value := plain(term), tuple):
            normal.append(_normal(graph, value))
        else:
            normal.append(graph.convert(value) if isinstance(value, int) else value)
    return normal

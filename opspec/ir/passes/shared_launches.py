"""The last stages of several results take one launch. Those over one rectangle of one image also share their work."""

from dataclasses import replace
from functools import reduce

from opspec.ir.expr import Expr
from opspec.ir.passes.fusion import MAX_STATEMENTS
from opspec.ir.program import Kind, Program, Role, Stage

_MOST_PARTS = 8


def share_launches(program: Program) -> None:
    last = [stage for stage in program.stages if _is_last(program, stage)]
    if len(last) < 2:
        return
    parts: list[Stage] = []
    for stage in last:
        twin = next((place for place, each in enumerate(parts) if _can_merge(program, each, stage)), None)
        if twin is None:
            parts.append(stage)
        else:
            parts[twin] = replace(parts[twin], stores={**parts[twin].stores, **stage.stores})
    program.stages = [stage for stage in program.stages if stage not in last]
    for first in range(0, len(parts), _MOST_PARTS):
        program.stages += _in_one_launch(program, parts[first : first + _MOST_PARTS])


def _is_last(program: Program, stage: Stage) -> bool:
    only_outputs = all(program.buffers[name].role is Role.OUTPUT for name in stage.stores)
    is_plain = stage.kind is Kind.MAP and stage.when is None and not program.is_open(stage)
    return only_outputs and is_plain and not program.settled


def _can_merge(program: Program, first: Stage, second: Stage) -> bool:
    graph = program.graph
    shared = set(program.loads(first)) & set(program.loads(second))
    size = sum(graph.varies[index] for index in graph.cone([*first.values, *second.values]))
    return first.sizes == second.sizes and bool(shared) and size <= MAX_STATEMENTS


def _in_one_launch(program: Program, parts: list[Stage]) -> list[Stage]:
    if len(parts) == 1:
        return parts
    sides = zip(*(map(program.graph.__getitem__, stage.sizes) for stage in parts), strict=True)
    height, width = (reduce(Expr.maximum, each).id for each in sides)
    return [replace(stage, launch=(height, width)) for stage in parts]

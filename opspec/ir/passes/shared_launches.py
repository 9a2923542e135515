"""Stages that need nothing of each other take one launch: tables of weights, and the last stages of several results."""

from collections import defaultdict
from dataclasses import replace
from functools import reduce

from opspec.ir.expr import Expr
from opspec.ir.passes.fusion import MAX_STATEMENTS
from opspec.ir.program import Kind, Program, Role, SharedLaunch, Stage

_MOST_PARTS = 8


def share_launches(program: Program) -> None:
    if not program.settled:
        _share_among_tables(program)
        _share_among_results(program)


def _share_among_tables(program: Program) -> None:
    """Those that follow from sizes and params alone can all come first, in rounds."""
    depths = dict.fromkeys(program.params, -1)
    rounds: defaultdict[int, list[Stage]] = defaultdict(list)
    for stage in program.stages:
        read = program.sources(stage)
        is_table = all(program.buffers[name].is_table for name in stage.stores)
        is_table &= program.graph.constant(stage.width) is None  # one of a fixed size may serve every sample
        if is_table and stage.kind is Kind.MAP and stage.when is None and read <= depths.keys():
            depth = 1 + max((depths[name] for name in read), default=-1)
            depths |= dict.fromkeys(stage.stores, depth)
            rounds[depth].append(stage)
    if all(len(each) == 1 for each in rounds.values()):
        return
    others = [stage for stage in program.stages if depths.keys().isdisjoint(stage.stores)]
    program.stages = [*(stage for depth in sorted(rounds) for stage in _in_launches(program, rounds[depth])), *others]


def _share_among_results(program: Program) -> None:
    """Those over one rectangle of one image also share their work."""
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
    program.stages = [*(stage for stage in program.stages if stage not in last), *_in_launches(program, parts)]


def _is_last(program: Program, stage: Stage) -> bool:
    only_outputs = all(program.buffers[name].role is Role.OUTPUT for name in stage.stores)
    is_plain = stage.kind is Kind.MAP and stage.when is None and not program.is_open(stage)
    return only_outputs and is_plain


def _can_merge(program: Program, first: Stage, second: Stage) -> bool:
    graph = program.graph
    shared = set(program.loads(first)) & set(program.loads(second))
    size = sum(graph.varies[index] for index in graph.cone([*first.values, *second.values]))
    return first.sizes == second.sizes and bool(shared) and size <= MAX_STATEMENTS


def _in_launches(program: Program, parts: list[Stage]) -> list[Stage]:
    groups = (parts[first : first + _MOST_PARTS] for first in range(0, len(parts), _MOST_PARTS))
    return [stage for group in groups for stage in _in_one_launch(program, group)]


def _in_one_launch(program: Program, parts: list[Stage]) -> list[Stage]:
    if len(parts) == 1:
        return parts
    sides = zip(*(map(program.graph.__getitem__, stage.sizes) for stage in parts), strict=True)
    height, width = (reduce(Expr.maximum, each).id for each in sides)
    launch = SharedLaunch(height, width, tuple(name for stage in parts for name in stage.stores))
    return [replace(stage, launch=launch) for stage in parts]

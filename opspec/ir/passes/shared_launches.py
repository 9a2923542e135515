"""Stages that take one launch: tables of weights, the last stages of several results, and small tables in sequence."""

from collections import defaultdict
from dataclasses import replace
from functools import reduce

from opspec.ir.expr import Expr
from opspec.ir.passes.fusion_costs import MAX_STATEMENTS
from opspec.ir.program import Kind, Program, Role, SharedLaunch, Stage

_MOST_PARTS = 8
_MOST_IN_SEQUENCE = 256  # entries of a table


def share_launches(program: Program) -> None:
    if not program.settled:
        _share_among_tables(program)
        _share_among_results(program)
        _share_in_sequence(program)


def _share_among_tables(program: Program) -> None:
    """Those that follow from sizes and params alone can all come first, in rounds."""
    depths = dict.fromkeys(program.params, -1)
    rounds: defaultdict[int, list[Stage]] = defaultdict(list)
    for stage in program.stages:
        read = program.sources(stage)
        is_table = all(program.buffers[name].is_table for name in stage.stores)
        is_table &= program.graph.constant(stage.width) is None  # one of a fixed size may serve every sample
        if is_table and _is_plain(stage) and read <= depths.keys():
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


def _share_in_sequence(program: Program) -> None:
    """Such as a histogram's running sum and the table that is made of it. One block takes them one after another."""
    runs: list[list[Stage]] = []
    for stage in program.stages:
        if runs and _can_follow(program, runs[-1], stage):
            runs[-1].append(stage)
        else:
            runs.append([stage])
    program.stages = [stage for run in runs for stage in _in_one_launch(program, run, is_sequence=True)]


def _can_follow(program: Program, run: list[Stage], stage: Stage) -> bool:
    is_needed = not program.sources(stage).isdisjoint(name for each in run for name in each.stores)
    are_small = _is_small_table(program, run[0]) and _is_small_table(program, stage)
    is_map = stage.kind is Kind.MAP  # a second running sum might not find room in shared memory
    return are_small and is_map and is_needed and stage.when == run[0].when and len(run) < _MOST_PARTS


def _is_small_table(program: Program, stage: Stage) -> bool:
    height, width = map(program.graph.constant, (stage.height, stage.width))
    is_table = all(program.buffers[name].is_table for name in stage.stores)
    is_plain = stage.kind in (Kind.MAP, Kind.SCAN) and not stage.launch
    return is_table and is_plain and height == 1 and 0 < (width or 0) <= _MOST_IN_SEQUENCE


def _is_last(program: Program, stage: Stage) -> bool:
    only_outputs = all(program.buffers[name].role is Role.OUTPUT for name in stage.stores)
    return only_outputs and _is_plain(stage) and not program.is_open(stage)


def _is_plain(stage: Stage) -> bool:
    return stage.kind is Kind.MAP and stage.when is None and not stage.band


def _can_merge(program: Program, first: Stage, second: Stage) -> bool:
    graph = program.graph
    shared = set(program.loads(first)) & set(program.loads(second))
    size = sum(graph.varies[index] for index in graph.cone([*first.values, *second.values]))
    return first.sizes == second.sizes and bool(shared) and size <= MAX_STATEMENTS


def _in_launches(program: Program, parts: list[Stage]) -> list[Stage]:
    groups = (parts[first : first + _MOST_PARTS] for first in range(0, len(parts), _MOST_PARTS))
    return [stage for group in groups for stage in _in_one_launch(program, group)]


def _in_one_launch(program: Program, parts: list[Stage], is_sequence: bool = False) -> list[Stage]:
    if len(parts) == 1:
        return parts
    sides = zip(*(map(program.graph.__getitem__, stage.sizes) for stage in parts), strict=True)
    height, width = (reduce(Expr.maximum, each).id for each in sides)
    launch = SharedLaunch(height, width, tuple(name for stage in parts for name in stage.stores), is_sequence)
    return [replace(stage, launch=launch) for stage in parts]

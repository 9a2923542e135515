"""`sorted(...)[k]` as a network. The windows of a tile's pixels overlap, and they sort what they have in common once.

The tile is halved again and again. At each step, the items that all its pixels have are merged into those sorted so
far, and the ends that can no longer hold the wanted place are dropped (Adams, "Fast median filters using separable
sorting networks", 2021).
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain

from opspec.codegen.analysis.access import image_addresses
from opspec.codegen.lower.sorting_networks import all_merged, in_order, merged, place_among, place_among_nine
from opspec.ir.expr import Builder, Expr
from opspec.ir.nodes import Node, NodeId, Op

_MOST_IN_A_SHORT_RANK = 9

_Item = tuple[NodeId, int]
"""A value, and which of its occurrences in a window."""
_Window = tuple[_Item, ...]
_Step = list[list[NodeId]]
"""The items that a step adds, in runs that each belong to the same windows, and so are sorted once for all."""


def expand_pixel_ranks(graph: Builder, roots: list[NodeId]) -> list[NodeId]:
    """All but the long ranks of pixels, which wait for their tile."""
    ranks = _ranks_in(graph, roots)
    if not ranks:
        return roots
    addresses = image_addresses(graph, roots)
    long = {each for each in ranks if len(graph.nodes[each].operands) > _MOST_IN_A_SHORT_RANK and graph.reads[each]}
    return _expanded(graph, roots, [each for each in ranks if each in addresses or each not in long])


def expand_ranks(graph: Builder, roots: list[NodeId]) -> list[NodeId]:
    """The roots are in the order of their pixels."""
    return _expanded(graph, roots, _ranks_in(graph, roots))


def _ranks_in(graph: Builder, roots: list[NodeId]) -> list[NodeId]:
    seen: dict[NodeId, None] = {}
    for root in roots:
        seen.update(dict.fromkeys(graph.cone([root], seen)))
    return [index for index in seen if graph.nodes[index].op is Op.RANK and not graph.is_uniform(index)]


def _expanded(graph: Builder, roots: list[NodeId], ranks: list[NodeId]) -> list[NodeId]:
    windows = {index: _window_of(graph.nodes[index]) for index in ranks}
    places: dict[_Window, set[int]] = defaultdict(set)
    for index, window in windows.items():
        places[window].add(graph.nodes[index].number)
    long = [window for window in places if len(window) > _MOST_IN_A_SHORT_RANK]
    steps = dict(chain.from_iterable(_steps(group, group, set()) for group in _overlapping(long)))
    made: dict[NodeId, Expr] = {}
    selected: dict[_Window, dict[int, Expr]] = {}

    def selection(window: _Window) -> dict[int, Expr]:
        if window not in steps:
            return _of_short_window([made[item] for item, _ in window], places[window])
        runs = [all_merged([in_order([made[item] for item in run]) for run in step]) for step in steps[window]]
        return _of_sorted_runs(runs, places[window])

    def rule(index: NodeId, node: Node) -> NodeId:
        if window := windows.get(index):
            if window not in selected:
                selected[window] = selection(window)
            made[index] = selected[window][node.number]
        else:
            made[index] = graph[graph.make(node)]
        return made[index].id

    return graph.rewrite(roots, rule) if ranks else roots


def _window_of(rank: Node) -> _Window:
    seen, items = Counter[NodeId](), []
    for operand in rank.operands:
        items.append((operand, seen[operand]))
        seen[operand] += 1
    return tuple(items)


def _overlapping(windows: list[_Window]) -> list[list[_Window]]:
    """Such as those of one channel."""
    groups: list[list[_Window]] = []
    for window in windows:
        items = set(window)
        group = next((each for each in groups if len(items.intersection(chain(*each))) * 2 > len(items)), None)
        if group:
            group.append(window)
        else:
            groups.append([window])
    return groups


def _steps(group: list[_Window], part: list[_Window], taken: set[_Item]) -> Iterator[tuple[_Window, list[_Step]]]:
    """For each window of the part, the steps that add what is not `taken` yet."""
    common = set(part[0]).intersection(*part) - taken
    runs: dict[tuple[bool, ...], list[NodeId]] = defaultdict(list)
    for item in filter(common.__contains__, part[0]):
        runs[tuple(item in window for window in group)].append(item[0])
    own = [list(runs.values())] if runs else []
    if len(part) == 1:
        yield part[0], own
        return
    for half in (part[: len(part) // 2], part[len(part) // 2 :]):
        yield from ((window, own + later) for window, later in _steps(group, half, taken | common))


def _of_short_window(items: list[Expr], places: set[int]) -> dict[int, Expr]:
    return {place: place_among_nine(items, place) if len(items) == 9 else in_order(items)[place] for place in places}


def _of_sorted_runs(runs: list[list[Expr]], places: set[int]) -> dict[int, Expr]:
    *earlier, last = runs
    kept: list[Expr] = []
    dropped, unseen = 0, sum(map(len, runs))
    for run in earlier:
        unseen -= len(run)
        too_low = max(min(places) - dropped - unseen, 0)
        kept = merged(kept, run)[too_low : max(places) - dropped + 1]
        dropped += too_low
    if len(places) == 1:
        return {place: place_among(kept, last, place - dropped) for place in places}
    kept = merged(kept, last)
    return {place: kept[place - dropped] for place in places}

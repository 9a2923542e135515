"""Per-pixel IR to vectors of eight pixels. What has no vector form is computed lane by lane."""

from opspec.codegen.cpu.loop import Loop
from opspec.codegen.cpu.narrow import NarrowForms, fits_lane, for_lanes
from opspec.codegen.cpu.vector_functions import Vec
from opspec.codegen.cpu.vectors import LANES, Vectors
from opspec.codegen.cpu.wide import Halves, WideForms, for_wide, is_wide, widened
from opspec.codegen.emit.record import Record
from opspec.codegen.intrinsics import ANY_WORD, Intrinsic
from opspec.ir.expr import Expr
from opspec.ir.nodes import FOLDS, MAX_SIZE, Node, NodeId, Op, Range, Type


def can_fold(loop: Loop, fold: Expr) -> bool:
    """Lanes may take different numbers of turns, if those can be counted in them."""
    counter = loop.graph[fold.node.operands[0]]
    if loop.moves(counter.id):
        bounds = [loop.graph[operand] for operand in counter.node.operands]
        low, high, _ = counter.range
        if not all(map(fits_lane, bounds)) or low > 0 or high - low >= MAX_SIZE:
            return False
    return fold.type is not Type.BOOL


def with_roundings_hidden(loop: Loop, roots: list[NodeId]) -> list[NodeId]:
    """Keep them from strength reduction: a vector has an instruction that rounds."""

    def rule(index: NodeId, node: Node) -> NodeId | None:
        if node.op is not Op.ROUND or not loop.moves(index):
            return None
        return Intrinsic.ROUND_TO_INT.call(loop.graph, loop.graph[node.operands[0]], values=loop.graph.ranges[index]).id

    return loop.graph.rewrite(roots, rule)


def rounded_float(value: Expr) -> Expr | None:
    """The f32 of which the value is the nearest integer."""
    operands = Intrinsic.ROUND_TO_INT.operands_in(value)
    return operands[0] if operands and operands[0].type is Type.F32 else None


def _plain_op(value: Expr) -> Op:
    """What the node computes, as it was before a cheaper scalar form took its place."""
    if Intrinsic.ROUND_TO_INT.operands_in(value):
        return Op.ROUND
    is_fraction = Intrinsic.FINITE_FRACTION_F32.operands_in(value) or Intrinsic.FINITE_FRACTION_F64.operands_in(value)
    return Op.FRACTION if is_fraction else value.node.op


class Vectoriser:
    """`loaded` holds the vectors that stand behind LOADED nodes; `ready`, those of any other nodes."""

    def __init__(
        self, loop: Loop, vectors: Vectors, record: Record, loaded: list[Expr], ready: dict[NodeId, Expr]
    ) -> None:
        self.loop, self.graph, self.vectors = loop, loop.graph, vectors
        self._vectors = dict(ready)
        self._wide: dict[NodeId, Halves] = {}
        self._narrow_forms = NarrowForms(loop, vectors, record, loaded, self.vector, self._vectors)
        self._wide_forms = WideForms(vectors, self.vector, self._halves)
        self._lanes: dict[NodeId, list[Expr]] = {loop.x.id: [loop.x + lane for lane in range(LANES)]}
        self._vectors[loop.x.id] = vectors.call(Vec.COUNT_FROM, loop.x)
        self._ragged: dict[NodeId, tuple[Expr, Expr]] = {}  # by counter: the shared one, and which lanes still count
        self.lane_by_lane = 0  # how many nodes had no vector form
        for index in self.graph.cone(loop.values, self._vectors):
            if loop.moves(index):
                self._translate(self.graph[index])

    def has(self, value: Expr) -> bool:
        """False for what only a `ready` node needed."""
        return value.id in self._vectors or value.id in self._lanes or not self.loop.moves(value.id)

    def vector(self, value: Expr) -> Expr:
        if not self.loop.moves(value.id):
            return self.vectors.call(for_lanes("ALL", value.type), value)
        if value.id not in self._vectors:
            self._vectors[value.id] = self.vectors.call(for_lanes("OF", value.type), *self._lanes[value.id])
        return self._vectors[value.id]

    def _halves(self, value: Expr) -> Halves:
        if not self.loop.moves(value.id):
            scalar = value.select(-1, 0) if value.type is Type.BOOL else value
            every = self.vectors.call(for_wide("ALL", value.type), scalar)
            return every, every
        if not is_wide(value):
            return widened(self.vectors, Vec.WIDE_I32, self.vector(value))
        if value.id not in self._wide:
            lanes, function = self._lanes[value.id], for_wide("OF", value.type)
            low, high = lanes[: LANES // 2], lanes[LANES // 2 :]
            self._wide[value.id] = self.vectors.call(function, *low), self.vectors.call(function, *high)
        return self._wide[value.id]

    def _lane(self, value: Expr, lane: int) -> Expr:
        if not self.loop.moves(value.id):
            return value
        if value.id in self._lanes:
            return self._lanes[value.id][lane]
        if is_wide(value):
            half, lane = divmod(lane, LANES // 2)
            function, vector = for_wide("LANE", value.type), self._wide[value.id][half]
        else:
            function, vector = for_lanes("LANE", value.type), self.vector(value)
        return function.scalar(self.graph, vector, lane, type=value.type, values=value.range)

    def _translate(self, value: Expr) -> None:
        graph, node = self.graph, value.node
        operands = [graph[operand] for operand in node.operands]
        if node.op is Op.INDEX:
            self._open_ragged_loop(value, *operands)
            return
        form = self._fold(value, *operands) if node.op in FOLDS else self._vector_form(value, operands)
        if isinstance(form, tuple):
            self._wide[value.id] = form
        elif form:
            self._vectors[value.id] = form.named(graph.labels[value.id]) if value.id in graph.labels else form
        else:
            self.lane_by_lane += 1
            each_lane = (tuple(self._lane(operand, lane).id for operand in operands) for lane in range(LANES))
            self._lanes[value.id] = [graph[graph.make(node.with_operands(lane))] for lane in each_lane]

    def _vector_form(self, value: Expr, operands: list[Expr]) -> Halves | Expr | None:
        op = _plain_op(value)
        if op is Op.INTRINSIC:
            return self._narrow_forms.of_intrinsic(value, operands)
        if any(map(is_wide, [value, *operands])):
            return self._wide_forms.of(op, value, operands)
        return self._narrow_forms.of_operation(op, value, operands)

    def _open_ragged_loop(self, counter: Expr, begin: Expr, end: Expr) -> None:
        """All lanes take as many turns as the longest needs. One that is done repeats its last, to no effect."""
        graph, call = self.graph, self.vectors.call
        lowest = int(counter.range.low)
        length = call(Vec.SUB_I32, call(Vec.MAX_I32, self.vector(begin), self.vector(end)), self.vector(begin))
        longest = Vec.LARGEST.scalar(graph, length, type=Type.INT, values=Range(0, MAX_SIZE))
        turn = graph.node(Op.INDEX, Type.INT, graph.convert(0), longest, number=counter.node.number).named("turn")
        stop = call(Vec.MAX_I32, self.vector(end), call(Vec.ALL_I32, lowest + 1))
        last = call(Vec.SUB_I32, stop, call(Vec.ALL_I32, 1))
        first = call(Vec.MIN_I32, self.vector(begin), last)
        steps = call(Vec.MIN_I32, call(Vec.ALL_I32, turn), call(Vec.SUB_I32, last, first))
        self._vectors[counter.id] = call(Vec.ADD_I32, first, steps)
        self._ragged[counter.id] = turn, call(Vec.LESS_I32, call(Vec.ALL_I32, turn), length)

    def _fold(self, fold: Expr, counter: Expr, initial: Expr, *terms: Expr) -> Halves | Expr:
        graph, op = self.graph, fold.node.op
        counter, is_active = self._ragged.get(counter.id) or (counter, None)
        if any(map(is_wide, [fold, initial, *terms])):
            halves = self._wide_forms.fold(fold, counter, initial, list(terms), is_active)
            return halves if is_wide(fold) else self.vectors.call(Vec.LOW_WORDS, *halves)
        vectors = list(map(self.vector, terms))
        if is_active:
            neutral = self.vector(graph.convert(-0.0, fold.type) if op is Op.FOLD_ADD else initial)
            vectors = [self.vectors.call(Vec.SELECT, is_active, vector, neutral) for vector in vectors]
        function = for_lanes(FOLDS[op].name, fold.type).value
        return graph.node(op, Type.WORD8, counter, self.vector(initial), *vectors, name=function, declared=ANY_WORD)

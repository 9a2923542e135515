"""Per-pixel IR to vectors of eight pixels. What has no vector form is computed lane by lane."""

from opspec.codegen.cpu.loop import Loop
from opspec.codegen.cpu.vector_functions import NAMESPACE, Vec
from opspec.codegen.cpu.vectors import LANES, Vectors, sources, verbatim
from opspec.codegen.emit.record import Record
from opspec.codegen.intrinsics import ANY_WORD, Intrinsic
from opspec.ir.expr import Expr
from opspec.ir.nodes import FOLDS, INT32, MAX_SIZE, ROUNDINGS, Node, NodeId, Op, Range, Type

_KINDS = {Type.BOOL: "BOOL", Type.INT: "I32", Type.F32: "F32"}
_SHARED_OPS = {Op.ADD, Op.SUB, Op.MUL, Op.NEG, Op.ABS, Op.MIN, Op.MAX, Op.LESS, Op.LESS_EQUAL, Op.EQUAL}
_INTEGER_OPS = {*_SHARED_OPS, Op.AND, Op.OR, Op.XOR, Op.NOT, Op.INSIDE}
_FLOAT_OPS = {*_SHARED_OPS, Op.DIV, Op.MAX_OR_NAN, Op.FRACTION, Op.SQRT, Op.FMA}
_INT16 = (-(2**15), 2**15 - 1)


def _for_lanes(operation: str, type: Type) -> Vec:
    return Vec[f"{operation}_{_KINDS[type]}"]


def fits_lane(value: Expr) -> bool:
    return value.type in _KINDS and (value.type is not Type.INT or value.range.within(*INT32))


def can_fold(loop: Loop, fold: Expr) -> bool:
    """Its terms must fit lanes. Only a sum from 0 may outgrow them."""
    counter, initial, *terms = (loop.graph[operand] for operand in fold.node.operands)
    if loop.moves(counter.id):
        bounds = [loop.graph[operand] for operand in counter.node.operands]
        low, high, _ = counter.range
        if not all(map(fits_lane, bounds)) or low > 0 or high - low >= MAX_SIZE:
            return False
    is_wide_sum = fold.node.op is Op.FOLD_ADD and fold.type is Type.INT and loop.graph.constant(initial.id) == 0
    return all(map(fits_lane, [initial, *terms])) and fold.type is not Type.BOOL and (fits_lane(fold) or is_wide_sum)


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


class Vectoriser:
    """`loaded` holds the vectors that stand behind LOADED nodes; `ready`, those of any other nodes."""

    def __init__(
        self, loop: Loop, vectors: Vectors, record: Record, loaded: list[Expr], ready: dict[NodeId, Expr]
    ) -> None:
        self.loop, self.graph, self.vectors, self.record, self.loaded = loop, loop.graph, vectors, record, loaded
        self._vectors = dict(ready)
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
            return self.vectors.call(_for_lanes("ALL", value.type), value)
        if value.id not in self._vectors:
            self._vectors[value.id] = self.vectors.call(_for_lanes("OF", value.type), *self._lanes[value.id])
        return self._vectors[value.id]

    def _lane(self, value: Expr, lane: int) -> Expr:
        if not self.loop.moves(value.id):
            return value
        if value.id in self._lanes:
            return self._lanes[value.id][lane]
        lane_of = _for_lanes("LANE", value.type)
        return lane_of.scalar(self.graph, self.vector(value), lane, type=value.type, values=value.range)

    def _translate(self, value: Expr) -> None:
        graph, node = self.graph, value.node
        operands = [graph[operand] for operand in node.operands]
        if node.op is Op.INDEX:
            self._open_ragged_loop(value, *operands)
        elif node.op in FOLDS:
            self._fold(value, *operands)
        elif vector := self._vector_form(value, operands):
            self._vectors[value.id] = vector.named(graph.labels[value.id]) if value.id in graph.labels else vector
        else:
            self.lane_by_lane += 1
            each_lane = (tuple(self._lane(operand, lane).id for operand in operands) for lane in range(LANES))
            self._lanes[value.id] = [graph[graph.make(node.with_operands(lane))] for lane in each_lane]

    def _vector_form(self, value: Expr, operands: list[Expr]) -> Expr | None:
        if value.node.op is Op.INTRINSIC:
            return self._of_intrinsic(value, operands)
        return self._of_operation(value, operands) if all(map(fits_lane, [value, *operands])) else None

    def _open_ragged_loop(self, counter: Expr, begin: Expr, end: Expr) -> None:
        """All lanes take as many turns as the longest needs. One that is done repeats its last, to no effect."""
        graph, call = self.graph, self.vectors.call
        lowest = int(counter.range.low)
        length = call(Vec.SUB_I32, self._call(Vec.MAX_I32, begin, end), self.vector(begin))
        longest = Vec.LARGEST.scalar(graph, length, type=Type.INT, values=Range(0, MAX_SIZE))
        turn = graph.node(Op.INDEX, Type.INT, graph.convert(0), longest, number=counter.node.number).named("turn")
        last = call(Vec.SUB_I32, self._call(Vec.MAX_I32, end, graph.convert(lowest + 1)), call(Vec.ALL_I32, 1))
        first = call(Vec.MIN_I32, self.vector(begin), last)
        steps = call(Vec.MIN_I32, call(Vec.ALL_I32, turn), call(Vec.SUB_I32, last, first))
        self._vectors[counter.id] = call(Vec.ADD_I32, first, steps)
        self._ragged[counter.id] = turn, call(Vec.LESS_I32, call(Vec.ALL_I32, turn), length)

    def _fold(self, fold: Expr, counter: Expr, initial: Expr, *terms: Expr) -> None:
        graph, op = self.graph, fold.node.op
        vectors = list(map(self.vector, terms))
        if counter.id in self._ragged:
            counter, is_active = self._ragged[counter.id]
            neutral = self.vector(graph.convert(-0.0, fold.type) if op is Op.FOLD_ADD else initial)
            vectors = [self.vectors.call(Vec.SELECT, is_active, vector, neutral) for vector in vectors]

        def folded(function: str, start: Expr) -> Expr:
            return graph.node(op, Type.WORD8, counter, start, *vectors, name=function, declared=ANY_WORD)

        if fits_lane(fold):
            self._vectors[fold.id] = folded(_for_lanes(FOLDS[op].name, fold.type).value, self.vector(initial))
            return
        zero = self.vector(graph.convert(0))
        halves = [folded(f"{Vec.ADD_WIDE}<{parity}>", zero) for parity in (0, 1)]
        sums = (
            Vec.LANE_I64.scalar(graph, halves[lane % 2], lane // 2, type=Type.INT, values=fold.range)
            for lane in range(LANES)
        )
        self._lanes[fold.id] = list(sums)

    def _call(self, function: Vec, *operands: Expr) -> Expr:
        return self.vectors.call(function, *map(self.vector, operands))

    def _of_intrinsic(self, value: Expr, operands: list[Expr]) -> Expr | None:
        name = value.node.name
        if name == Vec.LOADED:
            return self.loaded[operands[1].node.number]
        if name == Vec.ELEMENT:
            word, first, size = operands
            return self.vectors.from_fields(self.vectors.field(self.vector(word), first.node.number, size.node.number))
        if name == Vec.AS_READ:
            return self.vector(operands[0])
        if name == Vec.GATHER:
            pointer, start, offset = operands
            return self.vectors.call(Vec.GATHER, pointer, start, self.vector(offset))
        if name.startswith(NAMESPACE):
            return self._call(Vec(name), *operands)
        unrounded = rounded_float(value)
        return unrounded and self._rounded(Op.ROUND, unrounded)

    def _of_operation(self, value: Expr, operands: list[Expr]) -> Expr | None:
        node = value.node
        match node.op:
            case Op.SELECT:
                return self._call(Vec.SELECT, *operands)
            case Op.CAST:
                return self._cast(operands[0], node.type)
            case Op.PARAM | Op.PICK if node.type is not Type.BOOL:
                table = verbatim(self.graph, self.record.table(node))
                return self.vectors.call(Vec.LOOK_UP, table, self.vector(operands[0]))
            case Op.NARROW:
                dtype = node.name.upper()
                return self.vectors.call(Vec[f"FROM_{dtype}"], self._call(Vec[f"{dtype}_BITS"], *operands))
            case Op.BORDER if node.name == "replicate":
                return self._call(Vec.REPLICATE, *operands)
        if operands[0].type is Type.F32:
            return self._of_floats(node.op, operands)
        return self._of_integers(node.op, operands)

    def _cast(self, value: Expr, type: Type) -> Expr | None:
        if type is Type.BOOL or value.type is Type.F32:
            return None
        whole = self._call(Vec.NEG_I32, value) if value.type is Type.BOOL else self.vector(value)
        return self.vectors.call(Vec.TO_F32, whole) if type is Type.F32 else whole

    def _rounded(self, op: Op, value: Expr) -> Expr:
        vector = self.vector(value) if op is Op.ROUND else self._call(_for_lanes(op.name, Type.F32), value)
        fits = not value.range.nan and value.range.within(*INT32)
        return self.vectors.call(Vec.NEAREST if fits else Vec.NEAREST_SATURATED, vector)

    def _of_floats(self, op: Op, operands: list[Expr]) -> Expr | None:
        if op in ROUNDINGS:
            return self._rounded(op, operands[0])
        if op in (Op.MIN, Op.MAX):
            for value, limit in (operands, operands[::-1]):
                if not limit.range.nan and not limit.range.low <= 0 <= limit.range.high:  # so no -0 can meet a +0
                    return self._call(Vec.AT_MOST if op is Op.MIN else Vec.AT_LEAST, value, limit)
        return self._call(_for_lanes(op.name, Type.F32), *operands) if op in _FLOAT_OPS else None

    def _of_integers(self, op: Op, operands: list[Expr]) -> Expr | None:
        are_short = all(each.range.within(*_INT16) for each in operands)
        if op is Op.MUL and are_short and any(each.range.low >= 0 for each in operands):
            return self._call(Vec.DOT, *operands)  # one operand's upper halves are 0, so they add nothing
        if op is Op.ADD and (paired := self._two_products(*operands)):
            return paired
        if op in (Op.SHIFT_LEFT, Op.SHIFT_RIGHT) and operands[1].range.within(0, 31):
            return self._call(_for_lanes(op.name, Type.INT), *operands)
        if op is Op.INSIDE and operands[1].range.low < 0:
            return None
        return self._call(_for_lanes(op.name, Type.INT), *operands) if op in _INTEGER_OPS else None

    def _two_products(self, first: Expr, second: Expr) -> Expr | None:
        """One instruction weights and adds two elements, if one shuffle brings them side by side."""
        factors = [self._element_and_weight(product) for product in (first, second)]
        if factors[0] is None or factors[1] is None:
            return None
        (a, a_weight), (b, b_weight) = factors[0], factors[1]
        halves = (self.vectors.field(self.vector(element), 0, 2) for element in (a, b))
        pairs = [low + high for low, high in zip(*halves, strict=True)]
        if len(sources([byte for pair in pairs for byte in pair])) > 1:
            return None
        weights = (a_weight & 0xFFFF) + b_weight * 0x10000
        return self.vectors.call(Vec.DOT, self.vectors.from_fields(pairs), self.vector(weights))

    def _element_and_weight(self, product: Expr) -> tuple[Expr, Expr] | None:
        factors = [self.graph[operand] for operand in product.node.operands]
        if product.node.op is not Op.MUL or not all(factor.range.within(*_INT16) for factor in factors):
            return None
        weight, element = sorted(factors, key=lambda factor: self.loop.moves(factor.id))
        is_known = element.id in self._vectors and not self.loop.moves(weight.id)
        return (element, weight) if is_known else None

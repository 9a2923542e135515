"""An operator or a chain at one cell: buffers, the stages that fill them, and the checks on a call."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any

import numpy as np

from opspec.dtypes import Array, dtype_named, saturate
from opspec.errors import Code
from opspec.ir.expr import Builder, Expr, value_type
from opspec.ir.nodes import COLUMNS, MAX_SIZE, ROWS, Node, NodeId, Op, Range, Type
from opspec.ir.ranges import dtype_range
from opspec.layouts import is_batched, with_batch_axis

ANY_CHANNELS = 0  # as a count: as many as the first input has, which is known only at run time
FEWEST_OPEN_CHANNELS = 5  # fewer get code of their own
MOST_ROWS = 65_536  # of a param whose first axis has any length
BATCH, PLACE = "<batch>", "<place>"  # own the symbols for the number of samples, and for where a seed is used


class Role(Enum):
    INPUT = "input"
    OUTPUT = "output"
    WORKSPACE = "workspace"
    TAKEN = "taken"  # a view of another buffer


@dataclass(frozen=True)
class Buffer:
    """An image or a table. `values` bounds what it may hold; `follows_layout` says that `layout=` describes it."""

    name: str
    role: Role
    dtype: str
    channels: int
    height: NodeId
    width: NodeId
    values: Range
    follows_layout: bool = False
    is_table: bool = False

    @property
    def is_open(self) -> bool:
        """A stage then has one value for it, of the variable `Program.channel`."""
        return self.channels == ANY_CHANNELS

    def sized_as(self, other: "Buffer") -> "Buffer":
        return replace(self, height=other.height, width=other.width)

    def axes(self, layout: str) -> str:
        """An input's axes in a call with that layout."""
        return layout if self.follows_layout else with_batch_axis("HWC", is_batched(layout))


@dataclass(frozen=True)
class ParamSlot:
    """A run-time value that the caller gives. `bounds` limits what is given; `dtype` is what it is converted to."""

    name: str
    kind: str
    dtype: str
    shape: tuple[int, ...]
    bounds: Range
    default: object
    has_any_rows: bool = False  # then it is always in memory, and the first entry of `shape` is only an example

    @property
    def is_whole(self) -> bool:
        return self.kind in ("int", "bool", "seed")

    @property
    def rows_and_columns(self) -> tuple[int, int]:
        return math.prod(self.shape[:-1]), math.prod(self.shape[-1:])

    def elements(self, value: object) -> Array:
        """A valid value for one sample, as kernels see it."""
        given, dtype = np.asarray(value), dtype_named(self.dtype)
        held = saturate(given, dtype) if self.kind == "sample" else given.astype(dtype.numpy)
        shape = self.shape_of(value)
        return np.full(shape, held if held.size else 0, held.dtype).reshape(-1)

    def shape_of(self, value: object) -> tuple[int, ...]:
        if not self.has_any_rows:
            return self.shape
        given = np.shape(np.asarray(value))
        return (given[0] if len(given) == len(self.shape) or given == (0,) else 1, *self.shape[1:])

    def as_image(self, elements: Array) -> Array:
        """As its buffer holds it, where a row of zeros stands in for none."""
        rows = elements if elements.size else np.zeros(self.shape[1:], elements.dtype)
        return rows.reshape((-1, self.shape[-1], 1) if self.shape[1:] else (1, -1, 1))

    def converted(self, given: Expr) -> Expr:
        """A value of any type, brought inside the bounds and to the param's type."""
        graph, (low, high, _) = given.builder, self.bounds
        if self.kind == "bool":
            return given if given.type is Type.BOOL else ~given.equals(0)
        if self.kind in ("int", "seed"):
            return (graph.rounded(Op.ROUND, given) if given.type.is_float else given).clamp(low, high)
        if self.kind != "sample":
            return graph.convert(given, value_type(self.dtype)).clamp(low, high)
        is_bounded = given.range.within(low, high) and not given.range.nan
        return graph.stored(given if is_bounded else graph.convert(given, Type.F64).clamp(low, high), self.dtype)


@dataclass(frozen=True)
class Check:
    """A condition on sizes and params. Memory safety rests on an `essential` one, so it can never be skipped."""

    condition: NodeId
    code: Code
    message: str
    essential: bool = False


class Kind(Enum):
    MAP = "map"  # writes each position's values there
    SCAN = "scan"  # writes running sums along each row
    INTEGRAL = "integral"  # writes running sums along both axes
    RECURRENCE = "recurrence"  # as MAP, but a row goes in order, and may read what it has written
    SUM = "sum"  # adds each position's values to bins of its tile's row, which start at 0
    MAXIMUM = "maximum"  # likewise, keeping the largest


@dataclass(frozen=True)
class Band:
    """The first of two stages fills the table, of which the second reads its own position and `extra` rows below it.

    If all that it wants of those is each channel's minimum, or each one's maximum, that is the `extreme`.
    """

    table: str
    extra: NodeId
    extreme: Op | None


@dataclass(frozen=True)
class SharedLaunch:
    """As large as the largest of its stages, which write these buffers. In a sequence, each may read earlier ones."""

    height: NodeId
    width: NodeId
    written: tuple[str, ...]
    is_sequence: bool = False
    band: Band | None = None


@dataclass(frozen=True)
class Stage:
    """Work over the positions (`y`, `x`) of a rectangle. `stores` gives each buffer written a value per channel.

    It runs only for the samples in which `when` holds. Neighbouring stages with one `launch` share a kernel.
    """

    kind: Kind
    height: NodeId
    width: NodeId
    stores: Mapping[str, tuple[NodeId, ...]]
    bins: tuple[NodeId, ...] = ()
    tile: tuple[NodeId, ...] = ()
    when: NodeId | None = None
    launch: SharedLaunch | None = None
    follows_sizes: bool = False  # `when` picks the cheaper of two ways to the same result

    @property
    def values(self) -> list[NodeId]:
        """Everything that is computed per position."""
        return [*(value for values in self.stores.values() for value in values), *self.bins]

    @property
    def band(self) -> Band | None:
        return self.launch.band if self.launch else None

    @property
    def sizes(self) -> list[NodeId]:
        return [self.height, self.width, *self.tile]

    @property
    def uniforms(self) -> list[NodeId]:
        """Everything that decides where it runs."""
        return self.sizes + ([] if self.when is None else [self.when])

    def with_values(self, values: list[NodeId]) -> "Stage":
        remaining = iter(values)
        stores = {name: tuple(next(remaining) for _ in old) for name, old in self.stores.items()}
        return replace(self, stores=stores, bins=tuple(remaining))


@dataclass(frozen=True)
class StepUse:
    """What a pipeline gives one of its steps: options, each param's elements, and buffers. With no `spec`, a copy."""

    spec: str | None
    options: Mapping[str, bool | int | float | str]
    params: Mapping[str, tuple[NodeId, ...]]
    inputs: tuple[str, ...]
    results: tuple[str, ...]
    when: NodeId | None = None
    rows: Mapping[str, str] = field(default_factory=dict)  # the params that are the pipeline's own, of any length


@dataclass(frozen=True)
class Take:
    """Each sample sees the image of `source` at its own `index`."""

    source: str
    index: NodeId


@dataclass
class Program:
    graph: Builder = field(default_factory=Builder)
    buffers: dict[str, Buffer] = field(default_factory=dict)
    params: dict[str, ParamSlot] = field(default_factory=dict)
    stages: list[Stage] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    reports: dict[str, NodeId | tuple[NodeId, ...]] = field(default_factory=dict)
    image_sizes: list[tuple[NodeId, NodeId]] = field(default_factory=list)  # of each step, fused away or not
    outputs: list[str] = field(default_factory=list)  # the results, then the taps
    keys: tuple[str, ...] | None = None  # if a call returns them as a dict
    gives_tuple: bool = False
    steps: list[StepUse] = field(default_factory=list)
    results: list[str] = field(default_factory=list)  # the outputs, by the names that `steps` has for them
    trusted: NodeId | None = None  # the condition under which the oracle holds
    takes: dict[str, Take] = field(default_factory=dict)
    seeds: list[tuple[str, ...]] = field(default_factory=list)  # the arguments that each one depends on
    drawn: list[NodeId] = field(default_factory=list)  # steps' params that follow from draws, computed once a call
    settled: frozenset[str] = frozenset()  # params on a device, from which kernels complete their own records
    rooms: dict[NodeId, NodeId] = field(default_factory=dict)  # a bound for each size that depends on those
    traced: list[Any] = field(default_factory=list)  # each link's spec, as it is at this cell; only in a sketch
    dtypes_on_device: Mapping[str, str] = field(default_factory=dict)
    branch_depth: int = 0  # while a pipeline is lowered
    is_sketch: bool = False  # only the pixel types are wanted, so no semantics are run

    def __post_init__(self) -> None:
        self.y = self.graph.variable("y")
        self.x = self.graph.variable("x")
        self.channel = self.graph.variable("c")
        self.always = self.graph.convert(True)

    @property
    def channel_count(self) -> Expr:
        """Of every open buffer."""
        return self.graph.symbol(symbol_name(next(iter(self.buffers)), "channels"), FEWEST_OPEN_CHANNELS, MAX_SIZE)

    @property
    def knows_its_batch(self) -> bool:
        """Whether a sample's result may depend on its place or on other samples."""
        return bool(self.graph.lone_values.keys() - {symbol_name(BATCH, "size")})

    @property
    def batch_size(self) -> Expr:
        """Only for choosing between ways to the same result."""
        return self.batch_symbol(symbol_name(BATCH, "size"), 1, self.graph.convert(1))

    def batch_symbol(self, name: str, lowest: int, when_alone: Expr) -> Expr:
        self.graph.lone_values[name] = when_alone.id
        return self.graph.symbol(name, lowest, MAX_SIZE)

    def row_count(self, name: str) -> Expr:
        return self.graph.symbol(symbol_name(name, "rows"), 0, MOST_ROWS)

    def image_count(self, buffer: Buffer) -> Expr:
        """How many images `take` can choose from."""
        owner = buffer.name if buffer.role is Role.INPUT else BATCH
        return self.batch_symbol(symbol_name(owner, "count"), 1, self.graph.convert(1))

    def place(self, key: Expr) -> Expr:
        """The sample's place in the batch, or 0 if the key differs between samples."""
        arguments = tuple(sorted(set(self.arguments_of([key.id]))))
        if arguments not in self.seeds:
            self.seeds.append(arguments)
        return self.batch_symbol(symbol_name(PLACE, str(self.seeds.index(arguments))), 0, self.graph.convert(0))

    def is_open(self, stage: Stage) -> bool:
        names = {*stage.stores, *(load.name for load in self.loads(stage))}
        return any(self.buffers[name].is_open for name in names)

    def sources(self, stage: Stage) -> set[str]:
        """The buffers that it reads, and those that they are views of."""
        read = {load.name for load in self.loads(stage)}
        return read | {self.takes[name].source for name in read & self.takes.keys()}

    def new_image(self, dtype: str, channels: int, height: NodeId, width: NodeId) -> Buffer:
        name = f"<image{len(self.buffers)}>"
        self.buffers[name] = Buffer(name, Role.WORKSPACE, dtype, channels, height, width, dtype_range(dtype))
        self.image_sizes.append((height, width))
        return self.buffers[name]

    def with_role(self, role: Role) -> list[Buffer]:
        return [buffer for buffer in self.buffers.values() if buffer.role is role]

    def load(self, buffer: Buffer, row: Expr, column: Expr) -> tuple[Expr, ...]:
        """The pixel at a position that is in bounds."""
        type = value_type(buffer.dtype)
        if buffer.is_open:
            return (
                self.graph.node(Op.LOAD, type, row, column, self.channel, name=buffer.name, declared=buffer.values),
            )
        return tuple(
            self.graph.node(Op.LOAD, type, row, column, name=buffer.name, number=channel, declared=buffer.values)
            for channel in range(buffer.channels)
        )

    def loads(self, stage: Stage) -> list[Node]:
        return self.graph.find(stage.values, Op.LOAD)

    def is_own_position(self, load: Node) -> bool:
        return load.operands[:2] == (self.y.id, self.x.id)

    def is_pointwise(self, stage: Stage) -> bool:
        """Whether the stage reads each image only at the position that it writes."""
        images = (load for load in self.loads(stage) if load.name not in self.params)
        return stage.kind is Kind.MAP and all(map(self.is_own_position, images))

    def reads_images_in_place(self, stage: Stage) -> bool:
        """Like `is_pointwise`, but it may also look things up in tables."""
        images = (
            load for load in self.loads(stage) if load.name not in self.params and not self.buffers[load.name].is_table
        )
        return stage.kind is Kind.MAP and all(map(self.is_own_position, images))

    def uses_position(self, stage: Stage) -> bool:
        """Whether `y` or `x` is used for anything but a load at that very position."""
        own = {self.y.id, self.x.id}
        if own.intersection(stage.values):
            return True
        nodes = (self.graph.nodes[index] for index in self.graph.cone(stage.values))
        users = (node for node in nodes if own.intersection(node.operands))
        return not all(user.op is Op.LOAD and self.is_own_position(user) for user in users)

    def without_idle_borders(self, stage: Stage) -> Stage:
        """Drop the border rule from reads at the stage's own position, in buffers of the stage's own size.

        The centre of a window keeps it, or a tile could not share that read with the pixel whose neighbour it is.
        """
        own = {ROWS: (self.y.id, stage.height), COLUMNS: (self.x.id, stage.width)}
        for border in self.graph.find(stage.values, Op.BORDER):
            base, offset = self.graph.split_offset(border.operands[0])
            if offset and own.get(border.number) == (base, border.operands[1]):
                del own[border.number]

        def rule(_: NodeId, node: Node) -> NodeId | None:
            if node.op not in (Op.BORDER, Op.INSIDE) or node.operands != own.get(node.number):
                return None
            return node.operands[0] if node.op is Op.BORDER else self.graph.number(True, Type.BOOL)

        return stage.with_values(self.graph.rewrite(stage.values, rule))

    def arguments_of(self, roots: list[NodeId]) -> Iterator[str]:
        """The params, and the inputs by their size, that the roots depend on."""
        for node in self.graph.find(roots, Op.SYMBOL, Op.PARAM):
            owner, _, attribute = node.name.rpartition(":") if node.op is Op.SYMBOL else (node.name, "", "")
            if owner != BATCH and attribute not in ("channels", "rows"):
                yield owner

    def needed_on_host(self) -> set[str]:
        """The arguments that decide how much memory is touched, which therefore cannot be left to a kernel."""
        sizes = [size for stage in self.stages for size in stage.uniforms]
        sizes += [take.index for take in self.takes.values()]
        essential = [check.condition for check in self.checks if check.essential]
        return set(self.arguments_of(sizes + essential))


def symbol_name(owner: str, attribute: str) -> str:
    """The SYMBOL for something that the core knows about a buffer, such as its height."""
    return f"{owner}:{attribute}"

"""The Plan: an operator or a chain at one cell, as data for the core to run."""

from dataclasses import dataclass
from itertools import groupby
from threading import Lock

from opspec.codegen.emit.writer import KernelWriter
from opspec.codegen.kernel import Kernel, Variant
from opspec.codegen.memory import identifier
from opspec.ir.passes.stored import MOST_CHANNELS
from opspec.ir.program import Kind, Program, Role, Stage
from opspec.plan import scheduling


@dataclass(frozen=True)
class StagePlan:
    """One launch: what the core needs to know to choose its kernel. `stage` stands for all of its `parts`."""

    stage: Stage
    parts: tuple[Stage, ...]
    buffers: tuple[str, ...]
    arguments: frozenset[str]  # the params, and the inputs by their size, that it depends on
    is_pointwise: bool
    can_flatten: bool  # rows may be joined into one
    is_worth_tiling: bool
    is_settled: bool


class Plan:
    """The program holds the checks, sizes and buffers. Each stage's kernels are written on first use."""

    def __init__(self, name: str, program: Program) -> None:
        self.name, self.program = identifier(name), program
        self.keys, self.gives_tuple = program.keys, program.gives_tuple  # the core reads these
        from_images = _made_from_images(program)
        launches = groupby(program.stages, key=lambda stage: stage.launch or id(stage))
        self.stages = [_plan_stage(program, tuple(parts), from_images) for _, parts in launches]
        self.inputs = [buffer.name for buffer in program.with_role(Role.INPUT) if buffer.name not in program.params]
        self.reports = {
            name: list(each) if isinstance(each, tuple) else [each] for name, each in program.reports.items()
        }
        self.kernels: dict[tuple[int, Variant], Kernel] = {}  # those written so far
        self._lock = Lock()

    @property
    def keeps_size(self) -> bool:
        """Whether every stage is pointwise on the first input's rectangle, which may then be empty."""
        source = self.program.with_role(Role.INPUT)[0]
        return all(each.is_pointwise and each.stage.sizes == [source.height, source.width] for each in self.stages)

    @property
    def works_in_place(self) -> bool:
        """Only one stage touches images, and it reads each pixel only where it writes it."""
        *earlier, last = self.stages
        program, given = self.program, {*self.inputs, *self.program.outputs}
        is_plain = not program.takes and not program.is_open(last.stage) and len(last.parts) == 1
        has_tables_alone = all(given.isdisjoint(each.buffers) for each in earlier)
        return is_plain and has_tables_alone and program.reads_images_in_place(last.stage)

    def kernel(self, number: int, variant: Variant) -> Kernel:
        with self._lock:
            if (number, variant) not in self.kernels:
                self.kernels[number, variant] = self._write(number, variant)
            return self.kernels[number, variant]

    def describe(self, number: int) -> str:
        def listed(names: list[str]) -> str:
            buffers = (self.program.buffers[name] for name in names)
            return ", ".join(f"{b.name.strip('<>')} {b.dtype}x{b.channels}" for b in buffers) or "nothing"

        planned = self.stages[number]
        written = list(planned.stage.stores)
        read = [name for name in planned.buffers if name not in written]
        return f"{planned.stage.kind.value} {listed(read)} -> {listed(written)}"

    def _write(self, number: int, variant: Variant) -> Kernel:
        planned = self.stages[number]
        writer = KernelWriter(self.program, planned.parts[0], variant, planned.buffers, tuple(planned.stage.stores))
        schedule, launch = scheduling.write_parts(writer, planned.parts)
        marks = {variant.addressing.value: True, "planar": variant.planar, "per_sample": variant.per_sample}
        traits = [trait for trait, holds in marks.items() if holds]
        title = f"{self.name}, kernel {number + 1} of {len(self.stages)} ({', '.join(traits)}): {self.describe(number)}"
        return writer.finish(title, "_".join([self.name, *traits, str(number + 1)]), schedule, launch)


def _made_from_images(program: Program) -> set[str]:
    """The buffers whose contents depend on pixels, unlike a table of weights."""
    found = {buffer.name for buffer in program.with_role(Role.INPUT)} - set(program.params) | set(program.takes)
    for stage in program.stages:
        if any(load.name in found for load in program.loads(stage)):
            found.update(stage.stores)
    return found


def _plan_stage(program: Program, parts: tuple[Stage, ...], from_images: set[str]) -> StagePlan:
    stage = parts[0]
    if stage.launch:
        stores = {name: values for part in parts for name, values in part.stores.items()}
        stage = Stage(Kind.MAP, stage.launch.height, stage.launch.width, stores, when=stage.when)
    read = {load.name for load in program.loads(stage)}
    taken = read & program.takes.keys()
    indices = [program.takes[name].index for name in taken]
    arguments = frozenset(program.arguments_of([*stage.values, *stage.uniforms, *indices])) | taken
    settled = arguments & program.settled
    buffers = (*(name for name in program.buffers if name in (read | settled) - stage.stores.keys()), *stage.stores)
    is_pointwise = len(parts) == 1 and program.is_pointwise(stage)
    has_fixed_size = program.graph.constant(stage.width) is not None
    is_table = all(program.buffers[name].is_table for name in stage.stores)
    writes_output = any(program.buffers[name].role is Role.OUTPUT for name in stage.stores)
    is_small_table = (has_fixed_size and is_table) or (from_images.isdisjoint(buffers) and not writes_output)
    has_short_pixels = all(0 < program.buffers[name].channels <= MOST_CHANNELS for name in buffers)
    return StagePlan(
        stage=stage,
        parts=parts,
        buffers=buffers,
        arguments=arguments,
        is_pointwise=is_pointwise,
        can_flatten=is_pointwise and not program.uses_position(stage) and program.rooms.keys().isdisjoint(stage.sizes),
        is_worth_tiling=stage.kind not in (Kind.SCAN, Kind.RECURRENCE) and not is_small_table and has_short_pixels,
        is_settled=bool(settled),
    )

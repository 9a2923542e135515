"""The Plan: an operator or a chain at one cell, as data for the core to run."""

from dataclasses import dataclass
from threading import Lock

from opspec.codegen.emit.writer import KernelWriter, buffers_of
from opspec.codegen.kernel import Kernel, Variant
from opspec.codegen.memory import identifier
from opspec.ir.program import Kind, Program, Role, Stage
from opspec.plan import scheduling


@dataclass(frozen=True)
class StagePlan:
    """What the core needs to know to choose one of a stage's kernels."""

    stage: Stage
    buffers: tuple[str, ...]
    arguments: frozenset[str]  # the params, and the inputs by their size, that it depends on
    is_pointwise: bool
    can_flatten: bool  # rows may be joined into one
    is_worth_tiling: bool


class Plan:
    """The program holds the checks, sizes and buffers. Each stage's kernels are written on first use."""

    def __init__(self, name: str, program: Program) -> None:
        self.name, self.program = identifier(name), program
        from_images = _made_from_images(program)
        self.stages = [_plan_stage(program, stage, from_images) for stage in program.stages]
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
        return len(self.stages) == 1 and self.stages[0].is_pointwise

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
        stage = self.stages[number].stage
        writer = KernelWriter(self.program, stage, variant)
        schedule = scheduling.choose(writer)
        launch = scheduling.write(writer, schedule)
        marks = {variant.addressing.value: True, "planar": variant.planar, "per_sample": variant.per_sample}
        traits = [trait for trait, holds in marks.items() if holds]
        title = f"{self.name}, kernel {number + 1} of {len(self.stages)} ({', '.join(traits)}): {self.describe(number)}"
        return writer.finish(title, "_".join([self.name, *traits, str(number + 1)]), schedule, launch)


def _made_from_images(program: Program) -> set[str]:
    """The buffers whose contents depend on pixels, unlike a table of weights."""
    found = {buffer.name for buffer in program.with_role(Role.INPUT)} - set(program.params)
    for stage in program.stages:
        if any(load.name in found for load in program.loads(stage)):
            found.update(stage.stores)
    return found


def _plan_stage(program: Program, stage: Stage, from_images: set[str]) -> StagePlan:
    buffers = tuple(buffers_of(program, stage))
    is_pointwise = program.is_pointwise(stage)
    is_small_table = program.graph.constant(stage.width) is not None or from_images.isdisjoint(buffers)
    writes_output = any(program.buffers[name].role is Role.OUTPUT for name in stage.stores)
    return StagePlan(
        stage=stage,
        buffers=buffers,
        arguments=frozenset(program.arguments_of([*stage.values, *stage.sizes])),
        is_pointwise=is_pointwise,
        can_flatten=is_pointwise and not program.uses_position(stage),
        is_worth_tiling=stage.kind is not Kind.SCAN and (writes_output or not is_small_table),
    )

"""How to compute it: samples arranged into calls, in each layout, view and form of batch."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

from opspec.cases.configuration import Configuration
from opspec.gate.samples import Sample, Samples
from opspec.layouts import is_batched, is_planar, with_batch_axis


class Form(StrEnum):
    PLAIN = "plain"  # one image, or a batch that shares its params
    LIST = "list"  # images of several sizes, each with its own params
    PER_SAMPLE = "per-sample"  # one batch, with params for each sample
    ONE_FRAME = "one-frame"  # the first sample's images serve every sample's params
    IN_MEMORY = "in-memory"  # per-sample params that the kernel reads itself


@dataclass(frozen=True)
class Trial:
    samples: tuple[Sample, ...]
    layout: str
    view: str
    form: Form = Form.PLAIN
    out_layout: str | None = None
    allocates: bool = False

    def __str__(self) -> str:
        layouts = self.layout + (f" to {self.out_layout}" if self.out_layout else "")
        call = "allocating call" if self.allocates else "`into`"
        return f"{layouts}, {self.view} view, {self.form} form, {len(self.samples)} sample(s), {call}"

    @property
    def configuration(self) -> Configuration:
        return self.samples[0].configuration

    @property
    def changes_layout(self) -> bool:
        return is_planar(self.layout) or self.out_layout is not None


def plan_trials(samples: Samples, number: int, with_batch_forms: bool) -> Iterator[Trial]:
    """`number` rotates what cannot be afforded on every configuration: each extra view is another kernel to build."""
    configuration = samples.configuration
    layouts = configuration.layouts
    rotated = layouts[number % len(layouts)]
    if not configuration.has_default_options:
        view = ("pitched", "offset", "pitched", "strided")[number // 2 % 4]
        yield from (_single(sample, rotated, view) for sample in samples.all)
        return
    for layout in layouts:
        batch = samples.batch if is_batched(layout) else samples.batch[:1]
        yield Trial(tuple(batch), layout, "pitched")
    for layout in _one_per_pixel_order(layouts):
        views = ["pitched"]
        if with_batch_forms or is_planar(layout) == is_planar(rotated):
            views += ["offset", "packed"]
        yield from (_single(sample, layout, view) for view in views for sample in (*samples.batch, *samples.edges))
    yield from (_single(sample, rotated, "strided") for sample in (*samples.batch, *samples.edges[:4]))
    yield from (_single(sample, rotated, "pitched") for sample in (*samples.varied, *samples.probes))
    yield replace(_single(samples.batch[0], rotated, "packed"), allocates=True)
    if is_batched(rotated):
        yield from (Trial(tuple(samples.batch), rotated, view) for view in ("packed", "offset", "strided"))
    if with_batch_forms:
        yield from _batch_forms(samples, layouts)


def _single(sample: Sample, layout: str, view: str) -> Trial:
    return Trial((sample,), layout, view)


def _one_per_pixel_order(layouts: list[str]) -> list[str]:
    """The last interleaved layout and the last planar one."""
    return list({is_planar(layout): layout for layout in layouts}.values())


def _shapes(sample: Sample) -> list[tuple[int, ...]]:
    return [image.shape for image in sample.images]


def _batch_forms(samples: Samples, layouts: list[str]) -> Iterator[Trial]:
    configuration = samples.configuration
    first = samples.batch[0]
    for layout in _one_per_pixel_order(layouts[::-1]):
        other = with_batch_axis("HWC" if is_planar(layout) else "CHW", is_batched(layout))
        yield replace(_single(first, layout, "pitched"), out_layout=other)
    if configuration.spec.definition.support.varshape:
        listed = (first, *samples.edges[::2], first)
        yield Trial(listed, with_batch_axis(layouts[0], False), "pitched", Form.LIST)
        yield Trial(listed, with_batch_axis(layouts[-1], False), "packed", Form.LIST, allocates=True)
    varied = [sample for sample in samples.varied if _shapes(sample) == _shapes(first)]
    if configuration.program.params and varied:
        if batched := next(filter(is_batched, layouts), None):
            yield Trial((first, *varied), batched, "pitched", Form.PER_SAMPLE)
            yield Trial((first, *varied), batched, "pitched", Form.IN_MEMORY)
        if single := next((layout for layout in layouts if not is_batched(layout)), None):
            shared = (replace(sample, name=f"{sample.name}-on-one-frame", images=first.images) for sample in varied)
            yield Trial((first, *shared), single, "pitched", Form.ONE_FRAME)

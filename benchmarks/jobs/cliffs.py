"""The jobs of `cliffs.py`: one step away from the scoreboard's, in an option, a spelling or a chain."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from jobs.spellings import SPELLINGS, spec_text
from opspec import ops
from opspec.cases.benchmarks import bench_cases
from opspec.cases.long_runs import sampled_values
from opspec.spec.project import catalogue, spec_files

FULL_HD = (1080, 1920, 3)
PARTNERS = {"gaussian_blur": {}, "resize": {"height": 720, "width": 1280}}
OTHER_WINDOWS: list[tuple[str, dict[str, Any]]] = [
    *(("gaussian_blur", {"ksize": ksize}) for ksize in (3, 7, 9, 21)),
    *(("box_blur", {"ksize": ksize}) for ksize in (7, 15, 51)),
    *(("erode", {"ksize": ksize}) for ksize in (3, 11)),
    *(("median_blur", {"ksize": ksize}) for ksize in (3, 5)),
    ("bilateral_filter", {"ksize": 5, "sigma_color": 30, "sigma_space": 2}),
    ("morphology", {"ksize": 15, "operation": "dilate", "shape": "ellipse"}),
]
BESIDE_OTHER_WINDOWS = {"adjust_gamma", "bgr_to_gray", "flip", "invert", "normalize"}


@dataclass(frozen=True)
class Call:
    """`operator` is a name in the catalogue, or a spec's file."""

    operator: str | Path
    arguments: dict[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return Path(self.operator).stem


@dataclass(frozen=True)
class Job:
    """`calls` are fused. They are timed beside the `rival` calls in turn or, without any, beside a library."""

    title: str
    calls: tuple[Call, ...]
    rival: tuple[Call, ...] = ()
    shape: tuple[int, int, int] = FULL_HD
    images: int = 32


def usual_calls() -> Iterator[tuple[Call, tuple[int, int, int], list[tuple[str, Any]]]]:
    """Each operator of one input with its first uint8 bench job's arguments and shape, and its option values."""
    for path in spec_files(catalogue().specs):
        (spec,) = getattr(ops, path.stem).specs
        case = next((each for each in bench_cases(spec) if each.dtype == "uint8"), None)
        if case and len(spec.definition.inputs) == 1 and not spec.definition.outputs:
            arguments = {name: value for name, value in case.arguments.items() if "layout" not in name}
            values = [
                (name, each) for name, option in spec.definition.options.items() for each in sampled_values(option)
            ]
            yield Call(path.stem, arguments), (*case.sizes[0], case.channels), values


def options(folder: Path) -> Iterator[Job]:
    for call, shape, values in usual_calls():
        changes = [{name: value} for name, value in values if call.arguments[name] != value]
        for change in [{}, *changes]:
            title = " ".join([call.name, *(f"{name}={value}" for name, value in change.items())])
            yield Job(title, (Call(call.operator, call.arguments | change),), shape=shape)


def sizes(folder: Path) -> Iterator[Job]:
    def resized(name: str, interpolation: str, shape: tuple[int, int, int], to: tuple[int, int], images: int) -> Job:
        call = Call(name, {"interpolation": interpolation, "height": to[0], "width": to[1]})
        title = f"{name} {interpolation}, {shape[0]}x{shape[1]} to {to[0]}x{to[1]}"
        return Job(title, (call,), shape=shape, images=images)

    for size in ((540, 960), (400, 700), (224, 224), (32, 32)):
        yield resized("resize", "area", FULL_HD, size, 32)
    for interpolation in ("linear", "cubic"):
        yield resized("resize", interpolation, FULL_HD, (2160, 3840), 32)
        yield resized("resize_antialias", interpolation, FULL_HD, (720, 1280), 32)
        yield resized("resize_antialias", interpolation, FULL_HD, (224, 224), 32)
        yield resized("resize_antialias", interpolation, (375, 500, 3), (256, 341), 256)
        yield resized("resize_antialias", interpolation, (3000, 4000, 3), (384, 512), 8)
    for shape, ksize in product(("ellipse", "cross"), (7, 15, 35)):
        call = Call("morphology", {"operation": "dilate", "shape": shape, "ksize": ksize})
        yield Job(f"morphology dilate, {shape} of {ksize}", (call,))


def user_specs(folder: Path) -> Iterator[Job]:
    for path in sorted(Path(__file__).with_name("user_specs").glob("*.yaml")):
        yield Job(path.stem, (Call(path),))


def spellings(folder: Path) -> Iterator[Job]:
    for number, each in enumerate(SPELLINGS):
        usual, other = folder / f"usual_{number}.yaml", folder / f"other_{number}.yaml"
        usual.write_text(spec_text(each.usual, each.border))
        other.write_text(spec_text(each.other))
        yield Job(each.title, (Call(other),), (Call(usual),))


def pairs(folder: Path) -> Iterator[Job]:
    """Every operator before and after a stencil, and before a resize."""
    blur, resize = (Call(name, arguments) for name, arguments in PARTNERS.items())
    for call, shape, _ in usual_calls():
        for calls in ((call, blur), (blur, call), (call, resize)):
            yield Job(", then ".join(each.name for each in calls), calls, calls, shape)


def window_pairs(folder: Path) -> Iterator[Job]:
    """An operator of each kind before and after a window of each schedule."""
    steps = [call for call, _, _ in usual_calls() if call.name in BESIDE_OTHER_WINDOWS]
    for step, (name, arguments) in product(steps, OTHER_WINDOWS):
        window, title = Call(name, arguments), f"{name} {arguments['ksize']}"
        yield Job(f"{step.name}, then {title}", (step, window), (step, window))
        yield Job(f"{title}, then {step.name}", (window, step), (window, step))


GROUPS = {
    "options": options,
    "sizes": sizes,
    "user-specs": user_specs,
    "spellings": spellings,
    "pairs": pairs,
    "window-pairs": window_pairs,
}

"""One real call of an operator, chosen to show what it does."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ConfigDict

from opspec import InvalidArgument, Operator
from opspec.cases.benchmarks import bench_cases
from opspec.cases.configuration import Configuration
from opspec.cases.one_output import outputs_in
from opspec.dtypes import Array
from opspec.layouts import arrange, interleave, is_batched, is_planar
from opspec.spec.fields import ANY
from opspec.spec.matrix import default_options, pixel_types
from opspec.spec.model import Spec

from .scenes import SCENES, converted, resized
from .views import View, view

STAGINGS = Path(__file__).with_name("pictures.yaml")


class Staging(BaseModel):
    """An entry of pictures.yaml, which explains the keys."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    scenes: dict[str, str] = {}
    args: dict[str, Any] | None = None
    planes: dict[str, tuple[str, ...]] = {}


@dataclass(frozen=True)
class Panel:
    name: str
    array: Array
    view: View


@dataclass(frozen=True)
class Demonstration:
    """The last panels are the results."""

    spec: Spec
    call: str
    panels: list[Panel]


def stagings() -> dict[str, Staging]:
    return {name: Staging(**entry) for name, entry in yaml.safe_load(STAGINGS.read_text("utf-8")).items()}


def demonstrate(spec: Spec) -> Demonstration:
    """With no entry, a call that the small photo does not suit falls back on a bench case, which the gate demands."""
    definition, entry = spec.definition, stagings().get(spec.name)
    staging = entry or Staging()
    first_job = definition.bench[0].args if definition.bench else {}
    try:
        return _run(spec, staging, first_job if staging.args is None else staging.args)
    except InvalidArgument as error:
        cases = [] if entry else bench_cases(spec)
        if not cases:
            error.add_note(f"{spec.name} needs a `bench` job, or an entry in {STAGINGS.name}, that it accepts")
            raise
    case = cases[0]
    arguments = {name: value for name, value in case.arguments.items() if name in definition.arguments}
    return _run(spec, staging, arguments, case.sizes, (case.dtype, case.channels))


def _run(
    spec: Spec,
    staging: Staging,
    arguments: dict[str, Any],
    sizes: list[tuple[int, int]] | None = None,
    pixel: tuple[str, int] | None = None,
) -> Demonstration:
    definition, operator = spec.definition, Operator.of(spec)
    is_bgr = definition.channel_order == "bgr"
    names = {name: "cat" if index else "photo" for index, name in enumerate(definition.inputs)} | staging.scenes
    arrays = {name: SCENES[scene]() for name, scene in names.items()}
    params = {name: arrays[name] for name in names if name in definition.params}

    pixel = pixel or _nearest_pixel_type(spec, arrays[spec.first_input].shape[2])
    for index, (name, own) in enumerate(operator.input_types(*pixel, **arguments, **params).items()):
        scene = resized(arrays[name], *sizes[index]) if sizes else arrays[name]
        keeps_its_type = name in staging.scenes and definition.inputs[name].dtype == ANY
        arrays[name] = scene if keeps_its_type else converted(scene, *own, is_bgr)
    options = {name: arguments.get(name, value) for name, value in default_options(definition).items()}
    results = _evaluate(operator, Configuration(spec, options, *pixel), arrays, arguments | params)
    arrays |= results
    names |= {name: name for name in results}

    words = [names[name] for name in definition.inputs]
    words += [f"{name}={value!r}" for name, value in arguments.items()]
    words += [f"{name}={names[name]}" for name in params]
    panels = [Panel(names[key], each, view(each, is_bgr, staging.planes.get(key, ()))) for key, each in arrays.items()]
    return Demonstration(spec, f"{', '.join(results)} = {spec.stem}({', '.join(words)})", panels)


def _evaluate(
    operator: Operator, cell: Configuration, arrays: dict[str, Array], arguments: dict[str, Any]
) -> dict[str, Array]:
    """HWC in and out, through a layout that the operator takes. The evaluator has the kernels' bits."""
    layout = min(cell.layouts, key=lambda layout: (is_planar(layout), is_batched(layout)))
    images = []
    for name, buffer in zip(operator.input_names, cell.inputs, strict=True):
        image = arrays[name][None] if is_batched(layout) else arrays[name]
        images.append(arrange(image, layout) if buffer.follows_layout else image)
    returned = operator(*images, **arguments, layout=layout, backend="numpy")
    results = [interleave(each, layout) for each in outputs_in(returned)]
    names = returned if isinstance(returned, dict) else operator.output_names or ["out"]
    return {name: each[0] if is_batched(layout) else each for name, each in zip(names, results, strict=False)}


def _nearest_pixel_type(spec: Spec, channels: int) -> tuple[str, int]:
    def distance(pixel: tuple[str, int]) -> tuple[bool, bool, int]:
        return pixel[0] != "uint8", pixel[1] < channels, abs(pixel[1] - channels)

    return min(pixel_types(spec.definition.support), key=distance)

"""Calls that each break one rule, with the code that must refuse them. They are plain data, saved as JSON."""

from collections.abc import Iterator
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from opspec.api.operators import Operator
from opspec.cases.arguments import Draw, Sampler
from opspec.cases.configuration import Configuration, configurations
from opspec.cases.long_runs import is_sampled, long_runs
from opspec.cases.one_output import OneOutput
from opspec.dtypes import Array, dtype_named
from opspec.errors import Code, InvalidArgument
from opspec.layouts import with_batch_axis
from opspec.spec.fields import ANY
from opspec.spec.matrix import complement
from opspec.spec.model import Param, Spec

Json: TypeAlias = dict[str, Any]
_SIZE = 6, 8
_LARGE_SIZE, _OTHER_CHANNELS = (3000, 4000), (3, 4, 300)
_POISON = 0x5A


def negatives(spec: Spec) -> Json:
    """`valid` is a call that must be accepted; each of `cases` replaces some of its keys."""
    runs = long_runs(spec.definition)
    everything = [each for each in configurations(spec) if is_sampled(each, runs)]
    for configuration in (each for each in everything if not each.is_refused):
        draw = Sampler(configuration, np.random.default_rng(0)).valid(_SIZE, typical=True)
        if draw:
            valid = _call(configuration, draw)
            kinds = (_matrix, _inputs, _outputs, _arguments)
            cases = [case for kind in kinds for case in kind(configuration, draw, valid)]
            return {"operator": spec.name, "valid": valid, "cases": [*cases, *_requires(everything)]}
    return {"operator": spec.name, "valid": None, "cases": []}


def valid_outputs(spec: Spec, valid: Json) -> list[tuple[Json, str]]:
    """The arrays that the valid call gives, each with its axes."""
    results = Operator.of(spec).check(*map(_array, valid["images"]), **valid["arguments"], backend="numpy").results
    return [({"dtype": each.buffer.dtype, "shape": list(each.shapes[0])}, each.axes) for each in results]


def outcome(operator: Operator, call: Json) -> str:
    """Make the call, and give the code that refused it, or say what happened instead."""
    images = [_array(image) for image in call["images"]]
    arguments = {name: float("nan") if value == "NaN" else value for name, value in call["arguments"].items()}
    dst = None
    if form := call.get("dst"):
        dst = _overlapping(images[0], form) if form.get("overlaps") else _array(form)
    run = operator if dst is None else partial(OneOutput(operator).into, dst)
    try:
        result = run(*images, backend="numpy", **arguments)
    except InvalidArgument as error:
        is_untouched = dst is None or bool((np.ascontiguousarray(dst).view(np.uint8) == _POISON).all())
        return str(error.code) if is_untouched else "refused after writing"
    return "accepted" if result is not None else "returned nothing"


def _array(form: Json) -> Any:
    dtype = dtype_named(form["dtype"])
    shape = tuple(form["shape"])
    # Room behind the array lets an overlapping output start inside it.
    room = max(int(np.prod(shape)), form.get("room", 0)) * dtype.size + 16
    strides = (0,) * len(shape) if form.get("broadcast") else None
    array = np.ndarray(shape, dtype.numpy, np.full(room, _POISON, np.uint8), strides=strides)
    array.flags.writeable = not form.get("read_only")
    return [array] if form.get("list") else array


def _overlapping(image: Array, form: Json) -> Array:
    return np.ndarray(form["shape"], dtype_named(form["dtype"]).numpy, image.base, offset=image.itemsize)


def _image(dtype: str, channels: int, size: tuple[int, int], layout: str) -> Json:
    sizes = {"N": 2, "H": size[0], "W": size[1], "C": channels}
    return {"dtype": dtype, "shape": [sizes[axis] for axis in layout]}


def _call(configuration: Configuration, draw: Draw, layout: str | None = None) -> Json:
    layout = layout or configuration.layouts[0]
    images = [
        _image(buffer.dtype, buffer.channels, size, buffer.axes(layout))
        for buffer, size in zip(configuration.inputs, draw.sizes, strict=True)
    ]
    return {"images": images, "arguments": {**configuration.options, **draw.params, "layout": layout}}


def _case(name: str, code: Code, **changes: Any) -> Json:
    return {"name": name, "code": str(code), **changes}


def _with_image(valid: Json, index: int, image: Json) -> list[Json]:
    return [image if place == index else each for place, each in enumerate(valid["images"])]


def _matrix(configuration: Configuration, draw: Draw, valid: Json) -> Iterator[Json]:
    support = configuration.spec.definition.support
    for cell, code in complement(support):
        call = _call(configuration, draw, cell.layout)
        images = _with_image(call, 0, _image(cell.dtype, cell.channels, draw.sizes[0], cell.layout))
        changed = {} if call["arguments"] == valid["arguments"] else {"arguments": call["arguments"]}
        yield _case(f"cell {cell}", code, images=images, **changed)
    for rank in (1, 5):
        images = _with_image(valid, 0, {"dtype": configuration.dtype, "shape": [2] * rank})
        yield _case(f"rank {rank}", Code.BAD_RANK, images=images)
    yield _case("unknown layout", Code.UNSUPPORTED_LAYOUT, arguments=valid["arguments"] | {"layout": "WHC"})
    if not support.varshape:
        single = _call(configuration, draw, with_batch_axis(configuration.layouts[0], False))
        images = _with_image(single, 0, single["images"][0] | {"list": True})
        yield _case("a list", Code.UNSUPPORTED_VARSHAPE, images=images)


def _grown(image: Json, place: int) -> Json:
    """One larger along an axis."""
    shape = list(image["shape"])
    shape[place] += 1
    return image | {"shape": shape}


def _other_dtype(dtype: str) -> str:
    return "int32" if dtype == "float32" else "float32"


def _inputs(configuration: Configuration, draw: Draw, valid: Json) -> Iterator[Json]:
    yield _case("an image is missing", Code.MISSING_ARGUMENT, images=valid["images"][:-1])
    layout = valid["arguments"]["layout"]
    for index, (name, declared) in list(enumerate(configuration.spec.definition.inputs.items()))[1:]:
        image, buffer = valid["images"][index], configuration.inputs[index]
        retyped = image | {"dtype": _other_dtype(buffer.dtype)}
        if declared.dtype != ANY:
            yield _case(f"{name}: dtype", Code.INPUT_MISMATCH, images=_with_image(valid, index, retyped))
        for place, axis in enumerate(buffer.axes(layout)):
            is_free = {"N": bool(configuration.program.takes), "C": declared.channels == ANY}.get(
                axis, declared.size == ANY
            )
            if not is_free:
                code = Code.BATCH_MISMATCH if axis == "N" else Code.INPUT_MISMATCH
                yield _case(f"{name}: axis {axis}", code, images=_with_image(valid, index, _grown(image, place)))


def _outputs(configuration: Configuration, draw: Draw, valid: Json) -> Iterator[Json]:
    dst, axes = valid_outputs(configuration.spec, valid)[0]
    shape = dst["shape"]
    yield _case("dst: dtype", Code.OUTPUT_MISMATCH, dst=dst | {"dtype": _other_dtype(dst["dtype"])})
    for place, axis in enumerate(axes):
        yield _case(f"dst: axis {axis}", Code.OUTPUT_MISMATCH, dst=_grown(dst, place))
    yield _case("dst: read-only", Code.OUTPUT_READ_ONLY, dst=dst | {"read_only": True})
    if np.prod(shape) > 1:
        yield _case("dst: broadcast", Code.OUTPUT_OVERLAP, dst=dst | {"broadcast": True})
    roomy = _with_image(valid, 0, valid["images"][0] | {"room": 4 * int(np.prod(shape))})
    yield _case("dst: overlaps the input", Code.OUTPUT_OVERLAP, images=roomy, dst=dst | {"overlaps": True})


def _arguments(configuration: Configuration, draw: Draw, valid: Json) -> Iterator[Json]:
    definition, arguments = configuration.spec.definition, valid["arguments"]
    yield _case("unknown keyword", Code.UNKNOWN_ARGUMENT, arguments=arguments | {"no such keyword": 1})
    for name in definition.options:
        yield _case(f"{name}: unknown value", Code.BAD_OPTION, arguments=arguments | {name: "no such value"})
    for name, declared in definition.arguments.items():
        if declared.default is None:
            others = {key: value for key, value in arguments.items() if key != name}
            yield _case(f"{name}: missing", Code.MISSING_ARGUMENT, arguments=others)
    for name, param in definition.params.items():
        for word, code, value in _bad_values(param, draw.params[name]):
            yield _case(f"{name}: {word}", code, arguments=arguments | {name: value})


def _bad_values(param: Param, good: Any) -> Iterator[tuple[str, Code, Any]]:
    yield "text", Code.PARAM_TYPE, "text"
    yield "NaN", Code.PARAM_RANGE, "NaN"
    yield "shape", Code.PARAM_SHAPE, [[[good]]]
    if param.type in ("int", "bool", "seed"):
        yield "a fraction", Code.PARAM_TYPE, 0.5
    for word, bound, side in (("below min", param.min, -1), ("above max", param.max, 1)):
        if bound is not None:
            step = 1 if param.type == "int" else max(abs(bound), 1) / 1024
            yield word, Code.PARAM_RANGE, bound + side * step


def _requires(everything: list[Configuration]) -> Iterator[Json]:
    """Some lines can only be broken at certain dtypes or options, so look until each has a case."""
    wanted = {check.message for check in everything[0].program.checks if check.code is Code.REQUIRES}
    for configuration in everything:
        graph = configuration.program.graph
        for index, check in enumerate(configuration.program.checks):
            if check.message not in wanted or graph.constant(check.condition) == 1:
                continue
            draw = Sampler(configuration, np.random.default_rng(0)).breaking(_SIZE, index)
            if draw:
                wanted.remove(check.message)
                yield _case(check.message, Code.REQUIRES, **_call(configuration, draw))
        if not wanted:
            return
    for configuration in everything:
        for call in _other_shapes(configuration):
            if broken := [message for message in sorted(wanted) if message in _refusal(configuration, call)]:
                wanted.remove(broken[0])
                yield _case(broken[0], Code.REQUIRES, **call)
            if not wanted:
                return


def _other_shapes(configuration: Configuration) -> Iterator[Json]:
    """What a sampler keeps fixed or small: a param's free length, each input's pixel type, and the size."""
    sampler = None if configuration.is_refused else Sampler(configuration, np.random.default_rng(0))
    if not (draw := sampler and sampler.valid(_SIZE, typical=True)):
        return
    valid = _call(configuration, draw)
    for name in (name for name, slot in configuration.program.params.items() if slot.has_any_rows):
        yield valid | {"arguments": valid["arguments"] | {name: []}}
    for index, (buffer, size) in enumerate(zip(configuration.inputs, draw.sizes, strict=True)):
        forms = [(buffer.dtype, channels, size) for channels in _OTHER_CHANNELS]
        forms += [(_other_dtype(buffer.dtype), buffer.channels, size), (buffer.dtype, buffer.channels, _LARGE_SIZE)]
        for form in forms:
            yield valid | {
                "images": _with_image(valid, index, _image(*form, buffer.axes(valid["arguments"]["layout"])))
            }


def _refusal(configuration: Configuration, call: Json) -> str:
    try:
        configuration.operator.check(*map(_array, call["images"]), **call["arguments"], backend="numpy")
    except InvalidArgument as error:
        return str(error)
    return ""

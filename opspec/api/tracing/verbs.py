"""What a pipeline's function calls beside operators. On plain values, outside a pipeline, each does the plain thing."""

import builtins
from collections.abc import Callable, Sequence
from operator import index as as_index
from typing import Any

from opspec.api.operators import Operator
from opspec.api.steps import Step
from opspec.api.tracing.images import Image, as_written, name_of
from opspec.api.tracing.numbers import KINDS, Number, as_number, compute, derived, is_traced, text_as
from opspec.api.tracing.places import mistake
from opspec.api.tracing.recording import Recording
from opspec.errors import Code, InvalidArgument


def min(*values: Any) -> Any:
    """The least of numbers, which may be traced."""
    return _extreme(builtins.min, values)


def max(*values: Any) -> Any:
    """The greatest of numbers, which may be traced."""
    return _extreme(builtins.max, values)


def _extreme(plain: Callable[..., Any], values: Sequence[Any]) -> Any:
    items = list(values[0] if len(values) == 1 else values)
    if not is_traced(items) or len(items) == 1:
        return plain(items)
    return compute(f"{plain.__name__}({', '.join(['{}'] * len(items))})", items, int)


def where(condition: Any, if_true: Any, if_false: Any) -> Any:
    """One of two numbers, or of two lists of them."""
    if not isinstance(condition, Number):
        return if_true if condition else if_false
    first, second = as_number(if_true), as_number(if_false)
    kind = builtins.max(first.kind, second.kind, key=KINDS.index)
    text = f"({text_as(first, kind)} if {condition.text} else {text_as(second, kind)})"
    return derived(text, kind, (condition, first, second), first.shape or second.shape)


def take(images: Any, index: Any) -> Any:
    """Sample i gets the image `index[i]` of the batch. From a list of numbers, it gets that entry."""
    if isinstance(images, Image):
        recording = images.recording
        name = recording.fresh_name("taken")
        recording.add({"take": _index_text(index), "from": images.name, "as": name})
        return Image(name, recording.blocks[-1])
    if not isinstance(index, Number):
        return images[index]
    items = as_number(images)
    if not items.shape:
        raise mistake("`take` needs an image, or a list of numbers", "for a list of images, use `opspec.switch`")
    require((index >= 0) & (index < len(items)))
    return derived(f"{text_as(items, items.kind)}[{_index_text(index)}]", items.kind, (items, index), items.shape[1:])


def _index_text(index: Any) -> str:
    number = as_number(index)
    if number.kind is float or number.shape:
        raise mistake("an index is one integer or bool for each sample", "use `round`, `math.floor` or a comparison")
    return as_written(number)


def switch(index: Any, branches: Sequence[Any], *images: Any, sizes_differ: bool = False) -> Any:
    """`branches[index](*images)`, where each sample has an index of its own, and pays only for its branch.

    The branches must give the same pixel types and, unless `sizes_differ`, the same sizes.
    """
    functions = [Operator(each.parts) if isinstance(each, Step) else each for each in branches]
    if not functions or not all(map(callable, functions)):
        raise mistake("a switch needs a list of functions", "write a branch as `lambda image: ops.flip(image)`")
    if not isinstance(index, Number):
        if not 0 <= as_index(index) < len(functions):
            raise InvalidArgument(Code.PARAM_RANGE, f"there is no branch {index}; count from 0")
        return functions[index](*images)
    recording, text = _recording("switch"), _index_text(index)
    recorded, forms = [], set()
    for function in functions:
        with recording.branch() as block:
            results, form = flattened(function(*images), "a branch")
            recording.add({"from": [name_of(each, "what a branch returns") for each in results]})
        recorded.append(block.steps)
        forms.add((form, len(results)))
    if len(forms) > 1:
        raise mistake("the branches return different numbers of images, or other keys", "make them agree")
    names = [recording.fresh_name("chosen") for _ in results]
    recording.add({"switch": text, "as": names} | ({"size": "any"} if sizes_differ else {})).branches = recorded
    chosen = [Image(name, recording.blocks[-1]) for name in names]
    return chosen[0] if form is None else dict(zip(form, chosen, strict=True)) if form else tuple(chosen)


def flattened(result: Any, owner: str) -> tuple[list[Any], tuple[str, ...] | None]:
    """The images, and their form: None for one alone, no keys for a tuple, or a dict's keys."""
    if not isinstance(result, dict | tuple | list):
        return [result], None
    if not result or (isinstance(result, dict) and not all(isinstance(key, str) for key in result)):
        raise mistake(f"{owner} returns no images, or keys that are not text", "return an image, a tuple or a dict")
    return (list(result.values()), tuple(result)) if isinstance(result, dict) else (list(result), ())


def require(condition: Any) -> None:
    """Refuse a call in which the condition fails for any sample."""
    if isinstance(condition, Number):
        _recording("require").add(
            {"require": f"all({as_written(condition)})" if condition.shape else as_written(condition)}
        )
    elif not condition:
        raise InvalidArgument(Code.REQUIRES, "a condition that the pipeline requires does not hold")


def report(**values: Any) -> None:
    """Add numbers, or lists of them, to what the pipeline's `report` gives."""
    recording = Recording.current()
    for name, value in values.items() if recording else ():
        assert recording
        if name in recording.names or not name.isidentifier():
            raise mistake(f"`{name}` is taken, or is not a name", "report it under another")
        number = as_number(value)
        recording.names.add(name)
        recording.add({"let": f"{name} = {as_written(number)}"})
        recording.reports += [name] * (name not in recording.reports)


def _recording(verb: str) -> Recording:
    recording = Recording.current()
    if recording is None:
        raise mistake(
            f"`{verb}` is given a value of a pipeline that has ended", "use it inside the pipeline's function"
        )
    return recording

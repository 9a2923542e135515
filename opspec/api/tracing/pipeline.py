"""`@opspec.pipeline`."""

import inspect
import traceback
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, overload

import cloudpickle

from opspec import forks
from opspec.api.operators import Operator
from opspec.api.steps import Part, check_names
from opspec.api.tracing import verbs
from opspec.api.tracing.annotations import header_of
from opspec.api.tracing.images import Image, apply, name_of
from opspec.api.tracing.numbers import Number, as_number, text_as
from opspec.api.tracing.places import Line, mistake, users_line
from opspec.api.tracing.recording import Recorded, Recording, assemble
from opspec.api.values import choose_option
from opspec.errors import Code, InvalidArgument, SpecError
from opspec.spec.fields import ANY, OptionValue
from opspec.spec.matrix import default_options
from opspec.spec.model import Param, PixelType, Spec

_Arguments = ParamSpec("_Arguments")
_KINDS = {"bool": bool, "int": int, "seed": int}


@dataclass(frozen=True, eq=False, kw_only=True)
class TracedSpec(Spec):
    """Its definition has the function's signature alone. `at` gives the steps."""

    function: Callable[..., Any]
    header: dict[str, Any]
    line: Line
    token: str
    traces: list[tuple[Recording, Spec]] = field(default_factory=list)

    @property
    def is_its_text(self) -> bool:
        return False

    @property
    def output_names(self) -> list[str]:
        """Those of its first trace, which is on colour bytes if it has not been called yet."""
        if not self.traces:
            self.traced([("uint8", 3)] * len(self.definition.inputs), default_options(self.definition))
        return self.traces[0][1].output_names

    @cached_property
    def digest(self) -> str:
        return self.token

    @cached_property
    def pickled(self) -> bytes:
        return bytes(cloudpickle.dumps((self.function, self.header, self.line)))

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (self.token, self.pickled)

    def at(self, types: Sequence[PixelType], options: Mapping[str, OptionValue]) -> Spec:
        return self.traced(types, options)[1]

    def traced(self, types: Sequence[PixelType], options: Mapping[str, OptionValue]) -> tuple[Recording, Spec]:
        for each in self.traces:
            if each[0].holds_for(types, options):
                return each
        recording = Recording(self.header, self.line, types, options)
        try:
            with recording.in_progress():
                self._record(recording)
        except InvalidArgument as error:
            line = users_line(reversed(list(traceback.walk_tb(error.__traceback__))), self.line)
            raise InvalidArgument(error.code, f"{line}: {error.message}").with_traceback(error.__traceback__) from None
        self.traces.append((recording, recording.spec()))
        return self.traces[-1]

    def _record(self, recording: Recording) -> None:
        images = [Image(name, recording.root) for name in self.definition.inputs]
        params = {name: _stand_in(name, each, images[0]) for name, each in self.definition.params.items()}
        returned = self.function(*images, **params, **recording.options)
        try:
            results, form = verbs.flattened(returned, "the pipeline")
            names = [name_of(each, "what the pipeline returns") for each in results]
        except SpecError as error:
            raise SpecError(
                self.line.diagnostic(each.code, each.message, each.help) for each in error.diagnostics
            ) from None
        recording.root.steps.append(Recorded({"from": names}, self.line))
        if form is not None:
            keys = form or [f"out_{number}" for number in range(1, len(names) + 1)]
            recording.ending = {"outputs": {key: {"of": name} for key, name in zip(keys, names, strict=True)}}
            recording.ending |= {} if form else {"returns": "tuple"}

    def inline(self, source: Any, arguments: Mapping[str, Any]) -> Any:
        """Run the function as part of another pipeline's."""
        definition = self.definition
        check_names(self, arguments)
        given = {name: each.default for name, each in definition.arguments.items() if each.default is not None}
        given |= arguments
        if missing := [name for name in self.keywords if name not in given]:
            raise InvalidArgument(Code.MISSING_ARGUMENT, f"{self.name} needs `{missing[0]}`")
        given |= {name: choose_option(name, option, given[name]) for name, option in definition.options.items()}
        for name, param in definition.params.items():
            given[name] = _as_declared(name, param, given[name], source)
        return self.function(source, *map(given.pop, definition.later_inputs), **given)


def _stand_in(name: str, param: Param, source: Image) -> Number:
    entries = (None if each == ANY else source.channels if each == "channels" else int(each) for each in param.shape)
    kind = _KINDS.get(param.type, float)
    return Number(
        f"f64({name})" if kind is float and param.type != "double" else name, kind, source.block, tuple(entries)
    )


def _as_declared(name: str, param: Param, value: Any, source: Image) -> Any:
    number, wanted = as_number(value), _stand_in(name, param, source)
    if number.kind is float and wanted.kind is not float:
        raise InvalidArgument(Code.PARAM_TYPE, f"`{name}` must be a whole number")
    for size in reversed(wanted.shape) if not number.shape else ():
        number = as_number([number] * (size or 1))
    number = replace(
        number, text=text_as(number, wanted.kind), kind=wanted.kind, block=number.block or source.recording.root
    )
    if param.min is not None:
        verbs.require(number >= param.min)
    if param.max is not None:
        verbs.require(number <= param.max)
    return number


def traced_spec(function: Callable[..., Any], header: dict[str, Any], line: Line, token: str = "") -> TracedSpec:
    outline = assemble(header, [Recorded({"from": next(iter(header["inputs"]))}, line)], line)
    return TracedSpec(
        outline.definition,
        outline.source,
        outline.path,
        {},
        function=function,
        header=header,
        line=line,
        token=token or uuid.uuid4().hex,
    )


@lru_cache(maxsize=64)
def _restored(token: str, pickled: bytes) -> TracedSpec:
    """A worker that is sent the same pipeline again keeps its kernels."""
    function, header, line = cloudpickle.loads(pickled)
    return traced_spec(function, header, line, token)


def record_call(parts: tuple[Part, ...], images: tuple[Any, ...], arguments: dict[str, Any]) -> Any:
    """What an operator does when a pipeline's function calls it."""
    first = parts[0].spec
    if len(parts) == 1 and first:
        if not images and first.first_input not in arguments:
            raise InvalidArgument(Code.MISSING_ARGUMENT, f"{first.name} needs `{first.first_input}`")
        images = (arguments.pop(first.first_input), *images) if first.first_input in arguments else images
        if len(images) > len(first.definition.inputs):
            raise mistake(f"{first.name} is given {len(images)} images", "params and options go by keyword")
        bound = parts[0].given(images[1:], {})
        parts = (replace(bound, arguments=bound.arguments | arguments),)
    elif len(images) != 1 or arguments:
        raise mistake("a fused chain takes one image here", "give its other arguments to its steps")
    current, taps = images[0], []
    for part in parts:
        if isinstance(part.spec, TracedSpec):
            current = part.spec.inline(current, part.arguments)
        elif part.spec:
            current = apply(part.spec, current, part.arguments)
        taps += verbs.flattened(current, "a step")[0] * part.tapped
    return (*verbs.flattened(current, "a step")[0], *taps) if taps else current


class Pipeline(Operator, Generic[_Arguments]):
    """An operator that was traced from a function."""

    def __init__(self, parts: tuple[Part, ...]) -> None:
        super().__init__(parts)
        (spec,) = self.specs
        assert isinstance(spec, TracedSpec)
        self.__wrapped__, self.__module__ = spec.function, spec.function.__module__
        self.__name__ = self.__qualname__ = getattr(spec.function, "__name__", spec.stem)

    if TYPE_CHECKING:

        @overload  # type: ignore[override]
        def __call__(self, *images: _Arguments.args, **arguments: _Arguments.kwargs) -> Any: ...
        @overload
        def __call__(self, *images: Any, layout: str | None, **arguments: Any) -> Any: ...
        @overload
        def __call__(self, *images: Any, out_layout: str | None, **arguments: Any) -> Any: ...
        @overload
        def __call__(self, *images: Any, stream: object, **arguments: Any) -> Any: ...
        @overload
        def __call__(self, *images: Any, backend: str | None, **arguments: Any) -> Any: ...
        def __call__(self, *images: Any, **arguments: Any) -> Any: ...


def pipeline(function: Callable[_Arguments, Any]) -> Pipeline[_Arguments]:
    """Make an operator of a function that is written for one sample, and calls operators on its images.

    Images are positional. Keyword-only arguments are params, or options if they are a `Literal`. The function runs
    when a cell is first used, and not at each call.
    """
    if not callable(function):
        raise mistake(f"{function!r:.60} is not a function", "write `@opspec.pipeline` with no brackets")
    code = getattr(inspect.unwrap(function), "__code__", None)
    line = Line(code.co_filename, code.co_firstlineno) if code else users_line()
    with forks.held_back():
        return Pipeline((Part(traced_spec(function, header_of(function, line), line)),))

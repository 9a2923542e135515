"""One use of one spec, lowered into a program: its arguments, its checks and its stages."""

import ast
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar

from opspec.dtypes import IMAGE_DTYPES
from opspec.errors import Code, Diagnostic, InvalidArgument, SpecError, suggest
from opspec.ir.expr import Expr
from opspec.ir.graph import IntegerOverflow
from opspec.ir.nodes import BORDERS, NodeId
from opspec.ir.program import (
    ANY_CHANNELS,
    FEWEST_OPEN_CHANNELS,
    Buffer,
    Check,
    Kind,
    ParamSlot,
    Program,
    Stage,
    StepUse,
)
from opspec.lang import params, syntax
from opspec.lang.checks import shared_functions
from opspec.lang.interpreter import Interpreter
from opspec.lang.stages import Stages, checked_size
from opspec.lang.values import (
    Image,
    LangError,
    NeedsChannelCount,
    Origin,
    Scope,
    Value,
    as_items,
    describe,
    image_attributes,
    number,
    per_channel,
    plain,
    static_integer,
)
from opspec.spec.fields import ANY, MAX_CHANNELS, OptionValue, canonical_dtype
from opspec.spec.matrix import Cell, refusal, restriction
from opspec.spec.model import NamedOutput, Output, PixelType, Spec
from opspec.spec.source import KeyPath

MAX_FIXED_CHANNELS = 256  # where each channel has code of its own
_Choice = TypeVar("_Choice")


class Application:
    """Give it each param and later input, then pass it to `pipelines.lower`. Images are appended to `intermediates`."""

    def __init__(
        self, program: Program, spec: Spec, options: Mapping[str, OptionValue], source: Buffer, intermediates: list[str]
    ) -> None:
        self.program, self.spec, self.source, self.intermediates = program, spec, source, intermediates
        self.definition = spec.definition
        self._check_support()
        if reason := restriction(self.definition.support, (source.dtype, source.channels), options):
            raise InvalidArgument(reason[0], f"{spec.name}: {reason[1]}")
        self.interpreter = Interpreter(Stages(program, spec.name, source))
        self.inputs = {spec.first_input: source}
        self.reports: dict[str, NodeId | tuple[NodeId, ...]] = {}
        self.steps: list[StepUse] = []
        if not self.definition.pipeline:
            self.interpreter.outputs = {name: {} for name in self.definition.outputs or ["out"]}
        self.names: dict[str, Value] = {
            "channels": source.channels or program.channel_count,
            **self._used_functions(spec),
            **options,
        }
        self.names[spec.first_input] = Image(program, source)

    def slot(self, name: str, prefix: str = "") -> ParamSlot:
        param = self.definition.params[name]
        with self.at("params", name):
            entries = [self.evaluate(text, "params", name, "shape", i) for i, text in enumerate(param.shape)]
            entries[:1] = [1 if each == ANY else each for each in entries[:1]]
            shape = tuple(static_integer(entry, "a `shape` entry") for entry in entries)
            return params.make_slot(prefix + name, param, shape, self.source.dtype)

    def input_type(self, name: str, given: PixelType | None = None) -> PixelType:
        """What a later input must be. Where the spec says `any`, that is what is `given`."""
        declared = self.definition.inputs[name]
        stated = (None if each == ANY else each for each in (declared.dtype, declared.channels))
        dtype, channels = self._pixel_type(next(stated), next(stated), "inputs", name)
        if given is None:
            return dtype, channels
        dtype, channels = (
            given[0] if declared.dtype == ANY else dtype,
            given[1] if declared.channels == ANY else channels,
        )
        if dtype not in IMAGE_DTYPES:
            raise InvalidArgument(Code.UNSUPPORTED_DTYPE, f"{self.spec.name}: `{name}` cannot be {dtype}")
        if channels > MAX_FIXED_CHANNELS:
            message = f"{self.spec.name}: `{name}` has {channels} channels, and may have {MAX_FIXED_CHANNELS}"
            raise InvalidArgument(Code.UNSUPPORTED_CHANNELS, message)
        return dtype, channels

    def set_input(self, name: str, buffer: Buffer) -> None:
        if self.definition.inputs[name].size == "same":
            graph = self.program.graph
            same = graph[buffer.height].equals(graph[self.source.height])
            same &= graph[buffer.width].equals(graph[self.source.width])
            message = f"{self.spec.name}: `{name}` must have the height and width of `{self.spec.first_input}`"
            self.program.checks.append(Check(same.id, Code.INPUT_MISMATCH, message, essential=True))
            buffer = buffer.sized_as(self.source)
        self.inputs[name] = buffer
        self.names[name] = Image(self.program, buffer)

    def apply_borders(self) -> None:
        """Once every argument is given, since a border may name any."""
        self.names.update({name: self._image(name, buffer) for name, buffer in self.inputs.items()})

    def trusted(self) -> NodeId | None:
        """The oracle's `domain.where`."""
        domain, path = self.definition.domain, ("oracle", "domain", "where")
        if not domain or not domain.where:
            return None
        with self.at(*path):
            holds = self.interpreter.operators.truth(self.evaluate(domain.where, *path))
            return self.known_before_launch(holds, "`where`").id

    @contextmanager
    def at(self, *path: str | int) -> Iterator[None]:
        try:
            yield
        except LangError as error:
            diagnostic = error.diagnostic or self.spec.source.at_value(path, error.code, error.message, error.help)
            raise SpecError([diagnostic]) from None
        except IntegerOverflow:
            raise SpecError([self.spec.source.at_value(path, "E211", "this may not fit 64 bits", "clamp it")]) from None

    def evaluate(self, text: str, *path: str | int) -> Value:
        if text.isidentifier() and text not in (*self.names, "True", "False", "inf", "pi"):
            return text
        origin = Origin(self.spec.source, path)
        tree, scope = syntax.parse_expression(text, origin), Scope(origin, names=self.names)
        called = {getattr(node.func, "id", "") for node in ast.walk(tree) if isinstance(node, ast.Call)}
        if called - self.names.keys() - set(syntax.BUILT_IN_NAMES):
            own = Scope(Origin(self.spec.source, ("semantics",)), scope)
            own.names |= {node.name: self.interpreter.define(node, own) for node in shared_functions(self.spec)}
            scope = Scope(origin, own)
        return self.interpreter.evaluate(tree, scope)

    def _check_support(self) -> None:
        support, source = self.definition.support, self.source
        if source.is_open and not support.takes_any_channels:
            raise NeedsChannelCount
        pixel = source.dtype, source.channels or FEWEST_OPEN_CHANNELS
        refusals = [refusal(support, Cell(*pixel, layout)) for layout in support.layouts]
        if all(refusals) and refusals[0]:
            raise InvalidArgument(refusals[0][0], f"{self.spec.name}: {refusals[0][1]}")

    def _used_functions(self, spec: Spec) -> dict[str, Value]:
        functions: dict[str, Value] = {}
        for name in spec.definition.use:
            used = spec.linked[name]
            scope = Scope(Origin(used.source, ("semantics",)), names=self._used_functions(used))
            for node in shared_functions(used):
                with self.at("use"):
                    functions[node.name] = scope.names[node.name] = self.interpreter.define(node, scope)
        return functions

    def _pixel_type(self, dtype: str | None, channels: str | None, *path: str) -> tuple[str, int]:
        with self.at(*path, "dtype"):
            named = canonical_dtype(self.evaluate(dtype, *path, "dtype")) if dtype else self.source.dtype
            chosen = one_of(named, IMAGE_DTYPES, "a dtype")
        with self.at(*path, "channels"):
            count = self.evaluate(channels, *path, "channels") if channels else self.source.channels
            if self.source.is_open and (not channels or count == self.program.channel_count):
                return chosen, ANY_CHANNELS
            most = MAX_FIXED_CHANNELS if self.definition.support.takes_any_channels else MAX_CHANNELS
            if not 1 <= (fixed := static_integer(count, "`channels`")) <= most:
                raise LangError(f"`{fixed}` is not a channel count", f"use 1 to {most}")
            return chosen, fixed

    def _image(self, name: str, buffer: Buffer) -> Image:
        declared = self.definition.inputs[name]
        with self.at("inputs", name, "border"):
            border = one_of(self.evaluate(declared.border, "inputs", name, "border"), BORDERS, "a border")
        if border != "constant":
            return Image(self.program, buffer, border)
        with self.at("inputs", name, "fill"):
            fill = per_channel(self.evaluate(declared.fill, "inputs", name, "fill"), buffer.channels, "`fill`")
            return Image(self.program, buffer, border, tuple(self.program.graph.stored(v, buffer.dtype) for v in fill))

    def check_requires(self) -> None:
        mistakes: list[Diagnostic] = []
        for index, text in enumerate(self.definition.requires):
            try:
                self.require(text, "requires", index)
            except SpecError as error:
                mistakes += error.diagnostics
        if mistakes:
            raise SpecError(mistakes)

    def require(self, text: str, *path: str | int) -> None:
        with self.at(*path):
            holds = self.interpreter.operators.truth(self.evaluate(text, *path))
            condition = self.known_before_launch(holds, "a `requires` line")
        self.program.checks.append(Check(condition.id, Code.REQUIRES, f"{self.spec.name} requires {text}"))

    def known_before_launch(self, value: Value, purpose: str) -> Expr:
        graph = self.program.graph
        scalar = number(value)
        result = graph.stored(scalar, "float64") if isinstance(scalar, float) else graph.convert(scalar)
        if not graph.is_uniform(result.id):
            raise LangError(f"{purpose} depends on pixels or positions", "compute it from sizes, params and options")
        return result

    def wanted_outputs(self) -> dict[str, NamedOutput]:
        wanted = {}
        for name, output in self.definition.outputs.items():
            with self.at("outputs", name, "when"):
                if not output.when or static_integer(self.evaluate(output.when, "outputs", name, "when"), "`when`"):
                    wanted[name] = output
        if self.definition.outputs and not wanted:
            raise SpecError([self.spec.source.at_key(("outputs",), "E205", "no output is left", "loosen a `when`")])
        return wanted

    def _sized(self, name: str, output: Output, dtype: str, channels: int, path: KeyPath) -> Buffer:
        sizes = []
        for key, text, default in (
            ("height", output.height, self.source.height),
            ("width", output.width, self.source.width),
        ):
            with self.at(*path, key):
                value = self.evaluate(text, *path, key) if text else self.program.graph[default]
                whose = "the output" if name == "out" else f"`{name}`"
                sizes.append(checked_size(self.program, value, f"{whose}'s {key}", self.spec.name))
            self.interpreter.outputs[name][key] = sizes[-1]
        return self.program.new_image(dtype, channels, sizes[0].id, sizes[1].id)

    def run_semantics(self) -> dict[str, Buffer]:
        declared: Mapping[str, Output] = self.wanted_outputs() or {"out": self.definition.output}
        paths = {name: ("outputs", name) if self.definition.outputs else ("output",) for name in declared}
        types = {name: self._pixel_type(each.dtype, each.channels, *paths[name]) for name, each in declared.items()}
        for name, (dtype, channels) in types.items():
            self.interpreter.outputs[name] = image_attributes(dtype, channels or self.program.channel_count)
        self.check_requires()  # before the sizes' own checks, because its message says more
        results = {name: self._sized(name, each, *types[name], paths[name]) for name, each in declared.items()}
        if self.program.is_sketch:
            self.reports = dict.fromkeys(self.definition.reports, self.program.always.id)
            return results
        origin = Origin(self.spec.source, ("semantics",))
        scope = Scope(origin, names={**self.names, "y": self.program.y, "x": self.program.x})
        module = syntax.parse(self.definition.semantics or "", origin)
        self.interpreter.run(module, scope)
        for name, result in results.items():
            last = next(node for node in reversed(module.body) if name in syntax.assigned_names([node]))
            with self.at("semantics"), self.interpreter.blaming(last, scope):
                pixel = per_channel(self.interpreter.lookup(name, scope), result.channels, f"`{name}`")
                values = tuple(self.program.graph.stored(value, result.dtype).id for value in pixel)
            stage = Stage(Kind.MAP, result.height, result.width, {result.name: values})
            self.program.stages.append(self.program.without_idle_borders(stage))
            self.intermediates.append(result.name)
        for index, name in enumerate(self.definition.reports):
            with self.at("reports", index):
                self.report(name, self.interpreter.lookup(name, scope))
        return results

    def report(self, name: str, value: Value) -> None:
        ids = tuple(self.known_before_launch(item, f"the report `{name}`").id for item in _flat(value))
        self.reports[name] = ids if isinstance(plain(value), tuple) else ids[0]


def _flat(value: Value) -> list[Value]:
    return [leaf for item in as_items(value) for leaf in (_flat(item) if isinstance(item, tuple) else [item])]


def one_of(value: object, choices: tuple[_Choice, ...], kind: str) -> _Choice:
    if value in choices:
        return choices[choices.index(value)]
    if isinstance(value, Expr):
        raise LangError(f"{describe(value)} cannot be {kind}", "use a literal or an option, not a param")
    raise LangError(f"`{value}` is not {kind}", suggest(value, choices))

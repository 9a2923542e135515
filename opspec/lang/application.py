"""One use of one spec, lowered into a program: its arguments, its checks and its stages."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar

from opspec.dtypes import IMAGE_DTYPES
from opspec.errors import Code, Diagnostic, InvalidArgument, SpecError, suggest
from opspec.ir.expr import Expr
from opspec.ir.graph import IntegerOverflow
from opspec.ir.nodes import BORDERS, NodeId
from opspec.ir.program import Buffer, Check, Kind, ParamSlot, Program, Role, Stage, StepUse
from opspec.ir.ranges import dtype_range
from opspec.lang import params, syntax
from opspec.lang.checks import shared_functions
from opspec.lang.interpreter import Interpreter
from opspec.lang.stages import Stages, checked_size
from opspec.lang.values import (
    Image,
    LangError,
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
from opspec.spec.fields import MAX_CHANNELS, OptionValue, canonical_dtype
from opspec.spec.matrix import Cell, cells, refusal
from opspec.spec.model import Spec
from opspec.spec.source import KeyPath

_Choice = TypeVar("_Choice")


class Application:
    """Give it each param and later input, then call `lower`. Image results are appended to `intermediates`."""

    def __init__(
        self, program: Program, spec: Spec, options: Mapping[str, OptionValue], source: Buffer, intermediates: list[str]
    ) -> None:
        self.program, self.spec, self.source, self.intermediates = program, spec, source, intermediates
        self.definition = spec.definition
        self._check_support()
        self.interpreter = Interpreter(Stages(program, spec.name, source))
        self.inputs = {spec.first_input: source}
        self.reports: dict[str, NodeId | tuple[NodeId, ...]] = {}
        self.steps: list[StepUse] = []
        self.names: dict[str, Value] = {"channels": source.channels, **self._used_functions(spec), **options}
        self.names[spec.first_input] = Image(program, source)

    def slot(self, name: str, prefix: str = "") -> ParamSlot:
        param = self.definition.params[name]
        with self._at("params", name):
            entries = [self._evaluate(text, "params", name, "shape", i) for i, text in enumerate(param.shape)]
            shape = tuple(static_integer(entry, "a `shape` entry") for entry in entries)
            return params.make_slot(prefix + name, param, shape, self.source.dtype)

    def input_type(self, name: str) -> tuple[str, int]:
        """The dtype and channel count that a later input must have."""
        declared = self.definition.inputs[name]
        return self._pixel_type(declared.dtype, declared.channels, "inputs", name)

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

    def lower(self) -> Buffer:
        self.names.update({name: self._image(name, buffer) for name, buffer in self.inputs.items()})
        if self.definition.pipeline:
            self._requires()
            return self._pipeline()
        result = self._output()
        self._semantics(result)
        return result

    def trusted(self) -> NodeId | None:
        """The oracle's `domain.where`."""
        domain, path = self.definition.domain, ("oracle", "domain", "where")
        if not domain or not domain.where:
            return None
        with self._at(*path):
            holds = self.interpreter.operators.truth(self._evaluate(domain.where, *path))
            return self._known_before_launch(holds, "`where`").id

    @contextmanager
    def _at(self, *path: str | int) -> Iterator[None]:
        try:
            yield
        except LangError as error:
            diagnostic = error.diagnostic or self.spec.source.at_value(path, error.code, error.message, error.help)
            raise SpecError([diagnostic]) from None
        except IntegerOverflow:
            raise SpecError([self.spec.source.at_value(path, "E211", "this may not fit 64 bits", "clamp it")]) from None

    def _evaluate(self, text: str, *path: str | int) -> Value:
        if text.isidentifier() and text not in (*self.names, "True", "False", "inf", "pi"):
            return text
        origin = Origin(self.spec.source, path)
        return self.interpreter.evaluate(syntax.parse_expression(text, origin), Scope(origin, names=self.names))

    def _check_support(self) -> None:
        support = self.definition.support
        found = (self.source.dtype, self.source.channels)
        if not any((cell.dtype, cell.channels) == found for cell in cells(support)):
            refused = refusal(support, Cell(*found, cells(support)[0].layout))
            assert refused is not None
            raise InvalidArgument(refused[0], f"{self.spec.name}: {refused[1]}")

    def _used_functions(self, spec: Spec) -> dict[str, Value]:
        functions: dict[str, Value] = {}
        for name in spec.definition.use:
            used = spec.linked[name]
            scope = Scope(Origin(used.source, ("semantics",)), names=self._used_functions(used))
            for node in shared_functions(used):
                with self._at("use"):
                    functions[node.name] = scope.names[node.name] = self.interpreter.define(node, scope)
        return functions

    def _pixel_type(self, dtype: str | None, channels: str | None, *path: str) -> tuple[str, int]:
        with self._at(*path, "dtype"):
            named = canonical_dtype(self._evaluate(dtype, *path, "dtype")) if dtype else self.source.dtype
            chosen = _one_of(named, IMAGE_DTYPES, "a dtype")
        with self._at(*path, "channels"):
            count = self._evaluate(channels, *path, "channels") if channels else self.source.channels
            counts = tuple(range(1, MAX_CHANNELS + 1))
            return chosen, _one_of(static_integer(count, "`channels`"), counts, "a channel count")

    def _image(self, name: str, buffer: Buffer) -> Image:
        declared = self.definition.inputs[name]
        with self._at("inputs", name, "border"):
            border = _one_of(self._evaluate(declared.border, "inputs", name, "border"), BORDERS, "a border")
        if border != "constant":
            return Image(self.program, buffer, border)
        with self._at("inputs", name, "fill"):
            fill = per_channel(self._evaluate(declared.fill, "inputs", name, "fill"), buffer.channels, "`fill`")
            return Image(self.program, buffer, border, tuple(self.program.graph.stored(v, buffer.dtype) for v in fill))

    def _requires(self) -> None:
        mistakes: list[Diagnostic] = []
        for index, text in enumerate(self.definition.requires):
            try:
                with self._at("requires", index):
                    holds = self.interpreter.operators.truth(self._evaluate(text, "requires", index))
                    condition = self._known_before_launch(holds, "a `requires` line")
                self.program.checks.append(Check(condition.id, Code.REQUIRES, f"{self.spec.name} requires {text}"))
            except SpecError as error:
                mistakes += error.diagnostics
        if mistakes:
            raise SpecError(mistakes)

    def _known_before_launch(self, value: Value, purpose: str) -> Expr:
        graph = self.program.graph
        scalar = number(value)
        result = graph.stored(scalar, "float64") if isinstance(scalar, float) else graph.convert(scalar)
        if not graph.is_uniform(result.id):
            raise LangError(f"{purpose} depends on pixels or positions", "compute it from sizes, params and options")
        return result

    def _output(self) -> Buffer:
        output, graph = self.definition.output, self.program.graph
        dtype, channels = self._pixel_type(output.dtype, output.channels, "output")
        self.interpreter.out_attributes = image_attributes(dtype, channels)
        self._requires()  # before the sizes' own checks, because its message says more
        sizes = []
        for key, text, default in (
            ("height", output.height, self.source.height),
            ("width", output.width, self.source.width),
        ):
            with self._at("output", key):
                value = self._evaluate(text, "output", key) if text else graph[default]
                sizes.append(checked_size(self.program, value, f"the output's {key}", self.spec.name))
            self.interpreter.out_attributes[key] = sizes[-1]
        name = f"<image{len(self.program.buffers)}>"
        buffer = Buffer(name, Role.WORKSPACE, dtype, channels, sizes[0].id, sizes[1].id, dtype_range(dtype))
        self.program.buffers[name] = buffer
        self.program.image_sizes.append((buffer.height, buffer.width))
        return buffer

    def _semantics(self, result: Buffer) -> None:
        origin = Origin(self.spec.source, ("semantics",))
        scope = Scope(origin, names={**self.names, "y": self.program.y, "x": self.program.x})
        module = syntax.parse(self.definition.semantics or "", origin)
        self.interpreter.run(module, scope)
        last = next(node for node in reversed(module.body) if "out" in syntax.assigned_names([node]))
        with self._at("semantics"), self.interpreter.blaming(last, scope):
            pixel = per_channel(self.interpreter.lookup("out", scope), result.channels, "`out`")
            values = tuple(self.program.graph.stored(value, result.dtype).id for value in pixel)
        stage = Stage(Kind.MAP, result.height, result.width, {result.name: values})
        self.program.stages.append(self.program.without_idle_borders(stage))
        self.intermediates.append(result.name)
        for index, name in enumerate(self.definition.reports):
            with self._at("reports", index):
                value = plain(self.interpreter.lookup(name, scope))
                ids = tuple(self._known_before_launch(item, f"the report `{name}`").id for item in as_items(value))
                self.reports[name] = ids if isinstance(value, tuple) else ids[0]

    def _pipeline(self) -> Buffer:
        current = self.source
        for index, step in enumerate(self.definition.pipeline):
            ((name, arguments),) = step.items()
            try:
                current = self._step(self.spec.linked[name], current, arguments, ("pipeline", index, name))
            except InvalidArgument as error:
                message = f"step {index + 1} does not fit: {error.message}"
                hint = "convert the image in a step before it, or narrow this spec's `support`"
                raise SpecError([self.spec.source.at_value(("pipeline", index), "E221", message, hint)]) from None
        for index, name in enumerate(self.definition.reports):
            with self._at("reports", index):
                _one_of(name, tuple(self.reports), "a report of one of the steps")
        return current

    def _step(self, spec: Spec, source: Buffer, arguments: Mapping[str, str], path: KeyPath) -> Buffer:
        given: dict[str, Value] = {}
        for key, text in arguments.items():
            with self._at(*path, key):
                given[key] = self._evaluate(text, *path, key)
        options = {}
        for key, option in spec.definition.options.items():
            with self._at(*path, key):
                options[key] = _one_of(given.get(key, option.default), option.values, f"a value of `{key}`")
        step = Application(self.program, spec, options, source, self.intermediates)
        for key, param in spec.definition.params.items():
            with self._at(*path, key):
                value = given[key] if key in given else params.as_value(param.default)
                step.names[key] = params.computed(self.program, step.slot(key), value, spec.name)
        inputs = {}
        for key in spec.definition.later_inputs:
            image, wanted = given[key], step.input_type(key)
            if not isinstance(image, Image) or (image.buffer.dtype, image.buffer.channels) != wanted:
                message = f"{spec.name}: `{key}` must be a {wanted[0]}x{wanted[1]} input"
                raise InvalidArgument(Code.INPUT_MISMATCH, message)
            step.set_input(key, image.buffer)
            inputs[key] = image.buffer.name
        elements = {key: params.element_nodes(step.names[key]) for key in spec.definition.params}
        self.steps.append(StepUse(options, elements, inputs))
        result = step.lower()
        self.reports.update(step.reports)
        return result


def _one_of(value: object, choices: tuple[_Choice, ...], kind: str) -> _Choice:
    if value in choices:
        return choices[choices.index(value)]
    if isinstance(value, Expr):
        raise LangError(f"{describe(value)} cannot be {kind}", "use a literal or an option, not a param")
    raise LangError(f"`{value}` is not {kind}", suggest(value, choices))

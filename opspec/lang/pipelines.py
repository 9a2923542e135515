"""A pipeline's steps, lowered in order. Each reads the images of the one before it, unless it says `from`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from opspec.errors import Code, InvalidArgument, SpecError, suggest
from opspec.ir.expr import Expr
from opspec.ir.nodes import NodeId, Op, Type
from opspec.ir.program import Buffer, Check, Kind, Role, Stage, StepUse, Take, symbol_name
from opspec.lang import params, syntax
from opspec.lang.application import Application, one_of
from opspec.lang.values import Image, LangError, Origin, Rows, Scope, Value, describe, integer
from opspec.spec.model import Spec, Step
from opspec.spec.source import KeyPath

_Images = list[Buffer]


def lower(application: Application) -> dict[str, Buffer]:
    """A spec's results by name. One that has no `outputs` gives `out`."""
    application.apply_borders()
    return _Pipeline(application).results() if application.definition.pipeline else application.run_semantics()


class _Pipeline:
    def __init__(self, application: Application) -> None:
        self.owner, self.program, self.graph = application, application.program, application.program.graph
        self.source = application.spec.source
        self.values: dict[str, Value] = {}  # of every `let`, in whatever branch

    def results(self) -> dict[str, Buffer]:
        owner, definition = self.owner, self.owner.definition
        owner.check_requires()
        last = self._steps(definition.pipeline, [owner.source], ("pipeline",))
        self._reports()
        results = {}
        for name, output in owner.wanted_outputs().items():
            with owner.at("outputs", name):
                results[name] = self._image(output.of or name)
        if not results and len(last) > 1:
            with owner.at("pipeline", len(definition.pipeline) - 1):
                raise LangError(f"the pipeline ends with {len(last)} images", "name them with `as`, and list `outputs`")
        return results or {"out": last[0]}

    def _reports(self) -> None:
        """A name that only a branch which is ruled out at compile time gives is left out."""
        owner, of_steps = self.owner, list(self.owner.reports)
        possible = [
            *syntax.let_names(owner.spec),
            *(name for each in owner.spec.steps for name in each.definition.reports),
        ]
        for index, name in enumerate(owner.definition.reports):
            with owner.at("reports", index):
                if name in self.values:
                    owner.report(name, self.values[name])
                else:
                    one_of(name, (*of_steps, *possible), "a report of one of the steps")

    def _image(self, name: str) -> Buffer:
        image = self.owner.names.get(name)
        if not isinstance(image, Image):
            known = [key for key, value in self.owner.names.items() if isinstance(value, Image)]
            raise LangError(f"`{name}` is not an image here", suggest(name, known), "E203")
        return image.buffer

    def _steps(self, steps: Sequence[Step], current: _Images, path: KeyPath) -> _Images:
        for index, step in enumerate(steps):
            own, first_check = (*path, index), len(self.program.checks)
            self.owner.interpreter.operators.start_budget()
            with self.owner.at(*own, "from"):
                current = list(map(self._image, step.sources)) or current
            with self.owner.at(*own):
                current = self._step(step, current, own)
            with self.owner.at(*own, "as"):
                if step.names and len(step.names) != len(current):
                    raise LangError(f"there are {len(step.names)} names for {len(current)} images", "give one for each")
                self.owner.names |= {
                    name: Image(self.program, each) for name, each in zip(step.names, current, strict=False)
                }
            if not step.switch and (origin := self.source.origin_of(own)):
                checks = self.program.checks
                checks[first_check:] = (replace(each, message=origin + each.message) for each in checks[first_check:])
        return current

    def _step(self, step: Step, images: _Images, path: KeyPath) -> _Images:
        if step.operator:
            try:
                return self._operator(self.owner.spec.linked[step.operator], step, images, (*path, step.operator))
            except InvalidArgument as error:
                message = f"step {int(path[-1]) + 1} does not fit: {error.message}"
                hint = "convert the image in a step before it, or narrow this spec's `support`"
                raise SpecError([self.source.at_value(path, "E221", message, hint)]) from error
        if step.switch:
            return self._switch(step, images, path)
        if step.take:
            index = self._index(step.take, (*path, "take"))
            return [self._take(image, index) for image in images]
        if step.let:
            self._let(step.let, (*path, "let"))
        if step.require:
            self.owner.require(step.require, *path, "require")
        return images

    def _let(self, text: str, path: KeyPath) -> None:
        origin = Origin(self.source, path)
        scope, module = Scope(origin, names=dict(self.owner.names)), syntax.parse(text, origin)
        self.owner.interpreter.run(module, scope)
        self.owner.names = scope.names
        self.values |= {name: scope.names[name] for name in syntax.assigned_names(module.body) if name in scope.names}

    def _operator(self, spec: Spec, step: Step, images: _Images, path: KeyPath) -> _Images:
        owner, definition = self.owner, spec.definition
        given: dict[str, Value] = {}
        for key, text in step.arguments.items():
            with owner.at(*path, key):
                given[key] = owner.evaluate(text, *path, key)
        options = {}
        for key, option in definition.options.items():
            with owner.at(*path, key):
                options[key] = one_of(given.get(key, option.default), option.values, f"a value of `{key}`")
        unnamed = [key for key in definition.later_inputs if key not in given]
        if len(images) != 1 + len(unnamed):
            wanted = ", ".join([spec.first_input, *unnamed])
            raise LangError(
                f"{spec.name} takes {wanted}, and is given {len(images)} images", "list them in `from`", "E220"
            )
        given |= {key: Image(self.program, image) for key, image in zip(unnamed, images[1:], strict=True)}
        inner = Application(self.program, spec, options, images[0], owner.intermediates)
        for key, param in definition.params.items():
            with owner.at(*path, key):
                value = given[key] if key in given else params.as_value(param.default)
                inner.names[key] = params.computed(self.program, inner.slot(key), value, spec.name)
        for key in definition.later_inputs:
            _connect(inner, key, given[key])
        elements = {key: params.element_nodes(inner.names[key]) for key in definition.params}
        self._note_draws([node for nodes in elements.values() for node in nodes])
        results = list(lower(inner).values())
        sources = tuple(each.name for each in inner.inputs.values())
        rows = {key: step.arguments[key] for key, value in given.items() if isinstance(value, Rows)}
        names = tuple(each.name for each in results)
        owner.steps.append(StepUse(step.operator, options, elements, sources, names, rows=rows))
        owner.reports.update(inner.reports)
        return results

    def _note_draws(self, nodes: list[NodeId]) -> None:
        fresh = (node for node in dict.fromkeys(nodes) if node not in self.program.drawn)
        self.program.drawn += [node for node in fresh if self.graph.find([node], Op.PHILOX)]

    def _index(self, text: str, path: KeyPath) -> Expr:
        with self.owner.at(*path):
            value = integer(self.owner.evaluate(text, *path), "an index")
            index = self.graph.convert(self.owner.known_before_launch(value, "an index"), Type.INT)
        self._note_draws([index.id])
        return index

    def _within(self, index: Expr, count: "Expr | int", what: str, origin: str = "") -> Expr:
        fits = (index >= 0) & (index < count)
        if fits.range.high == 0:
            raise LangError(f"the index is never that of {what}", "count from 0")
        if fits.range.low == 0:
            message = f"{origin}{self.owner.spec.name}: the index must be that of {what}, counting from 0"
            self.program.checks.append(Check(fits.id, Code.PARAM_RANGE, message))
        return index.minimum(count - 1).maximum(0)

    def _take(self, image: Buffer, index: Expr) -> Buffer:
        program, graph = self.program, self.graph
        source = program.buffers[image.name]  # with its own size, not that of an input which it must match
        if program.branch_depth and source.role is not Role.INPUT:
            raise LangError("inside a branch, only an input can be taken from", "take the images before the switch")
        if source.role is Role.TAKEN:
            source = self._copy(source, program.new_image(source.dtype, source.channels, source.height, source.width))
        name = f"<taken{len(program.buffers)}>"
        height, width = (
            program.batch_symbol(symbol_name(name, key), 1, graph[side]).id
            for key, side in (("height", source.height), ("width", source.width))
        )
        program.buffers[name] = replace(source, name=name, role=Role.TAKEN, height=height, width=width)
        program.takes[name] = Take(source.name, self._within(index, program.image_count(source), "an image").id)
        self.owner.steps.append(StepUse(None, {}, {}, (source.name,), (name,)))
        return program.buffers[name]

    def _copy(self, image: Buffer, target: Buffer) -> Buffer:
        pixel = Image(self.program, image).elements()
        stage = Stage(Kind.MAP, target.height, target.width, {target.name: tuple(each.id for each in pixel)})
        self.program.stages.append(self.program.without_idle_borders(stage))
        self.owner.steps.append(StepUse(None, {}, {}, (image.name,), (target.name,)))
        return target

    def _switch(self, step: Step, images: _Images, path: KeyPath) -> _Images:
        """Each branch runs only for its own samples, and ends by storing into images that all of them share."""
        index = self._within(
            self._index(step.switch or "", (*path, "switch")),
            len(step.branches),
            "a branch",
            self.source.origin_of(path),
        )
        numbers = range(int(index.range.low), int(index.range.high) + 1)
        ends = []
        for number in numbers:
            with self._branch(index.equals(number)):
                ends.append(self._steps(step.branches[number], images, (*path, "branches", number)))
        if len(ends) == 1:
            return ends[0]
        shapes = [", ".join(f"{each.dtype}x{each.channels}" for each in end) for end in ends]
        if len(set(shapes)) > 1:
            raise LangError(
                f"the branches end with {' and with '.join(dict.fromkeys(shapes))}", "make them agree", "E221"
            )
        joined = [self._joined(each, index - numbers[0], step.size == "any", path) for each in zip(*ends, strict=True)]
        for number, end in zip(numbers, ends, strict=True):
            with self._branch(index.equals(number)):
                for image, target in zip(end, joined, strict=True):
                    self._copy(image, target)
        return joined

    def _joined(self, images: Sequence[Buffer], index: Expr, may_differ: bool, path: KeyPath) -> Buffer:
        graph, first = self.graph, images[0]
        sides = [graph[each.height] for each in images], [graph[each.width] for each in images]
        if may_differ:
            height, width = (
                each[0] if len({*each}) == 1 else graph.node(Op.PICK, Type.INT, index, *each) for each in sides
            )
            return self.program.new_image(first.dtype, first.channels, height.id, width.id)
        agree = graph.all(side.equals(each[0]) for each in sides for side in each[1:])
        if agree.range.high == 0:
            raise LangError("the branches end with images of different sizes", "make them agree", "E221")
        if agree.range.low == 0:
            message = f"{self.source.origin_of(path)}{self.owner.spec.name}: the branches must end with one size"
            self.program.checks.append(Check(agree.id, Code.INPUT_MISMATCH, message))
        return self.program.new_image(first.dtype, first.channels, first.height, first.width)

    @contextmanager
    def _branch(self, taken: Expr) -> Iterator[None]:
        """What is added inside holds only for the samples that take the branch, and its names end with it."""
        program, graph, steps, names = self.program, self.graph, self.owner.steps, dict(self.owner.names)
        first_stage, first_check, first_step = len(program.stages), len(program.checks), len(steps)
        is_certain = taken.range.low == 1
        program.branch_depth += not is_certain
        yield
        program.branch_depth -= not is_certain
        self.owner.names = names
        if is_certain:
            return

        def both(when: NodeId | None) -> NodeId:
            return taken.id if when is None else (taken & graph[when]).id

        program.stages[first_stage:] = (replace(each, when=both(each.when)) for each in program.stages[first_stage:])
        steps[first_step:] = (replace(each, when=both(each.when)) for each in steps[first_step:])
        program.checks[first_check:] = (
            replace(each, condition=(~taken | graph[each.condition]).id) for each in program.checks[first_check:]
        )


def _connect(step: Application, key: str, image: Value) -> None:
    if not isinstance(image, Image):
        raise InvalidArgument(Code.INPUT_MISMATCH, f"{step.spec.name}: `{key}` must be an image, not {describe(image)}")
    found = image.buffer.dtype, image.buffer.channels
    if found != (wanted := step.input_type(key, found)):
        raise InvalidArgument(Code.INPUT_MISMATCH, f"{step.spec.name}: `{key}` must be a {wanted[0]}x{wanted[1]} input")
    step.set_input(key, image.buffer)

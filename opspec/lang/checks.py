"""Mistakes in a spec's code that show without lowering it."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from weakref import WeakSet

from opspec.errors import Diagnostic, SpecError, suggest
from opspec.lang import syntax
from opspec.lang.values import Origin
from opspec.spec.loader import load_spec, read_data
from opspec.spec.model import Spec
from opspec.spec.source import KeyPath

_checked: WeakSet[Spec] = WeakSet()


def load_checked(path: Path, shown_as: str | None = None) -> Spec:
    """Read a spec and check its code. A mistake in its keys does not hide those in its semantics."""
    try:
        spec = load_spec(path, shown_as)
    except SpecError as error:
        raise SpecError([*error.diagnostics, *_salvaged_mistakes(path, shown_as or str(path))]) from None
    check_code(spec)
    return spec


def _salvaged_mistakes(path: Path, shown_as: str) -> list[Diagnostic]:
    """With no valid model, any key of any section counts as a declared name."""
    try:
        data, source = read_data(path, shown_as)
        if not isinstance(data, dict) or not isinstance(data.get("semantics"), str):
            return []
        origin = Origin(source, ("semantics",))
        sections = (section for section in data.values() if isinstance(section, dict | list))
        names = [name for section in sections for name in section if isinstance(name, str)]
        module = syntax.parse(data["semantics"], origin)
        found = syntax.mistakes(module, origin, [*names, "src", "y", "x", "channels", "out"])
        return [each for each in found if each.code != "E203" or "use" not in data]
    except SpecError as error:
        return list(error.diagnostics)


def check_code(spec: Spec) -> None:
    """Raise every syntax error and unknown name in the spec, and in those that it names."""
    spec = spec.narrowed_from or spec
    if spec in _checked:
        return
    mistakes: list[Diagnostic] = []
    for linked in spec.linked.values():
        try:
            check_code(linked)
        except SpecError as error:
            mistakes += error.diagnostics
    if not mistakes:
        mistakes = [
            *_expression_mistakes(spec),
            *_semantics_mistakes(spec),
            *_let_mistakes(spec),
            *_step_mistakes(spec),
        ]
    if mistakes:
        raise SpecError(mistakes)
    _checked.add(spec)


def shared_functions(spec: Spec) -> list[ast.FunctionDef]:
    """The top-level `def`s that another spec gets through `use`."""
    module = syntax.parse(spec.definition.semantics or "", Origin(spec.source, ("semantics",)))
    return [node for node in module.body if isinstance(node, ast.FunctionDef) and not node.decorator_list]


def _declared(spec: Spec) -> list[str]:
    definition = spec.definition
    used = [function.name for name in definition.use for function in shared_functions(spec.linked[name])]
    made = [*syntax.let_names(spec), *(name for _, step in definition.all_steps for name in step.names)]
    return [*definition.inputs, *definition.arguments, *used, *made, "channels", *(definition.outputs or ["out"])]


def _expressions(spec: Spec) -> Iterator[tuple[KeyPath, str]]:
    definition = spec.definition
    for index, text in enumerate(definition.requires):
        yield ("requires", index), text
    if definition.domain and definition.domain.where:
        yield ("oracle", "domain", "where"), definition.domain.where
    for key, text in definition.output:
        if text is not None:
            yield ("output", key), text
    for name, output in definition.outputs.items():
        for key in ("dtype", "channels", "height", "width", "when"):
            if text := getattr(output, key):
                yield ("outputs", name, key), text
    for name, image in definition.inputs.items():
        for key in ("dtype", "channels", "border", "fill"):
            if text := getattr(image, key):
                yield ("inputs", name, key), text
    for name, param in definition.params.items():
        for index, text in enumerate(param.shape):
            yield ("params", name, "shape", index), text
    for path, step in definition.all_steps:
        yield from (((*path, step.operator or "", key), text) for key, text in step.arguments.items())
        yield from (((*path, key), text) for key in ("require", "switch", "take") if (text := getattr(step, key)))


def _expression_mistakes(spec: Spec) -> Iterator[Diagnostic]:
    declared = _declared(spec)
    with suppress(SpecError):  # which the semantics' own check reports
        declared += [function.name for function in shared_functions(spec)]
    for path, text in _expressions(spec):
        if text.isidentifier() and path[0] in ("inputs", "output", "outputs", "pipeline"):
            continue  # a bare word may be a string
        origin = Origin(spec.source, path)
        try:
            yield from syntax.mistakes(syntax.parse_expression(text, origin), origin, declared)
        except SpecError as error:
            yield from error.diagnostics


def _let_mistakes(spec: Spec) -> Iterator[Diagnostic]:
    declared = _declared(spec)
    for path, step in spec.definition.all_steps:
        if step.let:
            origin = Origin(spec.source, (*path, "let"))
            yield from syntax.mistakes(syntax.parse(step.let, origin), origin, declared)


def _semantics_mistakes(spec: Spec) -> Iterator[Diagnostic]:
    definition = spec.definition
    origin = Origin(spec.source, ("semantics",))
    try:
        module = syntax.parse(definition.semantics or "", origin)
    except SpecError as error:
        yield from error.diagnostics
        return
    yield from syntax.mistakes(module, origin, [*_declared(spec), "y", "x"])
    yield from _option_typos(spec, module, origin)
    assigned = syntax.assigned_names(module.body)
    for name in definition.outputs or ["out"]:
        if definition.semantics and name not in assigned:
            message = f"the semantics never assign `{name}`"
            yield spec.source.at_key(origin.path, "E205", message, f"end with `{name} = ...`")
    for index, name in enumerate(definition.reports):
        if definition.semantics and name not in {*assigned, *definition.params}:
            message = f"the semantics never assign `{name}`"
            yield spec.source.at_value(("reports", index), "E205", message, suggest(name, sorted(assigned)))


def _option_typos(spec: Spec, module: ast.Module, origin: Origin) -> Iterator[Diagnostic]:
    """A comparison with a value that the option cannot have is a branch that never runs."""
    nodes = list(ast.walk(module))
    rebound = syntax.variables(nodes)
    for node in nodes:
        match node:
            case ast.Compare(
                left=ast.Name(id=name), ops=[ast.Eq() | ast.NotEq()], comparators=[ast.Constant(str(word))]
            ):
                option = None if name in rebound else spec.definition.options.get(name)
                if option and word not in option.values and (hint := suggest(word, option.values)).endswith("?"):
                    yield origin.diagnostic(node, "E206", f'`{name}` is never "{word}"', hint)


def _step_mistakes(spec: Spec) -> Iterator[Diagnostic]:
    for path, step in spec.definition.all_steps:
        if step.operator is None:
            continue
        target, arguments = spec.linked[step.operator], step.arguments
        title = f"step {int(path[-1]) + 1} ({target.name})"
        for key in arguments.keys() - set(target.keywords):
            hint = suggest(key, target.keywords)
            yield spec.source.at_key((*path, step.operator, key), "E220", f"{title} takes no `{key}`", hint)
        required = {key for key, argument in target.definition.arguments.items() if argument.default is None}
        if not any(each.sources[1:] or each.names[1:] for _, each in spec.definition.all_steps):
            required.update(target.definition.later_inputs)
        for key in required - arguments.keys():
            yield spec.source.at_value(path, "E220", f"{title} needs `{key}`", f"pass it as `{{{key}: ...}}`")

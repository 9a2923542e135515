"""Rules that span several keys of a spec."""

import keyword
import math
import re
from collections.abc import Iterator

from opspec.errors import Diagnostic, suggest
from opspec.layouts import is_planar
from opspec.spec.matrix import cells
from opspec.spec.model import Definition, Param, snake_case
from opspec.spec.oracle_call import call_mistakes
from opspec.spec.source import KeyPath, Source

MAX_OPTION_COMBINATIONS = 4096
CALL_NAMES = ("layout", "out_layout", "stream", "backend")
RESERVED_NAMES = ("x", "y", "out", *CALL_NAMES)
EXAMPLE_DTYPE_KEY = "input_dtype"


def broken_rules(definition: Definition, source: Source) -> Iterator[Diagnostic]:
    rules = _names, _body, _outputs, _steps, _support, _inputs, _options, _params, _oracle, _tolerances
    for rule in (*rules, _example_keys, _bench):
        yield from rule(definition, source)


def _names(definition: Definition, source: Source) -> Iterator[Diagnostic]:
    if not re.fullmatch(r"[A-Z][A-Za-z0-9]{0,63}", definition.name) or keyword.iskeyword(snake_case(definition.name)):
        message = f"`{definition.name}` cannot name an operator"
        yield source.at_value(("name",), "E120", message, "write it as `BoxBlur`")
    seen: dict[str, str] = {}
    reserved = CALL_NAMES if definition.pipeline else RESERVED_NAMES
    for section in ("inputs", "options", "params", *([] if definition.pipeline else ["outputs"])):
        for name in getattr(definition, section):
            path = (section, name)
            if name in reserved or keyword.iskeyword(name):
                yield source.at_key(path, "E121", f"the name `{name}` is reserved", "choose another name")
            elif not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
                yield source.at_key(path, "E121", f"`{name}` is not a name", "use letters, digits and `_`")
            elif name in seen:
                yield source.at_key(path, "E122", f"`{name}` is already in `{seen[name]}`", "rename one of the two")
            seen[name] = section


def _body(definition: Definition, source: Source) -> Iterator[Diagnostic]:
    if definition.semantics and definition.pipeline:
        yield source.at_key(("pipeline",), "E123", "a spec has `semantics` or `pipeline`, not both", "remove one")
    if not definition.semantics and not definition.pipeline:
        yield source.at_key((), "E123", "the spec does not say what it computes", "add `semantics` or `pipeline`")
    if definition.pipeline and "output" in definition.model_fields_set:
        yield source.at_key(("output",), "E123", "a pipeline's output is its last step's", "remove `output`")


def _outputs(definition: Definition, source: Source) -> Iterator[Diagnostic]:
    written = definition.model_fields_set
    if definition.outputs and "output" in written:
        yield source.at_key(("outputs",), "E123", "a spec has `output` or `outputs`, not both", "remove one")
    if not definition.outputs and (keys := written & {"outputs", "returns"}):
        yield source.at_key((min(keys),), "E123", "there are no `outputs`", "list them, or remove this")
    if definition.outputs and definition.has_latch:
        yield source.at_key(("outputs",), "E126", "a latch passes one image through", "use `output`, or no latch")
    for name, output in definition.outputs.items():
        own = {"dtype", "channels", "height", "width"} if definition.pipeline else {"of"}
        for key in sorted(own & output.model_fields_set):
            message = f"an output of {'a pipeline' if definition.pipeline else 'semantics'} cannot set `{key}`"
            yield source.at_key(("outputs", name, key), "E123", message, "remove it")


def _steps(definition: Definition, source: Source) -> Iterator[Diagnostic]:
    for path, step in definition.all_steps:
        if bool(step.switch) != bool(step.branches) or (step.size == "any" and not step.switch):
            yield source.at_key(path, "E123", "`switch` and `branches` go together", "give both, or neither")
        if (step.let or step.require) and (step.sources or step.names):
            yield source.at_key(path, "E123", "this step has no image", "remove `from` and `as`")
        for name in step.names:
            if not name.isidentifier() or keyword.iskeyword(name):
                yield source.at_value((*path, "as"), "E121", f"`{name}` is not a name", "use letters, digits and `_`")


def _support(definition: Definition, source: Source) -> Iterator[Diagnostic]:
    support = definition.support
    for key in ("dtypes", "channels", "layouts"):
        values = getattr(support, key)
        if len(set(values)) < len(values):
            yield source.at_value(("support", key), "E124", f"`{key}` lists a value twice", "list each once")
    for index, rule in enumerate(support.only):
        for name, values in rule.options.items():
            known = definition.options[name].values if name in definition.options else ()
            if not values or not set(values) <= set(known):
                message = f"`only` names `{name}` with values that are not an option's"
                yield source.at_key(("support", "only", index), "E124", message, "list some of an option's `values`")
    supported = cells(support)
    if not supported:
        yield source.at_key(("support", "exclude"), "E124", "every cell is excluded", "exclude fewer")
    elif not any(is_planar(cell.layout) for cell in supported) and not support.planar_not_applicable:
        hint = "add NCHW and CHW, or say why not in `planar_not_applicable`"
        yield source.at_key(("support", "layouts"), "E125", "no planar layout is supported", hint)


def _inputs(definition: Definition, source: Source) -> Iterator[Diagnostic]:
    name, first = next(iter(definition.inputs.items()))
    for key in sorted({"dtype", "channels"} & first.model_fields_set):
        message = f"the first input cannot set `{key}`"
        yield source.at_key(("inputs", name, key), "E126", message, "state it under `support`")
    if definition.has_latch and definition.open_inputs:
        message = "a latch needs to know each input's dtype and channels"
        yield source.at_key(("inputs", definition.open_inputs[0]), "E126", message, "state them in place of `any`")
    if first.latch:
        message = "the first input cannot be latched: it is the one that produces an output"
        yield source.at_key(("inputs", name, "latch"), "E126", message, "list another input first")


def _options(definition: Definition, source: Source) -> Iterator[Diagnostic]:
    for name, option in definition.options.items():
        if len(set(option.values)) < len(option.values):
            yield source.at_value(("options", name, "values"), "E127", "a value is listed twice", "list each once")
        if option.default is not None and option.default not in option.values:
            message = f"the default `{option.default}` is not among the values of `{name}`"
            yield source.at_value(("options", name, "default"), "E127", message, suggest(option.default, option.values))
    if math.prod(len(option.values) for option in definition.options.values()) > MAX_OPTION_COMBINATIONS:
        message = f"the options have more than {MAX_OPTION_COMBINATIONS} combinations"
        yield source.at_key(("options",), "E101", message, "make some of them params")


def _params(definition: Definition, source: Source) -> Iterator[Diagnostic]:
    for name, param in definition.params.items():
        path: KeyPath = ("params", name)
        low = -math.inf if param.min is None else param.min
        high = math.inf if param.max is None else param.max
        if low > high:
            yield source.at_value((*path, "min"), "E128", f"`{name}` has a `min` above its `max`", "swap them")
        for key, bound in (("min", param.min), ("max", param.max)):
            if bound is not None and (problem := _bound_problem(param, bound)):
                message = f"the `{key}` of `{name}` {problem}"
                yield source.at_value((*path, key), "E128", message, "correct or remove it")
        if param.default is None:
            continue
        for value in _leaves(param.default):
            if problem := _default_problem(param, value, low, high):
                message = f"the default of `{name}` {problem}"
                yield source.at_value((*path, "default"), "E129", message, "correct it, or the param's declaration")
                break


def _bound_problem(param: Param, bound: float) -> str:
    if param.type in ("bool", "seed"):
        return f"means nothing for a {param.type}"
    if param.type == "int" and (bound != int(bound) or not -(2**63) <= bound < 2**63):
        return "is not a 64-bit integer"
    return ""


def _default_problem(param: Param, value: object, low: float, high: float) -> str:
    if param.type == "bool":
        return "" if isinstance(value, bool) else f"is `{value}`, not `true` or `false`"
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        return f"is `{value}`, not a finite number"
    if param.type == "seed" and not -(2**63) <= value < 2**63:
        return f"is `{value}`, not a 64-bit integer"
    if param.type in ("int", "seed") and value != int(value):
        return f"is `{value}`, not a whole number"
    return "" if low <= value <= high else f"is `{value}`, outside its bounds"


def _leaves(value: object) -> list[object]:
    return [leaf for item in value for leaf in _leaves(item)] if isinstance(value, list) else [value]


def _oracle(definition: Definition, source: Source) -> Iterator[Diagnostic]:
    oracle = definition.oracle
    if oracle is None:
        return
    if oracle.call:
        yield from call_mistakes(definition, source)
        if oracle.reference and not oracle.domain:
            message = "beside a `call`, a reference only serves outside the `domain`, and there is none"
            yield source.at_key(("oracle", "reference"), "E133", message, "remove one of the two")
        return
    for key in ("per_channel", "store"):
        if getattr(oracle, key):
            yield source.at_key(("oracle", key), "E133", f"`{key}` says how to make a `call`", "add one, or remove it")
    if not oracle.cites and (oracle.reference or not definition.pipeline):
        yield source.at_key(("oracle",), "E133", "the oracle names nothing", "add `call`, or `cites` and a reference")
    # A mistyped function name would pass as words, which nothing checks.
    if not oracle.cites or oracle.cites_function:
        return
    if named := re.fullmatch(r"\W*(\w+(?:\.[A-Za-z_]\w*)+)(\(.*\))?\W*", oracle.cites):
        message = "a function is cited by its bare dotted name"
        yield source.at_value(("oracle", "cites"), "E133", message, f"write `cites: {named[1]}`, or a `call`")


def _tolerances(definition: Definition, source: Source) -> Iterator[Diagnostic]:
    for index, tolerance in enumerate(definition.tolerances):
        path: KeyPath = ("oracle", "tolerance", index)
        limits = [limit for limit in (tolerance.abs, tolerance.ulp) if limit is not None]
        if len(limits) != 1 or limits[0] < 0:
            yield source.at_key(path, "E130", "a tolerance takes `abs` or `ulp`", "give one of them, 0 or more")
        for name, values in tolerance.options.items():
            if name not in definition.options:
                yield source.at_key(path, "E130", f"`{name}` is not an option", suggest(name, definition.options))
                continue
            known = definition.options[name].values
            for value in set(values) - set(known):
                yield source.at_key(path, "E130", f"`{value}` is not a value of `{name}`", suggest(value, known))


def _example_keys(definition: Definition, source: Source) -> Iterator[Diagnostic]:
    known = [*definition.inputs, *definition.options, *definition.params, "out", EXAMPLE_DTYPE_KEY]
    for index, example in enumerate(definition.examples):
        for key in example.keys() - set(known):
            message = f"`{key}` is not an input, option or param"
            yield source.at_key(("examples", index, key), "E131", message, suggest(key, known))
        for key in {*definition.inputs, "out"} - example.keys():
            yield source.at_key(("examples", index), "E131", f"the example has no `{key}`", f"add `{key}:`")


def _bench(definition: Definition, source: Source) -> Iterator[Diagnostic]:
    known = [*definition.options, *definition.params]
    for index, job in enumerate(definition.bench):
        for key in job.args.keys() - set(known):
            message = f"`{key}` is not an option or param"
            yield source.at_key(("bench", index, "args", key), "E132", message, suggest(key, known))

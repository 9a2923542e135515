"""An option's value may need a library that the others do not. Where that is absent, the rest is still checked."""

import ast
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

from opspec.spec.fields import OptionValue
from opspec.spec.model import Definition, Spec
from opspec.spec.oracle_call import parse_call

Unchecked = dict[tuple[str, OptionValue], str]
"""By an option and a value, the library that is missing."""


def unchecked_values(definition: Definition) -> Unchecked:
    """None is listed for an option whose every value needs one: then the oracle fails as a whole."""
    if not definition.oracle or not definition.oracle.call:
        return {}
    tree = parse_call(definition)
    found: dict[tuple[str, Any], str] = {}
    if not (isinstance(tree, ast.Subscript) and isinstance(tree.value, ast.Dict)):
        return {}
    option = getattr(tree.slice, "id", "")
    for key, entry in zip(tree.value.keys, tree.value.values, strict=True) if option in definition.options else ():
        owners = (node.value for node in ast.walk(entry) if isinstance(node, ast.Attribute))
        own = {*definition.inputs, *definition.arguments, "out"}
        names = {owner.id for owner in owners if isinstance(owner, ast.Name)} - own
        if isinstance(key, ast.Constant) and (absent := [name for name in sorted(names) if find_spec(name) is None]):
            found[option, key.value] = absent[0]
    return found if len(found) < len(tree.value.keys) else {}


def without_unchecked(tree: ast.expr, definition: Definition) -> ast.expr:
    values = {value for _, value in unchecked_values(definition)}
    if values and isinstance(tree, ast.Subscript) and isinstance(table := tree.value, ast.Dict):
        kept = [
            pair for pair in zip(table.keys, table.values, strict=True) if getattr(pair[0], "value", None) not in values
        ]
        table.keys, table.values = [key for key, _ in kept], [entry for _, entry in kept]
    return tree


def checkable(spec: Spec) -> Spec:
    """The spec without those values, and without the examples, tolerances and dtypes that only they have."""
    definition = spec.definition
    for name, value in unchecked_values(definition):
        option = definition.options[name]
        values = tuple(each for each in option.values if each != value)
        stays = option.model_copy(
            update={"values": values, "default": None if option.default == value else option.default}
        )
        default = spec.definition.options[name].default
        assert definition.oracle
        tolerance = tuple(each for each in definition.tolerances if set(each.options.get(name, values)) & set(values))
        lost = {
            dtype
            for rule in definition.support.only
            if not set(rule.options.get(name, values)) & set(values)
            for dtype in rule.dtypes
        }
        dtypes = tuple(each for each in definition.support.dtypes if each not in lost)
        changes = {
            "options": definition.options | {name: stays},
            "examples": tuple(each for each in definition.examples if each.get(name, default) != value),
            "oracle": definition.oracle.model_copy(update={"tolerance": tolerance}),
            "support": definition.support.model_copy(update={"dtypes": dtypes}),
        }
        definition = definition.model_copy(update=changes)
    return spec if definition is spec.definition else replace(spec, definition=definition, narrowed_from=spec)

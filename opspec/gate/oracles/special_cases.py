"""The places where a Python reference sets some sizes, params or pixels apart from the rest."""

import ast
from collections.abc import Collection, Iterator
from pathlib import Path

_ORDINARY = (0, 1, 2, 3, 4)  # counts of axes and of channels
_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)


def special_cases(path: Path, options: Collection[str]) -> Iterator[str]:
    """Its comparisons with a number of its own. One of an option is harmless, since every value is tried."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Compare):
            sides = [node.left, *node.comparators]
            is_of_option = any(isinstance(side, ast.Name) and side.id in options for side in sides)
            if not is_of_option and _sets_apart(node, sides):
                yield f"`{ast.unparse(node)}` at {path.name}:{node.lineno}"


def _sets_apart(node: ast.Compare, sides: list[ast.expr]) -> bool:
    if any(isinstance(each, _ORDERINGS) for each in node.ops):
        return not any(isinstance(side, ast.Constant) and side.value in _ORDINARY[:3] for side in sides)
    constants = (each.value for each in ast.walk(node) if isinstance(each, ast.Constant))
    return any(isinstance(each, int | float) and each not in _ORDINARY for each in constants)

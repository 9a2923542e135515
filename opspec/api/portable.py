"""An operator's specs as one text, from which any process can make that operator again."""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any

from opspec import forks
from opspec.api.chain import chain_of
from opspec.api.operators import Operator
from opspec.api.signature import Outline
from opspec.api.steps import Part
from opspec.core import native
from opspec.errors import Code, InvalidArgument
from opspec.ir.program import Program
from opspec.lang.lower import sketch
from opspec.spec.loader import parse
from opspec.spec.model import PixelType, Spec

_FORMAT = 1


def as_text(outline: Outline, types: dict[str, PixelType], options: dict[str, Any]) -> tuple[str, Program]:
    """Also gives a sketch of the program. A traced pipeline is written as it is for these inputs and options."""
    chain = chain_of(outline)
    signature = chain.signature
    later = [types[signature.inputs[slot]] for slot in signature.open_inputs]
    links = signature.links(signature.option_places(options), later)
    with forks.held_back(), chain.compiler.blaming_the_call():
        program = native.with_default_floats(lambda: sketch(links, *types[signature.inputs[0]]))
    traced = iter(program.traced)
    parts = [{"spec": spec and _tree(next(traced)), "tapped": tapped} for spec, tapped in outline]
    return json.dumps({"format": _FORMAT, "parts": parts}), program


@lru_cache(maxsize=256)
def from_text(text: str) -> Operator:
    document = json.loads(text)
    if document["format"] != _FORMAT:
        raise InvalidArgument(Code.BAD_STATE, "this operator was exported by a later release of opspec")
    with forks.held_back():
        return Operator(
            tuple(Part(each["spec"] and _spec(each["spec"]), tapped=each["tapped"]) for each in document["parts"])
        )


def _tree(spec: Spec) -> dict[str, Any]:
    return {
        "stem": spec.stem,
        "text": spec.source.text,
        "linked": {key: _tree(each) for key, each in spec.linked.items()},
    }


def _spec(tree: dict[str, Any]) -> Spec:
    path = Path(f"{tree['stem']}.yaml")
    return Spec(
        *parse(tree["text"].encode(), path.name), path, {key: _spec(each) for key, each in tree["linked"].items()}
    )

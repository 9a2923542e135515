"""All that chains of the same specs share, whatever their arguments. It holds the core's cache of their Plans."""

from functools import lru_cache

from opspec import forks
from opspec.api import hooks
from opspec.api.compiler import Compiler
from opspec.api.signature import Outline, Signature
from opspec.core import native
from opspec.toolchain.cache import digest

native.set_hooks(hooks)

OUTLINES: dict[str, Outline] = {}
"""By a chain's identity. Tracing can pass on a name, but no object."""


class Chain:
    def __init__(self, outline: Outline) -> None:
        self.signature = signature = Signature(outline)
        self.compiler = Compiler(signature)
        self.native = native.chain(self.compiler, signature)
        self.doc = " Then: ".join(spec.definition.summary for spec in signature.specs)
        contents = [(spec and spec.digest, tapped) for spec, tapped in outline]
        self.identity = f"{signature.name}_{digest(repr(contents))[:8]}"
        OUTLINES.setdefault(self.identity, outline)


@lru_cache(maxsize=1024)
def chain_of(outline: Outline) -> Chain:
    with forks.held_back():
        return Chain(outline)

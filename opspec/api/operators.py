"""Operators as users call them."""

import inspect
import sys
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Self

from opspec import forks
from opspec.api.chain import chain_of
from opspec.api.descriptions import call_signature, documentation
from opspec.api.libraries import is_recording
from opspec.api.steps import Part, Step, join
from opspec.api.tracing.images import has_images
from opspec.api.tracing.recording import IN_PROGRESS
from opspec.codegen.kernel import Kernel
from opspec.core import native
from opspec.errors import Code, InvalidArgument
from opspec.ir.program import Buffer
from opspec.lang.checks import load_checked
from opspec.lang.lower import lower_spec
from opspec.plan.plan import Plan
from opspec.spec.matrix import default_options, pixel_types
from opspec.spec.model import Spec

_modules = sys.modules


@dataclass(frozen=True)
class Result:
    """An output as the caller sees it: a list of arrays, or one."""

    buffer: Buffer
    axes: str
    shapes: list[tuple[int, ...]]
    is_list: bool


@dataclass(frozen=True)
class Checked:
    plan: Plan
    results: list[Result]


class _OwnDoc:
    """An operator's `__doc__` is written when somebody asks for it."""

    def __init__(self, of_class: str | None) -> None:
        self.of_class = of_class

    def __get__(self, operator: "Operator | None", owner: type) -> str | None:
        return self.of_class if operator is None else documentation(operator.parts)


class Operator:
    """A spec, or a fused chain of them. Images are positional; params and options are keywords.

    Every call also takes `layout`, `out_layout`, `stream` and `backend`.
    """

    def __init__(self, parts: tuple[Part, ...]) -> None:
        chain = self._chain = chain_of(tuple([(part.spec, part.tapped) for part in parts]))
        self.parts, self._native = parts, chain.native
        self._bound = tuple([part.arguments for part in parts])
        self.identity = chain.identity  # equal for chains that differ only in their arguments
        self.__name__, self.summary = chain.signature.name, chain.doc

    __doc__ = _OwnDoc(__doc__)

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.__doc__ = _OwnDoc(cls.__doc__)  # type: ignore[assignment]

    def __get__(self, instance: object, owner: type | None = None) -> Self:
        """This makes `help` show it as a function."""
        return self

    @property
    def __signature__(self) -> inspect.Signature:
        return call_signature(self.parts)

    @classmethod
    def of(cls, spec: Spec) -> "Operator":
        return cls((Part(spec),))

    @property
    def specs(self) -> list[Spec]:
        return list(self._chain.signature.specs)

    @property
    def input_names(self) -> list[str]:
        return list(self._chain.signature.inputs)

    @property
    def output_names(self) -> list[str]:
        """Empty if a call returns one image. A tuple's are `out_1`, `out_2` and so on, unless the spec names them."""
        outline = self._chain.signature.outline
        last = next(spec for spec, _ in reversed(outline) if spec)
        own, taps = list(last.output_names), sum(tapped for _, tapped in outline)
        return [*(own or ["out"]), *(f"tap_{number + 1}" for number in range(taps))] if taps else own

    def __repr__(self) -> str:
        return f"<opspec operator {' -> '.join(spec.name for spec in self.specs)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.parts,)

    def __call__(self, /, *images: Any, stream: object = None, **arguments: Any) -> Any:
        """Return a new array of the first image's kind; with taps or several outputs, a tuple or a dict of them."""
        if "torch" in _modules and is_recording(_modules["torch"], images, arguments):
            return self._in_torch(None, images, arguments)
        if IN_PROGRESS and has_images(images, arguments):
            from opspec.api.tracing.pipeline import record_call

            return record_call(self.parts, images, arguments | ({} if stream is None else {"stream": stream}))
        return native.call(self._native, self._bound, images, arguments, None, stream)

    def into(self, dst: Any, /, *images: Any, stream: object = None, **arguments: Any) -> Any:
        """Write to `dst`, which has the form that a plain call returns, and return it."""
        if dst is None:
            raise InvalidArgument(Code.UNSUPPORTED_ARRAY, "`dst` is None; pass an array, or use the allocating form")
        if "torch" in _modules and is_recording(_modules["torch"], images, arguments):
            return self._in_torch(dst, images, arguments)
        return native.call(self._native, self._bound, images, arguments, dst, stream)

    def step(self, /, *images: Any, **arguments: Any) -> Step:
        """This operator with its arguments and later inputs but no source yet, for `opspec.fuse`."""
        parts = self.parts
        if len(parts) == 1 and parts[0].spec:
            return Step((parts[0].given(images, arguments),))
        if images or arguments:
            raise InvalidArgument(Code.UNKNOWN_ARGUMENT, "a fused chain's arguments belong to its steps")
        return Step(parts)

    def report(self, /, *images: Any, stream: object = None, **arguments: Any) -> dict[str, Any]:
        """The values that the spec lists under `reports`, for such a call. Nothing is launched."""
        return native.report(self._native, self._bound, images, arguments)

    def check(self, /, *images: Any, stream: object = None, **arguments: Any) -> Checked:
        """Refuse what a call would refuse, `stream` aside; otherwise return its plan and its results' shapes."""
        plan, forms = native.check(self._native, self._bound, images, arguments)
        results = []
        for name, (axes, shapes, is_list) in zip(plan.program.outputs, forms, strict=True):
            results.append(Result(plan.program.buffers[name], axes, list(shapes), is_list))
        return Checked(plan, results)

    def kernels(self, dst: Any, /, *images: Any, **arguments: Any) -> list[Kernel]:
        """The kernels that `into` would launch, or for `dst=None` a plain call, without building them."""
        return list(native.kernels(self._native, self._bound, images, arguments, dst))

    def input_types(self, dtype: str, channels: int, /, **arguments: Any) -> dict[str, tuple[str, int]]:
        """The dtype and channel count that each input must have, given the first's."""
        on_host = [""] * len(self._chain.signature.params)
        like_first = [(dtype, channels)] * len(self._chain.signature.open_inputs)
        cell = dtype, channels, self._option_places(arguments), like_first
        make_plan = partial(self._chain.compiler.plan, *cell, on_host, False)
        buffers = native.with_default_floats(make_plan)[0].program.buffers
        return {name: (buffers[name].dtype, buffers[name].channels or channels) for name in self.input_names}

    def check_arguments(self, /, **arguments: Any) -> None:
        """Refuse unknown names, missing arguments and bad options, which need no image to judge."""
        self._option_places(arguments)

    def _option_places(self, arguments: dict[str, Any]) -> list[int]:
        signature = self._chain.signature
        given = signature.named(self._bound) | arguments
        signature.check_names(given)
        return signature.option_places(given)

    def _push(self, latch: "native.Latch", frames: tuple[Any, ...], arguments: dict[str, Any], stream: object) -> Any:
        return native.push(self._native, self._bound, frames, arguments, latch, stream)

    def _in_torch(self, dst: Any, images: tuple[Any, ...], arguments: dict[str, Any]) -> Any:
        from opspec.api import torch_op

        signature = self._chain.signature
        named = signature.named(self._bound) | arguments
        result = torch_op.call(self.identity, signature.inputs, signature.option_names, images, named)
        return result if dst is None else torch_op.copy_into(dst, result)


def load(path: str | PathLike[str]) -> Operator:
    """Read a spec file. No code from its folder is run."""

    def read() -> Spec:
        spec = load_checked(Path(path))
        definition = spec.definition
        dtype, channels = pixel_types(definition.support)[0]
        lower_spec(spec, default_options(definition, (dtype, channels)), dtype, channels)  # to report mistakes now
        return spec

    with forks.held_back():
        return Operator.of(native.with_default_floats(read))


def fuse(*steps: Step | Operator) -> Operator:
    """One operator that gives the same bits as calling the steps in turn, in as few kernels as pays."""
    for index, step in enumerate(steps):
        if not isinstance(step, (Step, Operator)):
            message = f"step {index + 1} is a {type(step).__name__}; pass `operator.step(...)` or `opspec.tap()`"
            raise InvalidArgument(Code.BAD_STEP, message)
    parts = join([step if isinstance(step, Step) else step.step() for step in steps])
    if not any(part.spec for part in parts):
        raise InvalidArgument(Code.BAD_STEP, "`fuse` needs at least one operator's step")
    return Operator(parts)


def tap() -> Step:
    """A step that also writes the image that passes through it. The call then returns `(out, *taps)`."""
    return Step((Part(None, tapped=True),))

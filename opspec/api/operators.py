"""Operators as users call them."""

import sys
from collections.abc import Hashable
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from opspec.api import foreign
from opspec.api.call import Call, plan_for
from opspec.api.execution import Execution
from opspec.api.frameworks import framework_of
from opspec.api.operands import InMemory, Operands
from opspec.api.recent import remember
from opspec.api.shortcuts import Shortcuts
from opspec.api.steps import UNBOUND, Chain, Part, Step, join
from opspec.api.values import freeze
from opspec.codegen.kernel import Kernel
from opspec.errors import Code, InvalidArgument
from opspec.lang.checks import load_checked
from opspec.lang.lower import Link, lower_spec
from opspec.spec.matrix import default_options, pixel_types
from opspec.spec.model import Spec

_SIGNATURES_KEPT = 128
_CALL_KEYWORDS = ("layout", "out_layout", "backend")


class Operator:
    """A spec, or a fused chain of them. Images are positional; params and options are keywords.

    Every call also takes `layout`, `out_layout`, `stream` and `backend`.
    """

    def __init__(self, parts: tuple[Part, ...]) -> None:
        self._chain = Chain(parts)
        self._outputs = 1 + sum(part.tapped for part in parts)
        self._executions: dict[Hashable, Execution] = {}
        self._shortcuts = Shortcuts(self._chain.bound)
        self.identity = self._chain.identity
        if self.identity not in UNBOUND:
            UNBOUND[self.identity] = partial(Operator, tuple(Part(part.spec, tapped=part.tapped) for part in parts))
        self.__name__ = self._chain.name
        self.__doc__ = " Then: ".join(spec.definition.summary for spec in self._chain.specs)

    @classmethod
    def of(cls, spec: Spec) -> "Operator":
        return cls((Part(spec),))

    @property
    def specs(self) -> list[Spec]:
        return self._chain.specs

    @property
    def input_names(self) -> list[str]:
        return self._chain.inputs

    def __repr__(self) -> str:
        return f"<opspec operator {' -> '.join(spec.name for spec in self.specs)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Operator, (self._chain.parts,)

    def __call__(self, /, *images: Any, stream: object = None, **arguments: Any) -> Any:
        """Return a new array of the first image's kind; with taps, a tuple of the result and each tap."""
        return self._call(None, images, stream, arguments)

    def into(self, dst: Any, /, *images: Any, stream: object = None, **arguments: Any) -> Any:
        """Write to `dst`, which has the form that a plain call returns, and return it."""
        if dst is None:
            raise InvalidArgument(Code.UNSUPPORTED_ARRAY, "`dst` is None; pass an array, or use the allocating form")
        return self._call(dst, images, stream, arguments)

    def step(self, /, *images: Any, **arguments: Any) -> Step:
        """This operator with its arguments and later inputs but no source yet, for `opspec.fuse`."""
        parts = self._chain.parts
        if len(parts) == 1 and parts[0].spec:
            return Step((parts[0].given(images, arguments),))
        if images or arguments:
            raise InvalidArgument(Code.UNKNOWN_ARGUMENT, "a fused chain's arguments belong to its steps")
        return Step(parts)

    def report(self, /, *images: Any, **arguments: Any) -> dict[str, Any]:
        """The values that the spec lists under `reports`, for such a call. Nothing is launched."""
        return self.check(*images, **arguments).reports()

    def check(self, /, *images: Any, stream: object = None, **arguments: Any) -> Call:
        """Refuse what a call would refuse, `stream` aside; otherwise return its plan and its results' shapes."""
        return self._prepare(images, arguments)[0].call

    def kernels(self, dst: Any, /, *images: Any, **arguments: Any) -> list[Kernel]:
        """The kernels that `into` would launch, or for `dst=None` a plain call, without building them."""
        execution, operands = self._prepare(images, arguments)
        return [launch.kernel for launch in execution.launches(operands, self._listed(dst)).items]

    def input_types(self, dtype: str, channels: int, /, **arguments: Any) -> dict[str, tuple[str, int]]:
        """The dtype and channel count that each input must have, given the first's."""
        chain = self._chain
        buffers = plan_for(chain.name, self._links(arguments), dtype, channels, ()).program.buffers
        return {name: (buffers[name].dtype, buffers[name].channels) for name in chain.inputs}

    def check_arguments(self, /, **arguments: Any) -> None:
        """Refuse unknown names, missing arguments and bad options, which need no image to judge."""
        self._links(arguments)

    def _links(self, arguments: dict[str, Any]) -> tuple[Link, ...]:
        given = self._chain.bound | arguments
        return self._chain.links({name: value for name, value in given.items() if name not in _CALL_KEYWORDS})

    def _call(self, dst: Any, images: tuple[Any, ...], stream: object, arguments: dict[str, Any]) -> Any:
        chain = self._chain
        if "torch" in sys.modules and sys.modules["torch"].compiler.is_dynamo_compiling():
            from opspec.api import torch_op

            traced = torch_op.call(self.identity, images, chain.bound | arguments)
            return traced if dst is None else torch_op.copy_into(dst, traced)
        is_plain = stream is None and len(images) == len(chain.inputs)
        if is_plain and (output := self._shortcuts.run(images, dst, arguments)) is not None:
            return output
        execution, operands = self._prepare(images, arguments)
        signature = self._shortcuts.signature(images, dst, arguments) if is_plain and self._outputs == 1 else None
        outputs = execution.run(operands, self._listed(dst), stream)
        if signature:
            self._shortcuts.learn(signature, execution, images[0], outputs[0])
        if dst is not None:
            return dst
        outputs = [_like(operands.owners[0], output) for output in outputs]
        return outputs[0] if self._outputs == 1 else tuple(outputs)

    def _listed(self, dst: Any) -> list[Any] | None:
        if dst is None or self._outputs == 1:
            return None if dst is None else [dst]
        if not isinstance(dst, tuple | list) or len(dst) != self._outputs:
            raise InvalidArgument(
                Code.OUTPUT_MISMATCH, f"`dst` must be {self._outputs} outputs: the result, then each tap"
            )
        return list(dst)

    def _prepare(self, images: tuple[Any, ...], arguments: dict[str, Any]) -> tuple[Execution, Operands]:
        """Checks and geometry are worked out once for each signature: forms of arrays, and values of arguments."""
        chain = self._chain
        if chain.bound:
            arguments = chain.bound | arguments
        if len(images) != len(chain.inputs):
            images = self._with_named_images(images, arguments)
        operands = Operands()
        key: list[Hashable] = list(map(operands.add, images, chain.inputs))
        in_memory = {}
        for name, value in arguments.items():
            frozen = freeze(value)
            if frozen is None:
                frozen = in_memory[name] = operands.add(value.array if isinstance(value, InMemory) else value, name)
            key += name, frozen
        signature = tuple(key)
        execution = self._executions.get(signature)
        if execution is None:
            arrays: dict[str, Any] = {**dict(zip(chain.inputs, key, strict=False)), **in_memory}
            execution = remember(self._executions, signature, self._execution(arrays, arguments), _SIGNATURES_KEPT)
        return execution, operands

    def _execution(self, arrays: dict[str, Any], arguments: dict[str, Any]) -> Execution:
        for name in self._chain.inputs:
            if name in arguments:
                raise InvalidArgument(Code.UNKNOWN_ARGUMENT, f"`{name}` is given twice")
        layout, out_layout, backend = map(arguments.get, _CALL_KEYWORDS)
        on_host = {name: value for name, value in arguments.items() if name not in (*arrays, *_CALL_KEYWORDS)}
        return Execution(Call.checked(self._chain, arrays, on_host, layout, out_layout), backend)

    def _with_named_images(self, images: tuple[Any, ...], arguments: dict[str, Any]) -> tuple[Any, ...]:
        """Take images that were passed by name, or bound to a step, out of the arguments."""
        names = self._chain.inputs
        positional = [name for name in names if name not in arguments]
        if len(images) != len(positional):
            code = Code.MISSING_ARGUMENT if len(images) < len(positional) else Code.UNKNOWN_ARGUMENT
            wanted = f"{len(positional)} image{'s' * (len(positional) != 1)} ({', '.join(positional)})"
            raise InvalidArgument(code, f"{self.__name__} takes {wanted}, not {len(images)}; the rest go by keyword")
        given = dict(zip(positional, images, strict=True))
        return tuple(given[name] if name in given else arguments.pop(name) for name in names)


def _like(source: Any, output: Any) -> Any:
    example = source[0] if isinstance(source, list | tuple) and source else source
    if framework_of(example) is not None:
        return output
    return (
        [foreign.like(example, item) for item in output] if isinstance(output, list) else foreign.like(example, output)
    )


def load(path: str | PathLike[str]) -> Operator:
    """Read a spec file. No code from its folder is run."""
    spec = load_checked(Path(path))
    lower_spec(
        spec, default_options(spec.definition), *pixel_types(spec.definition.support)[0]
    )  # to report mistakes now
    return Operator.of(spec)


def fuse(*steps: Step | Operator) -> Operator:
    """One operator that gives the same bits as calling the steps in turn, in as few kernels as pays."""
    for index, step in enumerate(steps):
        if not isinstance(step, Step | Operator):
            message = f"step {index + 1} is a {type(step).__name__}; pass `operator.step(...)` or `opspec.tap()`"
            raise InvalidArgument(Code.BAD_STEP, message)
    parts = join([step if isinstance(step, Step) else step.step() for step in steps])
    if not any(part.spec for part in parts):
        raise InvalidArgument(Code.BAD_STEP, "`fuse` needs at least one operator's step")
    return Operator(parts)


def tap() -> Step:
    """A step that also writes the image that passes through it. The call then returns `(out, *taps)`."""
    return Step((Part(None, tapped=True),))

"""What the core asks of Python about a chain: a Plan or a kernel on first use, or the words for a refusal."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

from opspec import forks
from opspec.api import evaluator, gpu
from opspec.api.signature import Signature
from opspec.codegen.kernel import Addressing, Kernel, Target, Variant
from opspec.dtypes import IMAGE_DTYPES
from opspec.errors import Code, InvalidArgument, SpecError
from opspec.layouts import is_batched, with_batch_axis
from opspec.plan.encoding import cell_refusal, encode_kernel, encode_plan
from opspec.plan.plan import Plan
from opspec.spec.matrix import Cell, pixel_types
from opspec.spec.model import PixelType
from opspec.toolchain import cxx, warm_start

_DEVICE_DTYPES = (*IMAGE_DTYPES, "uint32", "float64")


class Compiler:
    """`core/python/chain.cpp` and `invocation.cpp` call these methods by name."""

    evaluate = staticmethod(evaluator.run)
    reports = staticmethod(evaluator.reports)

    def __init__(self, signature: Signature) -> None:
        self._signature, self._first = signature, signature.specs[0]
        self.option_place = signature.option_place

    def refuse_names(self, bound: Sequence[Mapping[str, Any]], images: int, arguments: dict[str, Any]) -> None:
        given = self._signature.named(bound) | arguments
        self._signature.check_images(images, given)
        self._signature.check_names({name: value for name, value in given.items() if name != self._signature.inputs[0]})

    def pixel_types(self) -> tuple[tuple[str, int], ...]:
        return tuple(pixel_types(self._first.definition.support))

    def check_cell(self, dtype: str, channels: int, layout: str, is_list: bool, heights: Sequence[int]) -> None:
        """`heights` are given only if the caller named no layout, and so may have meant them as channels."""
        refused = cell_refusal(self._first, Cell(dtype, channels, layout), is_list)
        if refused is None:
            return
        code, message = refused
        if code is Code.UNSUPPORTED_CHANNELS and heights and {*heights} <= {*self._first.definition.support.channels}:
            message += f'. If the channels come first, pass layout="{with_batch_axis("CHW", is_batched(layout))}"'
        raise InvalidArgument(code, message)

    def plan(
        self,
        dtype: str,
        channels: int,
        options: Sequence[int],
        input_types: Sequence[PixelType],
        in_memory: Sequence[str],
        is_for_cpu: bool,
    ) -> tuple[Plan, bytes]:
        """`in_memory` has each param's dtype if kernels are to read it, and otherwise an empty text."""
        signature = self._signature
        given = zip(signature.params, in_memory, strict=True)
        on_device = tuple(
            (param.name, "int64" if (param.kind, held) == ("seed", "uint64") else held) for param, held in given if held
        )
        for name, held in on_device:
            if held not in _DEVICE_DTYPES:
                message = f"`{name}` is {held}; on a device use {', '.join(_DEVICE_DTYPES)}"
                raise InvalidArgument(Code.PARAM_TYPE, message)
        with forks.held_back():
            target = Target.CPU if is_for_cpu else Target.GPU
            links = signature.links(options, input_types)
            with self.blaming_the_call():
                plan = warm_start.plan(signature.name, links, dtype, channels, on_device, target)
            return plan, encode_plan(plan, signature.specs)

    @contextmanager
    def blaming_the_call(self) -> Iterator[None]:
        """A pipeline that leaves its inputs' types open is not at fault if one of its steps refuses them."""
        try:
            yield
        except SpecError as error:
            is_open = self._signature.open_inputs or any(
                each.definition.support.takes_any_channels for each in self._signature.specs
            )
            if not is_open or not isinstance(error.__cause__, InvalidArgument):
                raise
            (mistake,), cause = error.diagnostics, error.__cause__
            raise InvalidArgument(cause.code, f"{mistake.file}:{mistake.position.line}: {cause.message}") from None

    def kernel(
        self, plan: Plan, number: int, target: int, addressing: int, per_sample: bool, planar: str
    ) -> tuple[Kernel, bytes]:
        in_planes = frozenset(
            name for name, flag in zip(plan.stages[number].buffers, planar, strict=True) if flag == "1"
        )
        variant = Variant(list(Target)[target], list(Addressing)[addressing], in_planes, per_sample)
        with forks.held_back():
            kernel = warm_start.kernel(plan, number, variant)
            return kernel, encode_kernel(plan, number, variant, kernel)

    def load(self, kernel: Kernel, device: int) -> int:
        return cxx.load(kernel) if device < 0 else int(gpu.load(kernel, device).ptr)

    def has_host_compiler(self) -> bool:
        if cxx.find_compiler():
            return True
        _warn_of_the_evaluator()
        return False


@cache
def _warn_of_the_evaluator() -> None:
    warnings.warn(f"no C++ compiler was found, so the slow NumPy back end is used; {cxx.INSTALL_HINT}", stacklevel=2)

"""Running a trial on a back end, and watching its memory."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from opspec.api import gpu
from opspec.api.libraries import InMemory
from opspec.cases.compare import Mismatch, mismatch
from opspec.codegen.kernel import Kernel
from opspec.dtypes import Array, dtype_named
from opspec.gate.placement import Placed, place, place_values
from opspec.gate.samples import Sample
from opspec.gate.trials import Form, Trial
from opspec.layouts import arrange, interleave, is_batched


@dataclass
class Observed:
    wrong: tuple[Sample, Mismatch] | None = None
    memory_faults: list[str] = field(default_factory=list)


class Run:
    """A trial's arrays, in place on one back end."""

    def __init__(self, trial: Trial, backend: str) -> None:
        self.trial, self.on_gpu = trial, backend == "cuda"
        self.configuration = trial.configuration
        self.operator = self.configuration.operator
        self.inputs = [self._place_input(index) for index in range(len(self.configuration.inputs))]
        self.images = [
            [each.array for each in placed] if trial.form is Form.LIST else placed[0].array for placed in self.inputs
        ]
        self.arguments = {**self.configuration.options, **self._params(), "layout": trial.layout, "backend": backend}
        self.arguments["out_layout"] = trial.out_layout
        self.result = self.operator.check(*self.images, **self.arguments)
        dtype = dtype_named(self.result.buffer.dtype).numpy
        self.outputs = [place(shape, dtype, self.result.axes, trial.view, self.on_gpu) for shape in self.result.shapes]
        self.dst = [each.array for each in self.outputs] if self.result.is_list else self.outputs[0].array

    def kernels(self) -> list[Kernel]:
        return self.operator.kernels(None if self.trial.allocates else self.dst, *self.images, **self.arguments)

    def observe(self) -> Observed:
        observed = Observed()
        before = self._read_inputs()
        first, second = (self._execute(number, observed) for number in range(2))
        if any(a.tobytes() != b.tobytes() for a, b in zip(first, second, strict=True)):
            observed.memory_faults.append("a second run gave other bits, so some were never written or are not steady")
        if not all(map(np.array_equal, before, self._read_inputs())):
            observed.memory_faults.insert(0, "an input was changed")
        images = [image for array in first for image in self._images_in(array)]
        is_one_each = not self.configuration.program.takes  # one index takes one image from any batch
        for sample, image, wanted in zip(self.trial.samples, images, self._wanted(), strict=is_one_each):
            if found := mismatch(image, wanted):
                observed.wrong = sample, found
                break
        return observed

    def _wanted(self) -> list[Array]:
        samples, form = self.trial.samples, self.trial.form
        if len(samples) == 1 or not self.configuration.program.knows_its_batch:
            return [sample.evaluated for sample in samples]
        return self.configuration.evaluate_batch([(each.images, each.params) for each in samples], form is Form.PLAIN)

    def _read_inputs(self) -> list[Array]:
        return [each.read() for placed in self.inputs for each in placed]

    def _images_in(self, output: Array) -> Array:
        """An output as NHWC, whether or not it has a batch axis."""
        pixels = interleave(output, self.result.axes)
        return pixels.reshape(-1, *pixels.shape[-3:])

    def _execute(self, number: int, observed: Observed) -> list[Array]:
        if self.trial.allocates:
            result = self.operator(*self.images, **self.arguments)
            return [each.get() if self.on_gpu else each for each in (result if self.result.is_list else [result])]
        poisons = [each.poison(number) for each in self.outputs]
        self.operator.into(self.dst, *self.images, **self.arguments)
        results = []
        for placed, expected in zip(self.outputs, poisons, strict=True):
            block = placed.read()
            results.append(placed.within(block))
            placed.within(expected)[...] = results[-1]
            if not np.array_equal(block, expected):
                observed.memory_faults.append("bytes outside the output were written")
        return results

    def _place_input(self, index: int) -> list[Placed]:
        trial = self.trial
        axes = self.configuration.inputs[index].axes(trial.layout)
        arrays = [sample.images[index] for sample in trial.samples]
        if trial.form is not Form.LIST:
            arrays = [np.stack(arrays)] if is_batched(axes) else arrays[:1]
        return [place_values(arrange(array, axes), axes, trial.view, self.on_gpu) for array in arrays]

    def _params(self) -> dict[str, Any]:
        samples, program = self.trial.samples, self.configuration.program
        if self.trial.form is Form.PLAIN:
            return samples[0].params
        params: dict[str, Any] = {name: np.array([each.params[name] for each in samples]) for name in program.params}
        if self.trial.form is Form.IN_MEMORY:
            for name in params.keys() - program.needed_on_host():
                params[name] = gpu.cupy().asarray(params[name]) if self.on_gpu else InMemory(params[name])
        return params

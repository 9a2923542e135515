"""Does the stateful form behave as a latch in front of the plain function?"""

from typing import Any

import numpy as np

from opspec.api import gpu
from opspec.api.latch import Latched, latched
from opspec.cases.compare import mismatch
from opspec.cases.pixels import draw_image
from opspec.dtypes import Array, dtype_named
from opspec.errors import InvalidArgument
from opspec.gate.checks.base import check
from opspec.gate.checks.gold import CORRECTNESS
from opspec.gate.faults import OUR_BUG
from opspec.gate.findings import CannotRun, Domain, Outcome, gap, not_applicable, passed
from opspec.gate.samples import Sample, generator
from opspec.gate.subject import Subject

_ACTIONS = 120


@check("test.latch", Domain.TEST, *CORRECTNESS, fix=OUR_BUG, needs_run=True)
def latch(subject: Subject) -> Outcome:
    """Random sequences of pushes, bad frames, stops and starts give what a plain model of the latch gives."""
    if not subject.spec.definition.has_latch:
        return not_applicable("no input is latched")
    sample = next((each.batch[0] for each in subject.samples.values() if each.batch), None)
    if sample is None:
        raise CannotRun("no valid call was found", "see `support.accepts`")
    for backend in subject.backends:
        if problem := _Sequence(subject, sample, backend).run():
            return gap(f"on the {backend} back end, {problem}", [subject.replay()])
    return passed(f"{_ACTIONS} random actions follow the model on {', '.join(subject.backends)}")


class _Sequence:
    def __init__(self, subject: Subject, sample: Sample, backend: str) -> None:
        self.sample, self.configuration, self.on_gpu = sample, sample.configuration, backend == "cuda"
        self.rng = generator(subject.request.seed, "latch")
        inputs = subject.spec.definition.inputs
        self.names, self.latched = list(inputs), [name for name, image in inputs.items() if image.latch]
        self.sized = [name for name, image in inputs.items() if not image.latch or image.size == "same"]
        self.height, self.width = sample.images[0].shape[:2]
        arguments = {**self.configuration.options, **sample.params, "backend": backend}
        device = gpu.cupy().cuda.runtime.getDevice() if self.on_gpu else None
        self.node: Latched = latched(subject.operator)(
            self.width, self.height, device, pixel=self.configuration.pixel_type, **arguments
        )
        self.model: dict[str, Array] = {}

    def run(self) -> str | None:
        with self.node:
            for step in range(_ACTIONS):
                roll = self.rng.random()
                problem = self._restart() if roll < 0.1 else self._bad_frame() if roll < 0.25 else self._push()
                if problem:
                    return f"at action {step + 1}, {problem}"
        return None

    def _frame(self, name: str) -> Array:
        buffer = self.configuration.program.buffers[name]
        return draw_image("random", dtype_named(buffer.dtype), (self.height, self.width, buffer.channels), (), self.rng)

    def _placed(self, frame: Array) -> Any:
        return gpu.cupy().asarray(frame) if self.on_gpu else frame.copy()

    def _is_refused(self, **frames: Array) -> bool:
        try:
            self.node.push(**{name: self._placed(frame) for name, frame in frames.items()})
        except InvalidArgument:
            return True
        return False

    def _restart(self) -> str | None:
        self.node.stop()
        refused = self._is_refused(**{name: self._frame(name) for name in self.names})
        self.node.start()
        self.model = {}
        return None if refused else "a push was accepted while stopped"

    def _bad_frame(self) -> str | None:
        frames = {name: self._frame(name) for name in self.names}
        wrong = self.sized[self.rng.integers(len(self.sized))]
        return (
            None if self._is_refused(**frames | {wrong: frames[wrong][1:]}) else "a frame of another size was accepted"
        )

    def _push(self) -> str | None:
        names = [name for name in self.latched if self.rng.random() < 0.4]
        emits = not names or self.rng.random() < 0.5
        frames = {
            name: self._frame(name) for name in self.names if name in names or (emits and name not in self.latched)
        }
        placed = {name: self._placed(frame) for name, frame in frames.items()}
        result = self.node.push(**placed)
        for buffer in placed.values():
            buffer.fill(0)  # the caller may reuse its buffers at once
        self.model |= {name: frames[name] for name in names}
        if not emits or result is None:
            return (
                None
                if emits == (result is not None)
                else "a frame came out when it should not, or did not when it should"
            )
        known = self.model | frames
        is_ready = len(known) == len(self.names)
        wanted = (
            self.configuration.evaluate([known[name] for name in self.names], self.sample.params)
            if is_ready
            else frames[self.names[0]]
        )
        found = mismatch(np.asarray(result.get() if self.on_gpu else result), wanted)
        return None if found is None else f"the frame holds {found.got} where the model has {found.wanted}"

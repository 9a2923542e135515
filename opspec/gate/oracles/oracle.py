"""What an operator's oracle makes of a sample."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from opspec.cases.configuration import Configuration
from opspec.dtypes import Array, dtype_named, saturate
from opspec.files import resolved
from opspec.gate.findings import CannotRun
from opspec.gate.oracles.child.trace import Trace
from opspec.gate.oracles.libraries import without_unchecked
from opspec.gate.oracles.process import OracleFailed, OracleProcess
from opspec.gate.samples import Sample
from opspec.ir.program import ParamSlot
from opspec.spec.model import Spec
from opspec.spec.oracle_call import OUTPUT_PLACE, call_by_output
from opspec.spec.project import Project, catalogue

_Ask = Callable[[Sample, list[Array], dict[str, Any]], tuple[Array, Trace]]
_BYTES_AT_ONCE = 4
_LARGEST_EVALUATED = 2**14  # values in a step's input


@dataclass(frozen=True)
class Answer:
    """`as_typed` is what a direct oracle gives for params that were not rounded to float32, where any were."""

    image: Array
    trace: Trace
    as_typed: Array | None = None


@dataclass
class Record:
    """How the oracle has worked in all the cases so far."""

    cases: int = 0
    own_work: dict[str, str] = field(default_factory=dict)  # each kind, with the first case that showed it
    functions: dict[str, None] = field(default_factory=dict)
    inputs: set[int] = field(default_factory=set)
    only_echoes: bool = True

    def add(self, sample: Sample, trace: Trace) -> None:
        self.cases += 1
        if trace.own_work:
            self.own_work.setdefault(trace.own_work, sample.id)
        self.functions |= dict.fromkeys(trace.functions)
        self.inputs.update(trace.inputs)
        self.only_echoes &= trace.only_echoes


class Oracle:
    def __init__(self, project: Project, spec: Spec) -> None:
        is_shipped = spec.path.is_relative_to(catalogue().specs)
        self.project, self.spec, self.record = catalogue() if is_shipped else project, spec, Record()
        self.was_tolerant = False  # as a step
        self.call: OracleProcess | None = None
        self.reference: OracleProcess | None = None
        definition, declared = spec.definition, spec.definition.oracle
        whole = (spec.narrowed_from or spec).definition
        if declared and declared.call:
            names = [*definition.inputs, *definition.arguments, "out", "channels", OUTPUT_PLACE]
            setup = {
                "call": without_unchecked(call_by_output(whole), whole),
                "declared": names,
                "per_channel": declared.per_channel,
            }
            self.call = OracleProcess(self.project, setup, "the oracle")
        if definition.has_reference:
            cited = declared.cites if declared and declared.cites_function and not self.call else None
            setup = {"path": str(resolved(spec.reference_path)), "cited": cited}
            self.reference = OracleProcess(self.project, setup, "the reference")
        oracles = {step: Oracle(project, step) for step in spec.steps if definition.has_oracle_of_steps}
        self.steps = [oracles[step] for step in spec.steps if oracles]
        self._step_oracles = oracles

    @property
    def processes(self) -> Iterator[OracleProcess]:
        yield from filter(None, (self.call, self.reference))
        yield from (process for step in dict.fromkeys(self.steps) for process in step.processes)

    @property
    def other_files(self) -> set[str]:
        """The project's files that its own references have read so far, but for themselves."""
        own = [process for process in self.processes if process.project == self.project and "path" in process.setup]
        return {name for each in own for name in each.files if str(self.project.root / name) != each.setup["path"]}

    @property
    def libraries(self) -> str:
        versions = {name: version for process in self.processes for name, version in process.versions.items()}
        return ", ".join(f"{name} {version}" for name, version in sorted(versions.items()))

    def start(self) -> None:
        for step in self.steps:
            if step.spec.definition.oracle is None and not step.steps:
                raise CannotRun(f"the step {step.spec.name} has no oracle", "give it one, or give the pipeline its own")
            step.start()
        for process in filter(None, (self.call, self.reference)):
            process.start()

    def close(self) -> None:
        for process in self.processes:
            process.close()

    def __call__(self, sample: Sample) -> Answer:
        """The sample must be in the domain. Raises OracleFailed."""
        if self.spec.definition.has_oracle_of_steps:
            return self._through_steps(sample)
        arguments, typed = (sample.configuration.reference_arguments(sample.params, each) for each in (False, True))
        if self.call and self.reference and not sample.is_trusted:
            image, trace = self._bytewise(sample, arguments, self._ask_reference)
            return Answer(_as_image(image), trace)
        raw, trace = self._ask(sample, arguments)
        self.record.add(sample, trace)
        is_rounded = any(not np.array_equal(typed[name], arguments[name]) for name in sample.params)
        as_typed = self._ask_as_typed(sample, typed, raw) if is_rounded and (self.call or not trace.own_work) else None
        return Answer(self._fitted(sample, raw), trace, as_typed)

    def regardless_of_domain(self, sample: Sample) -> Array:
        """What the `call` or the cited function gives. Raises OracleFailed."""
        return self._fitted(sample, self._ask(sample, sample.configuration.reference_arguments(sample.params))[0])

    def altered(self, sample: Sample) -> Array:
        """What the reference gives when the result of its cited function is falsified."""
        assert self.reference
        arguments = sample.configuration.reference_arguments(sample.params)
        return _as_image(self.reference.ask(sample.images, arguments, True, _output_key(sample))[0])

    def _ask(self, sample: Sample, arguments: dict[str, Any]) -> tuple[Array, Trace]:
        return self._bytewise(sample, arguments, self._ask_call if self.call else self._ask_reference)

    def _ask_reference(self, sample: Sample, images: list[Array], arguments: dict[str, Any]) -> tuple[Array, Trace]:
        assert self.reference
        return self.reference.ask(images, arguments, False, _output_key(sample))

    def _ask_call(self, sample: Sample, images: list[Array], arguments: dict[str, Any]) -> tuple[Array, Trace]:
        assert self.call
        configuration, definition, first = sample.configuration, self.spec.definition, images[0]
        inputs = dict(zip(definition.inputs, images, strict=True))
        names = {"channels": first.shape[2], OUTPUT_PLACE: configuration.result, **arguments}
        names |= {name: _attributes(image.shape, image.dtype.name) for name, image in inputs.items()}
        names["out"] = _attributes(sample.output_shape, configuration.output.dtype)
        if first is not sample.images[0]:
            names["out"] = _attributes((*sample.output_shape[:2], first.shape[2]), first.dtype.name)
        by_channel = [name for name, param in definition.params.items() if param.shape == ("channels",)]
        follows_first = (name for name, image in definition.inputs.items() if not (image.channels or "").isdigit())
        by_channel += [name for name in follows_first if inputs[name].shape[2] == first.shape[2]]
        return self.call.ask(inputs, names, by_channel)

    def _bytewise(self, sample: Sample, arguments: dict[str, Any], ask: _Ask) -> tuple[Array, Trace]:
        """An operator that only moves pixels moves their bytes alike, and every library takes images of bytes."""
        definition, first = self.spec.definition, sample.images[0]
        if not definition.oracle or first.dtype.name not in definition.oracle.bytewise:
            return ask(sample, sample.images, arguments)
        own = [
            name for name, param in definition.params.items() if (param.type, param.shape) == ("sample", ("channels",))
        ]
        planes, parts = np.ascontiguousarray(first).view(np.uint8), []
        for start in range(0, planes.shape[2], _BYTES_AT_ONCE):
            group = slice(start, start + _BYTES_AT_ONCE)
            values = {name: arguments[name].view(np.uint8)[group] for name in own}
            part, trace = ask(sample, [planes[..., group].copy(), *sample.images[1:]], arguments | values)
            parts.append(_as_image(part))
        return np.ascontiguousarray(np.dstack(parts), np.uint8).view(first.dtype), trace

    def _ask_as_typed(self, sample: Sample, typed: dict[str, Any], usual: Array) -> Array | None:
        """None where an array of doubles is refused, or makes the library work in another dtype."""
        try:
            raw, trace = self._ask(sample, typed)
        except OracleFailed:
            return None
        return self._fitted(sample, raw) if raw.dtype == usual.dtype and (self.call or not trace.own_work) else None

    def _fitted(self, sample: Sample, raw: Array) -> Array:
        declared, shape = self.spec.definition.oracle, sample.output_shape
        if not declared or not declared.call:
            return _as_image(raw)
        if (raw.ndim < 2 and raw.size == np.prod(shape)) or np.squeeze(raw).shape == tuple(n for n in shape if n != 1):
            raw = raw.reshape(shape)
        dtype = dtype_named(sample.configuration.output.dtype)
        return _as_image(saturate(raw, dtype) if declared.store and raw.dtype != dtype.numpy else raw)

    def _through_steps(self, sample: Sample) -> Answer:
        configuration, trace = sample.configuration, Trace()
        known = dict(zip(self.spec.definition.inputs, sample.images, strict=True))
        values = partial(configuration.before_launch, sample.images, sample.params)
        for use in configuration.program.steps:
            if use.when is not None and not values([use.when])[0]:
                continue
            images = [known[name] for name in use.inputs]
            if use.spec is None:
                known[use.results[0]] = images[0]
                continue
            oracle = self._step_oracles[self.spec.linked[use.spec]]
            types = dict(
                zip(oracle.spec.definition.inputs, ((each.dtype.name, each.shape[2]) for each in images), strict=True)
            )
            later = tuple(types[name] for name in oracle.spec.definition.open_inputs)
            for place, result in enumerate(use.results):
                step = Configuration(oracle.spec, dict(use.options), *types[oracle.spec.first_input], place, later)
                slots = step.program.params
                params = {name: _argument(slots[name], values(nodes)) for name, nodes in use.params.items()}
                params |= {name: sample.params.get(own, []) for name, own in use.rows.items()}
                known[result], heard = oracle._as_step(Sample(sample.name, step, images, params))
                trace.hear(str(heard))
        return Answer(known[configuration.program.results[configuration.result]], trace)

    def _as_step(self, sample: Sample) -> tuple[Array, int]:
        """Where the step's contract allows more than one result, the next step goes on from the operator's own."""
        answer = self(sample) if sample.is_in_domain else None
        heard = answer.trace.heard if answer else 0
        if answer and not sample.configuration.tolerances and not self.spec.definition.domain:
            return answer.image, heard
        self.was_tolerant |= bool(sample.configuration.tolerances)
        images, arguments = sample.as_call()
        backend = "numpy" if sample.images[0].size <= _LARGEST_EVALUATED else None
        own = sample.configuration.operator(*images, **arguments, backend=backend)[0]
        return answer.image if answer and sample.against_oracle(own, answer.image) else own, heard


def _argument(slot: ParamSlot, elements: list[Array]) -> Any:
    return np.reshape(elements, (-1, *slot.shape[1:]) if slot.has_any_rows else slot.shape).tolist()


def _output_key(sample: Sample) -> tuple[int, str | None] | None:
    """Its place in a tuple, and its key in a dict."""
    configuration = sample.configuration
    if not configuration.spec.definition.outputs:
        return None
    keys = configuration.program.keys
    return configuration.result, keys[configuration.result] if keys else None


def _attributes(shape: tuple[int, ...], dtype: str) -> SimpleNamespace:
    height, width, channels = shape
    is_float, full_scale = dtype_named(dtype).is_float, dtype_named(dtype).full_scale
    return SimpleNamespace(
        height=height, width=width, channels=channels, dtype=dtype, is_float=is_float, max=full_scale
    )


def _as_image(answer: Array) -> Array:
    if answer.ndim not in (2, 3):
        raise OracleFailed(f"the oracle returned {answer.dtype} {answer.shape}, not an image")
    return np.atleast_3d(answer)

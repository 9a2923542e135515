"""The operator under check, and the work that several checks share. Each piece is done once, when first needed."""

import shlex
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from opspec.api import gpu
from opspec.api.operators import Operator
from opspec.cases.configuration import Configuration
from opspec.cases.long_runs import configurations_to_try, is_sampled, long_runs
from opspec.codegen.kernel import Kernel
from opspec.dtypes import Array, dtype_named
from opspec.environment import usable_cores
from opspec.errors import BackendUnavailable, CompilerBug, InvalidArgument, SpecError
from opspec.gate.comparisons import Comparisons
from opspec.gate.findings import CannotRun, Domain, Phase
from opspec.gate.oracles.libraries import checkable
from opspec.gate.oracles.oracle import Oracle
from opspec.gate.runner import Observed, Run
from opspec.gate.samples import Sample, Samples, draw_samples
from opspec.gate.trials import Form, Trial, plan_trials
from opspec.lang.checks import load_checked
from opspec.layouts import interleave, is_batched, is_planar, with_batch_axis
from opspec.spec.matrix import default_options, pairwise
from opspec.spec.model import Spec
from opspec.spec.project import Project
from opspec.toolchain import cxx, nvrtc

DEFAULT_ARCHITECTURE = 90


@dataclass(frozen=True)
class Request:
    """What the gate is asked to do. `case` replays one sample. `few_kernels` spends less on checking the compiler."""

    phase: Phase = Phase.DONE
    run: bool = False
    bare: bool = False
    domains: tuple[Domain, ...] = ()
    backend: str | None = None
    seed: int = 0
    require_approval: bool = False
    case: str | None = None
    strict: bool = False
    few_kernels: bool = False


@dataclass
class Executed:
    """What the back ends did with the trials."""

    observed: list[tuple[Trial, str, Observed]] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


class Subject:
    def __init__(self, project: Project, path: Path, request: Request) -> None:
        self.project, self.path, self.request = project, path, request
        self.backends_run: set[str] = set()

    def close(self) -> None:
        if "oracle" in self.__dict__:
            self.oracle.close()

    @cached_property
    def loaded(self) -> Spec | SpecError:
        try:
            return load_checked(self.path, self.project.relative(self.path))
        except SpecError as error:
            return error

    @cached_property
    def spec(self) -> Spec:
        """As far as the installed libraries can check it."""
        return checkable(self.whole_spec)

    @property
    def whole_spec(self) -> Spec:
        if isinstance(self.loaded, SpecError):
            raise CannotRun("the spec does not parse", "see `spec.parses`")
        return self.loaded

    @cached_property
    def lowered(self) -> tuple[list[Configuration], dict[Configuration, SpecError]]:
        """The configurations to try, and the mistakes of those that cannot be lowered."""
        everything, mistakes = [], {}
        for configuration in configurations_to_try(self.spec):
            everything.append(configuration)
            try:
                _ = configuration.program
            except SpecError as error:
                mistakes[configuration] = error
                if len(mistakes) > 16 or any(each.code == "E201" for each in error.diagnostics):
                    break  # the rest would be slow to fail in the same way
        return everything, mistakes

    @property
    def configurations(self) -> list[Configuration]:
        """Those that the operator accepts."""
        everything, mistakes = self.lowered
        if mistakes:
            raise CannotRun("the spec does not type", "see `spec.types`")
        return [each for each in everything if not each.is_refused]

    @cached_property
    def sampled(self) -> list[Configuration]:
        """Without those that only stand for one more value of a long run."""
        runs = long_runs(self.spec.definition)
        return [each for each in self.configurations if is_sampled(each, runs)]

    @cached_property
    def compiled(self) -> list[Configuration]:
        """Every pixel type at default options, and enough others to hold each pair of option values and dtypes.

        The sampled values of a long run are paired with the dtypes alone.
        """
        runs = long_runs(self.spec.definition)
        groups: dict[tuple[tuple[str, object], ...], list[Configuration]] = {}
        for each in (each for each in self.sampled if not each.has_default_options and not _is_minor(each)):
            options = each.options if self._has_usual_runs(each) else {name: each.options[name] for name in runs}
            groups.setdefault((("<dtype>", each.dtype), ("<output>", each.result), *options.items()), []).append(each)
        chosen = [groups[tuple(key.items())] for key in pairwise([dict(key) for key in groups])] if groups else []
        defaults = [each for each in self.configurations if each.has_default_options]
        return defaults + [group[number % len(group)] for number, group in enumerate(chosen)]

    @cached_property
    def operator(self) -> Operator:
        return Operator.of(self.spec)

    @cached_property
    def oracle(self) -> Oracle:
        return Oracle(self.project, self.spec)

    @cached_property
    def comparisons(self) -> Comparisons:
        return Comparisons(self.oracle)

    @cached_property
    def samples(self) -> dict[Configuration, Samples]:
        probed: set[object] = set()
        seed, sampled = self.request.seed, set(self.sampled)

        def drawn(each: Configuration) -> Samples:
            if _is_minor(each):
                few = draw_samples(each, seed, False, None)
                return (
                    Samples(each, few.batch, edges=few.edges)
                    if each.has_default_options
                    else Samples(each, few.batch[:1])
                )
            samples = draw_samples(each, seed, each.has_default_options, probed if self._has_usual_runs(each) else None)
            return samples if each in sampled else Samples(each, samples.batch[:1])

        return {each: drawn(each) for each in self.configurations}

    def _has_usual_runs(self, configuration: Configuration) -> bool:
        defaults = default_options(self.spec.definition)
        return all(configuration.options[name] == defaults[name] for name in long_runs(self.spec.definition))

    def selected(self, samples: Iterable[Sample]) -> list[Sample]:
        return [sample for sample in samples if self.request.case in (None, sample.id)]

    def trials_on(self, backend: str) -> list[Trial]:
        """With `few_kernels`: the usual kernel of each covering configuration, and all the GPU's of one."""
        if not self.request.few_kernels:
            return self.trials
        with_batches = (trial.configuration for trial in self.trials if trial.out_layout and backend != "cpu")
        whole = next(with_batches, None)
        return [trial for trial in self.trials if trial.configuration is whole or self._takes_usual_kernel(trial)]

    def _takes_usual_kernel(self, trial: Trial) -> bool:
        usual = self._tiled_trials.get(trial.configuration, trial)
        is_alike = replace(trial, samples=usual.samples) == usual and trial.form is Form.PLAIN
        return is_alike and trial.configuration in self.covering

    @cached_property
    def trials(self) -> list[Trial]:
        drawn = [self.samples[each] for each in self.compiled if self.samples[each].batch]
        thorough = _for_every_batch_form([each.configuration for each in drawn if not _is_minor(each.configuration)])
        planned: list[Trial] = []
        for number, samples in enumerate(drawn):
            own = samples.configuration
            if own.has_default_options and _is_minor(own):
                planned += (
                    Trial(tuple(samples.batch[: 3 if is_batched(each) else 1]), each, "pitched") for each in own.layouts
                )
            else:
                planned += plan_trials(samples, number, with_batch_forms=own in thorough)
        return [trial for trial in planned if self.selected(trial.samples)]

    @cached_property
    def backends(self) -> list[str]:
        """The compiled back ends to run. The evaluator always runs."""
        requested = self.request.backend
        if requested == "numpy":
            raise CannotRun("`--backend numpy` runs no kernel", "leave `--backend` out")
        try:
            if requested == "cuda":
                gpu.device_count()
                return ["cuda"]
        except BackendUnavailable as error:
            raise CannotRun(str(error), "run it on a machine with a GPU, or leave `--backend` out") from None
        if cxx.find_compiler() is None:
            raise CannotRun("no C++ compiler was found", cxx.INSTALL_HINT)
        if requested == "emulated":
            return ["emulated"]
        if requested is None and gpu.is_available():
            return ["cpu", "emulated", "cuda"]
        return ["cpu", "emulated"]

    @cached_property
    def executed(self) -> Executed:
        executed = Executed()
        for backend in self.backends:
            try:
                runs = [Run(trial, backend) for trial in self.trials_on(backend)]
                self.build({kernel: None for run in runs for kernel in run.kernels()}, backend)
                executed.observed += [(run.trial, backend, run.observe()) for run in runs]
                self.backends_run.add(backend)
            except (CompilerBug, InvalidArgument) as error:
                executed.errors.append(f"{backend}: {error}")
        return executed

    def build(self, kernels: Iterable[Kernel], backend: str) -> None:
        if backend == "cuda":
            self.cubins(kernels)
        else:
            cxx.build(kernels)

    def cubins(self, kernels: Iterable[Kernel]) -> list[nvrtc.Cubin]:
        nvrtc.version()
        architecture = DEFAULT_ARCHITECTURE
        if gpu.is_available():
            architecture = gpu.architecture(gpu.cupy().cuda.runtime.getDevice())
        with ThreadPoolExecutor(usable_cores()) as pool:
            return list(pool.map(lambda kernel: nvrtc.build(kernel, architecture), kernels))

    def takes(self, sample: Sample) -> bool:
        """Whether the operator accepts it, and an oracle judges it."""
        images, arguments = sample.as_call()
        try:
            self.operator.check(*images, **arguments)
        except InvalidArgument:
            return False
        return sample.is_in_domain

    def call(self, sample: Sample, backend: str) -> Array:
        """The sample's result as HWC, from a plain call. It takes a kernel that the trials have built, if it can."""
        images, arguments = sample.as_call(self.tiled_layouts.get(sample.configuration) if backend != "numpy" else None)
        axes = arguments["out_layout"] = with_batch_axis(arguments["layout"])
        self.backends_run.add(backend)
        if backend == "cuda":
            result = sample.configuration.operator(
                *(gpu.cupy().asarray(np.ascontiguousarray(each)) for each in images), **arguments
            ).get()
        else:
            result = sample.configuration.operator(*map(np.ascontiguousarray, images), **arguments, backend=backend)
        return np.ascontiguousarray(interleave(result, axes)[0])

    @cached_property
    def tiled_layouts(self) -> dict[Configuration, str]:
        """For each configuration whose fast kernel is tried, a layout that selects it; interleaved if there is one."""
        return {configuration: trial.layout for configuration, trial in self._tiled_trials.items()}

    @cached_property
    def _tiled_trials(self) -> dict[Configuration, Trial]:
        tiled = [trial for trial in self.trials if trial.view != "strided" and trial.form is Form.PLAIN]
        ordered = sorted(tiled, key=lambda trial: (not is_planar(trial.layout), trial.view == "pitched"))
        return {trial.configuration: trial for trial in ordered if trial.out_layout is None}

    @property
    def fast_backend(self) -> str:
        """For images that are too large to evaluate or to emulate."""
        return "cuda" if "cuda" in self.backends else "cpu"

    @cached_property
    def covering(self) -> list[Configuration]:
        """A few compiled ones that hold every dtype, channel count and option value, and cost little."""

        def traits(each: Configuration) -> set[tuple[str, object]]:
            return {
                ("<dtype>", each.dtype),
                ("<channels>", each.channels),
                ("<output>", each.result),
                *each.options.items(),
            }

        candidates = [each for each in self.compiled if self.samples[each].batch]
        candidates.sort(key=lambda each: (each not in self.tiled_layouts, dtype_named(each.dtype).size * each.channels))
        chosen, missing = [], set().union(*map(traits, candidates))
        while missing:
            chosen.append(max(candidates, key=lambda each: len(traits(each) & missing)))
            missing -= traits(chosen[-1])
        return chosen

    def replay(self, sample: Sample | None = None) -> str:
        request = self.request
        words = ["opspec", "check", self.spec.name, "--phase", request.phase, "--run", "--seed", str(request.seed)]
        if request.backend:
            words += ["--backend", request.backend]
        if request.few_kernels and not sample:
            words.append("--few-kernels")
        if sample:
            words += ["--case", sample.id]
        return f"replay: {shlex.join(words)}"


def _is_minor(configuration: Configuration) -> bool:
    """With `channels: any`, a dtype gets the whole treatment at some counts, and a few cases at the others."""
    support = configuration.spec.definition.support
    if not support.takes_any_channels:
        return False
    place = support.dtypes.index(configuration.dtype)
    return place > 0 and configuration.channels != (3, 1, 4, 7, 1, 2)[place % 6]


def _for_every_batch_form(candidates: list[Configuration]) -> list[Configuration]:
    """One of the first dtype and one of the last, at default options: with three channels, or else the last count."""
    defaults = [each for each in candidates if each.has_default_options]
    by_dtype = {each.dtype: each for each in defaults}
    by_dtype |= {each.dtype: each for each in defaults if each.channels == 3}
    return [by_dtype[each.dtype] for each in (*defaults[:1], *defaults[-1:])]

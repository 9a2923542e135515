"""Is the operator ready to be timed and tuned?"""

from collections.abc import Iterator

from opspec.artifacts.kernels import kernels_of
from opspec.artifacts.text import counted
from opspec.cases.benchmarks import bench_cases
from opspec.cases.configuration import Configuration
from opspec.codegen.kernel import Addressing, Kernel, Target
from opspec.gate.checks.base import check
from opspec.gate.checks.gold import CORRECTNESS
from opspec.gate.faults import OUR_BUG
from opspec.gate.findings import CannotRun, Domain, Outcome, gap, passed
from opspec.gate.subject import Subject
from opspec.layouts import is_planar
from opspec.spec.matrix import cells
from opspec.toolchain import nvrtc


@check(
    "bench.coverage", Domain.BENCH, *CORRECTNESS, fix="add a `bench` job with valid `args` and no `dtypes` or `layouts`"
)
def coverage(subject: Subject) -> Outcome:
    """The bench cases cover every declared dtype, interleaved and planar layouts, and variable-shape batches."""
    support = subject.whole_spec.definition.support
    cases = bench_cases(subject.whole_spec) if subject.configurations else []
    missing = [
        dtype
        for dtype in dict.fromkeys(cell.dtype for cell in cells(support))
        if all(case.dtype != dtype for case in cases)
    ]
    timed = {is_planar(case.layout) for case in cases}
    missing += list(dict.fromkeys(cell.layout for cell in cells(support) if is_planar(cell.layout) not in timed))
    if support.varshape and not any(case.varshape for case in cases):
        missing.append("variable-shape batches")
    jobs = {case.name.partition(":")[0] for case in cases}
    missing += [
        f"job {n}, which is refused"
        for n in range(1, len(subject.whole_spec.definition.bench) + 1)
        if str(n) not in jobs
    ]
    return (
        gap(f"nothing times {', '.join(missing)}")
        if missing
        else passed(f"the matrix is covered by {counted(len(cases), 'bench case')}")
    )


def _tuned_kernels(subject: Subject) -> dict[Kernel, str]:
    kernels: dict[Kernel, str] = {}
    for configuration, layout, addressing in _tuned_variants(subject):
        for kernel in kernels_of(configuration, layout, Target.GPU, addressing):
            kernels.setdefault(kernel, f"{configuration} {layout}")
    return kernels


def _tuned_variants(subject: Subject) -> Iterator[tuple[Configuration, str, Addressing]]:
    if subject.request.few_kernels:
        yield from ((each, each.layouts[0], Addressing.ALIGNED) for each in subject.covering)
        return
    for number, configuration in enumerate(subject.compiled):
        layouts = configuration.layouts
        for layout in layouts if configuration.has_default_options else [layouts[number % len(layouts)]]:
            for addressing in list(Addressing) if number == 0 else [Addressing.ALIGNED]:
                yield configuration, layout, addressing


@check("bench.cubin", Domain.BENCH, *CORRECTNESS, fix=OUR_BUG, needs_run=True)
def cubin(subject: Subject) -> Outcome:
    """NVRTC builds the tuned kernel of every compiled cell, and none spills registers."""
    kernels = _tuned_kernels(subject)
    cubins = subject.cubins(kernels)
    if any(each.spilled_bytes is None for each in cubins):
        raise CannotRun(f"NVRTC {nvrtc.version()} does not report spills", "install another release of it")
    built = zip(kernels.items(), cubins, strict=True)
    spills = [
        f"{cell}: {kernel.entry} spills {each.spilled_bytes} bytes"
        for (kernel, cell), each in built
        if each.spilled_bytes
    ]
    if spills:
        return gap(
            "kernels spill registers", spills[:10], "keep fewer values alive: sum by rows, or move work into a `@table`"
        )
    return passed(f"built {counted(len(kernels), 'cubin')} with no spills", f"NVRTC {nvrtc.version()}")

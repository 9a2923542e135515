"""Any schedule that suits a stage gives the evaluator's bits, whichever the compiler would choose."""

from dataclasses import replace

import pytest

from opspec.api.operators import Operator
from opspec.cases.configuration import configurations
from opspec.cases.one_output import OneOutput
from opspec.codegen.cpu.loop_choice import choose_runs
from opspec.codegen.cpu.row_cases import RowCases
from opspec.codegen.gpu.choice import choose_for_gpu
from opspec.codegen.gpu.strips import window_of
from opspec.codegen.schedules import (
    ByLength,
    ByScale,
    LineOfSums,
    Pixels,
    Reduction,
    RunLoop,
    Runs,
    Slides,
    Stacks,
    Strips,
    Tiles,
    Total,
)
from opspec.gate.samples import steady_maker
from opspec.plan import scheduling
from opspec.spec.loader import load_spec
from support import CUDA, ROOT, assert_same, forget_plans, run

SPECS = sorted((ROOT / "specs").glob("*.yaml"))
OTHER_OPTIONS = {  # for strips, sliding sums and bands
    "resize": {"interpolation": "cubic"},
    "box_blur": {"ksize": 9},
    "gaussian_blur": {"ksize": 9},
    "erode": {"ksize": 21},
}
CHOOSE = scheduling.choose


def on_gpu(writer, chosen):
    if isinstance(chosen, Reduction):
        return [Reduction(1 if chosen.width > 1 else 2)]
    if not isinstance(chosen, Tiles | Stacks | Strips | ByLength | ByScale | Slides):
        return []
    strips = [Strips(1), Strips(2)] if writer.once(window_of) and not writer.stage.band else []
    slides = [Slides(1), Slides(2)] if isinstance(chosen, Slides) else []
    stacks = [Stacks(2, 1, (5,))] if isinstance(chosen, Stacks | ByLength) else []
    return [Pixels(), Tiles(2, 2) if chosen != Tiles(2, 2) else Tiles(4, 1), *stacks, *strips, *slides]


def on_cpu(writer, chosen):
    if isinstance(chosen, Total):
        return [choose_for_gpu(writer)]
    if isinstance(chosen, LineOfSums):
        return [choose_runs(writer)]
    if not isinstance(chosen, Runs):
        return on_gpu(writer, chosen)
    row = writer.once(RowCases)
    loops = tuple(RunLoop.PLAIN if loop is RunLoop.VECTORS else RunLoop.VECTORS for loop in chosen.loops)
    height = 2 if chosen.height == 1 and row.can_take_several_rows and not row.is_pointwise else 1
    return [replace(chosen, loops=loops, height=height)]


@pytest.mark.parametrize("backend", ["cpu", "emulated", CUDA])
@pytest.mark.parametrize("path", SPECS, ids=lambda path: path.stem)
def test_the_schedules_that_were_not_chosen(fresh_plans, monkeypatch, path, backend):
    spec = load_spec(path, path.name)
    wanted = OTHER_OPTIONS.get(path.stem, {}).items()
    configuration = next(each for each in configurations(spec) if wanted <= each.options.items())
    (sample,) = steady_maker(configuration, 0, "forced").at("forced", (22, 80), match=True)
    arguments = configuration.options | sample.params | {"layout": "HWC"}
    turn, turns, forced = 0, 1, []

    def force(writer):
        nonlocal turns
        chosen = CHOOSE(writer)
        suited = (on_cpu if backend == "cpu" else on_gpu)(writer, chosen) if writer.variant.addressing.is_tiled else []
        turns = max(turns, len(suited))
        forced.extend(suited[turn : turn + 1])
        return suited[turn] if turn < len(suited) else chosen

    monkeypatch.setattr(scheduling, "choose", force)
    while turn < turns:
        forget_plans()
        unplanned = OneOutput(Operator.of(spec), configuration.result)
        assert_same(run(unplanned, backend, *sample.images, **arguments), sample.evaluated)
        assert len(forced) > turn
        turn += 1

"""A second process takes its specs, programs and kernels from the disk cache."""

import os

from opspec.ir.expr import Builder
from support import image, python, spec_text

CALL = """
import sys, numpy as np, opspec
from opspec.plan.plan import Plan
written, write = [], Plan._write
Plan._write = lambda *arguments: (written.append(1), write(*arguments))[1]
operator = opspec.load("probe.yaml")
print(operator(np.full((8, 64), 9, np.uint8), backend="emulated").max(), len(written))
"""


def test_a_kernel_is_written_once_for_each_meaning(tmp_path):
    def call(semantics):
        (tmp_path / "probe.yaml").write_text(spec_text(semantics))
        return python(CALL, cwd=tmp_path, env=os.environ | {"OPSPEC_CACHE_DIR": str(tmp_path / "cache")})

    assert [call("out = src + 1"), call("out = src + 1"), call("out = src + 2")] == ["10 1\n", "10 0\n", "11 1\n"]


def test_a_catalogue_spec_is_validated_once(tmp_path):
    code = """
        from opspec import ops
        from opspec.spec.loader import parse
        print(ops.warp_affine.specs[0].linked["Remap"].name, parse.cache_info().misses)
    """
    environment = os.environ | {"OPSPEC_CACHE_DIR": str(tmp_path)}
    assert [python(code, env=environment) for _ in range(2)] == ["Remap 2\n", "Remap 0\n"]


def test_a_chain_is_lowered_once_for_each_cell_and_option(tmp_path):
    code = """
        import numpy as np, opspec
        from opspec import ops
        from opspec.lang.lower import lower
        chain = opspec.fuse(ops.flip, ops.convert_to.step(dtype="{out}"))
        result = chain(np.full((4, 4), 300).astype("{source}"), backend="numpy")
        print(result.dtype, result.max(), lower.cache_info().misses)
    """
    environment = os.environ | {"OPSPEC_CACHE_DIR": str(tmp_path)}
    calls = [("uint8", "uint16"), ("uint8", "uint16"), ("uint16", "uint16"), ("uint16", "uint8")]
    printed = [python(code.format(source=source, out=out), env=environment) for source, out in calls]
    assert printed == ["uint16 44 1\n", "uint16 44 0\n", "uint16 300 1\n", "uint8 255 1\n"]


def test_a_kernel_is_saved_while_another_thread_uses_it(compile_spec, monkeypatch, tmp_path):
    monkeypatch.setenv("OPSPEC_CACHE_DIR", str(tmp_path))
    operator, frame = compile_spec("out = src + 3"), image(8, 64, 1)
    plan, used = operator.check(frame).plan, []

    def state_of(graph):  # runs in the middle of pickling a kernel
        used.extend(kernel.record_dtype for kernel in plan.kernels.values())
        return vars(graph)

    monkeypatch.setattr(Builder, "__getstate__", state_of, raising=False)
    (kernel,) = operator.kernels(None, frame)
    assert used == [kernel.record_dtype]

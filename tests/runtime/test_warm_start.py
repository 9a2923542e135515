"""A second process takes its specs and kernels from the disk cache."""

import os

from support import python, spec_text

CALL = """
import sys, numpy as np, opspec
from opspec.codegen.plan import Plan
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

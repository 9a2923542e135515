import re

import pytest

from opspec.codegen.cpu.vector_functions import NAMESPACE, Vec
from opspec.codegen.intrinsics import Intrinsic
from opspec.codegen.kernel import prelude
from opspec.ir.nodes import Type

C_TYPES = {
    Type.BOOL: {"bool"},
    Type.INT: {"i32", "i64", "u64", "T"},
    Type.F32: {"f32"},
    Type.F64: {"f64"},
    Type.WORD: {"u32"},
}


@pytest.mark.parametrize("intrinsic", Intrinsic)
def test_the_prelude_defines_each_intrinsic_with_its_type(intrinsic):
    name = re.sub("^(round|floor|trunc)_", "kind##_", intrinsic.function.partition("<")[0])  # a macro defines those
    assert C_TYPES[intrinsic.result] & set(re.findall(rf"OPSPEC_FN (\w+) {name}\(", prelude()))


def test_the_prelude_defines_each_vector_function():
    vectors = prelude()[prelude().index("namespace vec {") :]
    defined = {NAMESPACE + name for name in re.findall(r"(?:OPSPEC_FN \w+ |OPSPEC_OPERATOR\()(\w+)", vectors)}
    assert set(Vec) - defined == {Vec.LOADED, Vec.ELEMENT, Vec.AS_READ}

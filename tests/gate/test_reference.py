"""Python references: their process, and whether they are direct."""

from contextlib import closing

import pytest

from opspec.cases.configuration import configurations
from opspec.gate.oracles.oracle import Oracle
from opspec.gate.samples import Sample
from opspec.spec.loader import load_spec
from opspec.spec.project import Project
from support import assert_same, image, spec_text


def answer(folder, body, cites="As in a book", dtype="uint8", extra="", **params):
    project, source = Project(folder.resolve()), image(6, 7, 3, dtype=dtype)
    (project.specs / "references").mkdir(parents=True)
    text = spec_text("out = src", f"{extra}\noracle: {{cites: {cites}}}", dtypes=dtype, channels="3")
    (project.specs / "probe.yaml").write_text(text)
    imports = "import cv2, numpy as np\nfrom PIL import Image, ImageEnhance, ImageOps"
    (project.specs / "references/probe.py").write_text(f"{imports}\ndef reference(src, **params):\n    {body}\n")
    spec = load_spec(project.specs / "probe.yaml")
    with closing(Oracle(project, spec)) as oracle:
        return source, oracle(Sample("case", configurations(spec)[0], [source], params))


@pytest.mark.parametrize(("dtype", "returned"), [("uint16", "src.astype('>u2')"), ("bfloat16", "src")])
def test_an_answer_keeps_its_values(tmp_path, dtype, returned):
    source, got = answer(tmp_path, f"return {returned}", dtype=dtype)
    assert_same(got.image, source)


@pytest.mark.parametrize(
    ("cites", "body", "own_work"),
    [
        ("cv2.equalizeHist", "return np.dstack([cv2.equalizeHist(plane) for plane in cv2.split(src)])", ""),
        ("cv2.createCLAHE", "made = cv2.createCLAHE(); return np.dstack([*map(made.apply, cv2.split(src))])", ""),
        ("PIL.ImageOps.invert", "return np.asarray(ImageOps.invert(Image.fromarray(src)))", ""),
        ("PIL.Image.Image.rotate", "return np.asarray(Image.fromarray(src).rotate(9))", ""),
        ("PIL.ImageEnhance.Color", "return np.asarray(ImageEnhance.Color(Image.fromarray(src)).enhance(2))", ""),
        ("numpy.invert", "out = np.empty_like(src); np.invert(src, out=out); return out", ""),
        ("numpy.sort", "return np.sort(src.ravel()).reshape(src.shape)", ""),
        ("cv2.blur", "return cv2.blur(src.reshape(6, 21), (3, 3)).reshape(src.shape)", "other than the input"),
        ("cv2.blur", "return cv2.blur(src[::-1], (3, 3))[::-1]", "at probe.py:4, cv2.blur gets something other"),
        ("cv2.blur", "return cv2.blur(src, (3, 3))[..., ::-1]", "is changed"),
        ("cv2.blur", "return [cv2.blur(src, (k, k)) for k in (3, 5)][int(src.max()) % 2]", "the whole input once"),
        ("cv2.add", "return cv2.add(src, src // 2)", "computed from the pixels"),
        ("cv2.equalizeHist", "return np.dstack([cv2.equalizeHist(src[..., 0])] * 3)", "each of its channels once"),
        ("PIL.Image.Image.point", "return np.asarray(Image.fromarray(src).point(lambda v: v // 2))", "runs the code"),
    ],
)
def test_where_its_own_arithmetic_enters(tmp_path, cites, body, own_work):
    found = answer(tmp_path, body, cites)[1].trace.own_work
    assert own_work in found
    assert bool(found) == bool(own_work)


@pytest.mark.parametrize(("suffix", "is_direct"), [("", True), (" + 1", False)])
def test_only_a_direct_one_is_given_params_as_typed(tmp_path, suffix, is_direct):
    body, extra = f"return np.multiply(src, params['gain']){suffix}", "params: {gain: {type: float}}"
    source, got = answer(tmp_path, body, "numpy.multiply", extra=extra, gain=0.1)
    assert got.as_typed is None if not is_direct else (got.as_typed == source * 0.1).all()
    assert (got.image - (not is_direct) != source * 0.1).any()

"""`oracle.call`: its grammar, its adapters, and the oracle of a pipeline's steps."""

from contextlib import closing

import numpy as np
import pytest

import opspec
from opspec.cases.configuration import configurations
from opspec.gate.findings import CannotRun
from opspec.gate.oracles.oracle import Oracle
from opspec.gate.oracles.process import OracleFailed
from opspec.gate.samples import Sample
from opspec.spec.loader import load_spec
from opspec.spec.project import Project
from support import assert_same, image, spec_text

ARGUMENTS = """
options: {mode: {values: [low, high]}}
params: {k: {type: int, default: 3}, fill: {type: sample, shape: channels, default: 7}}
"""


def written(folder, call, keys="", dtype="uint8", channels=3):
    (folder / "specs").mkdir(exist_ok=True)
    extra = f"{ARGUMENTS}oracle:\n  call: |\n    {call}\n  {keys}"
    (folder / "specs/probe.yaml").write_text(spec_text("out = src", extra, dtypes=dtype, channels=channels))
    return folder / "specs/probe.yaml"


def answer(folder, call, keys="", dtype="uint8", channels=3):
    spec, source = load_spec(written(folder, call, keys, dtype, channels)), image(6, 7, channels, dtype=dtype)
    with closing(Oracle(Project(folder.resolve()), spec)) as oracle:
        return source, oracle(Sample("case", configurations(spec)[0], [source], {}))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("cv2.blur(src, (k, k)) + 1", "arithmetic to pixels"),
        ("cv2.blur(src // 2, (k, k))", "arithmetic to pixels"),
        ("cv2.blur(src[::-1], (k, k))", "an index to pixels"),
        ("cv2.blur(src, (k, k))[1:]", "an index to pixels"),
        ("cv2.blur(src, (k, k)).T", "`.T` to pixels"),
        ("src.clip(0, k)", "an image has only"),
        ("abs(cv2.blur(src, (k, k)))", "`abs` to pixels"),
        ("src if k == 77 else cv2.blur(src, (k, k))", "`k` cannot choose"),
        ("{True: src, False: cv2.flip(src, 0)}[src.width > 99]", "`src.width` cannot choose"),
        ("numpy.vectorize(lambda v: v)(src)", "is not part of a `call`"),
        ("eval('src')", "not a library's function"),
        ("operator.add(src, 1)", "`operator` cannot be an oracle"),
        ("opspec.ops.invert(src)", "`opspec` cannot be an oracle"),
        ("numpy.add.__call__(src, 1)", "is private"),
        ("cv2.blur(scr, (k, k))", "did you mean `src`"),
        ("numpy.zeros((k, k))", "no input reaches"),
        ("cv2.blur(src, (k, k)", "invalid syntax"),
    ],
)
def test_what_is_outside_the_grammar_is_refused_when_the_spec_is_read(tmp_path, call, words):
    with pytest.raises(opspec.SpecError) as caught:
        opspec.load(written(tmp_path, call))
    assert words in str(caught.value)


@pytest.mark.parametrize(
    ("dtype", "channels"), [("uint8", 1), ("uint8", 3), ("uint8", 5), ("int16", 3), ("float32", 4)]
)
def test_pillow_gets_an_image_of_its_own_kind(tmp_path, dtype, channels):
    source, got = answer(tmp_path, "PIL.ImageOps.mirror(src)", dtype=dtype, channels=channels)
    assert_same(got.image, source[:, ::-1])
    assert (got.trace.own_work, got.trace.functions) == ("", ["PIL.ImageOps.mirror"])


@pytest.mark.parametrize(
    ("call", "keys", "wanted"),
    [
        ("{low: numpy.minimum, high: numpy.maximum}[mode](src, fill)", "", lambda src: np.minimum(src, 7)),
        ("{'low': cv2.flip(src, 0), 'high': cv2.flip(src)}[mode]", "", lambda src: src[::-1]),
        ("cv2.threshold(src, k * 2 + 1, src.max, cv2.THRESH_TRUNC)[1]", "", lambda src: np.minimum(src, 7)),
        ("PIL.ImageEnhance.Brightness(src).enhance(0)", "", np.zeros_like),
        ("numpy.sort(src, axis=-1)", "per_channel: true", lambda src: np.sort(src, axis=1)),
        ("numpy.minimum(src, fill)", "per_channel: true", lambda src: np.minimum(src, 7)),
        ("numpy.divide(src, 2)", "store: true", lambda src: np.rint(src / 2).astype(np.uint8)),
    ],
)
def test_each_form_is_direct(tmp_path, call, keys, wanted):
    source, got = answer(tmp_path, call, keys)
    assert_same(got.image, wanted(source))
    assert got.trace.own_work == ""


def test_a_method_of_a_result_is_a_second_call(tmp_path):
    assert "2 calls" in answer(tmp_path, "cv2.flip(src, 0).clip(0, 9)")[1].trace.own_work


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        ("cv2.blurr(src)", CannotRun, "has no `blurr`"),
        ("nowhere.blur(src)", CannotRun, "`nowhere` is not installed"),
        ("mine.blur(src)", CannotRun, "project"),
        ("cv2.os.getenv(src)", CannotRun, "leads out of cv2"),
        ("cv2.LUT(src, numpy.load('table.npy'))", OracleFailed, "reads a file of the project"),
        ("PIL.ImageMath.unsafe_eval('a / 2', a=src)", OracleFailed, "its own code"),
        ("cv2.flip(src, 0)[0]", OracleFailed, "one of several results"),
        ("cv2.threshold(src, 1, 2, 0)", OracleFailed, "choose one"),
    ],
)
def test_a_call_cannot_reach_the_projects_own_code_or_data(tmp_path, monkeypatch, call, error, words):
    (tmp_path / "mine.py").write_text("blur = abs")
    np.save(tmp_path / "table.npy", np.zeros(256, np.uint8))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(error, match=words):
        answer(tmp_path, call, channels=1)


def test_a_pipeline_is_held_to_its_steps_oracles_and_takes_on_their_waivers(cli, tmp_path):
    def verdict(steps):
        text = spec_text("", f"params: {{side: {{type: int, min: 1, max: 40}}}}\npipeline: {steps}", channels="3")
        (tmp_path / "specs/probe.yaml").write_text(text)
        return cli("check", "probe", "--phase", "review", "--domain", "test", "--run", "--strict", "--backend", "cpu")

    cli("init")
    status, text = verdict("[Invert, Resize: {height: side, width: 9}]")
    assert (status, "rests on the direct oracles of Invert, Resize in order" in text) == (0, True)
    status, text = verdict("[Resize: {height: side, width: 9, interpolation: cubic}, Normalize: {mean: 0.5}]")
    assert (status, "Resize's waiver of test.tolerance" in text, "Normalize's waiver" in text) == (0, True, True)
    dim = spec_text("out = src // 2", "oracle: {call: 'numpy.divide(src, 2)', store: true}", name="Dim")
    (tmp_path / "specs/dim.yaml").write_text(dim)
    status, text = verdict("[Dim, Resize: {height: side, width: 9}]")
    assert (status, "GAP     test.gold" in text) == (1, True)

"""Random numbers, elementary functions, several outputs, and sizes that are known only at run time."""

import math
from textwrap import dedent

import numpy as np
import pytest

import opspec
from opspec.api.libraries import InMemory
from support import BACKENDS, COMPILED, assert_same, image, refusal, run, spec_text

# The known answers for Philox 4x32-10 that were published with Random123.
PHILOX = [
    ([0, 0, 0, 0], 0, [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]),
    ([2**32 - 1] * 4, 2**64 - 1, [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]),
    (
        [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344],
        0x299F31D0A4093822,
        [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1],
    ),
]


@pytest.mark.parametrize("backend", BACKENDS)
def test_philox_gives_its_published_answers_in_kernels_and_on_the_host(compile_spec, backend):
    extra = "params: {seed: {type: seed}, c: {type: int, shape: 4, min: 0, max: 4294967295}}\nreports: words"
    philox = compile_spec("out = philox(seed, *src)\nwords = philox(seed, *c)", extra, dtypes="int64", channels="4")
    for counter, key, wanted in PHILOX:
        assert run(philox, backend, np.array([[counter]]), seed=key, c=counter).ravel().tolist() == wanted
        assert philox.report(np.array([[counter]]), seed=key, c=counter)["words"] == wanted


def test_a_draw_is_philox_of_its_number_and_its_place(compile_spec):
    drawn = compile_spec("out = random(seed, x)", "params: {seed: {type: seed}}\noutput: {dtype: float32}")
    assert drawn(image(2, 1, 1, 1), seed=0)[0].item() == (0x6627E8D5 >> 8) / 2**24
    assert opspec.random(0).uniform() == (0x6627E8D5 * 2**21 + (0xE169C58D >> 11)) / 2**53
    assert len(np.unique(drawn(image(3, 1, 4, 1), seed=0))) == 12


def test_draws_have_their_distributions():
    @opspec.pipeline
    def drawing(x, *, seed: opspec.Seed):
        draw = opspec.random(seed)
        draw.uniform(2, 4), draw.integers(-3, 4), draw.bernoulli(0.2), draw.normal(1, 2)
        return x

    uniform, whole, coin, normal = drawing.report(image(40_000, 1, 1, 1), seed=7).values()
    assert 2 <= uniform.min() < 2.001 and 3.999 < uniform.max() < 4 and abs(uniform.mean() - 3) < 0.01
    assert np.abs(np.bincount(whole + 3) / 40_000 - np.full(7, 1 / 7)).max() < 0.006
    assert abs(coin.mean() - 0.2) < 0.006 and abs(np.corrcoef(uniform, normal)[0, 1]) < 0.02
    assert abs(normal.mean() - 1) < 0.03 and abs(normal.std() - 2) < 0.03 and abs((normal > 5).mean() - 0.0228) < 0.003


def test_a_seed_wraps_around(compile_spec):
    extra = "params: {seed: {type: seed}, step: {type: int}}\noutput: {dtype: int64}"
    shifted = compile_spec("out = seed + step", extra)
    assert shifted(image(1, 1, 1), seed=2**63 - 1, step=2).item() == -(2**63) + 1
    assert shifted(image(1, 1, 1), seed=-(2**63), step=-1).item() == 2**63 - 1


FUNCTIONS = {
    "exp(a)": (math.exp, 700),
    "log(abs(a))": (lambda a: math.log(abs(a)), 1e6),
    "log2(abs(a))": (lambda a: math.log2(abs(a)), 1e6),
    "sin(a)": (math.sin, 1e4),
    "cos(a)": (math.cos, 1e4),
    "tanh(a)": (math.tanh, 20),
    "atan2(a, 0.7)": (lambda a: math.atan2(a, 0.7), 100),
    "hypot(a, 3)": (lambda a: math.hypot(a, 3), 100),
    "abs(a) ** (a / 8)": (lambda a: abs(a) ** (a / 8), 50),
    "a % -0.3": (lambda a: a % -0.3, 1e9),
    "a // 0.3": (lambda a: a // 0.3, 1e9),
}


@pytest.mark.parametrize("text", FUNCTIONS)
def test_functions_of_doubles_are_within_a_few_ulps(compile_spec, text):
    function, reach = FUNCTIONS[text]
    operator = compile_spec(f"value = {text}\nout = 0", "params: {a: {type: double}}\nreports: value")
    rng = np.random.default_rng(0)
    values = rng.uniform(-1, 1, 4000) * reach * 10.0 ** -rng.integers(0, 6, 4000)
    wanted = np.array(list(map(function, values.tolist())))
    assert (abs(operator.report(image(1, 1, 1), a=values)["value"] - wanted) <= 3 * np.spacing(abs(wanted))).all()


@pytest.mark.parametrize("backend", COMPILED)
def test_functions_of_pixels_give_the_same_bits_on_every_back_end(compile_spec, backend):
    listed = ", ".join(FUNCTIONS)
    operator = compile_spec(f"a = src[0]\nout = [{listed}, int(a)]", "output: {channels: 12}", dtypes="float32")
    for kind in ("random", "extreme", "wild"):
        source = image(9, 40, 1, dtype="float32", kind=kind)
        assert_same(run(operator, backend, source), operator(source, backend="numpy"))


def test_a_column_of_values_is_one_for_each_sample():
    frames, gains = image(3, 2, 2, 3), np.array([[0.5], [1], [2]])
    assert_same(opspec.ops.multiply(frames, value=gains), opspec.ops.multiply(frames, value=gains.repeat(3, 1)))


@pytest.mark.parametrize("backend", BACKENDS)
def test_semantics_give_several_outputs_of_their_own_sizes(compile_spec, backend):
    extra = (
        "outputs: {edge: {dtype: int16}, half: {height: src.height // 2}, alpha: {channels: 1, when: channels == 4}}"
    )
    split = compile_spec("edge = src[y, x + 1] - src\nhalf = src[2 * y, x]\nalpha = src[-1]", extra)
    for channels, keys in ((3, ["edge", "half"]), (4, ["edge", "half", "alpha"])):
        source = image(6, 20, channels)
        got = run(split, backend, source)
        assert list(got) == keys
        assert_same(got["edge"], np.diff(source.astype(np.int16), axis=1, append=source[:, -1:]))
        assert_same(got["half"], source[::2])
    assert refusal(split.into, {"edge": got["edge"]}, source).code == "output-mismatch"


OVER_CHANNELS = {
    "out = src * 2 - sum(src)": lambda a: a * 2 - a.sum(2, keepdims=True),
    "out = [src[channels - 1 - c] + c for c in range(channels)]": lambda a: a[..., ::-1] + np.arange(a.shape[2]),
    "out = sum(v * v for v in src) - max(src) + src[-1]": lambda a: (a * a).sum(2) - a.max(2) + a[..., -1],
    "out = [sum(v < own for v in src) for own in src]": lambda a: (a[..., None, :] < a[..., None]).sum(3),
    "out = argmin(src) + len(src)": lambda a: a.argmin(2) + a.shape[2],
    "out = sorted(src)[channels // 2]": lambda a: np.sort(a)[..., a.shape[2] // 2],
    "out = src - minimum(src)": lambda a: a - a.min((0, 1)),
}


@pytest.mark.parametrize("backend", ["numpy", "cpu", COMPILED[-1]])
@pytest.mark.parametrize("semantics", OVER_CHANNELS)
def test_any_channel_count(compile_spec, semantics, backend):
    operator = compile_spec(semantics, "output: {dtype: int32}", channels="any")
    for count in (6, 19):
        source = image(3, 9, count)
        wanted = np.atleast_3d(OVER_CHANNELS[semantics](source.astype(np.int64)))
        assert_same(run(operator, backend, source), np.broadcast_to(wanted, source.shape).astype(np.int32))


def test_a_count_that_needs_code_of_its_own_has_a_limit(compile_spec):
    assert "up to 256" in refusal(compile_spec("out = src[::-1]", channels="any"), image(1, 1, 257)).message


@pytest.mark.parametrize("dtype", ["float32", "int64", "uint8"])
def test_argmax_and_argmin_are_numpys(compile_spec, dtype):
    both = compile_spec(
        "out = [argmax(src), argmin(src)]", "output: {dtype: int32, channels: 2}", dtypes=dtype, channels="any"
    )
    for count in (1, 3, 9):
        source = image(20, 20, count, dtype=dtype, kind="extreme")
        assert_same(both(source), np.dstack([source.argmax(2), source.argmin(2)]).astype(np.int32))


@pytest.mark.parametrize("backend", ["numpy", "cpu", "emulated"])
def test_a_params_first_axis_may_have_any_length(compile_spec, backend):
    extra = "params: {pairs: {type: int, shape: [any, 2], min: -99, max: 99}}\noutput: {dtype: int32}"
    summed = compile_spec("out = sum(a * b for a, b in pairs) + 1000 * len(pairs) + pairs[x, 1]", extra)
    source = image(1, 2, 1)
    for pairs, wanted in [([], [0, 0]), ([3, 4], [1016] * 2), ([[1, 2], [3, 4], [5, 6]], [3046, 3048])]:
        assert summed(source, pairs=pairs, backend=backend).ravel().tolist() == wanted
        placed = InMemory(np.array(pairs, np.int16).reshape(-1, 2))
        assert summed(source, pairs=placed, backend=backend).ravel().tolist() == wanted
    assert summed(source, pairs=[[[1, 2]], [[3, 4]]], backend=backend).ravel().tolist() == [1004, 1004, 1016, 1016]
    assert refusal(summed, source, pairs=[[1, 2, 3]]).code == "param-shape"
    assert refusal(summed, source, pairs=[[1, 200]]).code == "param-range"


def test_a_pipeline_spec_names_branches_and_takes(tmp_path):
    steps = """
        params: {which: {type: int}}
        pipeline:
          - Flip:
            as: mirrored
          - let: gain = which + 1
          - switch: which
            branches: [[Invert], [], {Multiply: {value: gain}}]
            as: chosen
          - {take: 0, from: src, as: first}
        outputs: [chosen, mirrored, first]
        reports: gain
    """
    (tmp_path / "probe.yaml").write_text(spec_text("", steps))
    probe, frames = opspec.load(tmp_path / "probe.yaml"), image(3, 4, 5, 3) // 4
    chosen, mirrored, first = probe(frames, which=[0, 1, 2])
    assert_same(chosen, np.stack([~mirrored[0], mirrored[1], mirrored[2] * 3]))
    assert_same(first, frames[[0, 0, 0]])
    assert probe.report(frames, which=2) == {"gain": 3}


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_recurrence_is_given_its_entry_before(compile_spec, backend):
    smooth = compile_spec("""
        @recurrence(src.height, src.width, start=f32(src[0, 0]) * 0)
        def trail(row, column, before):
            return before * 0.75 + src[row, column] * 0.25

        @recurrence(40, start=1)
        def power(_, before):
            return before * 3

        out = trail[y, x] if x > 0 else power[y] % 256
    """)
    source = image(130, 9, 3)
    wanted, trail = np.empty_like(source), np.zeros((130, 3), np.float32)
    for column in range(9):
        trail = trail * np.float32(0.75) + source[:, column] * np.float32(0.25)
        wanted[:, column] = np.rint(trail)
    wanted[:, 0] = [[min(3 ** (row + 1), 2**31 - 1) % 256] for row in range(130)]
    assert_same(run(smooth, backend, source), wanted)


def test_a_recurrence_keeps_the_type_of_its_start(compile_spec):
    with pytest.raises(opspec.SpecError, match="not like its `start`"):
        compile_spec("@recurrence(4, start=0)\ndef half(_, before):\n    return before / 2\nout = half[x]")(image(2, 2))


def test_a_normal_draw_is_box_and_mullers_to_within_float32(compile_spec):
    semantics = """
        a, b, _, _ = philox(seed, y, x, 0, 0)
        exact = sqrt(-2 * log(f64(f32(a >> 1 | 1)) / 2**31)) * sin(pi * (f64(b >> 8 | 1) / 2**24 - 0.5))
        out = abs(random_normal(seed, y, x) - exact) > 2e-6
    """
    operator = compile_spec(dedent(semantics), "params: {seed: {type: seed}}")
    assert not operator(image(500, 500, 1), seed=3).any()


def test_one_closure_may_call_another_of_the_same_def(compile_spec):
    semantics = """
        def along(step):
            def summed(read, at):
                return read(at) + read(at + step)
            return summed

        def in_row(row):
            def pixel_at(column):
                return src[row, column]
            return across(pixel_at, x)

        across, down = along(1), along(2)
        out = down(in_row, y) // 4
    """
    direct = compile_spec("out = (src + src[y, x + 1] + src[y + 2, x] + src[y + 2, x + 1]) // 4")
    assert_same(compile_spec(dedent(semantics))(image(6, 7, 3)), direct(image(6, 7, 3)))

"""Specs as people and editors save them."""

import tracemalloc

import pytest

import opspec
from opspec.spec.loader import parse
from support import calls_made, spec_text

CLEAN = spec_text("out = src * gain", "since: 0.1.0\nparams:\n  gain: {type: float, default: 2}", channels="3")


def definition(content):
    return parse(content.encode() if isinstance(content, str) else content, "gain.yaml")[0]


def mistakes(tmp_path, content):
    path = tmp_path / "gain.yaml"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    with pytest.raises(opspec.SpecError) as caught:
        opspec.load(path)
    return caught.value.diagnostics


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-be"),
        CLEAN.encode("utf-32"),
        CLEAN.encode("utf-32-le"),
        CLEAN + "options:\n  # none yet\nrequires:\noracle:\n",
        CLEAN.replace("default: 2", "default: 0_2"),
        "---\n" + CLEAN + "...\n",
        CLEAN.replace("\n", " \t\n") + "\n\n",
        CLEAN.replace("uint8", "UINT8"),
        CLEAN.replace("uint8", "u8"),
        CLEAN.replace("[uint8]", "uint8").replace("[3]", "3"),
        CLEAN.replace("[3]", "[3], layouts: [nhwc, hwc, nchw, chw]"),
    ],
)
def test_other_spellings_read_as_the_clean_file(content):
    assert definition(content).model_dump() == definition(CLEAN).model_dump()


def test_scalars_follow_yaml_1_2():
    extra = "since: 0.10\noptions: {on: {values: [no, yes]}}\n"
    extra += "params: {a: {type: float, default: 1e-3}, b: {type: int, default: 010}}"
    read = definition(spec_text("out = src", extra))
    assert (read.since, read.options["on"].values) == ("0.10", ("no", "yes"))
    assert (read.params["a"].default, read.params["b"].default) == (0.001, 10)


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("summary: A test.", "summary: A test.\nsummary: Again.", 4, "repeated; it is first set on line 3"),
        ("summary:", "sumary:", 3, "did you mean `summary`?"),
        ("  gain:", "\tgain:", 7, "indent with spaces"),
        ("name: ", "name:\xa0", 2, "no-break space"),
        ("opspec: 1", "```yaml\nopspec: 1", 1, "Markdown fence"),
        ("uint8", "unit8", 4, "did you mean `uint8`?"),
        ("[3]", "[17]", 4, "16 or less"),
        ("default: 2", "defualt: 2", 7, "did you mean `default`?"),
        ("default: 2", "default: .nan", 7, "not a finite number"),
        ("default: 2", "default: 2, min: 3", 7, "outside its bounds"),
        ("type: float, default: 2", "type: int, default: 2.5", 7, "not a whole number"),
        ("gain: {", "stream: {", 7, "reserved"),
        ("opspec: 1", "opspec: 2", 1, "format `2` is unknown"),
        ("[3]", "[3], layouts: HWC", 4, "planar_not_applicable"),
        ("since: 0.1.0", "requires: [min(gain, 1) > 0]", 5, "quote the expression"),
        ("since: 0.1.0", "output: {height: min(src.height, 4)}", 5, "quote the expression"),
        ("since: 0.1.0", "description: *a", 5, "no complete value above has the anchor `&a`"),
        ("since: 0.1.0", "description: &a [*a]", 5, "no complete value above has the anchor `&a`"),
        ("{type: float, default: 2}", "{<<: 3}", 7, "`<<` takes a mapping"),
        ("{type: float, default: 2}", "&g {type: float}\n  other: {<<: *g, default: .nan}", 8, "not a finite number"),
        ("|\n  out = src * gain", ">\n  out = src + 1  # lift\n  out = out * 2", 9, "write `semantics: |`"),
        ("|\n  out = src * gain", '"out = src + 1  # lift\n  out = out * 2"', 8, "write `semantics: |`"),
        ("since: 0.1.0", "since: !!python/object:os.system x", 5, "tags are not allowed"),
        ("since: 0.1.0", "use: [Nothing]", 5, "there is no spec `Nothing`"),
        pytest.param("since: 0.1.0", f"use: [{'a' * 300}.yaml]", 5, "there is no spec", id="overlong file name"),
        ("since: 0.1.0", "oracle: {cites: a.b, tolerance: {abs: 1}}", 5, "`reason` is missing"),
        ("since: 0.1.0", "output: {dtype: float33}", 5, "did you mean `float32`?"),
        ("since: 0.1.0", "oracle: {cites: cv2.blur()}", 5, "write `cites: cv2.blur`"),
        ("src * gain", "clip(src, 0, 1)", 9, "did you mean `clamp`"),
        ("src * gain", "src * gian", 9, "did you mean `gain`?"),
        ("src * gain", "src * (gain", 9, "invalid syntax"),
        ("out =", "result =", 8, "never assign `out`"),
    ],
)
def test_a_mistake_has_its_line_and_a_likely_fix(tmp_path, old, new, line, words):
    first = mistakes(tmp_path, CLEAN.replace(old, new))[0]
    assert first.position.line == line
    assert words in str(first)
    assert not any(word in str(first) for word in ("pydantic", "Input should", "Traceback"))


@pytest.mark.parametrize(
    ("params", "defaults"),
    [
        ("a: &p {type: int, default: 1}\n  b: *p", [1, 1]),
        ("a: &p {type: int, default: 1}\n  b: {<<: *p, default: 5}", [1, 5]),
        ("a: &p {type: int, default: 1}\n  b: {default: 5, <<: *p}", [1, 5]),
        ("a: &p {type: int, default: 1}\n  b: &q {<<: *p, default: 5}\n  c: {<<: [*q, *p]}", [1, 5, 5]),
        ("a: {type: int, default: &n 1}\n  b: {type: int, default: &n 2}\n  c: {type: int, default: *n}", [1, 2, 2]),
        ("# none yet", []),
        ("a: {type: bool, default: yes}\n  b: {type: bool, default: Off}", [True, False]),
        ("a: {type: int, max: 100_000, default: 65_535}\n  b: {type: float, default: 1_000.5}", [65535, 1000.5]),
        ("a: {type: int, shape: [2], default: [1_000, 0xf_f]}", [[1000, 255]]),
    ],
)
def test_params_as_people_type_them(params, defaults):
    read = definition(spec_text("out = src", f"params:\n  {params}"))
    assert [param.default for param in read.params.values()] == defaults


def test_loose_spellings_stay_text_as_names():
    extra = "options: {size: {values: [yes, 1_000], default: yes}}\nparams: {on: {type: bool}}\n"
    read = definition(spec_text("out = src", extra + "examples: [{src: [[1]], on: yes, size: yes, out: [[1]]}]"))
    assert (read.options["size"].values, read.options["size"].default) == (("yes", "1_000"), "yes")
    assert (read.examples[0]["on"], read.examples[0]["size"]) == (True, "yes")


def test_folded_semantics_open_where_no_line_is_swallowed():
    folded = CLEAN.replace("|\n  out = src * gain", ">\n  out = src *\n  gain  # louder\n  # than before")
    assert definition(folded).semantics.startswith("out = src * gain")


def test_mistakes_come_all_at_once_in_file_order(tmp_path):
    text = CLEAN.replace("summary", "sumary").replace("uint8", "u7").replace("float,", "real,").replace("src", "scr")
    assert [each.position.line for each in mistakes(tmp_path, text)] == [3, 4, 7, 9]


def test_a_mistake_in_semantics_points_at_its_column(tmp_path):
    first, second = mistakes(tmp_path, spec_text("a = 1 + src[7]\nb = a\nc = src & 0.5\nout = b", channels="3"))
    assert str(first).splitlines()[1:3] == ["  |   a = 1 + src[7]", "  |           ^"]
    assert second.position.line == first.position.line + 2


@pytest.mark.parametrize(
    "content", ["", "- a", "just words", b"\xff\x00\x81", "a: \x01", "a: 1\n---\nb: 2", "? [a]\n: b"]
)
def test_files_that_are_no_spec_get_a_diagnostic(tmp_path, content):
    assert mistakes(tmp_path, content)[0].help


@pytest.mark.parametrize(
    "content",
    [
        CLEAN + "#" * 1_000_000,
        CLEAN + "a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
        CLEAN + f"a: &a {'x' * 500_000}\nb: [{'*a, ' * 9000}]",
        CLEAN + "description: " + "[" * 5000,
        CLEAN + "description: [" + "1," * 400_000 + "]",
        spec_text("out = src", "options: {" + ", ".join(f"o{n}: {{values: [0, 1]}}" for n in range(13)) + "}"),
        spec_text("out = 9**9**9"),
        spec_text("out = 1 << 10**9"),
        spec_text("out = sum(range(10**9))"),
        spec_text("out = src ** 10**9"),
        spec_text("out = [a for a in range(60000) for b in range(60000)]"),
        spec_text("a = [1]\nfor i in range(99):\n    a = [*a, *a]\nout = a"),
        spec_text("a = [1]\nfor i in range(99):\n    a = [a, a]\nout = a + 1"),
        spec_text("out = sorted([src[y, x + i] for i in range(9000)])[0]"),
        spec_text("a = range(65536)\nout = sum(src[0] + b for b in [a for i in range(300)])"),
        spec_text("a = [0, 0]\n" + "a = [a, a]\n" * 24 + "for i in range(64):\n    b = a\nout = b"),
        spec_text("out = " + "-" * 50_000 + "1"),
        spec_text("out = src", "params: {p: {type: float, shape: [99999, 99999]}}"),
    ],
    ids=lambda content: str(len(content)),
)
def test_specs_past_a_limit_end_early(tmp_path, content):
    found = []
    work = calls_made(lambda: found.extend(mistakes(tmp_path, content)))
    assert found
    assert work < 6_000_000
    tracemalloc.start()
    mistakes(tmp_path, content + "\n")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6


@pytest.mark.parametrize(
    "semantics",
    [
        "out = __import__('os').system('touch PATH')",
        "out = open('PATH', 'w')",
        "import os\nout = src",
        "out = src.__class__",
        "out = (lambda: open('PATH', 'w'))()",
        'out = f\'{open("PATH", "w")}\'',
        "@open('PATH', 'w')\ndef f():\n    return 1\nout = src",
    ],
)
def test_semantics_never_run_python(tmp_path, semantics):
    assert mistakes(tmp_path, spec_text(semantics.replace("PATH", str(tmp_path / "ran"))))
    assert not (tmp_path / "ran").exists()


def test_a_column_counts_characters(tmp_path):
    (found,) = mistakes(tmp_path, CLEAN.replace("out = src * gain", "größe = 2; out = größe * gian").encode())
    assert found.source_line[found.position.column - 1 :] == "gian"

"""What `opspec export` writes and refuses. `tests/export_builds` compiles it."""

from pathlib import Path

import pytest

from opspec import ops
from opspec.cases.benchmarks import bench_cases
from opspec.export import c_text
from opspec.export.arguments import option_text
from opspec.export.folder import write_export
from opspec.export.narrowing import narrowed
from opspec.spec.matrix import cells
from support import ROOT

(RESIZE,) = ops.resize.specs


def tree(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_an_export_is_reproducible_and_names_no_path(cli):
    for folder in ("first", "second"):
        assert cli("export", "invert", "-o", folder, "--only", "uint8x1,HWC")[0] == 0
    files = tree("first")
    assert files == tree("second")
    assert {"CMakeLists.txt", "include/OpInvert.h", "include/OpInvert.hpp", "src/cells/1_uint8x1.cu"} <= files.keys()
    assert not [name for name, content in files.items() if str(ROOT).encode() in content]
    assert b"| Layouts | `HWC` |" in files["include/OpInvert.h"]


def test_terms_of_one_kind_are_alternatives():
    spec = narrowed(RESIZE, ["u8x3", "float32x1", "nchw", "interpolation=cubic", "interpolation=nearest"])
    assert list(map(str, cells(spec.definition.support))) == ["uint8x3 NCHW", "float32x1 NCHW"]
    option = spec.definition.options["interpolation"]
    assert (option.values, option.default) == (("nearest", "cubic"), None)


def test_a_bench_job_moves_to_what_is_kept():
    spec = narrowed(ops.gaussian_blur.specs[0], ["uint8x1", "NHWC", "ksize=3"])
    assert {(case.channels, case.arguments["ksize"]) for case in bench_cases(spec)} == {(1, 3)}


@pytest.mark.parametrize(
    ("term", "words"),
    [
        ("float64x3", "has no `float64x3`"),
        ("interpolation=sinc", "use linear, nearest, cubic"),
        ("interpolaton=cubic", "did you mean `interpolation`?"),
    ],
)
def test_a_bad_term_is_named_and_nothing_is_written(cli, term, words):
    status, printed = cli("export", "resize", "-o", "out", "--only", term)
    assert (status, words in printed, Path("out").exists()) == (2, True, False)


def test_someone_elses_file_is_never_replaced(cli):
    Path("CMakeLists.txt").write_text("mine")
    status, printed = cli("export", "invert", "-o", ".")
    assert (status, "CMakeLists.txt is not from an export" in printed) == (2, True)
    assert tree(".") == {"CMakeLists.txt": b"mine"}


def test_a_second_export_replaces_only_its_own_files(tmp_path):
    write_export(tmp_path, {"kept.h": "same", "src/old.cu": "old", "changed.h": "old"})
    (tmp_path / "src/mine.cpp").write_text("mine")
    untouched = (tmp_path / "kept.h").stat().st_ino
    write_export(tmp_path, {"kept.h": "same", "changed.h": "new"})
    manifest = b"changed.h\nkept.h\n"
    assert tree(tmp_path) == {
        "kept.h": b"same",
        "changed.h": b"new",
        "src/mine.cpp": b"mine",
        ".opspec-export": manifest,
    }
    assert (tmp_path / "kept.h").stat().st_ino == untouched  # so that it is not compiled again


def test_a_full_disk_leaves_the_earlier_export_whole(tmp_path, monkeypatch):
    write_export(tmp_path, {"a.h": "old", "b.h": "old"})
    before, write_bytes = tree(tmp_path), Path.write_bytes

    def fills_up(path, content):
        if content == b"last":
            raise OSError("no space left")
        return write_bytes(path, content)

    monkeypatch.setattr(Path, "write_bytes", fills_up)
    with pytest.raises(OSError, match="no space"):
        write_export(tmp_path, {"a.h": "new", "b.h": "last"})
    assert tree(tmp_path) == before


def test_enumerators_never_collide(compile_spec):
    (spec,) = compile_spec("out = src", "options: {edge: {values: [mode_a, mode-a]}, edge_mode: {values: [a]}}").specs
    names = [option_text(spec, *each) for each in (("edge", "mode_a"), ("edge", "mode-a"), ("edge_mode", "a"))]
    assert names == ["OP_PROBE_EDGE_MODE_A", "OP_PROBE_EDGE_MODE_A_", "OP_PROBE_EDGE_MODE_A__"]


def test_a_specs_words_stay_words_in_c():
    assert c_text.comment("a */ b /*/ c ??/ @see\nd \\") == "a * / b / * / c ? ?/ \\@see d"
    assert c_text.string('"é?\n') == '"\\042\\303\\251\\077\\012"'
    assert list(map(c_text.member, ["gain", "default", "default_", "EOF"])) == ["gain", "default_", "default__", "EOF_"]

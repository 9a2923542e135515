"""Installing opspec outside the checkout, in each way that the README names. `make test-packaging` runs these."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import pytest

from instructions import HOW_TO, commands, write_files
from support import ROOT

SETTINGS = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
CALL = """
import numpy as np, opspec
print(opspec.ops.invert(np.full((2, 2), 5, np.uint8)).sum(), opspec.stats().compiles, opspec.core.native.__file__)
"""


def shell(*command, succeeds=True, cwd=None, **settings):
    result = subprocess.run(command, cwd=cwd, env=SETTINGS | settings, capture_output=True, text=True)
    assert (result.returncode == 0) == succeeds, (result.stdout + result.stderr)[-4000:]
    return result.stdout + result.stderr * (not succeeds)


def environment(folder, *requirements, borrows=False):
    """If it borrows, it holds nothing but the requirements, and finds the rest in the tests' own environment."""
    shell(sys.executable, "-m", "venv", "--without-pip", folder)
    pip = sys.executable, "-m", "pip", "--python", folder / "bin/python"
    shell(*pip, "install", "--no-compile", *["--no-deps"] * borrows, *requirements)
    if borrows:
        packages, borrowed = next(folder.glob("lib/*/site-packages")), sysconfig.get_path("purelib")
        (packages / "borrowed.pth").write_text(borrowed)
        (packages / "nvidia").symlink_to(f"{borrowed}/nvidia")  # NVRTC is looked for beside the interpreter's own
    return folder / "bin"


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A repository of the files as they are now."""
    folder = tmp_path_factory.mktemp("clone")
    for name in shell("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    author = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for arguments in (["init"], ["add", "."], [*author, "commit", "--no-verify", "-m", "Everything"]):
        shell("git", *arguments, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(clone, tmp_path_factory):
    """Built from the source archive."""
    folder = tmp_path_factory.mktemp("dist")
    shell(sys.executable, "-m", "build", "-o", folder, clone)
    return next(folder.glob("*-cp311-abi3-*.whl"))


def test_the_wheel_takes_an_operator_to_done_by_the_skill_alone(wheel, tmp_path):
    programs, folder = environment(tmp_path / "environment", wheel, borrows=True), tmp_path / "empty"
    folder.mkdir()

    def call(program, *arguments):
        return shell(programs / program, *arguments, cwd=folder)

    assert call("python", "-c", "from opspec import ops; print(ops.flip.specs[0].path)").startswith(str(tmp_path))
    assert "Flip: passed" in call("opspec", "check", "Flip", "--phase", "review", "--domain", "docs")
    call("opspec", "init")
    assert "## Semantics" in (folder / ".agents/guidance/LANGUAGE.md").read_text()
    printed = ""
    for command in commands((folder / ".agents/skills/make-op/SKILL.md").read_text()):
        printed += call(*(word.replace("NAME", "sepia") for word in command))
        if command[1] == "new":
            write_files(HOW_TO, folder)
    assert "Sepia: done" in printed
    assert (folder / "FOLDER/src/core/call.cpp").is_file()  # the wheel carries what an export copies


def test_the_wheel_runs_with_no_compiler_on_the_lowest_version_of_each_dependency(wheel, tmp_path):
    lowest = [requirement.replace(">=", "==") for requirement in PROJECT["project"]["dependencies"]]
    programs = environment(tmp_path / "environment", wheel, *lowest)
    bare = {"cwd": tmp_path, "PATH": str(programs), "CXX": "", "OPSPEC_CACHE_DIR": str(tmp_path / "cache")}
    assert shell(programs / "python", "-c", CALL, **bare).startswith(f"1000 0 {tmp_path}")
    for command in ("--help", "check --help", "init", "new probe", "generate", "list", "show Letterbox --source"):
        assert shell(programs / "opspec", *command.split(), **bare)
    assert "Missing argument" in shell(programs / "opspec", "show", succeeds=False, **bare)


def test_the_gate_runs_on_the_lowest_version_of_each_extra(wheel, tmp_path):
    extras = PROJECT["project"]["optional-dependencies"]
    declared = [*PROJECT["project"]["dependencies"], *extras["oracles"], *extras["cuda12"]]
    programs = environment(tmp_path / "environment", wheel, *(each.replace(">=", "==") for each in declared))
    assert "Solarize: done" in shell(programs / "opspec", "check", "Solarize", "--phase", "done", "--run", cwd=tmp_path)


def test_a_git_url_installs_with_the_lowest_build_backend(clone, tmp_path):
    lowest = [requirement.replace(">=", "==") for requirement in PROJECT["build-system"]["requires"]]
    (tmp_path / "lowest.txt").write_text("\n".join(lowest))
    with pytest.MonkeyPatch.context() as patch:
        for name in ("PIP_CONSTRAINT", "PIP_BUILD_CONSTRAINT"):  # the second is for pip 25.3 and later
            patch.setitem(SETTINGS, name, str(tmp_path / "lowest.txt"))
        programs = environment(tmp_path / "environment", f"git+{clone.as_uri()}", borrows=True)
    total, _, core = shell(programs / "python", "-c", CALL, cwd=tmp_path).split()
    assert (total, Path(core).is_relative_to(tmp_path)) == ("1000", True)


@pytest.mark.parametrize(
    ("options", "settings", "advice"),
    [
        ([], {"CXX": "/nowhere/g++"}, "Install g++ 11 or later"),
        (["-Ccmake.define.Python_INCLUDE_DIR=/nowhere"], {}, "apt install python3-dev"),
    ],
)
def test_a_source_build_says_what_to_install(clone, tmp_path, options, settings, advice):
    build = sys.executable, "-m", "build", "--wheel", "-o", tmp_path, *options, clone
    assert advice in " ".join(shell(*build, succeeds=False, **settings).split())

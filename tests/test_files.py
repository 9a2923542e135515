"""Commands that are killed, or given paths and bytes that make no sense."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from opspec.files import remove_abandoned, replacing
from support import image

KILLED_BEFORE_A_RENAME = """
import os, pathlib, signal, sys
from opspec.cli import main
def rename_or_die(old, new):
    return os.replace(old, new) if "kernels" in new.parts else os.kill(os.getpid(), signal.SIGKILL)
pathlib.Path.replace = rename_or_die
main(sys.argv[1:])
"""


@pytest.fixture
def project(cli):
    cli("init")
    cli("new", "probe")
    Image.fromarray(image(4, 4, 3)).save("in.png")


@pytest.mark.parametrize(
    "command", ["generate", "run invert in.png -o out/a.png", "export invert -o library --only uint8x1,HWC"]
)
def test_a_rerun_removes_what_a_killed_command_left(cli, project, command):
    shutil.rmtree("generated")
    killed = subprocess.run([sys.executable, "-c", KILLED_BEFORE_A_RENAME, *command.split()], check=False)
    assert (killed.returncode, len(list(Path().rglob("*.partial")))) == (-signal.SIGKILL, 1)
    assert cli(*command.split())[0] == 0
    assert list(Path().rglob("*.partial")) == []


def test_a_file_that_is_still_being_written_is_left_alone(tmp_path):
    with replacing(tmp_path / "result") as temporary:
        temporary.write_text("whole")
        remove_abandoned(tmp_path)
    assert (tmp_path / "result").read_text() == "whole"


@pytest.mark.parametrize(
    "command",
    [
        "list --root loop",
        "generate --root loop",
        "init --root loop",
        "new other --root loop/below",
        "check probe --root loop",
        "check probe --phase spec --out loop",
        "show loop/probe.yaml",
        "export invert -o loop --only uint8x1,HWC",
        "run invert in.png -o loop",
        "run invert loop -o out",
        "run add_weighted in.png -o out.png --set b=loop",
    ],
)
def test_a_link_to_itself_gives_a_short_error(cli, project, command):
    Path("loop").symlink_to("loop")
    status, text = cli(*command.split())
    assert status in (1, 2)
    assert "loop" in text
    assert Path("loop").is_symlink()


@pytest.mark.parametrize("setting", [b"ksize=\xff", b"\xff=3", b"border=\xe9"])
@pytest.mark.parametrize("command", ["run box_blur in.png -o out.png", "show box_blur"])
def test_a_byte_that_is_not_utf_8_gives_one_line(project, command, setting):
    arguments = [sys.executable, "-m", "opspec", *command.split(), "--set", os.fsdecode(setting)]
    result = subprocess.run(arguments, capture_output=True, check=False)
    assert (result.returncode, len((result.stdout + result.stderr).splitlines())) == (2, 1)

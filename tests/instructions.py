"""Following the manual's and the skills' instructions as written."""

import re
import shlex

from support import ROOT

HOW_TO = (ROOT / "docs/adding-an-operator.md").read_text()


def commands(text):
    blocks = re.findall(r"```sh\n(.*?)```", text, re.DOTALL)
    return [
        shlex.split(line, comments=True) for block in blocks for line in block.splitlines() if line.startswith("opspec")
    ]


def write_files(text, folder):
    """A block whose first line is a comment with a path is that file."""
    for body, name in re.findall(r"```\w+\n(# (specs/\S+)\n.*?)```", text, re.DOTALL):
        (folder / name).write_text(body)

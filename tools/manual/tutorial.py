"""Following the tutorial as its reader does, for the tests and for its pictures."""

import contextlib
import re
import shlex
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from PIL import Image

from .figures import Pictures, row

_PICTURES = re.compile(r"<!-- pictures: (.*) -->")


def follow(text: str) -> Iterator[tuple[list[str], str]]:
    """Write the page's files, make its edits and run its Python, in order and in the current folder.

    Each `opspec` command is yielded in its turn, with the output that the page shows for it, if any.
    """
    blocks = re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL)
    names: dict[str, Any] = {}
    for (language, body), (next_language, next_body) in zip(blocks, [*blocks[1:], ("", "")], strict=True):
        if named := re.match(r"# (specs/\S+)\n", body):
            _write(Path(named[1]), body, is_edit=language == "diff")
        elif language == "python":
            exec(body, names)
        elif language == "sh":
            lines = [line for line in body.splitlines() if line.startswith("opspec ")]
            for line in lines:
                is_shown = line == lines[-1] and next_language == "text"
                yield shlex.split(line, comments=True)[1:], next_body if is_shown else ""


def illustrate(text: str, pictures: Pictures) -> str:
    """Put the files that the page's Python saves where its `pictures` comments name them."""

    def show(match: re.Match[str]) -> str:
        return row((pictures.tag(Image.open(name), name, 1), f"<code>{name}</code>") for name in match[1].split())

    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for _ in follow(text):
            pass  # the tests run the commands; the pictures need none of them
        return _PICTURES.sub(show, text)


def _write(path: Path, body: str, is_edit: bool) -> None:
    if is_edit:
        old, new = ("".join(re.findall(rf"^[ {sign}](.*\n)", body, re.MULTILINE)) for sign in "-+")
        body = path.read_text("utf-8")
        if body.count(old) != 1:
            raise ValueError(f"the lines to change are not in {path} exactly once")
        body = body.replace(old, new)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(body, "utf-8")

"""Links are written for the repository. This gives each linked file an address in the site, and points them there."""

import posixpath
import re
from collections.abc import Iterable
from pathlib import Path

from opspec.artifacts.text import block

LINKED = "repository/"  # holds what is in the site only because a page links to it

_ADDRESSES = {
    r"README\.md": "index.md",
    r"CONTRIBUTING\.md": "contributing.md",
    r"\.agents/guidance/MAKE_OP_GUIDELINES\.md": "checks.md",
    r"docs/(.*)": r"\1",
    r"generated/README\.md": "operators/index.md",
    r"generated/(\w+)/README\.md": r"operators/\1.md",
    r"generated/([\w-]+\.md)": r"operators/\1",
    r"\.?(.*\.md)": rf"{LINKED}\1",
    r"\.?(.*)": rf"{LINKED}\1.md",
}
_LANGUAGES = {".py": "python", ".yaml": "yaml", ".json": "json", ".toml": "toml", ".cu": "cuda", ".h": "cpp"}
_CODE_OR_LINK = re.compile(r"(`+).*?\1|\]\((?P<target>[^)#:\s]+)(?P<anchor>#[^)]*)?\)", re.DOTALL)
_UNSEARCHED = "---\nsearch: {exclude: true}\n---\n"


def address(root: Path, path: Path) -> str:
    name = path.relative_to(root).as_posix()
    return next(match.expand(form) for pattern, form in _ADDRESSES.items() if (match := re.fullmatch(pattern, name)))


def gather(root: Path, starts: Iterable[Path]) -> dict[str, str]:
    """The Markdown of those files and of all that they lead to, by address."""
    pages: dict[str, str] = {}
    waiting = list(starts)
    while waiting:
        path = waiting.pop()
        own = address(root, path)
        if own in pages or not own.endswith(".md"):  # MkDocs copies the images in docs/ itself
            continue
        if path.suffix == ".md":
            pages[own], targets = _relink(root, path)
            waiting += targets
        else:
            listing = block(path.read_text("utf-8"), _LANGUAGES.get(path.suffix, "text"))
            pages[own] = f"{_UNSEARCHED}# `{path.relative_to(root).as_posix()}`\n\n{listing}\n"
    return pages


def _relink(root: Path, page: Path) -> tuple[str, list[Path]]:
    """A link to nothing is left as it is, for the strict build to report."""
    targets = []

    def replace(match: re.Match[str]) -> str:
        target = (page.parent / (match["target"] or "")).resolve()
        if not target.is_file() or not target.is_relative_to(root):
            return match[0]
        targets.append(target)
        relative = posixpath.relpath(address(root, target), posixpath.dirname(address(root, page)) or ".")
        return f"]({relative}{match['anchor'] or ''})"

    return _CODE_OR_LINK.sub(replace, page.read_text("utf-8")), targets

"""Putting a spec's words into other formats, where they must stay words."""

import json
import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from markdown_it import MarkdownIt

_MARKDOWN_SYNTAX = re.compile(r"([\\*_\[\]|#~!{}])")
_MARK = "\ufdd0"  # a code point that Unicode keeps out of all text


def inline(text: object) -> str:
    """One line of Markdown. Code spans are kept; nothing else can start a link, a tag or a table cell."""
    parts = re.split(r"(`[^`]+`)", " ".join(str(text).split()))
    return "".join(part.replace("|", "\\|") if index % 2 else _escape(part) for index, part in enumerate(parts))


def code(value: object) -> str:
    text = " ".join(str(value).split()).replace("|", "\\|")
    fence = "`" * (_longest_backticks(text) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def prose(markdown: str) -> str:
    """An author's own Markdown, with raw HTML shown as text."""
    pieces = _with_plain_fences(markdown.strip().replace(_MARK, "")).split("<")
    # Each `<` is numbered, so that the parser's answer says which of them are code.
    numbered = pieces[0] + "".join(f"{_MARK}{place}{_MARK}{piece}" for place, piece in enumerate(pieces[1:]))
    tokens = [token for block in _parser().parse(numbered) for token in (block, *(block.children or ()))]
    quoted = "".join(token.content for token in tokens if token.type in ("code_inline", "code_block", "fence"))
    in_code = set(map(int, quoted.split(_MARK)[1::2]))
    return pieces[0] + "".join(("<" if place in in_code else "&lt;") + piece for place, piece in enumerate(pieces[1:]))


def _with_plain_fences(markdown: str) -> str:
    """Renderers differ on odd fences, and one that is left open would swallow the rest of the page."""
    lines = re.split(r"\r\n?|\n", markdown)
    for token in reversed(_parser().parse(markdown)):
        if token.type == "fence" and token.level == 0 and token.map:
            language = re.sub(r"[^\w+-].*", "", token.info.strip())
            lines[slice(*token.map)] = [block(token.content, language)]
    return "\n".join(lines)


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark", {"html": False}).enable("table")


def block(text: str, language: str) -> str:
    fence = "`" * max(3, _longest_backticks(text) + 1)
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def json_lines(document: dict[str, Any]) -> str:
    """JSON with each item of a top-level list on a line of its own, so that diffs stay readable."""
    members = []
    for key, value in document.items():
        if isinstance(value, list) and value:
            items = ",\n".join(f"    {json.dumps(item)}" for item in value)
            text = f"[\n{items}\n  ]"
        else:
            text = json.dumps(value)
        members.append(f"  {json.dumps(key)}: {text}")
    return "{\n" + ",\n".join(members) + "\n}\n"


def _longest_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def _escape(text: str) -> str:
    escaped = _MARKDOWN_SYNTAX.sub(r"\\\1", text).replace("`", "\\`")
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")

"""Putting a spec's words into other formats, where they must stay words."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

_MARKDOWN_SYNTAX = re.compile(r"([\\*_\[\]|#~!{}])")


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
    parts = re.split(r"(```.*?```|`[^`\n]+`)", markdown.strip(), flags=re.DOTALL)
    return "".join(part if index % 2 else part.replace("<", "&lt;") for index, part in enumerate(parts))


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

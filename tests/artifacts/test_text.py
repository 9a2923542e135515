"""A description's HTML stays text, by the word of the parser that builds the site and of a CommonMark one."""

import markdown
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from opspec.artifacts.text import prose

PIECES = ["<b>x</b>", "`", "``", "\\`", "```", "~~~", "\n", "\n\n", "    ", " a ", "> ", "- ", "\\", "|"]


def pages(text):
    page = f"{prose(text)}\n\n## Next"
    return MarkdownIt("commonmark").enable("table").render(page), markdown.markdown(page, extensions=["extra"])


@pytest.mark.parametrize(
    "text",
    ["\\` <b>x</b> `", "``` <b>x</b>\n\ntext ```", "a ```\n\n<b>x</b>\n\nb ```", "```\n<b>x</b>", "`` <b>x</b> `"],
)
def test_html_is_never_live(text):
    for page in pages(text):
        assert "<b>" not in page
        assert "<h2>Next</h2>" in page


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_any_mix_of_backticks_and_html(text):
    assert "<b>" not in pages(text)[0]


def test_code_keeps_its_brackets():
    assert prose("`a<b` and\n\n```c\nc<d\n```") == "`a<b` and\n\n```c\nc<d\n```"

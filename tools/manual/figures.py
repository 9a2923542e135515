"""Pictures as files of the site, and as HTML in its pages."""

import hashlib
import io
import textwrap
from collections.abc import Iterable
from html import escape

from PIL import Image

from opspec.artifacts.text import block

from .demonstrations import Demonstration, Panel
from .scenes import CREDIT

_CREDIT = f'<p class="credit" data-search-exclude>Computed when this site was built. {CREDIT}</p>'


class Pictures:
    """The site's pictures by address. Each is named after its content, so pages share their inputs."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}

    def tag(self, picture: Image.Image, description: str, depth: int) -> str:
        """An `img` element for a page whose URL is `depth` folders below the site's."""
        picture.save(stream := io.BytesIO(), "PNG")
        address = f"pictures/{hashlib.sha256(stream.getvalue()).hexdigest()[:16]}.png"
        self.files[address] = stream.getvalue()
        size = f'width="{picture.width}" height="{picture.height}"'
        return f'<img src="{"../" * depth}{address}" alt="{escape(description)}" {size}>'


def row(panels: Iterable[tuple[str, str]]) -> str:
    """Pictures side by side, from each one's `img` element and caption."""
    figures = "".join(f"<figure>{tag}<figcaption>{caption}</figcaption></figure>" for tag, caption in panels)
    return f'<div class="panels" data-search-exclude>{figures}</div>'


def illustrate(page: str, demonstration: Demonstration, pictures: Pictures) -> str:
    """An operator's generated page, with the pictures ahead of its first section."""
    lead, sections = page.split("\n\n## ", 1)
    notice, title, description = lead.split("\n\n", 2)  # MkDocs takes the title from the first line
    panels = row((pictures.tag(each.view.picture, each.name, 2), _caption(each)) for each in demonstration.panels)
    call = block(textwrap.fill(demonstration.call, 100, subsequent_indent="    "), "python")
    return "\n\n".join([title, notice, description, panels, call, _CREDIT, f"## {sections}"])


def gallery(demonstrations: list[Demonstration], pictures: Pictures) -> str:
    tiles = "".join(
        f'<a href="../{each.spec.stem}/">{pictures.tag(each.panels[-1].view.picture, "", 2)}{each.spec.name}</a>'
        for each in demonstrations
    )
    lead = "Each operator's result. Its page has the input and the call."
    return f'# Gallery\n\n{lead}\n\n<div class="gallery" data-search-exclude>{tiles}</div>\n\n{_CREDIT}\n'


def _caption(panel: Panel) -> str:
    shape = " &times; ".join(map(str, panel.array.shape))
    return "; ".join(filter(None, [f"<code>{panel.name}</code> {shape} {panel.array.dtype}", escape(panel.view.note)]))

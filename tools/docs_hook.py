"""The MkDocs hook: it adds the pages that live outside docs/, and the pictures, to the site."""

from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel

from manual import figures, links, tutorial
from manual.demonstrations import demonstrate
from opspec.spec.loader import load_spec
from opspec.spec.model import Spec
from opspec.spec.project import Project, spec_files

PROJECT = Project(Path(__file__).resolve().parent.parent)


def on_config(config: MkDocsConfig) -> None:
    section = next(entry["Operators"] for entry in config.nav or () if "Operators" in entry)
    section.extend(f"operators/{spec.stem}.md" for spec in _specs())


def on_files(files: Files, config: MkDocsConfig) -> None:
    root = PROJECT.root
    starts = [root / "README.md", *(root / "docs").rglob("*.md"), *PROJECT.generated.rglob("*.md")]
    pages = links.gather(root, starts)
    pictures = figures.Pictures()
    pages["tutorial.md"] = tutorial.illustrate(pages["tutorial.md"], pictures)
    demonstrations = [demonstrate(spec) for spec in _specs()]
    for each in demonstrations:
        address = f"operators/{each.spec.stem}.md"
        pages[address] = figures.illustrate(pages[address], each, pictures)
    pages["operators/gallery.md"] = figures.gallery(demonstrations, pictures)

    contents: dict[str, str | bytes] = {**pages, **pictures.files}
    for address, content in contents.items():
        if unchanged := files.get_file_from_path(address):
            files.remove(unchanged)
        inclusion = InclusionLevel.NOT_IN_NAV if address.startswith(links.LINKED) else InclusionLevel.INCLUDED
        files.append(File.generated(config, address, content=content, inclusion=inclusion))


def _specs() -> list[Spec]:
    return [load_spec(path) for path in spec_files(PROJECT.specs)]

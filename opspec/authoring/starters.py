"""The first files of a repository and of an operator. Nothing that exists is ever overwritten."""

import keyword
import re
from pathlib import Path

from opspec.artifacts.generate import fixed_files
from opspec.artifacts.schema import SCHEMA_NAME
from opspec.files import write_atomically
from opspec.gate.checks.spec import TODO
from opspec.spec.model import snake_case
from opspec.spec.project import Project, catalogue, find_spec

_LINK_TO_A_PAGE = re.compile(r"\[([^\[\]]+)\]\(([\w./-]+\.md)(?:#[\w-]+)?\)")
_SPEC = f"""\
# yaml-language-server: $schema=../generated/{SCHEMA_NAME}
opspec: 1
name: {{name}}
summary: "{TODO}: say in one line what it does."
since: 0.1.0

# {TODO}: list every dtype and channel count that the oracle can vouch for.
support:
  dtypes: [uint8]
  channels: [1, 3, 4]

# {TODO}: declare the signature, or remove this. Options are compile-time choices; params are run-time values.
# params:
#   amount: {{{{type: float, min: 0, default: 1, doc: How strong the effect is.}}}}

# The result is like `src`, unless it is described here.
# output: {{{{channels: 1, height: src.height // 2, width: src.width // 2}}}}

semantics: |
  out = src  # {TODO}: compute the pixel at (y, x).

{{oracle}}
# Images as rows of pixels, worked out from the formula. The gate runs them, and the operator's page shows them.
# examples:
#   - {{{{src: [[[5], [250]]], out: [[[5], [250]]]}}}}
"""
_ORACLE = f"""\
# One call of a library, on the inputs, params and options, as in `cv2.blur(src, (ksize, ksize))`.
oracle:
  call: numpy.copy(src)  # {TODO}: call the library function that defines the result.
"""
_UNDECIDED_ORACLE = f"""\
# {TODO}: the spec is undecided. Choose the library function that defines the result.
# oracle:
#   call: cv2.blur(src, (3, 3))
"""


class Refused(Exception):
    """The files were not made, for the reason given."""


def initialise(project: Project) -> list[Path]:
    """Add whatever is missing of the spec folder, the skills and the schema, and return that."""
    skills = catalogue().root / ".agents"
    files = {
        project.root / ".agents" / path.relative_to(skills): _without_dead_links(path)
        for path in sorted(skills.rglob("*.md"))
    }
    missing = {path: text for path, text in (files | fixed_files(project)).items() if not path.exists()}
    made = [] if project.specs.exists() else [project.specs]
    (project.specs / "references").mkdir(parents=True, exist_ok=True)
    for path, text in missing.items():
        write_atomically(path, text)
    return [*made, *missing, *_link_skills(project)]


def _without_dead_links(page: Path) -> str:
    """The rest of the manual is not copied, so a link to it keeps only its words."""

    def rewritten(link: re.Match[str]) -> str:
        words, target = link.groups()
        return link[0] if (page.parent / target).is_file() else words

    return _LINK_TO_A_PAGE.sub(rewritten, page.read_text("utf-8"))


def _link_skills(project: Project) -> list[Path]:
    """Claude Code reads `.claude/skills`. If the repository has its own, each skill is linked into it."""
    folder = project.root / ".claude" / "skills"
    links = {folder: Path("../.agents/skills")}
    if folder.is_dir():
        links = {
            folder / each.name: Path("../../.agents/skills", each.name)
            for each in sorted((project.root / ".agents/skills").iterdir())
        }
    missing = {link: target for link, target in links.items() if not link.exists() and not link.is_symlink()}
    for link, target in missing.items():
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(target, target_is_directory=True)
    return list(missing)


def start_operator(project: Project, wanted: str, bare: bool) -> Path:
    """Write the spec of an operator that changes nothing yet."""
    name = "".join(word[:1].upper() + word[1:] for word in re.split(r"[-_ ]+", wanted))
    stem = snake_case(name)
    if (
        not re.fullmatch(r"[A-Z][A-Za-z0-9]{0,63}", name)
        or keyword.iskeyword(stem)
        or stem in ("null", "true", "false")
    ):
        raise Refused(f"`{wanted}` cannot name an operator: use letters and digits, as in `box_blur` or `BoxBlur`")
    path = project.specs / f"{stem}.yaml"
    for taken in (find_spec(project.specs, stem), path):
        if taken and (taken.exists() or taken.is_symlink()):
            raise Refused(f"{project.relative(taken)} exists already, and is left as it is")
    write_atomically(path, _SPEC.format(name=name, oracle=_UNDECIDED_ORACLE if bare else _ORACLE))
    return path

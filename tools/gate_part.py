"""Print the operators that CI gates at this commit, since the whole catalogue does not fit in its hour.

Those whose specs the commit changed come first. The rest are the next in the catalogue, from a place that the commit's
hash sets, so successive commits cover all of it.
"""

import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COUNT = 6


def part(names: list[str], changed: set[str], start: int) -> list[str]:
    place = start % len(names)
    in_turn = names[place:] + names[:place]
    return sorted(in_turn, key=lambda name: name not in changed)[:COUNT]


def git(*arguments: str) -> list[str]:
    return subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, text=True, check=True).stdout.split()


if __name__ == "__main__":
    commit, *files = git("show", "--format=%H", "--name-only", "--diff-merges=first-parent", "HEAD")
    catalogue = sorted(path.stem for path in (ROOT / "specs").glob("*.yaml"))
    print(*part(catalogue, {Path(name).stem for name in files if name.startswith("specs/")}, int(commit, 16)))

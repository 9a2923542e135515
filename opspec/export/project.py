"""An exported library's files: the templates in `library/` with an operator's words, its cells, and the core."""

import re
from collections.abc import Iterator
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path

from opspec import core
from opspec.codegen.kernel import PRELUDE_NAME, prelude
from opspec.export.api import api_words
from opspec.export.cases import bench_table, gold_and_negatives
from opspec.export.cells import CellSources, exported_configurations
from opspec.spec.model import Spec
from opspec.toolchain import cxx, nvrtc

_NAMESPACE = "opspec_core"  # each library gets its own, so that one program can link several


def library_files(spec: Spec) -> dict[str, str | bytes]:
    """Each file's contents by its path. The same spec gives the same bytes."""
    namespace = f"opspec_library_{spec.stem}"
    made: dict[str, str | bytes] = {f"src/{PRELUDE_NAME}": prelude()}
    stems, symbols = [], []
    for number, configuration in enumerate(exported_configurations(spec), start=1):
        stems.append(f"{number}_" + re.sub(r"[^A-Za-z0-9]+", "_", str(configuration))[:100])
        symbols.append(f"{namespace}_cell_{number}")
        sources = CellSources(configuration, symbols[-1], namespace)
        made[f"src/cells/{stems[-1]}.cpp"] = sources.host_source()
        made[f"src/cells/{stems[-1]}.cu"] = sources.gpu_source()
    made["test/test_cases.inc"], made["test/gold.bin"] = gold_and_negatives(spec)
    made["test/bench_cases.inc"] = bench_table(spec)
    words = api_words(spec, symbols) | {
        "cells": "\n".join(f"    {stem}" for stem in stems),
        "exact_host_flags": " ".join(cxx.EXACT_FLAGS),
        "exact_gpu_flags": " ".join(nvrtc.EXACT_FLAGS),
    }
    for name, text in _core_files():
        made[f"src/core/{name}"] = text.replace(_NAMESPACE, namespace)
    units = sorted(name.removeprefix("src/") for name in made if re.fullmatch(r"src/core/.*\.cpp", name))
    words["core_sources"] = "\n".join(f'#include "{name}"' for name in units)
    for path, template in _templates(files(__package__).joinpath("library")):
        made[path.replace("Operator", f"Op{spec.name}")] = _filled(template.replace(_NAMESPACE, namespace), words)
    return made


def _core_files() -> Iterator[tuple[str, str]]:
    folder = Path(core.__file__).parent
    for path in (*folder.glob("*.?pp"), *folder.glob("*.inc")):
        yield path.name, path.read_text(encoding="utf-8")


def _templates(folder: Traversable, prefix: str = "") -> Iterator[tuple[str, str]]:
    for entry in folder.iterdir():
        if entry.is_dir():
            yield from _templates(entry, f"{prefix}{entry.name}/")
        else:
            yield prefix + entry.name, entry.read_text(encoding="utf-8")


def _filled(template: str, words: dict[str, str]) -> str:
    """Replace each `@word@`, and keep the lines from `@if word@` to `@end@` only if that word is not empty."""
    chosen = re.sub(r"@if (\w+)@\n(.*?)@end@\n", lambda found: found[2] * bool(words[found[1]]), template, flags=re.S)
    return re.sub(r"@(\w+)@", lambda found: words[found[1]], chosen)

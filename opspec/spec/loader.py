"""A spec file to a `Spec`, with the specs that it names."""

import os
from functools import lru_cache
from pathlib import Path

from pydantic import ValidationError

from opspec.errors import Diagnostic, Position, SpecError, suggest
from opspec.files import resolved
from opspec.spec import yaml_reader
from opspec.spec.messages import reword
from opspec.spec.model import Definition, Spec
from opspec.spec.project import SPEC_SUFFIXES, catalogue, find_spec, spec_files
from opspec.spec.rules import broken_rules
from opspec.spec.source import KeyPath, Source

MAX_NESTING = 16


def load_spec(path: Path, shown_as: str | None = None) -> Spec:
    """Read a spec. Diagnostics call its file `shown_as`, by default the path as given."""
    return _Loader().load(resolved(path), shown_as or str(path))


def read_data(path: Path, shown_as: str) -> tuple[object, Source]:
    """A file's YAML, whether or not it is a valid spec."""
    source = yaml_reader.decode(_read(path, shown_as), shown_as)
    return yaml_reader.read(source)[0], source


@lru_cache(maxsize=256)
def parse(content: bytes, file: str) -> tuple[Definition, Source]:
    source = yaml_reader.decode(content, file)
    data, mistakes = yaml_reader.read(source)
    if isinstance(data, dict) and isinstance(data.get("since"), int | float):
        data["since"] = source.place(("since",)).text  # 0.10 is a version, not the number 0.1
    try:
        definition = Definition.model_validate(data)
    except ValidationError as error:
        raise SpecError([*mistakes, *reword(error, source)]) from None
    mistakes += broken_rules(definition, source)
    if mistakes:
        raise SpecError(mistakes)
    return definition, source


class _Loader:
    def __init__(self) -> None:
        self.loaded: dict[Path, Spec] = {}
        self.open: dict[Path, str] = {}

    def load(self, path: Path, shown_as: str) -> Spec:
        if path in self.loaded:
            return self.loaded[path]
        definition, source = parse(_read(path, shown_as), shown_as)
        self.open[path] = definition.name
        linked: dict[str, Spec] = {}
        mistakes: list[Diagnostic] = []
        for key_path, name in _links(definition):
            try:
                linked[name] = self._link(name, path.parent, source, key_path)
            except SpecError as error:
                mistakes += error.diagnostics
        del self.open[path]
        if mistakes:
            raise SpecError(mistakes)
        self.loaded[path] = Spec(definition, source, path, linked)
        return self.loaded[path]

    def _link(self, name: str, folder: Path, source: Source, key_path: KeyPath) -> Spec:
        if name.endswith(SPEC_SUFFIXES):
            found = folder / name if os.path.isfile(folder / name) else None  # noqa: PTH113 (Path's form can raise)
        else:
            found = find_spec(folder, name) or find_spec(catalogue().specs, name)
        if found is None:
            known = [path.stem for path in spec_files(folder) + spec_files(catalogue().specs)]
            hint = suggest(name, known, "`opspec list` shows those that there are")
            raise SpecError([source.at_value(key_path, "E140", f"there is no spec `{name}`", hint)])
        target = resolved(found)
        if target in self.open:
            cycle = " -> ".join([*self.open.values(), self.open[target]])
            raise SpecError([source.at_value(key_path, "E141", f"`{name}` makes a cycle: {cycle}", "remove it")])
        if len(self.open) >= MAX_NESTING:
            message = f"specs name each other more than {MAX_NESTING} deep"
            raise SpecError([source.at_value(key_path, "E101", message, "list the steps in one pipeline")])
        is_sibling = target.parent == folder
        return self.load(target, str(Path(source.file).with_name(target.name)) if is_sibling else target.name)


def _links(definition: Definition) -> list[tuple[KeyPath, str]]:
    used: list[tuple[KeyPath, str]] = [(("use", index), name) for index, name in enumerate(definition.use)]
    return used + [(path, step.operator) for path, step in definition.all_steps if step.operator]


def _read(path: Path, shown_as: str) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(yaml_reader.MAX_BYTES + 1)
    except OSError as error:
        message = f"cannot read the spec: {error.strerror}"
        raise SpecError([Diagnostic(shown_as, Position(), "E100", message, "check the path")]) from None

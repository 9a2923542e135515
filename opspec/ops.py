"""The catalogue. For each spec `BoxBlur` there are `box_blur` and `box_blur_into`; with a latch, the class too.

`dir(ops)` and `opspec list --catalogue` list them, and `help(ops.box_blur)` describes one.
"""

from opspec.errors import suggest
from opspec.spec.project import catalogue, find_spec, spec_files


def __getattr__(name: str) -> object:
    path = None if name.startswith("_") else find_spec(catalogue().specs, name.removesuffix("_into"))
    if path is not None and path.stem not in globals():
        from opspec import forks

        with forks.held_back():
            globals().update(_entries(path.stem))
    if name not in globals():
        form = "_into" if name.endswith("_into") else ""
        known = [path.stem + form for path in spec_files(catalogue().specs)]
        hint = suggest(name, known, "`opspec list --catalogue` shows them all")
        raise AttributeError(f"opspec.ops has no `{name}`; {hint}")
    return globals()[name]


def __dir__() -> list[str]:
    return [path.stem + form for path in spec_files(catalogue().specs) for form in ("", "_into")]


def _entries(stem: str) -> dict[str, object]:
    from opspec.api.operators import Operator
    from opspec.toolchain.warm_start import catalogue_spec

    spec = catalogue_spec(catalogue().specs / f"{stem}.yaml")
    operator = Operator.of(spec)
    entries: dict[str, object] = {stem: operator, f"{stem}_into": operator.into}
    if spec.definition.has_latch:
        from opspec.api.latch import latched

        entries[spec.name] = latched(operator)
    return entries

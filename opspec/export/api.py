"""The words that go into the headers' and the entry points' templates."""

from collections.abc import Iterator

from opspec.artifacts.pages import limitations
from opspec.artifacts.text import inline, table
from opspec.cases.configuration import configurations
from opspec.codegen.memory import identifier
from opspec.errors import Code
from opspec.export.arguments import c_type, default_text, device_dtype, device_dtypes, is_enumerated, option_text
from opspec.export.c_text import boolean, braces, comment, enumerator, member, string
from opspec.export.reports import report_lengths
from opspec.spec.fields import ANY
from opspec.spec.matrix import Cell, cells, complement, refusal
from opspec.spec.model import Option, Param, Spec


def api_words(spec: Spec, cell_symbols: list[str]) -> dict[str, str]:
    definition = spec.definition
    inputs = [member(name) for name in definition.inputs]
    first = cells(definition.support)[0]
    reports = (f"    double {member(name)}{f'[{n}]' * bool(n)};" for name, n in report_lengths(spec).items())
    options = braces(f"params.{member(name)}" for name in definition.options)
    params = braces(f"given(params.{member(name)})" for name in definition.params)
    return _output_words(spec) | {
        "name": spec.name,
        "stem": spec.stem,
        "summary": comment(definition.summary),
        "markdown_summary": inline(definition.summary),
        "limitations": "\n".join(
            f" * {comment(line)}" for line in table(("What", "Supported"), limitations(spec)).splitlines()
        ),
        "enums": "".join(_enums(spec)),
        "members": "\n".join(_members(spec)) or "    int64_t unused; /**< C allows no empty struct. */",
        "defaults": ", ".join(default_text(spec, name) for name in definition.arguments),
        "arguments": f"{options}, {params}",
        "inputs": ", ".join(f"const OpspecTensor* {name}" for name in inputs),
        "batch_inputs": ", ".join(f"OpspecImages {name}" for name in inputs),
        "single_inputs": ", ".join(f"::opspec_one({name})" for name in inputs),
        "array_members": "\n".join(_array_members(spec)) or "    OpspecArray unused; /**< C allows no empty struct. */",
        "arrays": ", ".join(f"values->{member(name)}" for name in definition.params),
        "input_references": ", ".join(f"const OpspecTensor& {name}" for name in inputs),
        "input_addresses": ", ".join(f"&{name}" for name in inputs),
        "input_names": ", ".join(inputs),
        "input_count": str(len(inputs)),
        "input_docs": "\n".join(
            f" * @param {member(name)} {comment(image.doc) or 'An input.'}" for name, image in definition.inputs.items()
        ),
        "listed_inputs": ", ".join(f"inputs[{place}]" for place in range(len(inputs))),
        "null_inputs": ", ".join("NULL" for _ in inputs),
        "is_latched": _latched(spec),
        "latch": "yes" if definition.has_latch else "",
        "reports": "yes" if report_lengths(spec) else "",
        "report_members": "\n".join(reports),
        "first_dtype": enumerator(first.dtype),
        "first_channels": str(first.channels),
        "cell_declarations": "\n".join(f"const Cell& {symbol}();" for symbol in cell_symbols),
        "support_checks": "\n".join(f"    {line}" for line in _support_checks(spec)),
        "operator_members": "\n".join(f"        {each}," for each in _operator_members(spec, cell_symbols)),
    }


def _output_words(spec: Spec) -> dict[str, str]:
    """With one output there is no index, and C++ takes it by reference."""
    several = spec.definition.outputs
    names = [f"dst_{place}_{identifier(name)}" for place, name in enumerate(several)] or ["dst"]

    def each(form: str) -> str:
        return ", ".join(form.format(name=name, place=place) for place, name in enumerate(names))

    return {
        "outputs": each("const OpspecTensor* {name}"),
        "batch_outputs": each("OpspecImages {name}"),
        "single_outputs": each("::opspec_one({name})"),
        "output_references": each("const OpspecTensor* {name}" if several else "const OpspecTensor& {name}"),
        "output_addresses": each("{name}" if several else "&{name}"),
        "output_names": each("{name}"),
        "listed_outputs": each("dst[{place}]"),
        "listed_output_references": each("dst[{place}]" if several else "*dst[{place}]"),
        "null_outputs": each("NULL"),
        "output_count": str(len(names)),
        "which": "int32_t output, " * bool(several),
        "output": "output, " * bool(several),
        "output_place": "output" if several else "0",
        # The gold pixels are those of a sample on its own.
        "test_samples": "1" if any(each.program.knows_its_batch for each in configurations(spec)) else "2",
    }


def _array_members(spec: Spec) -> Iterator[str]:
    on_device = {name for configuration in configurations(spec) for name in device_dtypes(configuration)}
    for name, param in spec.definition.params.items():
        place = f"On a GPU, {enumerator(device_dtype(param))}." if name in on_device else "On the host only."
        yield f"    OpspecArray {member(name)}; /**< {place} */"


def _latched(spec: Spec) -> str:
    return ", ".join(boolean(image.latch) for image in spec.definition.inputs.values())


def _enums(spec: Spec) -> Iterator[str]:
    for name, option in spec.definition.options.items():
        if is_enumerated(option):
            values = "".join(f"    {option_text(spec, name, value)},\n" for value in option.values)
            yield f"/** The values of `{member(name)}`. */\nenum {{\n{values}}};\n\n"


def _members(spec: Spec) -> Iterator[str]:
    for name, declared in spec.definition.arguments.items():
        may_be_empty = isinstance(declared, Param) and declared.shape[:1] == (ANY,)
        unset = "By default, it has no rows." if may_be_empty else "It must be set."
        default = unset if declared.default is None else f"By default, {declared.default!r:.60}."
        yield f"    /** {comment(' '.join([declared.doc, *_values(spec, name, declared), default]))} */"
        yield f"    {c_type(declared)} {member(name)};"


def _values(spec: Spec, name: str, declared: Param | Option) -> Iterator[str]:
    if isinstance(declared, Option):
        if not is_enumerated(declared):
            yield f"One of {_listed_values(spec, name)}."
        return
    if declared.shape:
        yield f"Its shape is [{', '.join(declared.shape)}]."
    for word, bound in (("least", declared.min), ("most", declared.max)):
        if bound is not None:
            yield f"At {word} {bound}."


def _listed_values(spec: Spec, name: str) -> str:
    return ", ".join(option_text(spec, name, value) for value in spec.definition.options[name].values)


def _support_checks(spec: Spec) -> Iterator[str]:
    """The matrix's own refusals, in its own order and words."""
    support = spec.definition.support
    outside = complement(support)

    def check(condition: str, cell: Cell, message: str = "") -> str:
        code, words = refusal(support, cell) or ("", "")
        return f"if ({condition}) refuse({string(code)}, {message or string(f'{spec.name}: {words}')});"

    for key, code in (("layout", Code.UNSUPPORTED_LAYOUT), ("dtype", Code.UNSUPPORTED_DTYPE)):
        for cell in (cell for cell, its_code in outside if its_code is code):
            yield check(f"{key} == {enumerator(getattr(cell, key))}", cell)
    other = next(cell for cell, code in outside if code is Code.UNSUPPORTED_CHANNELS)
    _, words = refusal(support, other) or ("", "")
    message = f"{string(spec.name + ': ')}, channels, {string(words.removeprefix(str(other.channels)))}"
    counts = ["channels < 1"] if support.takes_any_channels else [f"channels != {count}" for count in support.channels]
    yield check(" && ".join(counts), other, message)
    for cell in (cell for cell, code in outside if code is Code.UNSUPPORTED_CELL):
        pixel = f"dtype == {enumerator(cell.dtype)} && channels == {cell.channels}"
        yield check(f"{pixel} && layout == {enumerator(cell.layout)}", cell)


def _operator_members(spec: Spec, cell_symbols: list[str]) -> list[str]:
    definition = spec.definition
    listed = {name: _listed_values(spec, name) for name in definition.options}
    return [
        string(spec.name),
        braces(
            braces([string(name), boolean(image.latch), boolean(image.size == "any")])
            for name, image in definition.inputs.items()
        ),
        braces(braces([string(name), braces([values]), string(values)]) for name, values in listed.items()),
        braces(braces([string(name), max(length, 1)]) for name, length in report_lengths(spec).items()),
        "check_support",
        f"loaded({braces(f'&{symbol}()' for symbol in cell_symbols)})",
    ]

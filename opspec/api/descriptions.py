"""What `help` and `inspect` show of an operator."""

import inspect
from collections.abc import Iterator
from inspect import Parameter
from textwrap import fill, indent

from opspec.api.steps import Part
from opspec.spec.fields import abridged
from opspec.spec.model import Option, Param, Spec
from opspec.spec.rules import CALL_NAMES

_CALL_HELP = (
    "layout, out_layout: NHWC, HWC, NCHW or CHW. By default, channels come last.",
    "stream: the CUDA stream to run on. By default, the arrays' current one.",
    "backend: cuda, cpu, emulated or numpy. By default, it follows the arrays.",
)


def call_signature(parts: tuple[Part, ...]) -> inspect.Signature:
    spec = parts[0].spec if len(parts) == 1 else None
    if function := getattr(spec, "function", None):
        own = list(inspect.signature(function).parameters.values())
    elif spec:
        definition, bound = spec.definition, parts[0].arguments
        own = [Parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name in definition.inputs if name not in bound]
        for name, declared in definition.arguments.items():
            default = bound.get(name, Parameter.empty if declared.default is None else declared.default)
            own.append(Parameter(name, Parameter.KEYWORD_ONLY, default=default))
    else:
        own = [Parameter("images", Parameter.VAR_POSITIONAL)]
    return inspect.Signature([*own, *(Parameter(name, Parameter.KEYWORD_ONLY, default=None) for name in CALL_NAMES)])


def documentation(parts: tuple[Part, ...]) -> str:
    specs = [part.spec for part in parts if part.spec]
    if len(specs) > 1:
        return " Then: ".join(spec.definition.summary for spec in specs)
    definition, support = specs[0].definition, specs[0].definition.support
    counts = "any" if support.takes_any_channels else ", ".join(map(str, support.channels))
    cells = [f"dtypes: {', '.join(support.dtypes)}", f"channels: {counts}", f"layouts: {', '.join(support.layouts)}"]
    cells += [f"except: {', '.join(f'{key} {value}' for key, value in each if value)}" for each in support.exclude]
    cells += map(str, support.only)
    sections = {
        "Arguments": [*_arguments(specs[0]), *_CALL_HELP],
        "Supported": cells if specs[0].is_its_text else [],
        "Requires": list(definition.requires),
        "Example": list(_example(specs[0])),
    }
    listed = (
        f"{title}:\n" + indent("\n".join(map(_wrapped, lines)), "    ") for title, lines in sections.items() if lines
    )
    return "\n\n".join(filter(None, [definition.summary, definition.description.strip(), *listed]))


def _wrapped(line: str) -> str:
    return fill(line, 112, subsequent_indent="    ")


def _arguments(spec: Spec) -> Iterator[str]:
    for name, image in spec.definition.inputs.items():
        yield f"{name}: {image.doc or 'an image, a batch, or a list of images.'}"
    for name, declared in spec.definition.arguments.items():
        yield f"{name} ({_values(declared)}){': ' if declared.doc else ''}{declared.doc}"


def _values(declared: Param | Option) -> str:
    if isinstance(declared, Option):
        return ", ".join(abridged(declared.values, repr))
    kind = {"double": "float", "sample": "pixel value"}.get(declared.type, declared.type)
    bounds = [f"at {word} {end}" for word, end in (("least", declared.min), ("most", declared.max)) if end is not None]
    return ", ".join([kind + (f"[{', '.join(declared.shape)}]" if declared.shape else ""), *bounds])


def _example(spec: Spec) -> Iterator[str]:
    definition = spec.definition
    for example in definition.examples[:1]:
        yield from (f"{name} = {example[name]!r}" for name in definition.inputs)
        keywords = [f"{name}={value!r}" for name, value in example.items() if name in definition.arguments]
        yield f"{spec.stem}({', '.join([*definition.inputs, *keywords])})  # as arrays, this gives {example['out']!r}"

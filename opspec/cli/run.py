"""`opspec run`."""

import sys
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.progress import track

from opspec.api import gpu
from opspec.api.operators import Operator, load
from opspec.cli.common import Backend, Name, Root, locate, refuse
from opspec.errors import SpecError
from opspec.files import remove_abandoned, resolved
from opspec.integrations.conversion import Conversion, Task
from opspec.integrations.files import plan_tasks, skipped_files
from opspec.integrations.image_files import FileProblem, read_image
from opspec.spec import yaml_reader


class FileType(StrEnum):
    PNG = "png"
    JPG = "jpg"
    TIF = "tif"
    NPY = "npy"


class PaletteUse(StrEnum):
    COLOURS = "colours"
    KEEP = "keep"


def run(
    name: Name,
    files: Annotated[
        list[Path], typer.Argument(help="Pictures (PNG, JPEG, TIFF, WebP and others), .npy files, or folders of them.")
    ],
    out: Annotated[Path, typer.Option("--out", "-o", help="A folder; for one image, also a file.")],
    settings: Annotated[
        list[str] | None, typer.Option("--set", help="A param, option or later input, as key=value.")
    ] = None,
    file_type: Annotated[
        FileType | None, typer.Option("--type", help="For a folder. By default, each input's.")
    ] = None,
    backend: Annotated[Backend | None, typer.Option(help="By default, a GPU if any. Not for --ray.")] = None,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Spread the files over this Ray cluster.")] = None,
    root: Root = None,
    palette: Annotated[
        PaletteUse, typer.Option(help="With `keep`, a mask's labels go through the operator, not their colours.")
    ] = PaletteUse.COLOURS,
) -> None:
    """Apply an operator to image files. A bad file is reported and skipped, and the exit status is then 1."""
    resolved(out)  # a loop of links would otherwise be blamed on each file
    operator = load(locate(name, root)[1])
    conversion, also_read = _conversion(operator, settings or [], palette is PaletteUse.KEEP)
    try:
        tasks = plan_tasks(files, out, file_type and f".{file_type}", also_read, operator.specs[0].output_names)
    except ValueError as error:
        refuse(str(error))
    skipped = skipped_files(files, tasks)
    for folder in {task.target.parent for task in tasks}:
        remove_abandoned(folder)
    if backend is Backend.CUDA and not ray:
        gpu.device_count()
    on_gpu = backend is not Backend.CPU and not ray and gpu.is_available()
    outcomes = _on_ray(ray, conversion, tasks) if ray else (conversion.attempt(task, on_gpu) for task in tasks)
    console, failed = Console(stderr=True), 0
    for problem in track(
        outcomes, operator.specs[0].name, len(tasks), console=console, disable=not console.is_terminal
    ):
        if problem:
            failed += 1
            print(problem, file=sys.stderr)
    print(f"{len(tasks) - failed} of {len(tasks)} written to {out}{_summary_of_skipped(skipped)}")
    raise typer.Exit(int(failed > 0))


def _summary_of_skipped(skipped: list[Path]) -> str:
    if not skipped:
        return ""
    names = ", ".join(path.name for path in skipped[:3]) + (", ..." if len(skipped) > 3 else "")
    return f"; {len(skipped)} skipped as hidden or no picture ({names})"


def _conversion(operator: Operator, settings: list[str], keeps_palette: bool) -> tuple[Conversion, list[Path]]:
    """The operator with its settings, and the files that those name."""
    conversion, paths = Conversion(operator, {}, keeps_palette), []
    for key, equals, text in (setting.partition("=") for setting in settings):
        if not equals:
            refuse(f"--set takes key=value, not `{key}`")
        if "=" in text and "," in text and not Path(text).exists():
            refuse(f"--set takes one key=value, not `{key}={text}`; repeat it for each")
        try:
            if key in operator.input_names[1:] or text.endswith(".npy"):
                paths.append(Path(text))
                conversion.arguments[key] = (
                    conversion.read(paths[-1], key) if key in operator.input_names else read_image(paths[-1])
                )
            else:
                conversion.arguments[key] = _value(text, key in operator.specs[0].definition.params)
        except FileProblem as error:
            refuse(f"{text}: {error}")
        except SpecError:
            refuse(f"cannot read `{text}` for `{key}`; write a number, a word, or a list such as [1,2,3]")
    for missing in (each for each in operator.input_names[1:] if each not in conversion.arguments):
        refuse(f"{operator.specs[0].name} needs a second image: pass --set {missing}=FILE")
    operator.check_arguments(**conversion.arguments)
    conversion.check_values()
    return conversion, paths


def _value(text: str, is_number: bool) -> Any:
    is_bare_list = "," in text and not text.lstrip().startswith("[")
    source = yaml_reader.decode((f"[{text}]" if is_bare_list else text).encode(), "--set")
    value = yaml_reader.read(source)[0]
    return yaml_reader.as_numbers(value) if is_number else value


def _on_ray(address: str, conversion: Conversion, tasks: list[Task]) -> Iterable[str | None]:
    try:
        from opspec.integrations.ray import convert_files
    except ImportError:
        refuse("--ray needs opspec's `ray` extra")
    return convert_files(address, conversion, [Task(resolved(task.source), task.target.absolute()) for task in tasks])

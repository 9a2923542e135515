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
from opspec.integrations.files import Conversion, Task, plan_tasks
from opspec.integrations.image_files import FileProblem, read_image
from opspec.spec import yaml_reader


class FileType(StrEnum):
    PNG = "png"
    JPG = "jpg"
    TIF = "tif"
    NPY = "npy"


def run(
    name: Name,
    files: Annotated[list[Path], typer.Argument(help="PNG, JPEG, TIFF or .npy files, or folders of them.")],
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
) -> None:
    """Apply an operator to image files. A bad file is reported and skipped, and the exit status is then 1."""
    resolved(out)  # a loop of links would otherwise be blamed on each file
    operator = load(locate(name, root)[1])
    conversion, also_read = _conversion(operator, settings or [])
    try:
        tasks = plan_tasks(files, out, file_type and f".{file_type}", also_read)
    except ValueError as error:
        refuse(str(error))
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
    print(f"{len(tasks) - failed} of {len(tasks)} written to {out}")
    raise typer.Exit(int(failed > 0))


def _conversion(operator: Operator, settings: list[str]) -> tuple[Conversion, list[Path]]:
    """The operator with its settings, and the files that those name."""
    conversion, paths = Conversion(operator, {}), []
    for key, equals, text in (setting.partition("=") for setting in settings):
        if not equals:
            refuse(f"--set takes key=value, not `{key}`")
        try:
            if key in operator.input_names[1:] or text.endswith(".npy"):
                paths.append(Path(text))
                conversion.arguments[key] = (
                    conversion.read(paths[-1], key) if key in operator.input_names else read_image(paths[-1])
                )
            else:
                conversion.arguments[key] = _value(text)
        except FileProblem as error:
            refuse(f"{text}: {error}")
        except SpecError:
            refuse(f"cannot read `{text}` for `{key}`; write a number, a word, or a list such as [1,2,3]")
    for missing in (each for each in operator.input_names[1:] if each not in conversion.arguments):
        refuse(f"{operator.specs[0].name} needs a second image: pass --set {missing}=FILE")
    operator.check_arguments(**conversion.arguments)
    conversion.check_values()
    return conversion, paths


def _value(text: str) -> Any:
    is_bare_list = "," in text and not text.lstrip().startswith("[")
    return yaml_reader.read(yaml_reader.decode((f"[{text}]" if is_bare_list else text).encode(), "--set"))[0]


def _on_ray(address: str, conversion: Conversion, tasks: list[Task]) -> Iterable[str | None]:
    try:
        from opspec.integrations.ray import convert_files
    except ImportError:
        refuse("--ray needs opspec's `ray` extra")
    return convert_files(address, conversion, [Task(resolved(task.source), task.target.absolute()) for task in tasks])

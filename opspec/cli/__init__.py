"""The `opspec` command. Commands only parse and print."""

import sys
from io import TextIOWrapper
from typing import Annotated

import typer

from opspec import __version__
from opspec.cli import author, bench, check, export, look, run
from opspec.cli.common import USAGE
from opspec.errors import BackendUnavailable, InvalidArgument, SpecError

app = typer.Typer(
    help="Compile YAML specs to fused GPU image operators, and check them against their oracles.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    check.check,
    author.init,
    author.new,
    author.approve,
    author.generate,
    look.show,
    look.doctor,
    run.run,
    bench.bench,
    export.export,
):
    app.command()(command)
app.command("list")(look.list_operators)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"opspec {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, TextIOWrapper):  # a name may hold any bytes, and a terminal may lack a character
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="opspec")
    except SpecError as error:
        print(error, file=sys.stderr)
        raise SystemExit(1) from None
    except UnicodeEncodeError as error:
        print(f"error: {error.object[: error.end][-60:]!a} has a byte that is not UTF-8", file=sys.stderr)
        raise SystemExit(USAGE) from None
    except (BackendUnavailable, InvalidArgument, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(USAGE if isinstance(error, InvalidArgument) else 1) from None

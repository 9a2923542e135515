"""The `opspec` command. Commands only parse and print."""

import sys

import typer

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


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="opspec")
    except SpecError as error:
        print(error, file=sys.stderr)
        raise SystemExit(1) from None
    except (BackendUnavailable, InvalidArgument, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(USAGE if isinstance(error, InvalidArgument) else 1) from None

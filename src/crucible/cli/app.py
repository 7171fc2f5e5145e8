"""The `crucible` command: its subcommands, and what becomes of an error."""

import io
import logging
import signal
import sys
from typing import Annotated

import typer

from crucible.cli import (
    catalog,
    compile,
    demo,
    doctor,
    export,
    history,
    init,
    mcp,
    review,
    run,
    score,
    tournament,
    verify,
    view,
)
from crucible.core.errors import CrucibleError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(verify.app, name="verify")
app.add_typer(init.app, name="init")
for command in (
    demo.demo,
    run.run,
    history.runs,
    history.replay,
    catalog.catalog,
    compile.compile,
    review.debate,
    review.review,
    tournament.tournament,
    view.view,
    export.report,
    export.export,
    export.grade,
    score.score,
    mcp.mcp,
    doctor.doctor,
):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"crucible {version('crucible-integrity')}")
        raise typer.Exit


@app.callback()
def crucible(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Find where an AI system is silently wrong.

    Exit status: 0 passed or certified; 1 failed, refused or halted; 2 bad usage or input;
    3 nothing failed, but something is in review or error.
    """


def main() -> None:
    logging.basicConfig(format="%(message)s")
    logging.disable(logging.INFO)  # some libraries raise their own loggers' levels
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may lack a character in users' text
        sys.stdout.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(prog_name="crucible")
    except CrucibleError as error:
        from crucible.cli.terminal import note

        note(str(error))
        sys.exit(2)

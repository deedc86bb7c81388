"""The commands of `graphlaws`. Each imports what is slow only once it runs."""

from typing import Annotated

import typer

from properties.cli.audit import audit
from properties.cli.diff import diff
from properties.cli.grade import grade
from properties.cli.labs import init, labs
from properties.cli.oracle import compare, oracle, vectors
from properties.cli.prove import prove
from properties.cli.replay import replay
from properties.cli.upgrade import upgrade
from properties.cli.write_test import write_test
from properties.version import __version__

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
_FOR_LABS = (grade, labs, init, prove, oracle, vectors, compare)
_FOR_GRAPHS = (audit, diff, upgrade, replay, write_test)
for command in (*_FOR_LABS, *_FOR_GRAPHS):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"graphlaws {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Property-based verification for LangGraph.

    Exit codes: 0 all holds, 1 something failed or is missing, 2 the call or the set-up is wrong.
    """

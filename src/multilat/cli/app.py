"""The list of commands, and the entry point."""

import io
import signal
import sys
from typing import Annotated

import typer

from multilat.cli.adjust import adjust
from multilat.cli.cv import cv
from multilat.cli.demo import demo
from multilat.cli.describe import describe
from multilat.cli.evaluate import evaluate
from multilat.cli.failures import explaining_failures
from multilat.cli.fit import fit
from multilat.cli.info import info, installed_version
from multilat.cli.options import flag, with_option_groups
from multilat.cli.predict import predict
from multilat.cli.split import split

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in (demo, fit, predict, evaluate, cv, adjust, describe, split, info):
    app.command()(explaining_failures()(with_option_groups(_command)))


def _show_version(wanted: bool) -> None:
    if wanted:
        print("multilat", installed_version("multilat"))
        raise typer.Exit


@app.callback()
def _multilat(
    version: Annotated[
        bool, flag("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Multi-label and multi-class classification in seconds, without tuning."""


def main() -> None:
    # Leaving by an exception removes half-written files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal has every label's script
    app(prog_name="multilat")

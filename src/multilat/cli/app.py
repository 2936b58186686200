"""The list of commands, and the entry point."""

import io
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from multilat.cli.adjust import adjust
from multilat.cli.advise import AdviseCommand, advise
from multilat.cli.audit import audit
from multilat.cli.cv import cv
from multilat.cli.demo import demo
from multilat.cli.describe import describe
from multilat.cli.distill import distill
from multilat.cli.evaluate import evaluate
from multilat.cli.explain import explain
from multilat.cli.export import export
from multilat.cli.failures import explaining_failures
from multilat.cli.fit import fit
from multilat.cli.help import Command, Group
from multilat.cli.info import info, installed_version
from multilat.cli.options import flag, with_option_groups
from multilat.cli.predict import predict
from multilat.cli.report import report
from multilat.cli.serve import serve
from multilat.cli.split import split

app = typer.Typer(
    cls=Group,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_COMMANDS: dict[str, tuple[Callable[..., None], ...]] = {
    "Fit and predict": (demo, fit, predict, evaluate, cv, adjust),
    "Understand and improve": (report, audit, explain, advise),
    "Ship": (serve, export, distill),
    "Data and set-up": (describe, split, info),
}
for _panel, _commands in _COMMANDS.items():
    for _command in _commands:
        app.command(rich_help_panel=_panel, cls=AdviseCommand if _command is advise else Command)(
            explaining_failures()(with_option_groups(_command))
        )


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
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal has every label's script
    app(prog_name="multilat")

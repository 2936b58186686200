"""The command line: argument parsing and printing.

Numerical libraries are imported inside the commands, so that help comes at once.
"""

from multilat.cli.stopping import stopping_on_signals


def main() -> None:
    with stopping_on_signals():
        from multilat.cli import app  # here, so that Ctrl-C during the import is quiet too

        app.main()

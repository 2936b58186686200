"""The command line: argument parsing and printing.

Numerical libraries are imported inside the commands, so that help comes at once.
"""

import gc

from multilat.cli.stopping import stopping_on_signals


def main() -> None:
    with stopping_on_signals():
        from multilat.cli import app  # here, so that Ctrl-C during the import is quiet too

        try:
            app.main()
        finally:
            gc.freeze()  # collecting the libraries' objects at exit takes a sixth of a small job

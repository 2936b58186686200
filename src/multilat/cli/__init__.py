"""The command line: argument parsing and printing.

Numerical libraries are imported inside the commands, so that help comes at once.
"""

from multilat.cli.app import main

__all__ = ["main"]

"""`multilat demo`"""

import shlex
import sys
from contextlib import redirect_stdout
from itertools import count
from pathlib import Path
from typing import Annotated

from typer import Argument, Context

from multilat.cli.console import show, show_table
from multilat.cli.options import Json

_ROWS_SHOWN = 5


def demo(
    context: Context,
    folder: Annotated[
        Path, Argument(metavar="FOLDER", help="A new folder; a number is added if it exists.")
    ] = Path("multilat-demo"),
    as_json: Json = False,
) -> None:
    """Fit, evaluate and predict on pairs of handwritten digits."""
    import polars as pl

    from multilat.data.writing import write_table
    from multilat.jobs.digit_pairs import digit_pairs

    folder = _new_folder(folder)
    names = ("train.csv", "test.csv", "digits.multilat", "predictions.csv")
    train, test, model, predictions = (str(folder / name) for name in names)
    tables, results = digit_pairs(), sys.stdout

    def run(*arguments: str, as_json: bool = False) -> None:
        show()
        show(f"$ multilat {shlex.join(arguments)}", style="bold cyan")
        with redirect_stdout(results if as_json else sys.stdout):
            command = context.find_root().command
            command.main([*arguments, *["--json"] * as_json], "multilat", standalone_mode=False)

    with redirect_stdout(sys.stderr if as_json else results):
        for table, path in zip(tables, (train, test), strict=True):
            write_table([table], Path(path))
        show("Each row is a picture of two handwritten digits. Which digits are they?")
        show(f"Wrote {len(tables[0]):,} rows to {train} and {len(tables[1]):,} to {test}.")
        run("fit", train, "--labels", "digits", "-o", model)
        run("evaluate", model, test, as_json=as_json)
        run("predict", model, test, "-o", predictions)
        first = pl.read_csv(Path(predictions).read_bytes()).with_columns(tables[1]["digits"])
        show_table(["id", "labels", "true labels"], first.head(_ROWS_SHOWN).rows())


def _new_folder(wanted: Path) -> Path:
    """One that did not exist, so that nothing of the user's is overwritten."""
    wanted = wanted / "multilat-demo" if wanted.name in ("", "..") else wanted
    names = (f"{wanted.name}-{number}" if number > 1 else wanted.name for number in count(1))
    folder = next(path for path in map(wanted.with_name, names) if not path.exists())
    folder.mkdir(parents=True)
    return folder

"""`multilat split`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from multilat.cli.console import counted, show_facts, show_json
from multilat.cli.opening import read_whole
from multilat.cli.options import Columns, Data, Json, Reading, Seed, Splitting, column_kinds, given
from multilat.cli.progress import progress
from multilat.errors import MultilatError


def split(
    data: Data,
    train: Annotated[Path, Argument(metavar="TRAIN", help="The file for the training rows.")],
    test: Annotated[Path, Argument(metavar="TEST", help="The file for the test rows.")],
    *,
    test_size: Annotated[
        float, Option(metavar="SIZE", help="A share of the rows, or a number of them.")
    ] = 0.25,
    as_json: Json = False,
    seed: Seed = 0,
    splitting: Splitting,
    reading: Reading,
    column: Columns = None,
) -> None:
    """Write training and test files, each with its share of every label."""
    from multilat.data.outputs import check_output
    from multilat.jobs.parts import write_together
    from multilat.jobs.separation import Separation

    for output in (train, test):
        check_output(output, data)
    if train.resolve() == test.resolve():
        raise MultilatError(f"Both parts would be written to {train}. Give two names.")
    dataset, _ = read_whole(data, reading, column_kinds(column))
    separation = Separation(dataset, seed=seed, **given(splitting))
    with progress("Splitting"):
        rows = separation.split(int(test_size) if test_size.is_integer() else test_size)
        write_together({train: dataset.take(rows[0]), test: dataset.take(rows[1])})
    parts = {"train": (train, len(rows[0])), "test": (test, len(rows[1]))}
    if as_json:
        written = {part: {"path": str(path), "rows": size} for part, (path, size) in parts.items()}
        show_json(written | {"notes": dataset.notes})
        return
    lines = {part.title(): f"{counted(n, 'row')} in {path}" for part, (path, n) in parts.items()}
    show_facts({"Split": str(separation), **lines})

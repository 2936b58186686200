"""Refuse an output that cannot be written or would destroy an input, before any work is spent."""

import os
from collections.abc import Iterable
from pathlib import Path

from multilat.atomic import check_writable
from multilat.data import images, streams
from multilat.data.sources import Source, is_data
from multilat.errors import MultilatError


def output_path(output: object) -> Path:
    if not isinstance(output, str | os.PathLike):
        raise MultilatError(
            f"The output is of type {type(output).__name__}. Give the path of a file, and check "
            "the order of the arguments: rows and their labels go in one, as (X, y)."
        )
    return Path(output).expanduser()


def check_output(output: Path | None, *inputs: object) -> None:
    """Inputs that are not paths, such as rows in memory, are in no danger."""
    if output is None:
        return
    check_writable(output)
    _refuse_overwriting(output, (one for one in inputs if isinstance(one, str | os.PathLike)))
    if not os.access(output.parent, os.W_OK):
        raise MultilatError(f"Cannot write {output}: its folder is read-only. Choose another.")


def check_model_output(output: Path | None, *inputs: object) -> None:
    """`fit train.csv -o test.csv` is a slip that would replace the data with a model."""
    check_output(output, *inputs)
    if output and is_data(output):
        raise MultilatError(
            f"Cannot write a model to {output}: that is the name of a data file. "
            f"Use -o {output.stem}.multilat."
        )


def _refuse_overwriting(output: Path, inputs: Iterable[Source]) -> None:
    """Refuse an output that is an input under any name, or would join a folder of shards."""
    for source in (Path(source).expanduser() for source in inputs if source != "-"):
        if source.is_dir() and is_data(output) and output.resolve().parent == source.resolve():
            raise MultilatError(
                f"Cannot write {output}: it would be read as part of the input {source}. "
                "Choose a path outside that folder."
            )
        files = filter(_may_be_read, source.rglob("*")) if source.is_dir() else [source]
        if output.exists() and any(file.exists() and file.samefile(output) for file in files):
            raise MultilatError(f"Cannot write {output}: it is also an input. Choose another path.")


def _may_be_read(path: Path) -> bool:
    return is_data(path) or streams.format_suffix(path) in (*images.SUFFIXES, ".txt", ".xml")

"""Write the parts of a split."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from multilat.atomic import atomic_path
from multilat.data.dataset import Dataset
from multilat.data.writing import write_dataset
from multilat.errors import MultilatError


def write_together(parts: Mapping[Path, Dataset]) -> None:
    """Write all of the files or none: a new training file beside an old test file would leak."""
    with ExitStack() as stack:
        for path, dataset in parts.items():
            scratch = stack.enter_context(atomic_path(path))
            try:
                write_dataset(dataset, scratch)
            except MultilatError as error:
                raise MultilatError(str(error).replace(str(scratch), str(path))) from error

"""Write the parts of a split."""

from collections.abc import Mapping
from pathlib import Path

from multilat.atomic import atomic_paths
from multilat.data.dataset import Dataset
from multilat.data.writing import write_dataset
from multilat.errors import MultilatError


def write_together(parts: Mapping[Path, Dataset]) -> None:
    """Write all of the files or none: a new training file beside an old test file would leak."""
    with atomic_paths(*parts) as scratches:
        for scratch, (path, dataset) in zip(scratches, parts.items(), strict=True):
            try:
                write_dataset(dataset, scratch)
            except MultilatError as error:
                raise MultilatError(str(error).replace(str(scratch), str(path))) from error

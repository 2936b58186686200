"""Write the parts of a split."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import polars as pl

from multilat.atomic import atomic_paths
from multilat.data.dataset import Dataset
from multilat.data.writing import write_dataset
from multilat.errors import MultilatError


def write_together(parts: Mapping[Path, Dataset]) -> None:
    """Write all of the files or none: a new training file beside an old test file would leak."""
    with atomic_paths(*parts) as scratches:
        for scratch, (path, dataset) in zip(scratches, parts.items(), strict=True):
            try:
                write_dataset(_with_images_named_from(path.parent, dataset), scratch)
            except MultilatError as error:
                raise MultilatError(str(error).replace(str(scratch), str(path))) from error


def _with_images_named_from(folder: Path, dataset: Dataset) -> Dataset:
    """So that the folder can be moved or sent on. Images outside it keep their full paths."""
    images = [name for name, kind in dataset.layout.columns.items() if kind == "image"]
    if not images:
        return dataset
    inside = os.path.join(folder.resolve(), "")
    return replace(dataset, X=dataset.X.with_columns(pl.col(images).str.strip_prefix(inside)))

"""Write predictions and data sets."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from multilat.data import images, streams
from multilat.data.contents import named
from multilat.data.dataset import Dataset
from multilat.data.dataset_writers import MATRIX_WRITERS, feature_columns, label_columns
from multilat.data.formats.parquet import LABELS_KEY
from multilat.data.sources import Source, is_data
from multilat.data.table_writers import delimited, write_frames
from multilat.errors import MultilatError


def write_table(frames: Iterable[pl.DataFrame], path: Path | None) -> None:
    """Write blocks of rows in the format of the path's suffix, or as CSV to standard output."""
    if path is None:
        for text in delimited(frames, ","):
            sys.stdout.flush()
            sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
    else:
        write_frames(frames, Path(path), {})


def write_dataset(dataset: Dataset, path: Path) -> None:
    """Write features and labels so that `read_dataset` gives them back."""
    path = Path(path)
    if writer := MATRIX_WRITERS.get(streams.format_suffix(path)):
        writer(dataset, path)
    else:
        features, labels = feature_columns(dataset), label_columns(dataset, path)
        frame = pl.DataFrame(named([*features, *labels], [*features.values(), *labels.values()]))
        write_frames([frame], path, {LABELS_KEY: json.dumps(list(labels))})


def refuse_overwriting(output: Source | None, inputs: Iterable[Source | None]) -> None:
    """Refuse an output that is an input under any name, or would join a folder of shards."""
    if output is None:
        return
    target = Path(output).expanduser()
    for source in (Path(source).expanduser() for source in inputs if source not in (None, "-")):
        if source.is_dir() and is_data(target) and target.resolve().parent == source.resolve():
            raise MultilatError(
                f"Cannot write {output}: it would be read as part of the input {source}. "
                "Choose a path outside that folder."
            )
        files = filter(_may_be_read, source.rglob("*")) if source.is_dir() else [source]
        if target.exists() and any(file.exists() and file.samefile(target) for file in files):
            raise MultilatError(f"Cannot write {output}: it is also an input. Choose another path.")


def _may_be_read(path: Path) -> bool:
    return is_data(path) or streams.format_suffix(path) in (*images.SUFFIXES, ".txt", ".xml")

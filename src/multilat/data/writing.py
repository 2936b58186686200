"""Write predictions and data sets."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from multilat.data import streams
from multilat.data.contents import named
from multilat.data.dataset import Dataset
from multilat.data.dataset_writers import MATRIX_WRITERS, feature_columns, label_columns
from multilat.data.formats.parquet import LABELS_KEY
from multilat.data.table_writers import delimited, write_frames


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

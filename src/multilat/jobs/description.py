"""What a data set holds: its columns, its repeated rows and its labels."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from multilat.data.dataset import Dataset
from multilat.evaluation.label_statistics import describe_labels, label_set_ids
from multilat.features.kinds import UNUSED, infer_kinds
from multilat.labels.forms import encode_labels
from multilat.linalg.hashing import hash_rows


def describe_dataset(dataset: Dataset, given_kinds: Mapping[str, str]) -> dict[str, Any]:
    """Figures that JSON can hold. A duplicate has the features of an earlier row, ids apart."""
    X, (space, truth) = dataset.X, encode_labels(dataset.y)
    if isinstance(X, pl.DataFrame):
        kinds = infer_kinds(X, given_kinds)
        used = [column for column in X if kinds[column.name] not in UNUSED]
        hashes = pl.DataFrame(used).hash_rows().to_numpy()
        missing = {column.name: count for column in X if (count := _missing(column))}
    else:
        kinds, hashes, missing = {}, hash_rows(X), {}
    distinct = pl.DataFrame({"features": hashes, "labels": label_set_ids(truth)}).unique()
    distinct_rows = len(np.unique(hashes))
    return {
        "columns": X.shape[1],
        "column_kinds": kinds,
        "missing": missing,
        "duplicate_rows": len(dataset) - distinct_rows,
        "conflicting_duplicates": len(distinct) - distinct_rows,
        "exclusive": space.exclusive,
        **describe_labels(truth, space.names),
    }


def _missing(column: pl.Series) -> int:
    return (
        int(np.isnan(column.to_numpy()).sum()) if column.dtype.is_float() else column.null_count()
    )

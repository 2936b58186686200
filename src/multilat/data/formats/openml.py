"""Data sets on openml.org, by name or number, which scikit-learn fetches and caches."""

from pathlib import Path
from typing import Any

import polars as pl
from sklearn.datasets import fetch_openml

from multilat.data.contents import Matrix, Table, named
from multilat.data.options import Options
from multilat.errors import MultilatError, import_extra


def read(path: Path, options: Options) -> Table | Matrix:
    import_extra("pandas", "openml")
    which = {"data_id": int(path.name)} if path.name.isdigit() else {"name": str(path)}
    try:
        # The pandas parser fails on TRUE/FALSE columns, which multi-label sets use.
        data = fetch_openml(**which, parser="liac-arff")
    except (OSError, ValueError) as error:
        raise MultilatError(
            f"OpenML did not give it ({error}). Check the name and the connection."
        ) from error
    if data.frame is not None:
        columns = named(list(data.frame), (_column(cells) for _, cells in data.frame.items()))
        return Table(columns, typed=True, label_columns=list(data.target_names))
    targets = [] if data.target is None else data.target.reshape(len(data.target), -1).T.tolist()
    labels = named(data.target_names, map(pl.Series, targets))
    return Matrix(data.data, labels or None, feature_names=list(data.feature_names))


def _column(cells: Any) -> pl.Series:
    """From pandas, without needing PyArrow."""
    if cells.dtype.kind in "iuf":
        return pl.Series(cells.to_numpy(), nan_to_null=True)
    values = zip(cells.tolist(), cells.isna(), strict=True)
    return pl.Series([None if blank else str(value) for value, blank in values], dtype=pl.String)

"""Named arrays: NumPy's .npz and MATLAB's .mat."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from multilat.data import streams
from multilat.data.contents import Matrix
from multilat.data.options import Options
from multilat.errors import MultilatError, listing

_FEATURES = "x|data|features|images|arr0"
_LABELS = "y|labels?|targets?|arr1"


def read(path: Path, options: Options) -> Matrix:
    arrays = _load(path)
    X = _find(arrays, _FEATURES, options.split)
    if X is None:
        raise MultilatError(
            f"It holds {listing(arrays) or 'nothing'}. Name the arrays X and y, or Xtrain, "
            "Ytrain, Xtest and Ytest."
        )
    X = _features(X)
    names = [str(name) for name in arrays.get("feature_names", ())]
    feature_names = names if len(set(names)) == X.shape[1] else None
    y = _find(arrays, _LABELS, options.split) if options.labelled else None
    if y is None:
        return Matrix(X, None, feature_names=feature_names)
    y = _labels(y, X.shape[0])
    names = [str(name).strip() for name in arrays.get("label_names", ())]
    is_named = not isinstance(y, dict) and y.shape[1:] == (len(set(names)),)
    return Matrix(X, y, names if is_named else [], feature_names)


def _load(path: Path) -> Mapping[str, Any]:
    if streams.first_bytes(path, 6) == b"\x93NUMPY":
        return {"X": np.load(path, allow_pickle=False)}
    if streams.first_bytes(path, 2) != b"PK":
        return _load_matlab(path)
    streams.check_archive(path)
    with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
        try:
            arrays = dict(archive)
        except ValueError as error:
            if "pickle" not in str(error):
                raise
            raise MultilatError(
                "It holds Python objects, which could run code as they load. "
                "Save arrays of numbers or strings."
            ) from error
    if "indptr" in arrays:
        arrays = {"X": sparse.load_npz(path)} | arrays
        del arrays["data"]
    return arrays


def _load_matlab(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat

    try:
        with path.open("rb") as file:
            variables = loadmat(file)
    except NotImplementedError as error:
        raise MultilatError("It is in MATLAB's 7.3 format. Save it with the option -v7.") from error
    arrays = {name: value for name, value in variables.items() if not name.startswith("__")}
    return {name: value for name, value in arrays.items() if value.dtype != object}


def _find(arrays: Mapping[str, Any], role: str, split: str) -> Any:
    """The array called Xtrain, x_train or train_data, or failing that, plain X."""
    plain = {re.sub(r"[\W_]", "", name.lower()): name for name in arrays}
    for pattern in (f"(?:{role}){split}|{split}(?:{role})", role):
        if found := [name for key, name in plain.items() if re.fullmatch(pattern, key)]:
            return arrays[found[0]]
    return None


def _features(X: Any) -> Any:
    if X.dtype.kind not in "biuf" or X.ndim == 0:
        raise MultilatError(f"Its features are of type {X.dtype}. Save an array of real numbers.")
    if sparse.issparse(X):
        return _sound(X)
    X = X.reshape(len(X), int(np.prod(X.shape[1:])))
    return np.ascontiguousarray(X, dtype=X.dtype.newbyteorder("="))


def _sound(matrix: Any) -> sparse.csr_array:
    """Indices out of range would crash the first product, so look for them now."""
    if matrix.format != "coo":
        matrix.check_format(full_check=True)
    return sparse.csr_array(matrix)


def _labels(y: Any, rows: int) -> Any:
    y = _sound(y) if sparse.issparse(y) else np.atleast_1d(y)
    if y.ndim == 2 and y.shape[0] != rows == y.shape[1]:
        y = y.T  # MATLAB's data sets often have a row for each label
    if y.shape[0] != rows or y.ndim > 2:
        raise MultilatError(
            f"Its features have {rows:,} rows, but its labels have the shape {y.shape}. "
            "Give each row its labels."
        )
    if y.ndim == 1 or y.shape[1] == 1:
        y = (y.toarray() if sparse.issparse(y) else y).ravel()
        return y if y.dtype.kind in "iu" else {"y": pl.Series(y.tolist())}
    values = np.unique(y.data if sparse.issparse(y) else y).tolist()
    if not (set(values) <= {0, 1} or set(values) <= {-1, 1}):
        raise MultilatError(f"Its label matrix holds {listing(values)}. Use only 0 and 1, or ±1.")
    return sparse.csr_array(y == 1)

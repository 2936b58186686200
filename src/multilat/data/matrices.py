"""Turn a matrix into a `Dataset`, and give features the shape that training's had."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from multilat.data import limits
from multilat.data.contents import Matrix
from multilat.data.dataset import Dataset
from multilat.data.label_cells import flag_names, flags_note, with_labels
from multilat.data.layout import LabelForm, Layout
from multilat.data.names import match_names
from multilat.data.options import Options
from multilat.errors import MultilatError, listing


def dataset_from_matrix(matrix: Matrix, options: Options) -> Dataset:
    X, names, notes, like = matrix.X, matrix.feature_names, matrix.notes, options.like
    if like and like.columns and names:
        found, ignored = match_features(names, like)
        place = {name: index for index, name in enumerate(names)}
        order = [place[found[name]] if name in found else len(names) for name in like.columns]
        if order != list(range(len(names))):  # an optional column that is absent becomes zeros
            X = sparse.hstack([X, sparse.csr_array((X.shape[0], 1))], format="csr")[:, order]
        notes = [*notes, *ignored]
    elif like and X.shape[1] != like.width:
        raise wrong_width(X.shape[1], like)
    if like and like.columns:
        names = list(like.columns)
    X = as_trained(X, like)
    layout = Layout(
        dict.fromkeys(names or (), "number"),
        X.shape[1],
        blank=options.blank,
        sparse=sparse.issparse(X),
        first_index=matrix.first_index,
    )
    dataset = Dataset(X, None, [], names, layout, notes)
    if not options.labelled:
        return dataset
    if isinstance(matrix.y, dict):
        return with_labels(dataset, matrix.y, options)
    y, label_names, form = _labels(matrix, options)
    if matrix.label_names:
        notes = [flags_note(matrix.label_names), *notes]
    layout = replace(layout, label_names=label_names, label_form=form)
    return Dataset(X, y, label_names, names, layout, notes)


def match_features(names: list[str], like: Layout) -> tuple[dict[str, str], list[str]]:
    """This file's spelling of each of training's columns, and a note on the others."""
    found = match_names(like.columns, names)
    used = set(found.values())
    extra = [name for name in names if name not in used]
    if missing := [n for n in like.columns if n not in found and n not in like.optional]:
        raise MultilatError(
            f"It lacks columns that training had: {listing(missing)}. Add them"
            + (f", or rename some of {listing(extra)}." if extra else ".")
        )
    return found, [f"Ignored columns that training lacked: {listing(extra)}."] if extra else []


def wrong_width(width: int, like: Layout) -> MultilatError:
    return MultilatError(
        f"It has {width:,} feature columns, but training had {like.width:,}. "
        "Give the same columns, in the same order."
    )


def as_trained(X: Any, like: Layout | None) -> Any:
    """A frame, an array or a sparse array, according to what the model was fitted on."""
    if like is None:
        return X
    if isinstance(X, pl.DataFrame):
        if like.columns and not like.sparse:
            return X
        X = X.cast(pl.Float64).to_numpy()
    if like.sparse:
        return sparse.csr_array(X)
    if not like.columns:
        return X
    if other := [name for name, kind in like.columns.items() if kind not in ("number", "boolean")]:
        raise MultilatError(f"It holds only numbers, but {listing(other)} did not. Give a table.")
    return pl.DataFrame(dict(zip(like.columns, densify(X).T, strict=True)))


def densify(X: Any) -> np.ndarray:
    if not sparse.issparse(X):
        return X
    limits.check(X.shape[0] * X.shape[1], limits.DENSE_CELLS, "cells when laid out as a table")
    return X.toarray(order="F")


def flag_frame(y: Any, names: list[str]) -> Any:
    """Named 0/1 columns, unless they would be too large to lay out."""
    if y.shape[0] * y.shape[1] > limits.DENSE_CELLS:
        return sparse.csr_array(y)
    return pl.DataFrame(dict(zip(names, densify(y.astype(np.uint8)).T, strict=True)))


def _labels(matrix: Matrix, options: Options) -> tuple[Any, list[str], LabelForm]:
    y, names, trained = matrix.y, matrix.label_names, options.trained
    if y is None:
        raise MultilatError("It has no labels. Give a file that has.")
    if y.ndim == 1:
        return y, [str(name) for name in np.unique(y)], "classes"
    limits.check(y.shape[1], limits.LABELS, "labels")
    if names:
        names = flag_names(names, options)
        return flag_frame(y, names), names, "flags"
    if trained.label_form == "flags" and y.shape[1] == len(trained.label_names):
        return flag_frame(y, trained.label_names), trained.label_names, "flags"
    return sparse.csr_array(y, dtype=np.uint8), [str(i) for i in range(y.shape[1])], "indices"

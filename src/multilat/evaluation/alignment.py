"""Put true and predicted labels, in whatever forms, into the columns of the scores."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse

from multilat.errors import MultilatError, listing
from multilat.labels.forms import LabelSpace, encode_labels, reorder_labels

_NAME_THEM = "Pass labels=model.classes_ to say which label each column is."


@dataclass(frozen=True)
class Aligned:
    """Matrices with the same columns: first the model's labels, then any that it never saw."""

    names: list[Any]
    truth: sparse.csr_array
    predicted: sparse.csr_array | None
    exclusive: bool


def align(y_true: Any, y_pred: Any, scored: int | None, labels: Any) -> Aligned:
    """`scored` is the number of columns of the scores, and `labels` their names, if known."""
    if y_true is None:
        raise MultilatError("y_true is None. Give the true labels.")
    given = {"y_true": encode_labels(_as_name_lists(y_true, y_pred))}
    if y_pred is not None:
        given["y_pred"] = encode_labels(_as_name_lists(y_pred, y_true), allow_blank=True)
    spaces = {role: space for role, (space, _) in given.items()}
    order = _label_order(list(spaces.values()), scored, None if labels is None else _listed(labels))
    if scored not in (None, len(order)):
        raise MultilatError(
            f"scores has {scored} columns, for {len(order)} labels ({listing(order)}). {_NAME_THEM}"
        )
    columns = {role: _column_names(role, space, order) for role, space in spaces.items()}
    names = list(dict.fromkeys([*order, *columns["y_true"], *columns.get("y_pred", [])]))
    if len({isinstance(name, str) for name in names}) > 1:
        raise MultilatError(
            "Some labels are text and others are numbers, so they can never match. "
            "Use the same kind in y_true, y_pred and labels."
        )
    aligned = {role: reorder_labels(given[role][1], columns[role], names) for role in given}
    exclusive = spaces["y_true"].exclusive and all(
        np.diff(matrix.indptr).max(initial=0) <= 1 for matrix in aligned.values()
    )
    return Aligned(names, aligned["y_true"], aligned.get("y_pred"), exclusive)


def columns_in_order(scores: Any, names: list[Any]) -> Any:
    """A data frame of scores goes by name, if its columns are named after the labels."""
    frame = nw.from_native(scores, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame) and set(frame.columns) == set(names[: frame.shape[1]]):
        return frame.to_numpy()[:, list(map(frame.columns.index, names[: frame.shape[1]]))]
    return scores


def _as_name_lists(y: Any, other: Any) -> Any:
    """Equally long lists of numbers look like a matrix, but are names beside ragged lists."""
    if not (_is_nested(y) and _is_nested(other)) or len({len(row) for row in other}) == 1:
        return y
    is_text = any(isinstance(name, str) for row in other for name in row)
    return y if is_text else [set(row) for row in y]


def _is_nested(y: Any) -> bool:
    return isinstance(y, list) and all(isinstance(row, list | tuple | set) for row in y)


def _is_frame(space: LabelSpace) -> bool:
    return space.has_columns and space.names.dtype == object


def _listed(labels: Any) -> list[Any]:
    names = [name.item() if isinstance(name, np.generic) else name for name in labels]
    if not all(map(np.isscalar, names)):
        raise MultilatError("labels must be a flat list, with one name for each column.")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise MultilatError(f"labels repeats {listing(repeated)}. Name each column once.")
    return names


def _label_order(spaces: list[LabelSpace], scored: int | None, labels: list | None) -> list[Any]:
    """`labels`, or else a data frame's columns, or else the sorted names, or else positions."""
    frames = [space.names.tolist() for space in spaces if _is_frame(space)]
    # A model fitted on a bare matrix only numbers its labels; a frame can name them.
    if labels is not None and not (frames and labels == list(range(len(frames[0])))):
        return labels
    if frames:
        if scored is not None and frames[0] != frames[-1]:
            raise MultilatError(f"y_true and y_pred order their columns differently. {_NAME_THEM}")
        return frames[0]
    named = [space for space in spaces if not space.has_columns] or spaces[:1]
    names = {name for space in named for name in space.names.tolist()}
    return sorted(names, key=lambda name: (isinstance(name, str), name))


def _column_names(role: str, space: LabelSpace, order: list[Any]) -> list[Any]:
    if _is_frame(space) and set(order).isdisjoint(space.names):
        raise MultilatError(
            f"No column of {role} ({listing(space.names)}) is among the labels ({listing(order)}). "
            "Rename them, or pass an array to match by position."
        )
    if _is_frame(space) or not space.has_columns:
        return space.names.tolist()
    if len(space.names) != len(order):
        raise MultilatError(
            f"{role} has {len(space.names)} columns, for {len(order)} labels ({listing(order)}). "
            f"{_NAME_THEM}"
        )
    return order

"""Enough of a row to recognise it by: its id, the start of its text, a thumbnail or some values."""

import base64
import io
import math
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from PIL import Image
from scipy import sparse

from multilat.errors import MultilatError
from multilat.features.inputs import Input
from multilat.features.pretrained.pictures import read_picture

_TEXT_LENGTH, _VALUE_LENGTH = 360, 60
_MOST_TEXTS, _MOST_IMAGES, _MOST_VALUES, _MOST_WORDS = 3, 2, 8, 40
_THUMBNAIL_SIDE = 192
_LEAST_PIXELS = 16 * 16


def contents_of(
    X: Input, row: int, kinds: dict[str, Any], feature_names: list[str] | None
) -> dict[str, Any]:
    """`kinds` are the model's: a column that it ignores may be private, and is never shown."""
    empty: dict[str, Any] = {"ids": [], "texts": [], "images": [], "values": {}, "more_values": 0}
    if isinstance(X, pl.DataFrame):
        return empty | _of_table(X.row(row, named=True), kinds)
    if sparse.issparse(X):
        return empty | _of_sparse(X[[row]], feature_names)
    if _is_picture(X):
        side = math.isqrt(X.shape[1])
        return empty | {"images": [_thumbnail("", Image.fromarray(X[row].reshape(side, side)))]}
    names = feature_names or [f"column {index + 1}" for index in range(X.shape[1])]
    return empty | _some_values(dict(zip(names, X[row].tolist(), strict=True)))


def _of_table(cells: dict[str, Any], kinds: dict[str, Any]) -> dict[str, Any]:
    if not cells.keys() & kinds.keys():  # the model takes its columns by position
        kinds = dict(zip(cells, kinds.values() or ["number"] * len(cells), strict=False))

    def filled(*wanted: str) -> dict[str, Any]:
        names = (name for name, kind in kinds.items() if kind in wanted)
        return {name: cells[name] for name in names if cells.get(name) not in (None, "")}

    return {
        "ids": [_clipped(id, _VALUE_LENGTH) for id in filled("id").values()][:_MOST_TEXTS],
        "texts": [_clipped(text, _TEXT_LENGTH) for text in filled("text").values()][:_MOST_TEXTS],
        "images": list(map(_of_image, list(filled("image").values())[:_MOST_IMAGES])),
        **_some_values(filled("number", "boolean", "date", "category")),
    }


def _of_sparse(row: sparse.csr_array, feature_names: list[str] | None) -> dict[str, Any]:
    """A bag of words reads best as its words."""
    _, columns = row.nonzero()
    names = [feature_names[at] if feature_names else f"column {at + 1}" for at in columns]
    values = row.data[row.data != 0]
    if not feature_names or (values != 1).any():
        return _some_values(dict(zip(names, values.tolist(), strict=True)))
    words = " · ".join(names[:_MOST_WORDS]) + " …" * (len(names) > _MOST_WORDS)
    return {"texts": [_clipped(words, 2 * _TEXT_LENGTH)] if names else []}


def _is_picture(X: np.ndarray) -> bool:
    """Bytes that fill a square, as in MNIST's files, and are not mere flags or counts."""
    is_square = X.shape[1] >= _LEAST_PIXELS and math.isqrt(X.shape[1]) ** 2 == X.shape[1]
    return X.dtype == np.uint8 and is_square and X[:100].max() > 127


def _some_values(values: dict[str, Any]) -> dict[str, Any]:
    shown = {
        _clipped(name, _VALUE_LENGTH): _clipped(
            f"{value:.6g}" if isinstance(value, float) else value, _VALUE_LENGTH
        )
        for name, value in list(values.items())[:_MOST_VALUES]
    }
    return {"values": shown, "more_values": len(values) - len(shown)}


def _of_image(path: str) -> dict[str, Any]:
    try:
        return _thumbnail(Path(path).name, read_picture(path, _THUMBNAIL_SIDE))
    except MultilatError:  # held-out scores need no file, so one may have gone
        return {"name": Path(path).name, "thumbnail": None}


def _thumbnail(name: str, picture: Image.Image) -> dict[str, Any]:
    picture.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
    picture.info, file = {}, io.BytesIO()  # a JPEG's comment would be copied
    picture.save(file, "JPEG", quality=80)
    address = f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
    return {"name": name, "thumbnail": address}


def _clipped(value: Any, most: int) -> str:
    text = " ".join(str(value).split(maxsplit=most))
    return text if len(text) <= most else text[:most].rstrip() + "…"

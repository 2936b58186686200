"""Made-up rows to try an export on, over the ranges, words and categories that the model knows."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from PIL import Image
from scipy import sparse

from multilat.deploy.export.inputs import Inputs
from multilat.features.range_scaler import RangeScaler
from multilat.features.scaler import KNOTS, Line
from multilat.features.text import Vocabulary
from multilat.features.values import DATE_PARTS
from multilat.models.model import Model

_ROWS, _ROWS_FOR_ENCODERS = 200, 9
_MISSING_SHARE = 0.02
_MOST_ENTRIES = 200  # in a row of a sparse matrix, or words in a text
_PICTURE_SIDE = 64
_STEPS_IN_A_DAY = (1, 24, 86_400)  # real dates are often whole days or hours


def trial_rows(inputs: Inputs, folder: Path) -> Any:
    """Rows in a form that the model takes. Any images are written in `folder`."""
    model, random = inputs.model, np.random.default_rng(0)
    encoder = model.encoder
    rows = _ROWS_FOR_ENCODERS if encoder.embeddings else _ROWS
    if inputs.is_sparse_matrix:
        return _sparse_rows(model, rows, random)
    if not encoder.kinds:
        return _values(model, np.tile(np.arange(encoder.width), (rows, 1)), random)

    start = 0

    def next_values(width: int) -> np.ndarray:
        nonlocal start
        start += width
        return _values(model, np.tile(np.arange(start - width, start), (rows, 1)), random)

    names = encoder.named("number", "boolean")
    columns: dict[str, Any] = dict(zip(names, next_values(len(names)).T, strict=True))
    for name in encoder.date_orders:
        days = pl.Series(next_values(DATE_PARTS)[:, 0].clip(-1e5, 1e5), nan_to_null=True)
        steps = pl.Series(random.choice(_STEPS_IN_A_DAY, rows))
        microseconds = (days * steps).cast(pl.Int64) * (86_400_000_000 // steps)
        columns[name] = microseconds.cast(pl.Datetime("us"))
    pictures = {
        name: next_values(sizes.width).reshape(rows, sizes.lines, sizes.columns, sizes.channels)
        for name, sizes in encoder.pixels.items()
    }
    for number, name in enumerate(encoder.named("image")):
        drawn = pictures[name] if name in pictures else _blotches(rows, random)
        columns[name] = [_saved(x, folder / f"{number}-{row}.png") for row, x in enumerate(drawn)]
    for name, known in encoder.categories.items():
        columns[name] = random.choice([*known, "(unseen)"], rows)
    for name, vocabulary in encoder.vocabularies.items():
        columns[name] = _texts(vocabulary, rows, random)
    return pl.DataFrame({name: columns.get(name, [None] * rows) for name in encoder.kinds})


def _sparse_rows(model: Model, rows: int, random: np.random.Generator) -> sparse.csr_array:
    """Of the columns that the references have, if there are any: the rest would test nothing."""
    basis, width = getattr(model.regression, "basis", None), model.encoder.width
    has_entries = basis is not None and sparse.issparse(basis.references) and basis.references.nnz
    pool = basis.references.indices % width if has_entries else width  # type: ignore[union-attr]
    columns = np.sort(random.choice(pool, (rows, _MOST_ENTRIES)))
    values = _values(model, columns, random)
    values[:, 1:][np.diff(columns) == 0] = 0
    starts = np.arange(0, columns.size + 1, _MOST_ENTRIES)
    matrix = sparse.csr_array((values.ravel(), columns.ravel(), starts), (rows, width))
    matrix.eliminate_zeros()
    return matrix


def _values(model: Model, columns: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A value for each of these columns of the encoder's matrix. Rows run from empty to full."""
    scaler, shape = model.scaler, columns.shape
    fullness = random.random((shape[0], 1))
    fullness = max(shape[1], 1) ** -fullness if scaler.is_sparse else fullness
    is_set = random.random(shape) < fullness
    if isinstance(scaler, RangeScaler):
        shares = is_set if scaler.is_sparse else (is_set + random.random(shape)) / 2
        return scaler.low[columns] + shares * scaler.half_span[columns] * 2
    width = len(scaler.measures) + len(scaler.factors)
    largest, measure_of = np.zeros(width), np.full(width, -1)
    measure_of[scaler.measures] = np.arange(len(scaler.measures))
    largest[measure_of < 0] = 1 / scaler.factors
    values, measures = is_set * largest[columns], measure_of[columns]
    measures = measures[is_measure := measures >= 0]
    if isinstance(curve := scaler.curve, Line):
        spread = (random.normal(size=shape) * fullness**2)[is_measure]
        values[is_measure] = curve.centre[measures] + curve.unit * spread
    else:
        knot, share = np.divmod(random.uniform(0, KNOTS - 1, len(measures)), 1)
        low, high = (curve.knots[measures, knot.astype(int) + step] for step in (0, 1))
        values[is_measure] = low * (1 - share) + high * share
    values[is_measure & (random.random(shape) < _MISSING_SHARE)] = np.nan
    return values


def _texts(vocabulary: Vocabulary, rows: int, random: np.random.Generator) -> list[str]:
    """Runs of known pairs, from none to a page of them. Short ones point firmly at a label."""
    words = np.array([*vocabulary.words, "?"], dtype=object)
    first, second = np.divmod(vocabulary.pairs, max(len(vocabulary.words), 1))
    pairs = np.concatenate([words[first] + " " + words[second], words[:10_000]])
    lengths = np.geomspace(1, _MOST_ENTRIES / 2, rows).astype(int)
    return ["", *(" ".join(random.choice(pairs, length)) for length in lengths[1:])]


def _blotches(rows: int, random: np.random.Generator) -> np.ndarray:
    patches = random.uniform(-80, 80, (rows, 4, 4, 3)) + random.uniform(0, 255, (rows, 1, 1, 3))
    patches = patches.repeat(_PICTURE_SIDE // 4, axis=1).repeat(_PICTURE_SIDE // 4, axis=2)
    return patches + random.normal(0, 20, patches.shape)


def _saved(pixels: np.ndarray, path: Path) -> str:
    pixels = np.nan_to_num(pixels).clip(0, 255).astype(np.uint8)
    Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels).save(path)
    return str(path)

"""The ways of scaling a matrix that are worth trying, for held-out scores to choose from."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.linalg import eigh

from multilat.features.scaler import KNOTS, Curve, Line, Scaler
from multilat.linalg.arrays import Matrix, densify
from multilat.linalg.distances import mean_squared_distance
from multilat.linalg.products import lower_gram

_SPARSE_SHARE = 0.1  # an emptier matrix is handled as sparse, however it was stored
_FULL_COLUMN = 0.25  # in a sparse matrix, a fuller column is a measure
_VALUES_TO_READ = 2_000_000
_OUTLIER = 5.0  # standard deviations
_COMPONENTS = 40
_PROJECTED_WIDTHS = range(200, 2049)
_TEXT_BALANCES = (1 / 4, 4, 16)


def candidate_scalers(
    matrix: Matrix, terms: int, dtype: str, keep_sparse: bool
) -> dict[str, Scaler]:
    """Scalers by name, the likeliest first. The last `terms` columns are TF-IDF already.

    The rows must be in no particular order, as the first ones stand for them all.
    """
    if not sparse.issparse(matrix):
        matrix = matrix[: max(_VALUES_TO_READ // max(matrix.shape[1], 1), 1000)]
    present, largest, is_flag = _column_profiles(matrix)
    rows, width = matrix.shape
    is_sparse = keep_sparse or terms > 0 or present.sum() < _SPARSE_SHARE * rows * width
    is_measure = ~is_flag & (np.arange(width) < width - terms)
    if is_sparse:
        is_measure &= present > _FULL_COLUMN * rows
    measures = np.flatnonzero(is_measure)
    values = densify(matrix[: _VALUES_TO_READ // max(len(measures), 1) + 1][:, measures])
    values, fill, gappy = _fill_gaps(values.astype(np.float64))
    factors = 1 / np.where(largest > 1e-300, largest, 1)
    factors[width - terms :] = 1
    others = factors[~is_measure]
    centre = np.sum(values / len(values), axis=0)
    usual = Scaler(measures, fill, gappy, _evened_out(values), others, bool(is_sparse), dtype)

    scalers = {"evened out" if len(measures) else "as given": usual}
    if terms:
        return {name: _balanced(scaler, matrix, terms) for name, scaler in scalers.items()}
    if not is_flag.all():
        scalers["one unit"] = _one_unit(usual, centre, largest.max())
    if is_sparse and not len(measures):
        rarity = 1 + np.log((1 + rows) / (1 + present))
        scalers["rarity-weighted"] = replace(
            usual, factors=rarity / (largest.max() or 1), unit=True
        )
    if not is_sparse and len(measures) in _PROJECTED_WIDTHS and width in _PROJECTED_WIDTHS:
        scalers["principal components"] = _projected(scalers["one unit"], matrix)
    return scalers


def text_balances(scaler: Scaler, terms: int) -> list[Scaler]:
    """For text beside other columns, the same scaler with the text counting more or less."""
    if not 0 < terms < scaler.width:
        return []
    return [_with_text_factor(scaler, terms, balance**0.5) for balance in _TEXT_BALANCES]


def _column_profiles(matrix: Matrix) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each column: how many values are not 0, their largest size, and if all are 0 or 1."""
    if not sparse.issparse(matrix):
        largest = np.fmax.reduce(np.abs(matrix, dtype=np.float64), axis=0, initial=0)
        return np.sum(matrix != 0, axis=0), largest, np.all((matrix == 0) | (matrix == 1), axis=0)
    columns, values, width = matrix.indices, matrix.data.astype(np.float64), matrix.shape[1]
    largest = np.zeros(width)
    np.maximum.at(largest, columns, np.fmax(np.abs(values), 0))
    other_values = np.bincount(columns[(values != 0) & (values != 1)], minlength=width)
    return np.bincount(columns[values != 0], minlength=width), largest, other_values == 0


def _fill_gaps(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The values with each column's median in its gaps, the medians, and the columns with gaps."""
    missing = np.isnan(values)
    known = np.sum(~missing, axis=0)
    medians = np.nan_to_num(np.sort(values, axis=0)[known // 2, np.arange(len(known))])
    gappy = np.flatnonzero((known > 0) & (known < len(values)))
    return np.where(missing, medians, values), medians, gappy


def _evened_out(values: np.ndarray) -> Curve:
    """The mean of each value's rank and z-score, both with variance 1.

    Ranks tame a skewed column, and z-scores keep its gaps and tails. Their mean did better in
    cross-validation than choosing between them.
    """
    ordered = np.sort(values.T, axis=1)
    knots = ordered.take(np.linspace(0, len(values) - 1, KNOTS).round().astype(int), axis=1)
    twice_ranks = [  # tied values share the middle of their range
        column.searchsorted(at, "left") + column.searchsorted(at, "right")
        for column, at in zip(ordered, knots, strict=True)
    ]
    ranks = (np.reshape(twice_ranks, knots.shape) / len(values) - 1) * 3**0.5
    # Squares of the raw values could overflow.
    size = np.maximum(np.abs(knots).max(axis=1, keepdims=True), 1e-300)
    ordered /= size
    deviation = np.maximum(ordered.std(axis=1, keepdims=True), 1e-12)
    z_scores = (knots / size - ordered.mean(axis=1, keepdims=True)) / deviation
    return Curve(knots, (ranks + np.clip(z_scores, -_OUTLIER, _OUTLIER)) / 2)


def _one_unit(scaler: Scaler, centre: np.ndarray, largest: float) -> Scaler:
    """For pixels, embeddings and counts, whose columns can be compared as they are."""
    unit = max(largest, 1e-300)
    factors = np.full(len(scaler.factors), 1 / unit)
    return replace(scaler, curve=Line(centre, unit), factors=factors)


def _projected(scaler: Scaler, matrix: Matrix) -> Scaler:
    gram = lower_gram(scaler(matrix))
    largest = (len(gram) - _COMPONENTS, len(gram) - 1)
    return replace(scaler, projection=eigh(gram, subset_by_index=largest)[1], unit=True)


def _balanced(scaler: Scaler, matrix: Matrix, terms: int) -> Scaler:
    """Text alone keeps its unit length. Beside other columns, it starts out counting as much."""
    if terms == scaler.width:
        return replace(scaler, unit=True)
    scaled = scaler(matrix[:1000])
    table, text = (
        mean_squared_distance(scaled[:, :-terms]),
        mean_squared_distance(scaled[:, -terms:]),
    )
    return (
        _with_text_factor(scaler, terms, (table / text) ** 0.5)
        if min(table, text) > 1e-9
        else scaler
    )


def _with_text_factor(scaler: Scaler, terms: int, factor: float) -> Scaler:
    factors = scaler.factors.copy()
    factors[-terms:] *= factor
    return replace(scaler, factors=factors)

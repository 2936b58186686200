"""64 bits that stand for what a row holds, wherever it stands and however its file was saved.

Model files store these, so they rest on no library's hash and must never change.
"""

from hashlib import blake2b

import numpy as np
import polars as pl
from scipy import sparse

from multilat.features.encoder import Encoder
from multilat.features.inputs import Input
from multilat.features.pretrained.pictures import content_hash
from multilat.features.values import as_categories, as_numbers, as_texts, date_parts
from multilat.linalg.arrays import Matrix
from multilat.linalg.blocks import CACHE_BYTES, map_blocks, row_blocks
from multilat.linalg.hashing import hash_rows, scramble

_MILLISECONDS_A_DAY = 86_400e3
_CELLS_AT_ONCE = 2**20


def fingerprints(encoder: Encoder, X: Input) -> np.ndarray:
    """Ids and ignored columns do not count, nor does case, and an image counts by its bytes."""
    if is_numeric(encoder):
        return _of_numbers(encoder(X))
    columns = encoder.columns_of(X)
    numbers = [as_numbers([columns[n] for n in encoder.named("number", "boolean")], X.shape[0])]
    for name, order in encoder.date_orders.items():
        numbers.append(np.rint(date_parts(columns[name], order)[:, :1] * _MILLISECONDS_A_DAY))
    prints = _of_numbers(np.hstack(numbers))
    for kinds in (("category", "text"), ("image",)):
        strings = [columns[name] for name in encoder.named(*kinds)]
        for some in row_blocks(len(strings), len(prints), _CELLS_AT_ONCE) if strings else ():
            for hashes in _of_strings(strings[some], are_images="image" in kinds):
                prints = scramble(prints + hashes)
    return prints


def is_numeric(encoder: Encoder) -> bool:
    """Whether the encoder's matrix is simply the columns in use."""
    return not encoder.named("date", "category", "text", "image")


def _of_numbers(matrix: Matrix) -> np.ndarray:
    if sparse.issparse(matrix):
        parts = _rounded(matrix.data), matrix.indices, matrix.indptr
        return hash_rows(sparse.csr_array(parts, shape=matrix.shape))
    blocks = row_blocks(matrix.shape[0], 8 * matrix.shape[1], CACHE_BYTES)
    return np.concatenate(map_blocks(lambda rows: hash_rows(_rounded(matrix[rows])), blocks))


def _rounded(values: np.ndarray) -> np.ndarray:
    """Fractions to seven digits, as a spreadsheet drops their last ones. Every NaN is alike."""
    if values.dtype.kind != "f":
        return values
    stays = (values == np.rint(values)) | (np.abs(values) < np.finfo(np.float32).tiny)
    with np.errstate(over="ignore"):
        rounded = np.where(stays, values, values.astype(np.float32))
    rounded[np.isnan(rounded)] = np.nan
    return rounded


def _of_strings(columns: list[pl.Series], are_images: bool) -> np.ndarray:
    """Shape (columns, rows). End to end, as a wide table would spend its time starting on each."""
    cells = pl.concat(list(map(as_texts, columns))).fill_null("")
    distinct = cells.unique()
    contents = (
        content_hash(cell) if are_images else cell.replace("\r", "").encode()
        for cell in (distinct if are_images else as_categories(distinct)).to_list()
    )
    digests = b"".join(blake2b(content, digest_size=8).digest() for content in contents)
    places = cells.cast(pl.Enum(distinct)).to_physical().to_numpy()
    return np.frombuffer(digests, "<u8")[places].reshape(len(columns), -1)

"""Work through rows in blocks: small enough for the cache and the budget, one per core."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import reduce
from operator import add
from typing import TypeVar

import numpy as np
from array_api_compat import is_torch_array

from multilat.linalg.arrays import Array, namespace, on_device
from multilat.linalg.cores import cores

B = TypeVar("B")
T = TypeVar("T")

CACHE_BYTES = 2**19  # for chains of element-wise steps, which should stay in a core's own cache
PRODUCT_BYTES = 2**23  # for matrix products, which need a few hundred rows to reach full speed
LANES = 16
_DEVICE_BYTES = 2**28  # a GPU needs far more work per call
_SMALL_PRODUCT = 5e7  # multiplications; not worth starting threads for
_THINNEST_STRIP, _WIDEST_STRIP = 128, 384


def row_blocks(rows: int, row_bytes: int, block_bytes: int) -> list[slice]:
    """Split `rows` rows into nearly equal blocks of at most `block_bytes`, or one row each."""
    count = max(-(-rows // max(block_bytes // max(row_bytes, 1), 1)), 1)
    return [slice(rows * index // count, rows * (index + 1) // count) for index in range(count)]


def blocks_of(array: Array, block_bytes: int = CACHE_BYTES) -> list[slice]:
    """Row blocks of `array`, sized for its device."""
    if is_torch_array(array):
        block_bytes = product_bytes(array)
    return row_blocks(array.shape[0], array.shape[1] * array.itemsize, block_bytes)


def product_bytes(like: Array) -> int:
    """The size of block that matrix products need on this array's device."""
    return _DEVICE_BYTES if is_torch_array(like) and not like.is_cpu else PRODUCT_BYTES


def strips(left: Array, columns: int) -> list[slice]:
    """Row blocks of `left`, for sharing out its product with a matrix of `columns` columns."""
    rows, inner = left.shape
    if rows * inner * columns < _SMALL_PRODUCT:
        return [slice(0, rows)]
    return row_blocks(rows, 1, min(max(rows // 8, _THINNEST_STRIP), _WIDEST_STRIP))


def map_blocks(work: Callable[[B], T], blocks: list[B]) -> list[T]:
    """Run `work` on every block, on as many threads as BLAS may use, and keep the order.

    NumPy's element-wise steps and SciPy's sparse products use one core, so the cores are shared
    out by block instead. The blocks do not depend on the thread count, so neither do the results.
    """
    if len(blocks) > 1:
        with cores.borrowed() as threads:
            if threads > 1:
                pool, context = ThreadPoolExecutor(threads), copy_context()
                try:
                    return list(pool.map(lambda block: context.copy().run(work, block), blocks))
                finally:
                    pool.shutdown(cancel_futures=True)
    return [work(block) for block in blocks]


def sum_of_blocks(work: Callable[[B], T], blocks: list[B]) -> T:
    """The sum of `map_blocks`, of which at most LANES terms exist at once."""
    lanes = [blocks[start::LANES] for start in range(min(LANES, len(blocks)))]
    return reduce(add, map_blocks(lambda lane: reduce(add, map(work, lane)), lanes))


def fill(target: Array, work: Callable[[slice], Array], block_bytes: int = CACHE_BYTES) -> Array:
    """Set each row block of `target` to `work(block)`, which may read that block first."""

    def write(block: slice) -> None:
        target[block] = work(block)

    map_blocks(write, blocks_of(target, block_bytes))
    return target


def empty_on(device: str, rows: int, columns: int, dtype: np.dtype) -> Array:
    return empty(rows, columns, on_device(np.empty(0, dtype), device))


def empty(rows: int, columns: int, like: Array) -> Array:
    return namespace(like).empty((rows, columns), dtype=like.dtype, device=like.device)

"""Work through rows in blocks: small enough for the cache and the budget, one per core."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)
from array_api_compat import is_torch_array
from threadpoolctl import ThreadpoolController

from multilat.linalg.arrays import Array, namespace

T = TypeVar("T")

CACHE_BYTES = 2**19  # for chains of element-wise steps, which should stay in a core's own cache
PRODUCT_BYTES = 2**23  # for matrix products, which need a few hundred rows to reach full speed
_DEVICE_BYTES = 2**28  # a GPU needs far more work per call

_cores_taken = threading.Lock()


def row_blocks(rows: int, row_bytes: int, block_bytes: int) -> list[slice]:
    """Split `rows` rows into nearly equal blocks of at most `block_bytes`, or one row each."""
    count = max(-(-rows // max(block_bytes // max(row_bytes, 1), 1)), 1)
    return [slice(rows * index // count, rows * (index + 1) // count) for index in range(count)]


def blocks_of(array: Array, block_bytes: int = CACHE_BYTES) -> list[slice]:
    """Row blocks of `array`, sized for its device."""
    if is_torch_array(array):
        block_bytes = PRODUCT_BYTES if array.is_cpu else _DEVICE_BYTES
    return row_blocks(array.shape[0], array.shape[1] * array.itemsize, block_bytes)


def map_blocks(work: Callable[[slice], T], blocks: list[slice]) -> list[T]:
    """Run `work` on every block, on as many threads as BLAS may use, and keep the order.

    NumPy's element-wise steps and SciPy's sparse products use one core, so the cores are shared
    out by block instead. The blocks do not depend on the thread count, so neither do the results.
    """
    if len(blocks) > 1:
        with _cores() as threads:
            if threads > 1:
                pool = ThreadPoolExecutor(threads)
                try:
                    return list(pool.map(work, blocks))
                finally:
                    pool.shutdown(cancel_futures=True)
    return [work(block) for block in blocks]


def fill(target: Array, work: Callable[[slice], Array], block_bytes: int = CACHE_BYTES) -> Array:
    """Set each row block of `target` to `work(block)`, which may read that block first."""

    def write(block: slice) -> None:
        target[block] = work(block)

    map_blocks(write, blocks_of(target, block_bytes))
    return target


def empty(rows: int, columns: int, like: Array) -> Array:
    return namespace(like).empty((rows, columns), dtype=like.dtype, device=like.device)


def thread_count() -> int:
    """The threads that BLAS may use, which follows OMP_NUM_THREADS and its relatives."""
    return max((library.num_threads for library in _blas().lib_controllers), default=1)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def _cores() -> Iterator[int]:
    """Take the cores from BLAS. The limit is process-wide, so other callers get one thread."""
    if not _cores_taken.acquire(blocking=False):
        yield 1
        return
    try:
        threads = thread_count()
        with _blas().limit(limits=1):
            yield threads
    finally:
        _cores_taken.release()

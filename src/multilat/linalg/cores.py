"""Who gets the processor's cores: our own threads, or BLAS.

NumPy and SciPy each bring a BLAS whose idle threads spin for a while after every call. Left alone
they take the cores from each other and from us, and a small fit runs several times slower. So
during our work BLAS has one thread, except for a single large factorisation.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController

_WORTH_ALL_CORES = 2e9  # operations
THREAD_BYTES = 40_000_000  # the blocks that one thread works on

_most_threads = ContextVar("most_threads", default=2**16)


class _Cores:
    """The limit is process-wide, so the first thread in sets it and the last one out lifts it."""

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0
        self._original: list[int] = []
        self._spare = threading.Lock()

    @contextmanager
    def managed(self) -> Iterator[None]:
        """Hold BLAS to one thread. May be nested, and used by several threads at once."""
        with self._lock:
            if not self._users:
                self._original = [library.num_threads for library in _libraries()]
                _set_threads([1] * len(self._original))
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    _set_threads(self._original)

    def count(self) -> int:
        with self.managed():
            return min(max(self._original, default=1), _most_threads.get())

    @contextmanager
    def borrowed(self) -> Iterator[int]:
        """The threads that the caller may run: as many as BLAS had, or 1 if they are lent out."""
        with self.managed():
            if not self._spare.acquire(blocking=False):
                yield 1
                return
            try:
                yield self.count()
            finally:
                self._spare.release()

    @contextmanager
    def for_blas(self, operations: float) -> Iterator[None]:
        """Give BLAS the cores for a call of this size, if that pays and they are free."""
        with self.borrowed() as threads:
            if threads == 1 or operations < _WORTH_ALL_CORES:
                yield
                return
            _set_threads(self._original)
            try:
                yield
            finally:
                _set_threads([1] * len(self._original))


@cache
def _libraries() -> list:
    return ThreadpoolController().select(user_api="blas").lib_controllers


def _set_threads(counts: list[int]) -> None:
    for library, count in zip(_libraries(), counts, strict=True):
        library.set_num_threads(count)


cores = _Cores()


@contextmanager
def threads_within(budget: int) -> Iterator[None]:
    """Run no more threads than about a third of the budget gives blocks to."""
    token = _most_threads.set(max(budget // 3 // THREAD_BYTES, 1))
    try:
        with cores.managed():
            yield
    finally:
        _most_threads.reset(token)


def thread_count() -> int:
    """The threads that work may use, which follows OMP_NUM_THREADS and its relatives."""
    return cores.count()

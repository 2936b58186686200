"""Embeddings kept on disk, so that the same text or image is embedded only once.

SQLite makes each write atomic, also among processes. The keys are hashes: no text is stored.
"""

import os
import sqlite3
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

_MOST_BYTES = 2_000_000_000
_DROPPED_SHARE = 0.1  # of the rows, when the cache is full
_KEYS_AT_ONCE = 500
_DAY = 86_400
_SCHEMA = """
    PRAGMA page_size = 16384;
    PRAGMA secure_delete = ON;
    CREATE TABLE IF NOT EXISTS embeddings (key BLOB PRIMARY KEY, used INTEGER, vector BLOB);
    CREATE INDEX IF NOT EXISTS by_use ON embeddings (used);
"""

_is_off = ContextVar("is_off", default=False)


@contextmanager
def uncached() -> Iterator[None]:
    """Leave no trace on disk of what is embedded inside the block."""
    token = _is_off.set(True)
    try:
        yield
    finally:
        _is_off.reset(token)


@dataclass(frozen=True)
class Cache:
    """The embeddings unused for longest make room for new ones. Without a folder, keeps nothing."""

    folder: Path | None
    most_bytes: int = _MOST_BYTES

    @classmethod
    def of_user(cls) -> "Cache":
        caches = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
        place = os.environ.get("MULTILAT_CACHE") or f"{caches}/multilat"
        is_off = place == "off" or _is_off.get()
        return cls(None if is_off else Path(os.path.expanduser(place), "embeddings"))

    def read(self, keys: Sequence[bytes]) -> dict[bytes, np.ndarray]:
        """The embeddings that are there."""
        found: dict[bytes, np.ndarray] = {}
        if self.folder is None:
            return found
        remaining, today = iter(keys), _today()
        with _or_go_without(self.folder), _connected(self.folder) as database:
            while some := list(islice(remaining, _KEYS_AT_ONCE)):
                among = f"key IN ({','.join('?' * len(some))})"
                rows = database.execute(f"SELECT key, vector FROM embeddings WHERE {among}", some)
                found |= {key: np.frombuffer(vector, "<f4") for key, vector in rows}
                database.execute(
                    f"UPDATE embeddings SET used = {today} WHERE used < {today} AND {among}", some
                )
        return found

    def write(self, embeddings: Mapping[bytes, np.ndarray]) -> None:
        if self.folder is None:
            return
        rows = [(key, _today(), row.astype("<f4").tobytes()) for key, row in embeddings.items()]
        with _or_go_without(self.folder), _connected(self.folder) as database:
            database.executemany("INSERT OR REPLACE INTO embeddings VALUES (?, ?, ?)", rows)
            while _used_bytes(database) > self.most_bytes and _drop_oldest(database):
                pass


@contextmanager
def _or_go_without(folder: Path) -> Iterator[None]:
    """A full or read-only disk costs time, but must not stop the work."""
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        warnings.warn(
            f"Embeddings are not being cached in {folder} ({error}). Delete that folder, or set "
            "MULTILAT_CACHE to another one or to 'off'.",
            stacklevel=1,
        )


@contextmanager
def _connected(folder: Path) -> Iterator[sqlite3.Connection]:
    """One transaction. Embeddings give away much of their text, so only the user may read them."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if os.name == "posix" and folder.stat().st_uid != os.getuid():
        raise PermissionError("it belongs to another user")
    folder.chmod(0o700)
    with closing(sqlite3.connect(folder / "embeddings.sqlite", timeout=30)) as database:
        database.executescript(_SCHEMA)
        with database:
            yield database


def _used_bytes(database: sqlite3.Connection) -> int:
    pages, free, size = (
        database.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return (pages - free) * size


def _drop_oldest(database: sqlite3.Connection) -> int:
    (count,) = database.execute("SELECT count(*) FROM embeddings").fetchone()
    oldest = "SELECT rowid FROM embeddings ORDER BY used, rowid LIMIT ?"
    dropped = int(count * _DROPPED_SHARE) + 1
    return database.execute(f"DELETE FROM embeddings WHERE rowid IN ({oldest})", [dropped]).rowcount


def _today() -> int:
    return int(time.time() // _DAY)

"""Write a file so that it is either complete or untouched."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from multilat.errors import MultilatError


def check_writable(path: Path) -> None:
    """Refuse a path that cannot be written, before any work is spent on its contents."""
    if not path.parent.is_dir():
        raise MultilatError(f"Cannot write {path}: there is no folder {path.parent}. Create it.")
    if path.exists() and not path.is_file():
        raise MultilatError(f"Cannot write {path}: it is not a plain file. Give a file name.")


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` if the block succeeds, and is removed if not."""
    check_writable(Path(path))
    target = Path(path).resolve()
    scratch = target.with_name(f".multilat-{secrets.token_hex(8)}{target.suffix}")
    try:
        scratch.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, scratch)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    except OSError as error:
        raise MultilatError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        scratch.unlink(missing_ok=True)

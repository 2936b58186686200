"""Write a file so that it is either complete or untouched."""

import os
import platform
import secrets
import shutil
import zlib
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
    """Yield a scratch path that replaces `path` if the block succeeds, and is removed if not.

    It has the same name, in a folder of its own that can take the writer's other drafts too.
    """
    check_writable(Path(path))
    target = Path(path).resolve()
    try:
        with scratch_folder(target.parent) as folder:
            scratch = folder / Path(path).name
            scratch.touch()
            mode = (target if target.exists() else scratch).stat().st_mode
            scratch.chmod(mode | 0o600)
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            scratch.chmod(mode)  # some writers put a file of their own in its place
            scratch.replace(target)
    except OSError as error:
        raise MultilatError(f"Cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder for the length of the block. Those that a killed process left go now."""
    prefix = f".multilat-{zlib.crc32(os.fsencode(platform.node())):08x}"
    for left in parent.glob(f"{prefix}-*-*"):
        if _has_ended(left.name.split("-")[2]):
            shutil.rmtree(left, ignore_errors=True)
    folder = parent / f"{prefix}-{os.getpid()}-{secrets.token_hex(8)}"
    try:
        # On Windows a private folder would pass its privacy on to the file.
        folder.mkdir(0o700 if os.name == "posix" else 0o777)
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _has_ended(process: str) -> bool:
    import psutil  # slow to import, and seldom needed

    return process.isdecimal() and not psutil.pid_exists(int(process))

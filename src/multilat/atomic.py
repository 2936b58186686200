"""Write a file so that it is either complete or untouched."""

import os
import platform
import secrets
import shutil
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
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
    with atomic_paths(path) as (scratch,):
        yield scratch


@contextmanager
def atomic_paths(*paths: str | os.PathLike[str]) -> Iterator[list[Path]]:
    """As `atomic_path`, for files that belong together: none is replaced before all are whole."""
    for path in paths:
        check_writable(Path(path))
    try:
        with ExitStack() as stack:
            targets, modes = {}, {}
            for given in map(Path, paths):
                target = given.resolve()
                scratch = stack.enter_context(scratch_folder(target.parent)) / given.name
                scratch.touch()
                targets[scratch] = target
                modes[scratch] = (target if target.exists() else scratch).stat().st_mode
                scratch.chmod(modes[scratch] | 0o600)
            yield list(targets)
            for scratch, mode in modes.items():
                with scratch.open("rb+") as written:
                    os.fsync(written.fileno())
                scratch.chmod(mode)  # some writers put a file of their own in its place
            try:
                _move(targets)
            except (KeyboardInterrupt, SystemExit):  # too late to stop
                _move(targets)
                raise
    except OSError as error:
        names = " and ".join(map(str, paths))
        raise MultilatError(f"Cannot write {names}: {error.strerror or error}.") from error


def _move(targets: dict[Path, Path]) -> None:
    for scratch in filter(Path.exists, targets):
        scratch.replace(targets[scratch])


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

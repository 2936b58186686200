"""Open a file as bytes or text, whatever its compression and encoding."""

import atexit
import codecs
import io
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

import chardet
from xopen import xopen

from multilat.atomic import scratch_folder
from multilat.data import limits
from multilat.data.options import option
from multilat.errors import MultilatError, listing

COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".zip")
# With every code page to choose from, a short Western file is often taken for Baltic or Thai.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "gb18030", "cp932", "cp949"),
)
_SAMPLE_BYTES = 200_000
_SAMPLES = 100
_READ_BYTES = 65_536


class _SmallReads(io.FileIO):
    """Keeps a decompressor from reading far ahead, so that `tell` shows what it has used."""

    def readinto(self, buffer: Any) -> int:
        return super().readinto(memoryview(buffer)[:_READ_BYTES])


class _Bounded(io.RawIOBase):
    """Stops a small compressed file from expanding without end."""

    def __init__(self, stream: Any, file: IO[bytes]) -> None:
        self._stream, self._file, self._size = stream, file, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._stream.readinto(buffer)
        self._size += count
        limits.check_expansion(self._size, self._file.tell())
        return count


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader]:
    with _SmallReads(path) as file, ExitStack() as stack:
        if path.suffix.lower() == ".zip":
            archive = stack.enter_context(zipfile.ZipFile(file))
            stream: IO[bytes] = stack.enter_context(archive.open(_only_member(archive)))
        else:
            stream = stack.enter_context(xopen(file, "rb", threads=0))
        yield io.BufferedReader(_Bounded(stream, file), 1 << 18)


def first_bytes(path: Path, count: int) -> bytes:
    with open_bytes(path) as stream:
        return stream.read(count)


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[io.TextIOWrapper]:
    """Open a file as text in which every line ends with a line feed."""
    encoding = encoding or detect_encoding(path)
    with open_bytes(path) as stream:
        try:
            yield io.TextIOWrapper(stream, "utf-8-sig" if is_utf8(encoding) else encoding)
        except UnicodeDecodeError as error:
            near = error.object[max(error.start - 20, 0) : error.end + 20]
            raise MultilatError(
                f"The text near {near.decode('ascii', 'replace')!r} is not {encoding}. "
                f"Save the file as UTF-8, or name its encoding, as in {option('encoding', 'gbk')}."
            ) from error


def detect_encoding(path: Path) -> str:
    return chardet.detect(_sample(path), include_encodings=_ENCODINGS)["encoding"] or "utf-8"


def _sample(path: Path) -> bytes:
    """The first lines that are not plain ASCII, as only they tell encodings apart."""
    with open_bytes(path) as stream:
        for _ in range(_SAMPLES):
            chunk = stream.read(_SAMPLE_BYTES) + stream.readline(_SAMPLE_BYTES)
            if not chunk:
                break
            if b"\0" in chunk or chunk.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                return chunk  # wide characters, which cutting at a line feed would break
            if not chunk.isascii():
                return b"".join(line for line in chunk.splitlines(True) if not line.isascii())
    return b""


def is_utf8(encoding: str) -> bool:
    return encoding.lower().replace("-", "") in ("utf8", "utf8sig", "ascii")


def read_line(text: IO[str]) -> str:
    line = text.readline(limits.LINE_CHARACTERS + 1)
    limits.check(len(line), limits.LINE_CHARACTERS, "or more characters in one line")
    return line


def lines(text: IO[str]) -> Iterator[str]:
    return iter(lambda: read_line(text), "")


def read_lines(text: IO[str], characters: int) -> str:
    """About this many characters, up to the end of a line."""
    return text.read(characters) + read_line(text)


def format_suffix(path: Path) -> str:
    """The suffix under any compression: ".csv" for "a.CSV.gz"."""
    return (Path(path.stem) if path.suffix.lower() in COMPRESSED else path).suffix.lower()


def expanded_size(path: Path) -> int:
    """The size without compression, judged from the start of the file."""
    size = path.stat().st_size
    if path.suffix.lower() == ".zip":
        return _unzipped_size(path)
    with _SmallReads(path) as file, xopen(file, "rb", threads=0) as stream:
        return len(stream.read(_SAMPLE_BYTES * 40)) * size // max(file.tell(), 1)


def check_archive(path: Path) -> None:
    """Refuse a zip archive (a workbook, an .npz) that would expand past the limit."""
    limits.check_expansion(_unzipped_size(path), path.stat().st_size)


def standard_input() -> Path:
    if sys.stdin is None or sys.stdin.isatty():
        raise MultilatError("Nothing is piped to standard input. Pipe a file in, or give its path.")
    return _spooled(sys.stdin.buffer)


def pipe(path: Path) -> Path:
    with path.open("rb") as stream:
        return _spooled(stream)


@lru_cache(maxsize=1)
def _spooled(stream: IO[bytes]) -> Path:
    """A pipe can be read only once, so keep its contents on disk until the program ends."""
    until_exit = ExitStack()
    atexit.register(until_exit.close)
    path = until_exit.enter_context(scratch_folder(Path(tempfile.gettempdir()))) / "piped"
    try:
        with path.open("wb") as copy:
            shutil.copyfileobj(stream, copy)
    except OSError as error:
        raise MultilatError(
            f"Cannot keep the piped data in {tempfile.gettempdir()}: {error.strerror}. "
            "Give it as a file, or set TMPDIR to a folder with more room."
        ) from error
    return path


def _unzipped_size(path: Path) -> int:
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


def _only_member(archive: zipfile.ZipFile) -> str:
    names = [n for n in archive.namelist() if not n.endswith("/") and not n.startswith("__MACOSX")]
    if len(names) != 1:
        raise MultilatError(f"It holds {listing(names) or 'nothing'}, not one file. Unzip it.")
    return names[0]

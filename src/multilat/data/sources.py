"""Find the files behind a source, and the reader for each."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType

import polars as pl

from multilat.data import images, streams
from multilat.data.names import fold
from multilat.data.options import Options
from multilat.errors import MultilatError, listing

Source = str | os.PathLike[str]

_BY_SUFFIX = {
    **dict.fromkeys([".csv", ".tsv", ".tab"], "delimited"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], "excel"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], "json_records"),
    **dict.fromkeys([".svm", ".libsvm", ".svmlight"], "libsvm"),
    **dict.fromkeys([".npz", ".npy", ".mat"], "arrays"),
    ".arff": "arff",
}
_BY_FIRST_BYTES = {
    rb"PAR1[\0-\x08\x0e-\x1f]": "parquet",
    rb"MATLAB \d|\x93NUMPY|PK\x03\x04.{26}[^/]{1,80}\.npy": "arrays",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "excel",
    rb"\0\0[\x08-\x0e][\x01-\x04]": "idx",
}
_SAFETENSORS = rb'.{4}\0{4}\{"'
_BY_FIRST_LINES = {
    r"(?i)(?:\s*+%.*+)*+\s*+@(?:relation|attribute)": "arff",
    r"(?:.*+\n){0,20}?(?:.*[ \t])?__label__": "fasttext",
    r"""\s*+(?:\{\s*+"|\[\s*+[{\]])""": "json_records",
    # Comments, sizes and rows without features may come before the first index:value.
    r"(?:#.*+\n|[-+\d,. ]*+\n)*+(?:[-+\d,.]*+[ \t]++)?(?:qid|\d++):[-+.\de]++\s": "libsvm",
}
_SPLIT_WORDS = {"train": {"train", "training", "trn"}, "test": {"test", "testing", "tst", "t10k"}}
_VALIDATION_WORDS = {"val", "valid", "validation", "dev"}


@dataclass(frozen=True)
class File:
    path: Path
    format: str
    name: str  # for messages

    @property
    def reader(self) -> ModuleType:
        return import_module(f"multilat.data.formats.{self.format}")


def find_files(source: Source, options: Options) -> list[File]:
    """One file, or the shards of a folder in order."""
    name = os.fspath(source)
    if name.startswith("openml:"):
        return [File(Path(name.removeprefix("openml:")), "openml", name)]
    if "://" in name:
        raise MultilatError(f"{name} is a web address. Download the file, and give its path.")
    if name == "-":
        path, name = streams.standard_input(), "standard input"
    else:
        path = Path(name).expanduser()
    with blaming(name):
        if path.is_dir():
            return _in_folder(path, options)
        if path.is_fifo():
            path = streams.pipe(path)
        elif not path.is_file():
            raise MultilatError("There is no such file or folder. Check the path.")
        return [File(path, _format(path, options), name)]


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Say which file an error is about. A damaged file can make a library raise anything."""
    try:
        yield
    except MultilatError as error:
        if str(error).startswith("Cannot read "):
            raise
        raise MultilatError(f"Cannot read {name}: {error}") from error
    except MemoryError as error:
        raise MultilatError(f"Cannot read {name}: It does not fit in memory.") from error
    except (Exception, pl.exceptions.PanicException) as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise MultilatError(
            f"Cannot read {name}: {cause[:200]}. It may be damaged, cut short or in another "
            "format; save or fetch it again."
        ) from error


def _format(path: Path, options: Options) -> str:
    if not (start := streams.first_bytes(path, 200)):
        raise MultilatError("It is empty. Check the step that made it.")
    if re.match(_SAFETENSORS, start, re.DOTALL):
        raise MultilatError(
            "It is a saved model, not data. Give a file of rows here; commands that take both "
            "want the model first, as in: multilat predict MODEL DATA."
        )
    for magic, name in _BY_FIRST_BYTES.items():
        if re.match(magic, start, re.DOTALL):
            return name
    if known := _BY_SUFFIX.get(suffix := streams.format_suffix(path)):
        return known
    if suffix in images.SUFFIXES:
        return "image_folder"
    with streams.open_text(path, options.encoding) as text:
        head = text.read(100_000) + "\n"
    for pattern, name in _BY_FIRST_LINES.items():
        if re.match(pattern, head):
            return name
    columns = options.trained.columns
    if suffix == ".txt" and list(columns.values()) == ["string"]:
        first_cells = re.split(r'[,;\t"]', fold(head.partition("\n")[0].replace("\t", ",")))
        if fold(next(iter(columns))) not in map(str.strip, first_cells):
            return "fasttext"  # one text to a line
    return "delimited"


def _in_folder(folder: Path, options: Options) -> list[File]:
    if (folder / "Annotations").is_dir() and (folder / "JPEGImages").is_dir():
        return [File(folder, "voc", str(folder))]
    entries = visible(folder)
    data = [path for path in entries if path.is_file() and is_data(path)]
    if texts := [p for p in entries if not data and streams.format_suffix(p) == ".txt"]:
        data = [path for path in texts if _format(path, options) in ("libsvm", "fasttext")]
    if data:
        chosen = _of_split(data, options.split)
        chosen = [path for path in chosen if not _is_json_without_rows(path)] or chosen
        files = [_shard(path, options) for path in chosen]
        if files[0].format == "idx":
            return [next((f for f in files if "images" in f.path.name), files[0])]
        if len(files) > 1 and len({file.format for file in files}) > 1:
            raise MultilatError(f"It mixes formats: {listing(p.name for p in chosen)}. Give one.")
        return files
    parts = [path for path in entries if path.is_dir() and _words(path) & _SPLIT_WORDS["train"]]
    # "train" is also a class of vehicle, so it marks a split only beside another one.
    others = _SPLIT_WORDS["test"] | _VALIDATION_WORDS
    if parts and (parts := parts + [p for p in entries if p.is_dir() and _words(p) & others])[1:]:
        return _in_folder(_of_split(parts, options.split)[0], options)
    return [File(folder, "image_folder", str(folder))]


def _shard(path: Path, options: Options) -> File:
    with blaming(str(path)):
        return File(path, _format(path, options), str(path))


def _is_json_without_rows(path: Path) -> bool:
    """JSON Lines has no header, so a partition without rows is written as an empty file."""
    return _BY_SUFFIX.get(path.suffix.lower()) == "json_records" and not path.stat().st_size


def visible(folder: Path) -> list[Path]:
    """A folder's entries, part-2 before part-10, without the markers that tools leave."""
    entries = [p for p in folder.iterdir() if not p.name.startswith((".", "_", "~$"))]
    return sorted(entries, key=lambda p: re.sub(r"\d+", lambda n: n[0].zfill(20), p.name))


def is_data(path: Path) -> bool:
    return streams.format_suffix(path) in _BY_SUFFIX or "ubyte" in path.name


def _words(path: Path) -> set[str]:
    return set(re.split(r"[^a-z0-9]+|(?<=[a-z]{3})(?=\d)", path.name.lower()))


def _of_split(paths: list[Path], split: str) -> list[Path]:
    """Never join training and test files into one data set."""
    kinds = [_SPLIT_WORDS["train"], _SPLIT_WORDS["test"], _VALIDATION_WORDS]
    train, test, validation = ([p for p in paths if _words(p) & words] for words in kinds)
    if len(paths) in (len(train), len(test), len(validation)) or not train + test + validation:
        return paths
    if chosen := train if split == "train" else test or validation:
        return chosen
    raise MultilatError(f"None of {listing(p.name for p in paths)} is for {split}ing. Give one.")

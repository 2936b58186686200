"""Columns that name image files."""

import warnings
from os.path import isfile
from pathlib import Path

import polars as pl

from multilat.data import limits
from multilat.data.contents import Table
from multilat.data.options import Options
from multilat.errors import MultilatError

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".ppm", ".pgm")


def names_files(sample: pl.Series, folder: Path) -> bool:
    """Whether these are the names of images that lie beside the table or one folder below."""
    if not len(sample) or not all(name.lower().endswith(SUFFIXES) for name in sample):
        return False
    return _home(sample, folder) is not None


def find_files(names: pl.Series, table: Table) -> pl.Series:
    home = _home(names.drop_nulls(), table.folder) or table.folder
    paths = []
    for row, name in enumerate(names, start=table.first_row):
        path = home / _portable(name or "")
        if not path.is_file():
            raise MultilatError(
                f"row {row:,} names the image {name or ''!r}, which is not in {home}. "
                "Correct the name, or remove the row."
            )
        _check_pixels(path)
        paths.append(str(path.parent.resolve() / path.name))  # a link keeps its own name
    return pl.Series(paths, dtype=pl.String)


def image_table(
    files: list[Path], labels: pl.Series, folder: Path, notes: list[str], options: Options
) -> Table:
    """Images that no table lists, under the column name that training knew."""
    trained = [name for name, kind in options.trained.columns.items() if kind == "image"]
    columns = {
        trained[0] if trained else "image": pl.Series(list(map(str, files)), dtype=pl.String)
    }
    return Table(columns | {"labels": labels}, notes, label_columns=["labels"], folder=folder)


def _portable(name: str) -> str:
    return name.replace("\\", "/")


def _home(names: pl.Series, folder: Path) -> Path | None:
    """The folder that holds most of the files."""
    sample = [_portable(name) for name in names.gather_every(len(names) // 20 + 1)]
    places = [folder, *sorted(path for path in folder.iterdir() if path.is_dir())]
    found = [sum(isfile(place / name) for name in sample) for place in places]
    best = [place for place, count in zip(places, found, strict=True) if count == max(found) > 0]
    if len(best) > 1 and best[0] != folder:
        raise MultilatError(
            f"images such as {sample[0]!r} are in both {best[0]} and {best[1]}. "
            "Write the folder before each file name."
        )
    return best[0] if best else None


def _check_pixels(path: Path) -> None:
    from PIL import Image

    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as image:
            pixels = image.width * image.height
    except Image.DecompressionBombError:
        pixels = limits.IMAGE_PIXELS + 1
    except OSError as error:
        raise MultilatError(f"{path} is not a readable image. Replace or remove it.") from error
    if pixels > limits.IMAGE_PIXELS:
        raise MultilatError(
            f"{path} is over the limit of {limits.IMAGE_PIXELS:,} pixels. Shrink it."
        )

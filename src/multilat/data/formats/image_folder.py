"""A folder for each class of image; or, to predict on, any images."""

from pathlib import Path

import polars as pl

from multilat.data import images
from multilat.data.contents import Table
from multilat.data.notes import counted
from multilat.data.options import Options
from multilat.data.sources import visible
from multilat.errors import MultilatError


def read(path: Path, options: Options) -> Table:
    root, files = (path, _files_under(path)) if path.is_dir() else (path.parent, [path])
    found = [file.relative_to(root) for file in files if file.suffix.lower() in images.SUFFIXES]
    if not found:
        raise MultilatError("It holds no tables, arrays or images. Give the file to read.")
    classes = [file.parts[0] if len(file.parts) > 1 else None for file in found]
    if options.labelled and not any(classes):
        raise MultilatError(
            "Its images have no labels. Put them in a folder for each class, or give a table "
            "with their file names and labels."
        )
    notes = counted("Files that are not images, ignored", len(files) - len(found))
    return images.image_table(found, pl.Series(classes, dtype=pl.String), root, notes, options)


def _files_under(folder: Path, above: tuple[Path, ...] = ()) -> list[Path]:
    if (real := folder.resolve()) in above:  # a link that leads in a circle
        return []
    return [
        file
        for entry in visible(folder)
        for file in (_files_under(entry, (*above, real)) if entry.is_dir() else [entry])
    ]

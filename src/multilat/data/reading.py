"""Read a whole data set into memory."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from multilat.data.contents import Matrix, Table, stack
from multilat.data.dataset import Dataset
from multilat.data.layout import Blank, ColumnType, DateOrder, Layout
from multilat.data.matrices import dataset_from_matrix
from multilat.data.names import match_names
from multilat.data.options import Options, Split
from multilat.data.sources import File, Source, blaming, find_files
from multilat.data.tables import dataset_from_table
from multilat.errors import MultilatError, listing
from multilat.progress import report

NO_ROWS = "It has no labelled rows. Give a file that has."


def read_dataset(
    source: Source,
    labels: str | Sequence[str] | None = None,
    *,
    like: Layout | None = None,
    split: Split = "train",
    blank: Blank | None = None,
    types: Mapping[str, ColumnType] | None = None,
    labelled: bool = True,
    encoding: str | None = None,
    list_separator: str | None = None,
    decimal: str | None = None,
    date_order: DateOrder | None = None,
) -> Dataset:
    """Read a file, a folder, standard input ("-") or "openml:NAME".

    Args:
        labels: The label columns: a name, names, a glob or a range "first:last". Without it they
            are found, if the file leaves no doubt.
        like: Training's layout, to read a test or prediction file in the same way.
        split: The part to take from a source that holds both.
        blank: Whether blank labels mean no labels ("none") or a row to leave out ("skip").
        types: Types to force on some columns.
        labelled: False for prediction: `y` is None, and every row is kept.
        encoding: The text encoding, where it is not found rightly.
        list_separator: What joins the labels in a cell, or "none" to keep cells whole.
        decimal: The decimal mark, "." or ",", for numbers such as 1,234.
        date_order: "dmy" or "mdy", for dates such as 01/02/2024.
    """
    options = Options(
        labels, like, split, blank, types, labelled, encoding, list_separator, decimal, date_order
    )
    return read_files(find_files(source, options), options)


def read_files(files: list[File], options: Options) -> Dataset:
    contents: list[Table | Matrix] = []
    for index, file in enumerate(files):
        report(f"Reading {file.name}", index / len(files) if len(files) > 1 else None)
        with blaming(file.name):
            part = file.reader.read(file.path, options)
            contents.append(_as_shard_of(contents[0], part) if contents else part)
    with blaming(files[0].name if len(files) == 1 else str(files[0].path.parent)):
        tables = [part for part in contents if isinstance(part, Table)]
        dataset = interpret(stack(tables) if tables else contents[0], options)
        if options.labelled and not len(dataset):
            raise MultilatError(NO_ROWS)
    if len(files) > 1:
        dataset.notes.append(f"Read {len(files):,} files: {listing(f.path.name for f in files)}.")
    return dataset


def interpret(contents: Table | Matrix, options: Options) -> Dataset:
    if isinstance(contents, Matrix):
        return dataset_from_matrix(contents, options)
    if options.labelled and not contents.height and not options.like:
        raise MultilatError("It has no rows. Give a file with rows below the column names.")
    return dataset_from_table(contents, options)


def _as_shard_of(first: Table | Matrix, part: Table | Matrix) -> Table:
    if isinstance(first, Matrix) or isinstance(part, Matrix):
        raise MultilatError("Only tables can be joined from a folder. Give one file.")
    spelling = {found: name for name, found in match_names(first.columns, part.columns).items()}
    columns = {spelling.get(name, name): cells for name, cells in part.columns.items()}
    if not part.omits_blanks and (differing := columns.keys() ^ first.columns.keys()):
        raise MultilatError(
            f"It differs from the folder's first file in the columns {listing(sorted(differing))}. "
            "Give one file, or a folder that holds only shards of one table."
        )
    return replace(part, columns=columns)

"""One text to a line, with fastText's __label__ words among it."""

import re
from pathlib import Path

import polars as pl

from multilat.data import streams
from multilat.data.contents import Table
from multilat.data.header import without_padding
from multilat.data.options import Options

_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")


def read(path: Path, options: Options) -> Table:
    with streams.open_text(path, options.encoding) as text:
        lines = list(streams.lines(text))
    found = [_LABEL.findall(line) or None for line in lines]
    labels = pl.Series(found, dtype=pl.List(pl.String))
    if options.trained.label_form in (None, "classes") and (labels.list.len() == 1).all():
        labels = labels.list.first()
    texts = pl.Series([_LABEL.sub("", line).strip() or None for line in lines], dtype=pl.String)
    trained = list(options.trained.columns)
    columns = {trained[0] if len(trained) == 1 else "text": texts, "labels": labels}
    return without_padding(Table(columns, typed=True, label_columns=["labels"]), options)

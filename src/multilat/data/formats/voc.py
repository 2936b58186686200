"""Pascal VOC: an image's labels are the kinds of object annotated in it."""

from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import polars as pl

from multilat.data import images, streams
from multilat.data.contents import Table
from multilat.data.options import Options
from multilat.data.sources import visible
from multilat.errors import MultilatError

_LISTS = {"train": ("train", "trainval"), "test": ("test", "val")}


def read(folder: Path, options: Options) -> Table:
    files = {file.stem: file for file in visible(folder / "JPEGImages")}
    lists = [folder / "ImageSets" / "Main" / f"{name}.txt" for name in _LISTS[options.split]]
    if chosen := next(filter(Path.is_file, lists), None):
        stems, notes = _listed(chosen, options), [f"Read the images listed in {chosen.name}."]
    else:
        stems, notes = list(files), [f"Read every image, as there is no {lists[0].name}."]
    names = [Path("JPEGImages", files[stem].name if stem in files else stem) for stem in stems]
    objects = [_objects(folder / "Annotations" / f"{stem}.xml", options) for stem in stems]
    labels = pl.Series(objects, dtype=pl.List(pl.String))
    table = images.image_table(names, labels, folder, notes, options)
    classes = folder / "classes.txt"
    return replace(table, label_names=_listed(classes, options)) if classes.is_file() else table


def _listed(path: Path, options: Options) -> list[str]:
    with streams.open_text(path, options.encoding) as text:
        return [line.strip() for line in streams.lines(text) if line.strip()]


def _objects(annotation: Path, options: Options) -> list[str] | None:
    if not options.labelled or not annotation.is_file():
        return None
    try:
        return [name.text or "" for name in ElementTree.parse(annotation).findall("object/name")]
    except ElementTree.ParseError as error:
        raise MultilatError(f"{annotation} is not valid XML ({error}). Correct it.") from error

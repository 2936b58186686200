"""Images that come as files in multipart/form-data."""

import logging
import os
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import FormParser, parse_options_header

from multilat.data.names import fold
from multilat.deploy.server import limits
from multilat.deploy.server.limits import Refusal
from multilat.errors import listing
from multilat.features.pretrained.pictures import FORMATS, read_picture

_SILENT = logging.Logger("silent", logging.CRITICAL)  # the parser's warnings quote the body
_FIELDS = ("rows", "top")


class ImageColumn(NamedTuple):
    name: str
    files: list[bytes]


@dataclass
class Form:
    fields: dict[str, bytes] = field(default_factory=dict)
    files: list[tuple[str, bytes]] = field(default_factory=list)
    pixels: int = 0  # in the images saved so far

    @classmethod
    def parse(cls, body: bytes, content_type: str, most_files: int) -> "Form":
        form, ended = cls(), list[bool]()

        def on_field(part: Any) -> None:
            form._add_field(part.field_name.decode(errors="replace"), part.value or b"")

        def on_file(part: Any) -> None:
            name, content = part.field_name.decode(errors="replace"), part.file_object.getvalue()
            if name == "rows":
                return form._add_field(name, content)
            form.files.append((name, content))
            return limits.check_rows(len(form.files), most_files)

        try:
            parser: Any = FormParser(
                "multipart/form-data",
                on_field,
                on_file,
                lambda: ended.append(True),
                parse_options_header(content_type)[1].get(b"boundary", b""),
                config={"MAX_MEMORY_FILE_SIZE": len(body), "MAX_FIELD_SIZE": len(body)},
            )
            parser.logger = parser.parser.logger = _SILENT
            parser.write(body)
        except (FormParserError, ValueError):
            ended.clear()
        if not ended:
            raise Refusal(422, "This is not whole, valid multipart/form-data.", "body")
        return form

    def images_by_column(self, names: list[str]) -> list[ImageColumn]:
        """The files of a model's only image column may have any field name."""
        columns = {fold(name): ImageColumn(name, []) for name in names}
        for name, content in self.files:
            if (column := columns.get(fold(names[0] if len(names) == 1 else name))) is None:
                raise Refusal(422, f"The image columns are {listing(names)}.", name)
            column.files.append(content)
        return list(columns.values())

    def save(self, column: ImageColumn, rows: int, folder: Path) -> list[str]:
        """The paths of the column's images, under names that the caller had no say in."""
        if len(column.files) != rows or not rows:
            message = f"Send one file for each row. There are {len(column.files):,} for {rows:,}."
            raise Refusal(422, message, column.name)
        paths = []
        for number, content in enumerate(column.files):
            handle, path = tempfile.mkstemp(dir=folder)
            with os.fdopen(handle, "wb") as file:
                file.write(content)
            self._check(path, column.name, number)
            paths.append(path)
        return paths

    def _add_field(self, name: str, content: bytes) -> None:
        if name not in _FIELDS or name in self.fields:
            message = "Send images as files, and any other columns as JSON in one field, 'rows'."
            raise Refusal(422, message, name)
        self.fields[name] = content

    def _check(self, path: str, name: str, number: int) -> None:
        """The size is known from the header, before anything is decoded."""
        try:
            with Image.open(path, formats=FORMATS) as image:
                pixels = image.width * image.height
            self.pixels += pixels
            if pixels <= limits.PIXELS_PER_IMAGE and self.pixels <= limits.PIXELS_PER_REQUEST:
                read_picture(path, 1)
                return
        except (Image.DecompressionBombError, Image.DecompressionBombWarning):
            pass
        except Exception:  # a decoder may fail in any way on a damaged file
            message = f"This is not a readable image. Send one of {', '.join(FORMATS)}."
            raise Refusal(422, message, name, number) from None
        raise Refusal(
            413,
            f"An image may have {limits.PIXELS_PER_IMAGE:,} pixels, and a request "
            f"{limits.PIXELS_PER_REQUEST:,}. Send smaller images, or fewer.",
            name,
            number,
        )

"""A request's body to rows of values that the model can take."""

import math
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import from_json

from multilat.deploy.server import limits
from multilat.deploy.server.limits import Refusal, check_rows
from multilat.deploy.server.matching import Matcher
from multilat.deploy.server.notation import LONGEST, UNUSUAL, Notation, Value
from multilat.deploy.server.schema import Cells, Schema
from multilat.deploy.server.uploads import Form
from multilat.features.kinds import UNUSED

_SHAPE = 'Send a JSON object such as {"rows": [...]}.'


class _Cell(NamedTuple):
    row: Cells
    number: int
    place: int
    value: Value


@dataclass
class Question:
    top: int  # how many scores each row gets
    rows: list[Cells] = field(default_factory=list)
    ids: list[dict[str, Any]] = field(default_factory=list)
    unusual: dict[tuple[Notation, Hashable], list[_Cell]] = field(default_factory=dict)


class QuestionReader:
    def __init__(self, schema: Schema, labels: int, max_rows: int) -> None:
        self._schema, self._match = schema, Matcher(schema)
        self._labels, self._max_rows = labels, max_rows

    def from_json(self, body: bytes) -> Question:
        return self._question(_parse(body))

    def from_form(self, body: bytes, content_type: str, folder: Path) -> Question:
        """The images are saved in `folder`."""
        schema = self._schema
        form = Form.parse(body, content_type, self._max_rows * len(schema.images))
        images = form.images_by_column([schema.names[place] for place in schema.images])
        request = {name: _parse(text, name) for name, text in form.fields.items()}
        request.setdefault("rows", [{}] * len(images[0].files))
        question = self._question(request, has_images=True)
        for place, column in zip(schema.images, images, strict=True):
            paths = form.save(column, len(question.rows), folder)
            for row, path in zip(question.rows, paths, strict=True):
                row[place] = path
        return question

    def finish(self, questions: list[Question]) -> None:
        """Read the unusual values of a whole batch, each spelling at one go."""
        groups: dict[tuple[Notation, Hashable], list[_Cell]] = defaultdict(list)
        for question in questions:
            for key, cells in question.unusual.items():
                groups[key] += cells
        for (notation, _), cells in groups.items():
            values = list(dict.fromkeys(cell.value for cell in cells))
            results = dict(zip(values, notation.read(values), strict=False))
            for row, number, place, value in cells:
                row[place] = self._checked(results[value], place, number)

    def _question(self, request: Any, has_images: bool = False) -> Question:
        if not isinstance(request, dict) or not isinstance(rows := request.get("rows"), list):
            raise Refusal(422, _SHAPE, "rows")
        if unknown := request.keys() - {"rows", "top"}:
            raise Refusal(422, "A request has only 'rows' and 'top'.", min(unknown))
        check_rows(len(rows), self._max_rows)
        question = Question(self._top(request.get("top"), len(rows)))
        for number, row in enumerate(rows):
            cells = self._match(row, number)
            for place in self._schema.images:
                if cells[place] is not None or not has_images:
                    raise self._not_uploaded(place, number)
            question.ids.append(self._ids(cells, number))
            if not (self._schema.takes_any_numbers and _are_finite_numbers(cells)):
                self._read(cells, number, question)
            question.rows.append(cells)
        return question

    def _top(self, top: Any, rows: int) -> int:
        if top is not None and (type(top) is not int or top < 0):
            raise Refusal(422, "Send how many scores each row should get, from 0 up.", "top")
        top = min(limits.SCORES_PER_ROW if top is None else top, self._labels)
        if rows * top > limits.SCORES_PER_REPLY:
            raise Refusal(
                413,
                f"The reply would hold {rows * top:,} scores, and the limit is "
                f'{limits.SCORES_PER_REPLY:,}. Send fewer rows, or ask for the best: "top": 10.',
            )
        return top

    def _ids(self, cells: Cells, number: int) -> dict[str, Any]:
        for place in self._schema.ids:
            if isinstance(cells[place], list | dict):
                raise Refusal(422, "Send a string or a number.", self._schema.name(place), number)
        return {self._schema.names[place]: cells[place] for place in self._schema.ids}

    def _read(self, cells: Cells, number: int, question: Question) -> None:
        for place, value in cells.items() if isinstance(cells, dict) else enumerate(cells):
            notation = self._schema.notation(place)
            if notation.kind in (*UNUSED, "image"):
                cells[place] = None
                continue
            if isinstance(value, list | dict):
                is_words = notation.is_verbal and isinstance(value, list)
                if not (is_words and all(isinstance(word, str) for word in value)):
                    raise self._wrong(place, number)
                value = " ".join(value)
            if isinstance(value, str) and len(value) > limits.TEXT_CHARACTERS:
                message = f"A text may have {limits.TEXT_CHARACTERS:,} characters. Shorten it."
                raise Refusal(413, message, self._schema.name(place), number)
            is_blank = value is None or value == "" or value != value
            result = None if is_blank else notation.quick(value)
            if result is UNUSUAL and len(str(value)) <= LONGEST:
                key = notation, notation.spelling(value)
                question.unusual.setdefault(key, []).append(_Cell(cells, number, place, value))
            else:
                cells[place] = self._checked(result, place, number)
        if len(question.unusual) > limits.SPELLINGS:
            raise Refusal(
                413,
                f"The values are spelled in more than {limits.SPELLINGS} ways. "
                "Send JSON numbers and dates such as 2024-01-31, or fewer rows.",
            )

    def _checked(self, result: Any, place: int, number: int) -> Any:
        if result is UNUSUAL:
            raise self._wrong(place, number)
        if result is None and not (
            self._schema.allows_missing or self._schema.notation(place).is_verbal
        ):
            raise self._wrong(place, number, "This model takes no missing values.")
        return result

    def _wrong(self, place: int, number: int, fault: str = "This cannot be read.") -> Refusal:
        wanted = self._schema.notation(place).wanted
        return Refusal(422, f"{fault} Send {wanted}.", self._schema.name(place), number)

    def _not_uploaded(self, place: int, number: int) -> Refusal:
        message = "Send each image as a file in multipart/form-data, never as a path or a URL."
        return Refusal(422, message, self._schema.name(place), number)


def _parse(text: bytes, field: str = "body") -> Any:
    try:
        return from_json(text, cache_strings="keys")
    except ValueError as error:  # it gives the fault and its place, but none of the text
        raise Refusal(422, f"This is not valid JSON ({error}).", field) from None


def _are_finite_numbers(cells: Cells) -> bool:
    try:
        return math.isfinite(sum(cells.values() if isinstance(cells, dict) else cells, 0.0))
    except (TypeError, OverflowError):
        return False

"""Put the values of one JSON row under the model's columns."""

import re
from collections.abc import Iterator
from typing import Any

from multilat.data.names import fold, match_names
from multilat.deploy.server.limits import Refusal
from multilat.deploy.server.schema import Cells, Schema
from multilat.errors import listing

_POSITION = re.compile(r"0|[1-9][0-9]{0,9}")
_STRAY_SPACES = 100


class Matcher:
    def __init__(self, schema: Schema) -> None:
        self._schema, names = schema, schema.names
        self._places = {name: place for place, name in enumerate(names)}
        self._folded = {fold(name): place for name, place in self._places.items()}
        self._parents = {
            name[: dot.start()] for name in self._folded for dot in re.finditer(r"\.", name)
        }
        self._longest = max(map(len, names), default=0) + _STRAY_SPACES

    def __call__(self, row: Any, number: int) -> Cells:
        schema = self._schema
        if isinstance(row, dict):
            return self._entries(row, number) if schema.is_sparse else self._record(row, number)
        if isinstance(row, list):
            if len(row) != schema.width:
                message = f"It has {len(row):,} values, but the model takes {schema.width:,}."
                raise Refusal(422, message, row=number)
            return row
        if isinstance(row, str) and schema.text_place is not None:
            return [row if place == schema.text_place else None for place in range(schema.width)]
        raise Refusal(422, f"Send {self._wanted()}.", row=number)

    def _wanted(self) -> str:
        schema = self._schema
        if not schema.names:
            return f"an array of {schema.width:,} numbers"
        if not schema.needed:
            return "images as files in multipart/form-data. Paths and URLs are never opened"
        record = f"an object with {listing(map(schema.name, schema.needed))}"
        return record if schema.text_place is None else f"a string, or {record}"

    def _record(self, row: dict[str, Any], number: int) -> list[Any]:
        """Other keys are ignored, as are a file's other columns."""
        names = self._schema.names
        if row.keys() >= self._places.keys():
            return [row[name] for name in names]
        if self._parents:
            row = dict(self._leaves(row, ""))
        found = match_names(names, row)
        if missing := [names[place] for place in self._schema.needed if names[place] not in found]:
            others = f" So are {listing(missing[1:])}." if missing[1:] else ""
            blank = " Send null for a value that is not known." * self._schema.allows_missing
            raise Refusal(422, f"This column is missing.{others}{blank}", missing[0], number)
        return [row[found[name]] if name in found else None for name in names]

    def _leaves(self, row: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
        """As in a JSON file, {"a": {"b": 1}, "c": [2]} has the columns a.b and c.0."""
        for key, value in row.items():
            name = f"{prefix}{key}"
            is_nested = isinstance(value, dict | list)
            if not (is_nested and len(name) <= self._longest and fold(name) in self._parents):
                yield name, value
            elif isinstance(value, dict):
                yield from self._leaves(value, f"{name}.")
            else:  # one item too many would otherwise be ignored
                fits = f"{fold(name)}.{len(value) - 1}" in self._folded
                yield from ((f"{name}.{i}", item) for i, item in enumerate(value if fits else ()))

    def _entries(self, row: dict[str, Any], number: int) -> dict[int, Any]:
        """An unknown key may be a slip for a column that would then count as zero."""
        entries, unknown = {}, None
        for key, value in row.items():
            if (place := self._place(key)) is None:
                unknown = key
            elif place not in entries or key in self._places:
                entries[place] = value
        if unknown is not None and len(entries) < self._schema.width:
            first, last = self._schema.name(0), self._schema.name(self._schema.width - 1)
            message = f"There is no such column. They run from {first!r} to {last!r}."
            raise Refusal(422, message, unknown, number)
        return entries

    def _place(self, key: str) -> int | None:
        if self._places:
            return self._places[key] if key in self._places else self._folded.get(fold(key))
        place = int(key) - self._schema.first_index if _POSITION.fullmatch(key) else -1
        return place if 0 <= place < self._schema.width else None

"""The declarations at the top of an ARFF file, and Mulan's XML list of labels."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from xml.etree import ElementTree

from multilat.data import limits
from multilat.data.contents import check_names
from multilat.errors import MultilatError, listing

QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_VALUE = re.compile(rf"\s*+({QUOTED}|[^,]*+)\s*+(,|$)")
_CODE = re.compile(rf"(?:{QUOTED}|[^%])*+")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_MEKA_LABELS = re.compile(r"\s-C\s+(-?\d{1,9})\b")


@dataclass(frozen=True)
class Attribute:
    name: str
    kind: str  # "numeric", "binary", "nominal", "string" or "date"
    values: tuple[str, ...] = ()
    day_first: bool = False

    @cached_property
    def allowed(self) -> frozenset[str]:
        return frozenset(self.values)

    @property
    def is_number(self) -> bool:
        return self.kind in ("numeric", "binary")


@dataclass(frozen=True)
class Header:
    relation: str
    attributes: list[Attribute]
    lines: int


def read_header(lines: Iterator[str]) -> Header:
    relation, attributes = "", []
    for number, line in enumerate(lines, start=1):
        line = without_comment(line)
        if match := _ATTRIBUTE.fullmatch(line):
            attributes.append(_attribute(unquote(match[1]), match[2], number))
            limits.check(len(attributes), limits.COLUMNS, "columns")
        elif line.lower().startswith("@relation"):
            relation = line
        elif line.lower() == "@data" and attributes:
            check_names([attribute.name for attribute in attributes])
            return Header(relation, attributes, number)
        elif line:
            raise MultilatError(f"Line {number:,} should declare an @attribute: {line[:60]!r}.")
    raise MultilatError("It has no @data line. The file may be cut short.")


def without_comment(line: str) -> str:
    if "%" in line and (code := _CODE.match(line)):
        line = code[0]
    return line.strip()


def split_values(text: str) -> list[str]:
    """The values between commas, still in their quotes."""
    if "'" not in text and '"' not in text:
        return [value.strip() for value in text.split(",")]
    values, position = [], 0
    while match := _VALUE.match(text, position):
        values.append(match[1].strip())
        if not match[2]:
            break
        position = match.end()
    return values


def unquote(value: str) -> str:
    if len(value) < 2 or value[0] not in "'\"" or value[-1] != value[0]:
        return value
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), value[1:-1])


def declared_labels(header: Header, path: Path, xml: Path | None) -> list[str]:
    """The labels in Mulan's XML file, or else by MEKA's -C, or else Weka's last nominal column."""
    names = [attribute.name for attribute in header.attributes]
    if xml := xml or _xml_beside(path):
        labels = _xml_labels(xml)
        if unknown := labels.difference(names):
            if unknown == labels:
                return []  # a file to predict on
            raise MultilatError(
                f"{xml} names labels that are not here: {listing(sorted(unknown))}."
            )
        return [name for name in names if name in labels]
    # Weka's attribute filters keep the old name, even after they have moved the labels.
    is_stale = "supervised.attribute." in header.relation
    if (
        not is_stale
        and (match := _MEKA_LABELS.search(header.relation))
        and (count := int(match[1]))
    ):
        return names[:count] if count > 0 else names[count:]
    *others, last = header.attributes
    stands_alone = last.kind == "nominal" and others and last.values != others[-1].values
    return [last.name] if stands_alone else []


def _attribute(name: str, declaration: str, line: int) -> Attribute:
    if declaration.startswith("{") and declaration.endswith("}"):
        values = tuple(map(unquote, split_values(declaration[1:-1])))
        return Attribute(name, "binary" if values in (("0", "1"), ("0",)) else "nominal", values)
    kind = declaration.split()[0].lower()
    if kind in ("numeric", "real", "integer"):
        return Attribute(name, "numeric")
    if kind in ("string", "date"):
        return Attribute(name, kind, day_first=bool(re.search(r"d\W+M", declaration)))
    raise MultilatError(
        f"Line {line:,} gives {name!r} the type {declaration[:40]!r}. "
        "Use numeric, string, date or a list of values in braces."
    )


def _xml_beside(path: Path) -> Path | None:
    """yeast.xml serves yeast.arff, yeast-train.arff.gz and yeast_fold1.arff."""
    stem = re.sub(r"(?i)\.arff.*", "", path.name)
    ends = [len(stem), *reversed([mark.start() for mark in re.finditer(r"[-_. ]", stem)])]
    return next(filter(Path.is_file, (path.parent / f"{stem[:end]}.xml" for end in ends)), None)


def _xml_labels(path: Path) -> set[str]:
    elements = ElementTree.parse(path).iter()
    return {e.get("name", "") for e in elements if e.tag.rpartition("}")[2] == "label"}

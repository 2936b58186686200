"""The README and the manual, parsed."""

import ast
import re
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [
    "README.md",
    *sorted(path.relative_to(ROOT).as_posix() for path in (ROOT / "docs").rglob("*.md")),
]
_COMMAND = re.compile(r"(\w+=\S+ )*(multilat|pip|python3?|curl) ")


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def tokens(text):
    """Blocks, each followed by its inline parts."""
    for token in MarkdownIt().enable("table").parse(text):
        yield token
        yield from token.children or ()


def examples(text):
    """Each command as ("sh", line) and each Python statement as ("python", source), in order."""
    for token in tokens(text):
        if token.type not in ("fence", "code_block"):
            continue
        if token.info == "python":
            for statement in ast.parse(token.content).body:
                yield "python", ast.unparse(statement)
        elif token.info == "sh" or (not token.info and _COMMAND.match(token.content)):
            lines = token.content.replace("\\\n", "").splitlines()
            yield from (("sh", line) for line in lines if line.strip()[:1] not in ("", "#"))


def links(text):
    """Those that stay inside the project."""
    targets = (token.attrGet("href") or token.attrGet("src") for token in tokens(text))
    return [target for target in targets if target and not re.match(r"\w+:", target)]


def anchors(text):
    """As GitHub makes them from the headings."""
    found, blocks = set(), MarkdownIt().parse(text)
    for opening, heading in pairwise(blocks):
        if opening.type == "heading_open":
            words = "".join(part.content for part in heading.children)
            anchor = stem = re.sub(r"[^\w\- ]", "", words.lower()).replace(" ", "-")
            repeats = 0
            while anchor in found:
                repeats += 1
                anchor = f"{stem}-{repeats}"
            found.add(anchor)
    return found

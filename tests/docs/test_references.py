"""What the pages point at and name must exist."""

import re
from urllib.parse import unquote

import pytest
from typer.main import get_command

from multilat.cli.app import app
from tests.docs.pages import PAGES, ROOT, anchors, examples, links, text_of, tokens

_OPTION = re.compile(r"(?<![\w-])--[a-z][\w-]*")
_OTHER_PROGRAM = re.compile(r"(\w+=\S+ )*(pip|curl|git|pytest|ruff|python3?(?! -m multilat)) ")


def _options(command):
    return {"--help"}.union(*(option.opts + option.secondary_opts for option in command.params))


_PROGRAM = get_command(app)
_OPTIONS = {name: _options(command) for name, command in _PROGRAM.commands.items()}


def _broken_links(path, text):
    for link in links(text):
        name, _, anchor = unquote(link).partition("#")
        target = path.parent / name if name else path
        if not target.exists() or (anchor and anchor not in anchors(target.read_text("utf-8"))):
            yield link


def _unknown_options(text):
    """After a command's name, an option must be that command's."""
    quoted = [token.content for token in tokens(text) if token.type in ("code_inline", "text")]
    for code in quoted + [line for language, line in examples(text) if language == "sh"]:
        if not _OTHER_PROGRAM.match(code):
            command = code.removeprefix("multilat ")
            known = _OPTIONS.get(command.split(" ")[0])
            known = known or _options(_PROGRAM).union(*_OPTIONS.values())
            yield from (option for option in _OPTION.findall(code) if option not in known)


@pytest.mark.parametrize("page", PAGES)
def test_links_and_anchors_resolve(page):
    assert list(_broken_links(ROOT / page, text_of(page))) == []


@pytest.mark.parametrize("page", PAGES)
def test_the_options_exist(page):
    assert list(_unknown_options(text_of(page))) == []


def test_every_option_is_in_the_manual():
    named = set(_OPTION.findall(" ".join(map(text_of, PAGES))))
    options = {option for own in _OPTIONS.values() for option in own if option.startswith("--")}
    assert options - named <= {"--output"}  # written as -o


def test_every_page_is_linked():
    linked = {
        ((ROOT / page).parent / link.partition("#")[0]).resolve()
        for page in PAGES
        for link in links(text_of(page))
    }
    assert [page for page in PAGES[1:] if (ROOT / page).resolve() not in linked] == []


def test_the_checks_notice_mistakes(tmp_path):
    text = (
        "# A `title`, here\n\n[a](#a-title-here) [b](#gone) ![c](gone.png) [d](page.md)\n\n"
        "| option |\n|---|\n| `--json`, `--gone`, `serve --folds`, `pip install --user` |\n\n"
        "    multilat fit train.csv --labels topics --port 1\n"
    )
    (page := tmp_path / "page.md").write_text(text)
    assert list(_broken_links(page, text)) == ["#gone", "gone.png"]
    assert list(_unknown_options(text)) == ["--gone", "--folds", "--port"]

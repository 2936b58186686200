"""Every page's commands and Python are run, in order, on small stand-ins for the reader's files."""

import json
import re
import tomllib

import polars as pl
import pytest

from tests.docs.givens import prepare
from tests.docs.pages import PAGES, ROOT, examples, text_of
from tests.docs.reader import Reader

# An example that holds one of these is left out, for the reason beside it.
NOT_RUN = {
    "pip install": "changes the environment; its extras are checked below",
    "python -m benchmarks": "takes minutes, and needs the public data",
    "export MULTILAT_": "sets up a shell for a line that is not run",
    "--llm": "calls a language model",
    "--scheduler": "needs a cluster",
    "--host 0.0.0.0": "would listen beyond this machine",
    "multilat.serve(": "never returns",
}


def _runnable(page):
    found = examples(text_of(page))
    return [example for example in found if not any(mark in example[1] for mark in NOT_RUN)]


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Run a page in an empty folder, and return its reader."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MULTILAT_API_KEY", raising=False)

    def follow(page):
        with Reader(prepare(page)) as reader:
            for language, example in _runnable(page):
                reader.run(language, example)
        return reader

    return follow


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "/tutorials/" not in page and _runnable(page)]
)
def test_a_pages_examples_run(page, follow):
    assert follow(page).printed


def _news(reader):
    (prediction,) = json.loads(reader.output_of("curl"))["predictions"]
    assert prediction["labels"] == ["farm"]  # the text speaks of wheat
    assert len(pl.read_csv("labelled.csv")) == len(pl.read_csv("new.csv"))


def _spreadsheet(reader):
    assert re.search(r"numbers: .*Zip", reader.output_of("multilat describe"))
    assert re.search(r"categories: Plan, Zip", reader.output_of("multilat fit"))
    assert reader.output_of("print").startswith("left ")


def _photos(reader):
    tags = pl.read_csv("tags.csv")
    assert tags.columns == ["filename", "labels", "desert", "mountains", "sea", "sunset", "trees"]
    assert (len(tags), len(pl.read_csv("next.csv"))) == (30, 20)


def _ml_mlm(reader):
    figures = re.findall(r"micro-F1 (\S+)", reader.output_of("for folder"))
    assert len(figures) == 8
    assert re.search(rf"micro_f1 +{figures[0]}", reader.output_of("multilat evaluate emotions"))


def _mnist(reader):
    assert float(reader.output_of("print").removeprefix("accuracy")) > 0.8


_OUTCOMES = {
    "news.md": _news,
    "spreadsheet.md": _spreadsheet,
    "photos.md": _photos,
    "ml-mlm.md": _ml_mlm,
    "mnist.md": _mnist,
}


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "/tutorials/" in page and _runnable(page)]
)
def test_a_tutorial_ends_as_it_says(page, follow):
    _OUTCOMES[page.rpartition("/")[2]](follow(page))


def test_the_mlm_tutorial_gives_the_authors_figures(data_dir, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    published = {
        "emotions": ("0.7154", "0.1417", "0.8266"),
        "yeast": ("0.6783", "0.1662", "0.7671"),
    }
    for name in published:
        (tmp_path / name).symlink_to(data_dir / name)
    with Reader({}) as reader:
        for language, example in _runnable("docs/tutorials/ml-mlm.md")[:4]:
            reader.run(language, example)
    for name, figures in published.items():
        printed = reader.output_of(f"multilat evaluate {name}")
        for metric, figure in zip(("micro_f1", "ranking_loss", "lrap"), figures, strict=True):
            assert re.search(rf"{metric} +{figure}", printed)


def test_the_extras_that_the_pages_install_exist():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    text = " ".join(map(text_of, [*PAGES, "examples/tour.ipynb"]))
    listed = re.findall(r'pip install[^"\n]*"(?:\.|multilat)\[([\w,]+)\]', text)
    assert "report,export" in listed
    assert set(",".join(listed).split(",")) <= set(project["optional-dependencies"])


def test_every_excuse_is_still_needed():
    every = [example for page in PAGES for _, example in examples(text_of(page))]
    assert [mark for mark in NOT_RUN if not any(mark in example for example in every)] == []


@pytest.mark.parametrize(
    ("language", "example", "error"),
    [
        ("sh", "multilat fit absent.csv", AssertionError),
        ("sh", "multilat info --absent", AssertionError),
        ("python", "absent", NameError),
    ],
)
def test_a_broken_example_fails(language, example, error):
    with pytest.raises(error, match="absent"):
        Reader({}).run(language, example)

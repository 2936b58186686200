import io
import json
from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from multilat.cli.app import app


@dataclass
class Outcome:
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def table(self):
        return pl.read_csv(io.StringIO(self.out), infer_schema=False)


def _run(*arguments, stdin=None, code=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), stdin, catch_exceptions=False)
    assert result.exit_code == code, result.stderr
    return Outcome(result.stdout, result.stderr)


def _shapes(rows, seed):
    """A row is wide, tall or red as its features say, and otherwise plain."""
    random = np.random.default_rng(seed)
    width, height = random.random((2, rows)).round(3)
    colour = random.choice(["red", "green", "blue"], rows)
    marks = {"wide": width > 0.5, "tall": height > 0.5, "red": colour == "red"}
    tags = ["|".join(name for name in marks if marks[name][row]) or "plain" for row in range(rows)]
    ids = [f"{seed}{row:04}" for row in range(rows)]
    return pl.DataFrame(
        {"id": ids, "width": width, "height": height, "colour": colour, "tags": tags}
    )


@pytest.fixture(scope="session")
def run():
    """Run a command in this process, and require its exit code."""
    return _run


@pytest.fixture(scope="session")
def shapes():
    return _shapes


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    _shapes(300, seed=0).write_csv(folder / "train.csv")
    _run("fit", folder / "train.csv", "-o", folder / "shapes.multilat")
    return folder / "shapes.multilat"


@pytest.fixture(autouse=True)
def _in_a_folder_with_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    _shapes(300, seed=0).write_csv("train.csv")
    _shapes(80, seed=1).write_csv("test.csv")

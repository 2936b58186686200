"""Gather a model's figures, and write them as a page."""

import os
import shlex
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from multilat.atomic import atomic_path
from multilat.data.dataset import Dataset
from multilat.data.layout import Layout
from multilat.data.outputs import check_output, output_path
from multilat.data.shards import Shards
from multilat.errors import MultilatError
from multilat.evaluation.alignment import align
from multilat.features.inputs import as_input, check_paired
from multilat.insight.advice.advising import built_in_advice
from multilat.insight.report.evidence import evidence_from, held_out_evidence
from multilat.insight.report.figures import figures_of
from multilat.insight.report.page import GENERATOR, render, templates
from multilat.jobs.given_models import AnyModel, file_of, fitted, is_pair, rows_for
from multilat.jobs.new_rows import open_for
from multilat.labels.forms import LabelSpace
from multilat.linalg.cores import cores
from multilat.models.model import Model

USUAL_PATH = Path("report.html")


def report(
    model: AnyModel,
    data: Any = None,
    output: str | os.PathLike[str] | None = USUAL_PATH,
    **reading: Any,
) -> dict[str, Any]:
    """Write a page about a fitted estimator or a model file, and return its figures.

    Without `data` it judges the held-out scores. `data` is labelled rows: a file, what
    `read_dataset` returns, or a pair (X, y). Training rows among them get their held-out scores,
    and the others are predicted. `reading` holds settings of `read_dataset`, for a file. With
    `output=None`, no page is written.
    """
    model_file = file_of(model)
    page = None if output is None else check_page(output, model_file, data)
    if is_pair(data):
        data = rows_for(model, data[0]), data[1]
    return write_report(fitted(model), model_file, data, page, reading)


def check_page(path: str | os.PathLike[str], *inputs: Any) -> Path:
    """Refuse, before any work is spent, a page that cannot be written or would destroy a file."""
    output = output_path(path)
    if output.suffix.lower() not in (".html", ".htm"):
        raise MultilatError(f"Cannot write a page to {output}. Give a name that ends in .html.")
    check_output(output, *inputs)
    if path is USUAL_PATH and output.exists() and not _is_report(output):
        raise MultilatError(
            f"{output} exists, and is not a report of multilat's. Name the page to write."
        )
    templates()
    return output


@cores.managed()
def write_report(
    model: Model, model_file: Path | None, data: Any, output: Path | None, reading: dict[str, Any]
) -> dict[str, Any]:
    is_file = isinstance(data, str | os.PathLike)
    if reading and not is_file:
        raise MultilatError(f"{', '.join(reading)} is for reading a file. Give one as the data.")
    blocks = None if data is None else _blocks_of(model, data, reading)
    evidence = held_out_evidence(model) if blocks is None else evidence_from(model, blocks)
    figures = {
        "title": model_file.name if model_file else model.estimator,
        "data": None if data is None else _name_of(data) if is_file else "",
        **figures_of(model, evidence, blocks),
        "advice": _advice(model, model_file),
        "notes": list(blocks.notes if isinstance(blocks, Shards) else ()),
        "output": output and str(output),
    }
    if output:
        with atomic_path(output) as scratch:
            scratch.write_bytes(render(figures).encode())
    return figures


def _blocks_of(model: Model, data: Any, reading: dict[str, Any]) -> Iterable[Dataset]:
    if isinstance(data, str | os.PathLike):
        return open_for(model, os.fspath(data), labelled=True, **reading)
    if isinstance(data, Shards):
        return data
    if isinstance(data, Dataset):
        return [data]
    if not is_pair(data):
        raise MultilatError("Give the data as a file, a Dataset, or a pair (X, y).")
    X, labels = as_input(data[0]), align(data[1], None, None, model.labels.names)
    check_paired(X, labels.truth)
    if not X.shape[0]:
        raise MultilatError("There are no rows to report on. Give some, or leave the data out.")
    lists = LabelSpace(np.array(labels.names, dtype=object), "lists").as_lists(labels.truth)
    y = list(map(set, lists))  # equally long lists of numbers would pass for a matrix
    return [Dataset(X, y, [], None, Layout({}, X.shape[1]))]


def _advice(model: Model, model_file: Path | None) -> dict[str, Any]:
    advice = built_in_advice(model, model_file=model_file)
    shown = ("title", "reason", "command", "gain")
    suggestions = [replace(one, command=_shareable(one.command)) for one in advice.suggestions]
    return {
        "goal": advice.goal,
        "findings": list(advice.findings),
        "suggestions": [{key: getattr(one, key) for key in shown} for one in suggestions],
    }


def _shareable(command: str) -> str:
    """A path from outside the working folder may name its owner, so only its last part stays."""
    if not command.startswith("multilat "):
        return command
    words = shlex.split(command)
    for place, path in enumerate(map(Path, words)):
        if path.is_absolute() or os.pardir in path.parts:
            words[place] = path.name or words[place]
    return shlex.join(words)


def _name_of(data: str | os.PathLike[str]) -> str:
    return "standard input" if data == "-" else Path(data).absolute().name


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return GENERATOR.encode() in file.read(1000)

"""Rank a data set's likely wrong and missing labels, and list the copies that disagree."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from multilat.data.writing import write_table
from multilat.errors import MultilatError, numbered
from multilat.features.fingerprints import fingerprints
from multilat.features.pretrained.choosing import EncoderName
from multilat.insight.audit.entries import Entries, evidence
from multilat.insight.audit.noise import chances_of_mistake
from multilat.insight.audit.scoring import Scored, score_rows
from multilat.jobs.given_models import AnyModel, fitted, rows_for
from multilat.jobs.named_rows import NamedRows, as_lists
from multilat.linalg.cores import cores
from multilat.linalg.hashing import hash_rows
from multilat.progress import report

_USUAL_CONFIDENCE = 0.2
_FEWEST_SUSPECTS, _ROWS_PER_SUSPECT = 100, 20
_LEAST_CONFIDENCE = 0.005


@dataclass(frozen=True)
class Audit:
    """Both tables have the same columns, and a line for each finding."""

    suspects: pl.DataFrame  # labels that are wrong or missing, the surest first
    conflicts: pl.DataFrame  # equal rows with different labels, side by side
    rows: int
    expected_mistakes: float  # the sum of all the confidences, listed or not
    method: str  # where the scores came from
    notes: list[str]

    @property
    def table(self) -> pl.DataFrame:
        return pl.concat([self.suspects, self.conflicts])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write both tables as one, in the format of the path's suffix."""
        write_table([self.table], Path(path))


@cores.managed()
def audit(
    X: Any,
    y: Any = None,
    *,
    model: AnyModel | None = None,
    min_confidence: float | None = None,
    column_kinds: Mapping[str, str] | None = None,
    encoder: EncoderName | None = None,
) -> Audit:
    """Find the labels that the other rows speak against.

    Args:
        X, y: Rows and labels as `fit` takes them; a data set brings its own labels.
        model: A fitted estimator or a model file, whose held-out scores and predictions are used.
        min_confidence: List a label if it is a mistake with at least this chance. By default
            that is 0.2, but a short list is filled up with the next likeliest.
        column_kinds, encoder: As for `fit`, where there is no model to follow.
    """
    if not (
        min_confidence is None or (isinstance(min_confidence, Real) and 0 <= min_confidence <= 1)
    ):
        raise MultilatError(f"The least confidence is from 0 to 1, not {min_confidence!r}.")
    rows = NamedRows.of(X if model is None else rows_for(model, X), y)
    if rows.y is None:
        raise MultilatError("These rows have no labels to audit. Give y, or a labelled data set.")
    if model is not None and (column_kinds or encoder):
        raise MultilatError("A model brings its own column kinds and encoder. Leave those out.")
    with numbered(rows.numbers):
        scored = score_rows(rows, None if model is None else fitted(model), column_kinds, encoder)
    report("Weighing the evidence")
    entries = Entries.of(scored.truth, scored.scores)
    views = evidence(entries, scored.truth, scored.scores, scored.exclusive)
    chances = chances_of_mistake(entries, scored.truth, views)
    if scored.exclusive:  # a missing class is the same mistake as the wrong one
        chances[~entries.given] = -1
    if min_confidence is None:
        fewest = min(-(-len(rows) // _ROWS_PER_SUSPECT), _FEWEST_SUSPECTS)
        min_confidence = np.clip(
            np.partition(chances, -fewest)[-fewest], _LEAST_CONFIDENCE, _USUAL_CONFIDENCE
        )
    listed = np.flatnonzero(chances >= min_confidence)
    listed = listed[np.argsort(-chances[listed], kind="stable")]
    findings, conflicts = _suspects(scored, entries, listed, chances), _conflicts(rows, scored)
    table = _described(rows, scored, pl.concat([findings, conflicts], how="diagonal"))
    expected = float(chances.clip(0) @ entries.weights)
    count = len(listed)
    return Audit(table[:count], table[count:], len(rows), expected, scored.method, scored.notes)


def _suspects(
    scored: Scored, entries: Entries, listed: np.ndarray, chances: np.ndarray
) -> pl.DataFrame:
    names, rows = pl.Series(scored.names, dtype=pl.String), entries.rows[listed]
    given, label = pl.Series(entries.given[listed]), names.gather(entries.labels[listed])
    suggestion = given.replace_strict({True: "remove ", False: "add "}, return_dtype=pl.String)
    suggestion += label
    if scored.exclusive:
        rivals = (entries.scores * ~entries.given, (entries.rows, entries.labels))
        best = sparse.csr_array(rivals, shape=scored.truth.shape)[rows]
        suggestion = "change to " + names.gather(best.argmax(axis=1) if len(rows) else [])
    problem = given.replace_strict({True: "wrong", False: "missing"}, return_dtype=pl.String)
    cells = {"problem": problem, "label": label, "suggestion": suggestion}
    return pl.DataFrame(
        {"at": rows.astype(np.int64), **cells, "confidence": chances[listed].round(4)}
    )


def _conflicts(rows: NamedRows, scored: Scored) -> pl.DataFrame:
    """Each copy points to the first one whose labels differ from its own."""
    copies = pl.DataFrame(
        {
            "at": np.arange(len(rows)),
            "number": rows.numbers,
            "contents": fingerprints(scored.encoder, rows.X),
            "labels": hash_rows(scored.truth),
        }
    ).filter(pl.col("labels").n_unique().over("contents") > 1)
    number, differs = pl.col("number"), pl.col("labels") != pl.col("labels").first()
    other = pl.when(differs).then(number.first()).otherwise(number.filter(differs).first())
    return copies.sort(pl.col("at").first().over("contents"), "at").select(
        "at",
        problem=pl.lit("conflict"),
        suggestion=pl.format("compare with row {}", other.over("contents")),
    )


def _described(rows: NamedRows, scored: Scored, findings: pl.DataFrame) -> pl.DataFrame:
    at = findings["at"].to_numpy()
    truth, names = scored.truth[at], pl.Series(scored.names, dtype=pl.String)
    labels = as_lists(names.gather(truth.indices), np.diff(truth.indptr))
    return rows.table(scored.encoder, at, findings.drop("at").to_dict() | {"labels": labels})

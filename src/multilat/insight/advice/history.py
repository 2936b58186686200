"""The attempts made so far, kept in a small file beside the model, which is never rewritten."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, get_args

from multilat.atomic import atomic_path
from multilat.errors import MultilatError
from multilat.insight.advice.records import Attempt, Verdict
from multilat.models.model import Model

_KEY = "multilat_attempts_for"
_MOST_BYTES = 2**22


def history_file(model_file: Path) -> Path:
    return model_file.with_name(f"{model_file.name}.tried.json")


def read_history(model_file: Path, model: Model) -> list[Attempt]:
    """Nothing, if another model has taken the file's name since."""
    path = history_file(model_file)
    if not path.exists():
        return []
    try:
        with path.open("rb") as file:
            kept = json.loads(file.read(_MOST_BYTES))
        attempts = [_checked(Attempt(**attempt)) for attempt in kept["attempts"]]
        return attempts if kept[_KEY] == _fingerprint(model) else []
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise MultilatError(
            f"{path} should hold the attempts of `advise --try`, but is damaged or something else. "
            "Move or delete it."
        ) from error


def write_history(model_file: Path, model: Model, attempts: Sequence[Attempt]) -> None:
    kept = {_KEY: _fingerprint(model), "attempts": [asdict(attempt) for attempt in attempts]}
    with atomic_path(history_file(model_file)) as scratch:
        scratch.write_text(json.dumps(kept, indent=1), encoding="utf-8")


def _checked(attempt: Attempt) -> Attempt:
    figures: list[Any] = [attempt.score, attempt.gain, attempt.spread, attempt.needed]
    has_figures = all(isinstance(figure, float) and abs(figure) < 1e300 for figure in figures)
    is_whole = figures == [None] * 4 if attempt.verdict == "failed" else has_figures
    if not (
        is_whole and isinstance(attempt.changes, dict) and attempt.verdict in get_args(Verdict)
    ):
        raise ValueError("not an attempt")
    return attempt


def _fingerprint(model: Model) -> str:
    """What a fit chose differs with its rows, labels and settings, but not with the rule."""
    chosen = json.dumps([model.estimator, model.summary], default=lambda value: value.tolist())
    digest = hashlib.sha256(chosen.encode())
    if held_out := model.held_out:
        digest.update(held_out.truth.indices.astype("int64").tobytes())
        digest.update(f"{held_out.scores.sum(dtype='float64'):.6g}".encode())
    return digest.hexdigest()[:16]

"""Answer several requests with one call of the model, and each as if it had come alone."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from PIL import Image
from pydantic_core import to_json

from multilat.decoding.decisions import best_first, best_of_rows
from multilat.decoding.scores import Scores
from multilat.deploy.server.limits import Refusal
from multilat.deploy.server.questions import Question, QuestionReader
from multilat.deploy.server.schema import Cells, Schema
from multilat.features.pretrained.cache import uncached
from multilat.linalg.blocks import row_blocks
from multilat.models.model import Model

_BLOCK_ROWS = 2048
_DIGITS = 7  # as many as a float32 has
_Best = tuple[list[str], np.ndarray, np.ndarray]  # a row's labels, and its best places and scores


@dataclass(frozen=True)
class Job:
    body: bytes
    form_type: str | None = None  # the content type of a multipart body
    reply: Future[bytes] = field(default_factory=Future)


class Answerer:
    def __init__(
        self, model: Model, model_hash: str, max_rows: int, count_batch: Callable[[int], None]
    ) -> None:
        self.schema, self._model, self._hash = Schema.of(model), model, model_hash
        self._names = np.array(model.labels.written, dtype=object)
        self._reader = QuestionReader(self.schema, len(self._names), max_rows)
        self._count_batch = count_batch

    def warm_up(self) -> None:
        """Lay out the model and load its encoders, so that a fault shows before any request."""
        schema = self.schema
        row: list[Any] = [0 if n.is_numeric or n.kind == "date" else "a" for n in schema.notations]
        with TemporaryDirectory() as folder, uncached():
            for place in schema.images:
                row[place] = f"{folder}/grey.png"
                Image.linear_gradient("L").save(row[place])
            self._predict([{} if schema.is_sparse else row], 1)

    def __call__(self, jobs: list[Job]) -> None:
        """Set each job's reply, or its exception."""
        with uncached(), ExitStack() as stack:
            folder = Path(stack.enter_context(TemporaryDirectory()) if self.schema.images else "")
            batch: list[tuple[Job, Question]] = []
            rows = 0
            for job in jobs:
                try:
                    question = self._read(job, folder)
                except Exception as error:
                    job.reply.set_exception(_without_frames(error))
                    continue
                batch.append((job, question))
                if (rows := rows + len(question.rows)) >= _BLOCK_ROWS:
                    self._answer(batch)
                    batch, rows = [], 0
            if batch:
                self._answer(batch)

    def _read(self, job: Job, folder: Path) -> Question:
        if job.form_type:
            return self._reader.from_form(job.body, job.form_type, folder)
        return self._reader.from_json(job.body)

    def _answer(self, batch: list[tuple[Job, Question]]) -> None:
        """A batch that fails is halved until the request at fault stands alone."""
        try:
            replies = self._replies([question for _, question in batch])
        except Exception as error:
            if len(batch) == 1:
                batch[0][0].reply.set_exception(_without_frames(error))
                return
        else:
            for (job, _), reply in zip(batch, replies, strict=True):
                job.reply.set_result(reply)
            return
        self._answer(batch[: len(batch) // 2])
        self._answer(batch[len(batch) // 2 :])

    def _replies(self, questions: list[Question]) -> list[bytes]:
        self._reader.finish(questions)
        rows = [row for question in questions for row in question.rows]
        best = iter(self._predict(rows, max(question.top for question in questions)))
        replies = [self._reply(question, best) for question in questions]
        self._count_batch(len(rows))
        return replies

    def _reply(self, question: Question, best: Iterator[_Best]) -> bytes:
        predictions = []
        for ids, (labels, places, scores) in zip(question.ids, best, strict=False):
            names = self._names[places[: question.top]].tolist()
            prediction = {
                "labels": labels,
                "scores": dict(zip(names, scores.tolist(), strict=False)),
            }
            predictions.append(prediction | {"ids": ids} if ids else prediction)
        return to_json({"predictions": predictions, "model": self._hash}, inf_nan_mode="null")

    def _predict(self, rows: list[Cells], top: int) -> list[_Best]:
        best: list[_Best] = []
        for block in row_blocks(len(rows), 1, _BLOCK_ROWS) if rows else ():
            X = self.schema.as_input(rows[block])
            for part in self._model.map_scores(X, lambda scores: self._best(scores, top)):
                best += part
        return best

    def _best(self, scores: Scores, top: int) -> list[_Best]:
        chances = scores.probabilities
        if not np.isfinite(chances).all():
            raise Refusal(422, "Some value is too large for this model to score.", "rows")
        chosen = self._model.choose(scores)
        labels = chosen.indices
        if self._model.decision.rule.top_k:
            labels = best_first(chances, labels.reshape(len(chances), -1)).ravel()
        names = self._names[labels].tolist()
        lists = [names[start:stop] for start, stop in pairwise(chosen.indptr.tolist())]
        kept = best_of_rows(chances, max(top, 1)).nonzero()[1].reshape(len(chances), -1)
        places = best_first(chances, kept)
        values = _rounded(np.take_along_axis(chances, places, 1))
        return list(zip(lists, places, values, strict=True))


def _rounded(chances: np.ndarray) -> np.ndarray:
    """To significant digits, since the order of the tiny ones matters too."""
    chances = chances.astype(np.float64)
    scale = 10 ** (_DIGITS - 1 - np.floor(np.log10(np.maximum(chances, 1e-300))))
    return np.rint(chances * scale) / scale


def _without_frames(error: Exception) -> Exception:
    """A refusal's traceback would keep the request in memory until the next full collection."""
    if isinstance(error, Refusal):
        error.__traceback__ = error.__context__ = None
    return error

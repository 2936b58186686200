"""Predictions as a table with a row for each input row, made a block at a time."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np
import polars as pl

from multilat.data.dataset import Dataset
from multilat.data.notes import merge_notes
from multilat.data.shards import Shards
from multilat.decoding.decisions import best_first
from multilat.decoding.scores import Scores
from multilat.errors import numbered
from multilat.features.inputs import TEXTS
from multilat.jobs.named_rows import NamedRows, as_lists, distinct
from multilat.jobs.new_rows import score_blocks
from multilat.jobs.unfamiliar import unfamiliar
from multilat.models.cluster import connect
from multilat.models.model import Model
from multilat.progress import report


@dataclass(frozen=True)
class PredictionTable:
    """The columns are the ids and image paths, "labels", then those asked for, scores last.

    Under a top-k rule the labels come best first, and only those k have their scores given.
    """

    model: Model
    scores: bool = False
    uncertainty: bool = False
    unfamiliar: bool = False

    def frames(self, shards: Shards, scheduler: str | None = None) -> Iterator[pl.DataFrame]:
        """At least one frame, so that a file without rows still gets its column names."""
        rows = 0
        report("Predicting")
        for frame in self._on_cluster(shards, scheduler) if scheduler else self._of(shards):
            yield frame
            rows += len(frame)
            report(f"Predicting: {rows:,} rows done")
        if not rows:
            yield pl.DataFrame(schema=dict.fromkeys(self.columns, pl.String))

    @cached_property
    def columns(self) -> list[str]:
        """An id or a label that is called like another column gets a number after its name."""
        own = ["labels", *["uncertainty"] * self.uncertainty, *["unfamiliar"] * self.unfamiliar]
        scores = self._names if self.scores else []
        if self.scores and self._top_k:
            places = range(1, self._top_k + 1)
            scores = [f"{word}_{place}" for place in places for word in ("label", "score")]
        given = ["image" if name == TEXTS else name for name in self._ids]
        names = distinct([*own, *given, *scores])
        ids = slice(len(own), len(own) + len(self._ids))
        return [*names[ids], *own, *names[ids.stop :]]

    @cached_property
    def _names(self) -> list[str]:
        return self.model.labels.written

    @cached_property
    def _ids(self) -> list[str]:
        return self.model.encoder.named("id", "image")

    @property
    def _top_k(self) -> int | None:
        decision = self.model.decision
        return decision.most if decision.rule.top_k else None

    def _of(self, blocks: Iterable[Dataset]) -> Iterator[pl.DataFrame]:
        for block in filter(len, blocks):
            for rows in score_blocks(self.model, len(block)):
                yield self._frame(NamedRows(block.X[rows], block.numbers[rows]))

    def _frame(self, rows: NamedRows) -> pl.DataFrame:
        with numbered(rows.numbers):
            kept = zip(*self.model.map_scores(rows.X, self._keep), strict=True)
        counts, labels, uncertainty, scores = (np.concatenate(parts) for parts in kept)
        names = pl.Series(self._names, dtype=pl.String).gather(labels)
        cells = [*rows.ids(self.model.encoder).values(), as_lists(names, counts)]
        if self.model.labels.exclusive and self.model.decision.most == 1:
            cells[-1] = cells[-1].list.first()
        if self.uncertainty:
            cells.append(pl.Series(uncertainty))
        if self.unfamiliar:
            cells.append(pl.Series(unfamiliar(self.model, rows), dtype=pl.String))
        for place, column in enumerate(scores.T if self.scores else ()):
            cells += [names.gather_every(self._top_k, place)] if self._top_k else []
            cells.append(pl.Series(column))
        return pl.DataFrame(dict(zip(self.columns, cells, strict=True)))

    def _keep(self, scores: Scores) -> tuple[np.ndarray, ...]:
        """Each row's number of labels, those labels end to end, its uncertainty and its scores."""
        chosen = self.model.choose(scores)
        labels, kept = chosen.indices, scores.probabilities
        if self._top_k:
            labels = best_first(kept, labels.reshape(-1, self._top_k))
            kept = np.take_along_axis(kept, labels, 1)
        kept = kept if self.scores else np.empty(0)
        return np.diff(chosen.indptr), labels.ravel(), scores.uncertainty, kept

    def _on_cluster(self, shards: Shards, scheduler: str) -> Iterator[pl.DataFrame]:
        """Workers read their own shards, and run only a few ahead of the one being written."""
        notes: list[str] = []
        with connect(scheduler) as client:
            table = client.scatter(self, broadcast=True, hash=False)
            each = (replace(shards, parts=[part]) for part in shards.parts)
            tasks = (client.submit(_predict_shard, table, shard, pure=False) for shard in each)
            running = deque(islice(tasks, 2 * sum(client.nthreads().values()) + 1))
            while running:
                frames, shard_notes = running.popleft().result()
                running.extend(islice(tasks, 1))
                notes = merge_notes(notes + shard_notes)
                yield from frames
        shards.notes[:] = notes


def _predict_shard(table: PredictionTable, shard: Shards) -> tuple[list[pl.DataFrame], list[str]]:
    return list(table._of(shard)), shard.notes

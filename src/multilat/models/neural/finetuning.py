"""Train the pretrained encoders, and encode the rows again with them.

A linear head is fitted to the frozen embeddings first, because a random one would spoil good
features in the first steps (Kumar et al., 2022). That head sees the embeddings alone: given the
terms as well, it would fit the rows by them and leave the encoders nothing to learn.
"""

from dataclasses import replace
from operator import add
from pathlib import Path

import numpy as np
import polars as pl

from multilat.errors import MultilatError
from multilat.features.values import as_texts
from multilat.linalg.arrays import densify
from multilat.linalg.products import unit_rows
from multilat.models.neural.networks import WEIGHT_BYTES, build_perceptron
from multilat.models.neural.rows import Rows, first_copies
from multilat.models.sample import Sample
from multilat.models.sources import Batch
from multilat.neural.examples import Fetch, resident
from multilat.neural.finetuning import Tuned
from multilat.neural.loop import Loop
from multilat.neural.perceptron import Perceptron
from multilat.neural.settings import Settings

_JUDGING_ROWS = 512


def finetune(rows: Rows, settings: Settings, checkpoint: Path | None) -> tuple[Rows, Loop]:
    """The same rows on the same sides of the split, under the trained encoders."""
    training, encoder = rows.training, rows.training.encoder
    if not encoder.embeddings:
        raise MultilatError(
            "finetune=True has no encoder to train. Name one with encoder=, for a column of texts "
            "or images."
        )
    settings = replace(settings, hidden=(), head="linear", correlation="identity")
    pins = [embedding.pretrained for embedding in encoder.embeddings.values()]
    network = Tuned(pins, *_linear_probe(rows, settings))
    size = sum(parameter.numel() for parameter in network.parameters())
    training.require(WEIGHT_BYTES * size, "Use a smaller encoder")
    frames = training.source.reduce(_frames, add, "Gathering the rows", training.sample.seen)
    raw = pl.concat(frames, how="vertical_relaxed")

    def items_of(sample: Sample) -> Fetch:
        places = first_copies(sample)
        columns = [as_texts(raw[name][places]).fill_null("") for name in encoder.embeddings]
        return lambda batch: [column[batch].to_list() for column in columns]

    settings = settings.for_encoders()
    loop = Loop(
        network,
        rows.objective(settings),
        *rows.fetched_by(items_of),
        _JUDGING_ROWS,
        rows.checkpoint(checkpoint, network, settings),
        stage="Fine-tuning",
        prefix="encoder_",
    )
    loop.run(judge_start=True)
    if not loop.progress.best_epoch:
        return rows, loop
    tuned = encoder.with_pretrained(lambda _: network.cpu().trained())

    def encoded(sample: Sample) -> Sample:
        return replace(sample, X=tuned(raw[first_copies(sample)]))

    held = None if rows.held is None else encoded(rows.held)
    return Rows(replace(training, encoder=tuned), encoded(rows.learnt), held), loop


def _frames(batch: Batch) -> list[pl.DataFrame]:
    return [batch.X]


def _linear_probe(rows: Rows, settings: Settings) -> tuple[Perceptron, np.ndarray, float]:
    """The head, and the centre and gain that give its inputs a variance of about 1."""
    encoder, learnt = rows.training.encoder, rows.learnt

    def frozen(sample: Sample) -> np.ndarray:
        spans = map(encoder.span_of, encoder.embeddings)
        return np.hstack([unit_rows(densify(sample.X[:, span]).astype("f4")) for span in spans])

    embeddings = frozen(learnt)
    centre, gain = embeddings.mean(axis=0), float(embeddings.var(axis=0).mean() + 1e-12) ** -0.5
    settings = replace(settings.at_default_pace(), contrastive=0.0)
    settings = settings.suited_to(len(learnt), len(centre), False, learnt.labels.exclusive)
    head = build_perceptron(len(centre), learnt, settings := replace(settings, hidden=()))
    examples = rows.fetched_by(lambda part: resident((frozen(part) - centre) * gain, rows.device))
    Loop(head, rows.objective(settings), *examples, _JUDGING_ROWS, prefix=None).run()
    return head, centre, gain

"""The first stage of every fit: survey the rows, and learn how to turn them into numbers."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from multilat.data.layout import Layout
from multilat.errors import MultilatError
from multilat.features.encoder import Encoder
from multilat.features.fingerprints import fingerprints
from multilat.features.finite import check_finite
from multilat.features.inputs import EMBEDDED_BYTES, Input, column_name, row_bytes
from multilat.features.kinds import UNUSED, Kind, hash_columns, infer_kinds, without_empty_columns
from multilat.features.pretrained.choosing import EncoderName
from multilat.features.values import as_categories, as_numbers, as_texts
from multilat.linalg.arrays import Matrix, check_device, densify
from multilat.linalg.cores import THREAD_BYTES, thread_count
from multilat.linalg.hashing import hash_rows
from multilat.linalg.memory import readable
from multilat.models.familiarity import JUDGED_ROWS
from multilat.models.sample import Sample
from multilat.models.sources import Batch, Source
from multilat.progress import report

SAMPLE_ROWS = 100_000
_SAMPLE_SHARE = 1 / 8  # of the budget; it exists raw, encoded and scaled, and twice while merging
_CHANCE_COPIES = 5


@dataclass(frozen=True)
class Training:
    """What every recipe starts from. The sample's X is encoded, but not yet scaled."""

    source: Source
    encoder: Encoder
    sample: Sample
    budget: int
    device: str
    # What the model will remember: the sample's positions with each one's fingerprint, and its
    # first rows as they came.
    fingerprints: tuple[np.ndarray, np.ndarray] = (np.arange(0), np.arange(0))
    examples: Input = None

    @classmethod
    def prepare(
        cls,
        source: Source,
        column_kinds: Mapping[Any, str],
        budget: int,
        device: str,
        allow_missing: bool,
        pretrained: EncoderName | None = None,
    ) -> "Training":
        check_device(device)
        first = source.first.X
        if not first.shape[1]:
            raise MultilatError(
                f"X has 0 feature(s) (shape={first.shape}) while a minimum of 1 is required."
            )
        names = first.columns if isinstance(first, pl.DataFrame) else []
        column_kinds = {column_name(key, names): kind for key, kind in column_kinds.items()}
        kinds = _kinds(first, column_kinds)
        unused = {name: kind for name, kind in kinds.items() if kind in UNUSED}
        images = [name for name, kind in kinds.items() if kind == "image"]
        size = source.first.row_bytes + EMBEDDED_BYTES * max(len(images), pretrained is not None)
        limit = min(SAMPLE_ROWS, max(budget * _SAMPLE_SHARE // size, 2))
        sample = source.reduce(
            partial(_survey, unused=list(unused), images=images, limit=limit),
            partial(Sample.followed_by, limit=limit),
            "Surveying the rows",
        )
        _check_learnable(sample)
        if sample.seen > len(source.first):
            kinds = _kinds(sample.X, {**unused, **column_kinds})
        kinds = without_empty_columns(sample.X, kinds)
        report("Encoding the columns")
        encoder = Encoder.fit(sample.X, kinds, pretrained, device)
        prints = sample.rows, fingerprints(encoder, sample.X)[sample.group]
        examples = sample.X[np.arange(min(len(sample), JUDGED_ROWS))]
        if kinds:
            sample = with_rows(sample, encoder(sample.X))
        first_rows = np.empty(len(sample), dtype=np.int64)
        first_rows[sample.group[::-1]] = sample.rows[::-1]
        check_finite(sample.X, encoder, allow_missing, first_rows)
        return cls(source, encoder, sample, budget, device, prints, examples)

    @property
    def distinct_rows(self) -> int:
        """In the whole source; an estimate if the sample is not complete."""
        if self.sample.complete:
            return len(self.sample)
        return max(
            round(len(self.sample) * self.sample.seen / len(self.sample.rows)), len(self.sample)
        )

    @property
    def free_bytes(self) -> int:
        """The budget, less the sample, its scaled copy and the blocks that the threads work on."""
        held = 2 * len(self.sample) * (row_bytes(self.sample.X) + row_bytes(self.sample.truth))
        return self.budget - held - thread_count() * THREAD_BYTES

    def require(self, size: float, remedy: str, every_row: bool = False) -> None:
        """Refuse a job for which `size` more bytes, or all its rows, do not fit the budget."""
        rows, need = self.distinct_rows, size + self.budget - self.free_bytes
        if every_row and not self.sample.complete:
            if rows > SAMPLE_ROWS:
                raise MultilatError(
                    f"This fit would need {readable(need)} of memory for {rows:,} distinct rows, "
                    f"and takes at most {SAMPLE_ROWS:,}. {remedy}."
                )
            need = max(need, 1.05 * self.budget * rows / len(self.sample))
        if need > self.budget:
            # A larger budget brings more threads, and the figure is rounded.
            need = 1.05 * need + min(need / 2, (os.cpu_count() or 1) * THREAD_BYTES)
            raise MultilatError(
                f"This fit of {rows:,} distinct rows needs {readable(need)} of memory, and the "
                f"budget is {readable(self.budget)}. {remedy}, or raise the memory setting."
            )

    def everything(self) -> Sample:
        """All the distinct rows, encoded, for a solver that goes over them many times."""
        if self.sample.complete:
            return self.sample
        merge = partial(Sample.followed_by, limit=np.inf)
        return self.source.reduce(
            partial(_encoded, self.encoder), merge, "Gathering the rows", self.sample.seen
        )

    def describe(self, layout: Layout) -> Layout:
        """The file's layout, with what its first block could not tell."""
        names = self.sample.labels.names
        label_names = names.tolist() if names.dtype == object else layout.label_names
        return replace(layout, optional=self.encoder.named(*UNUSED), label_names=label_names)

    def with_chance_repeats_apart(self) -> "Training":
        """Keep copies apart where new rows will repeat training rows too.

        That is so when the columns take few values, and for a very common row, such as an empty
        text. Holding all its copies out together would test the model on a task it does not have.
        """
        sample = self.sample
        is_dealt = sample.much_repeated()
        if len(sample.rows) >= 2 * len(sample) and _expected_copies(sample) >= _CHANCE_COPIES:
            is_dealt[:] = True
        if not is_dealt.any():
            return self
        part = np.random.default_rng(0).integers(_CHANCE_COPIES, size=len(sample.rows))
        keys = sample.group * _CHANCE_COPIES + part * is_dealt[sample.group]
        keys, group = np.unique(keys, return_inverse=True)
        distinct, part = np.divmod(keys, _CHANCE_COPIES)
        hashes = hash_rows(np.column_stack([sample.hashes[distinct] >> np.uint64(12), part]))
        apart = replace(sample, X=sample.X[distinct], hashes=hashes, group=group)
        return replace(self, sample=apart.merged())


def with_rows(sample: Sample, X: Matrix) -> Sample:
    """The sample with transformed rows, merged again where they have become equal."""
    return replace(sample, X=X, hashes=hash_rows(X)).merged()


def _kinds(X: Input, given: Mapping[str, str]) -> dict[str, Kind]:
    if isinstance(X, pl.DataFrame):
        return infer_kinds(X, given)
    if given:
        raise MultilatError(
            "Column kinds are for tables, but these rows are a plain matrix of numbers. "
            "Give them as a data frame."
        )
    return {}


def _survey(batch: Batch, unused: list[str], images: list[str], limit: float) -> Sample:
    return Sample.of(batch, _hash_input(batch.X, unused, images), limit)


def _encoded(encoder: Encoder, batch: Batch) -> Sample:
    X = sparse.csr_array(encoder(batch.X))
    check_finite(X, encoder, allow_missing=True, row_numbers=None)
    return Sample.of(replace(batch, X=X), hash_rows(X), np.inf)


def _hash_input(X: Input, unused: list[str], images: list[str]) -> np.ndarray:
    """Numbers hash the same in a frame as in a matrix, so both give the same sample."""
    if not isinstance(X, pl.DataFrame):
        return hash_rows(X)
    used = [column for column in X if column.name not in unused]
    hashes = hash_rows(as_numbers([column for column in used if column.dtype.is_numeric()], len(X)))
    others = [  # case makes no difference to a category, but does to a path
        as_texts(column) if column.name in images else as_categories(column)
        for column in used
        if not column.dtype.is_numeric()
    ]
    return hashes ^ hash_columns(others).to_numpy() if others else hashes


def _check_learnable(sample: Sample) -> None:
    if not len(sample):
        raise MultilatError("Every sample_weight is zero. Give some rows a positive weight.")
    if sample.seen < 2:
        raise MultilatError(
            "There is only 1 sample to learn from. Give at least two labelled rows."
        )
    if not len(sample.labels.names):
        raise MultilatError("No row has a label. Give some rows at least one.")
    if sample.labels.exclusive and len(sample.labels.names) < 2:
        raise MultilatError(
            f"There is only one class, {sample.labels.names.tolist()[0]!r}. "
            "Give rows of at least two."
        )


def _expected_copies(sample: Sample) -> float:
    """How many copies a row would have if its columns were drawn independently."""
    if len(sample) * sample.X.shape[1] > 20e6:
        return 0.0
    copies = np.bincount(sample.group) / len(sample.group)
    agreement = [
        np.sum(np.bincount(np.unique(column, return_inverse=True)[1], copies) ** 2)
        for column in densify(sample.X).T
    ]
    return len(sample.group) * float(np.prod(agreement))

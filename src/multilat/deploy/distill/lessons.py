"""What a teacher has to say about the given rows, beside their true labels."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from multilat.decoding.decisions import top_scores
from multilat.deploy.distill.student import TOP_SCORES, scores_of
from multilat.deploy.given_rows import GivenRows
from multilat.errors import numbered
from multilat.features.fingerprints import fingerprints
from multilat.jobs.training_rows import TrainingRows, find_training_rows
from multilat.labels.held_out import HeldOut
from multilat.linalg.arrays import Matrix, stack_rows
from multilat.models.model import Model
from multilat.models.seen import places_in

_TRUTH_SHARE = 0.5  # of a labelled row's target; the teacher's scores are the rest


@dataclass(frozen=True)
class Lessons:
    rows: GivenRows
    encoded: Matrix  # by the teacher
    found: TrainingRows

    @classmethod
    def of(cls, teacher: Model, rows: GivenRows) -> "Lessons":
        with numbered(rows.numbers):
            encoded = teacher.encode(rows.X)
        found = find_training_rows(teacher, rows.X, rows.truth)
        return cls(_with_remembered_labels(teacher, rows), encoded, found)

    def targets(
        self, teacher: Model, held_out: HeldOut | None, places: np.ndarray
    ) -> sparse.csr_array:
        """For every row. `places` says where each stands in `held_out`, or is −1.

        A teacher's plain scores for its own training rows only repeat their labels, so the
        held-out ones are used where there are any.
        """
        old, new = np.flatnonzero(places >= 0), np.flatnonzero(places < 0)
        parts = [scores_of(teacher, self.encoded[new])] if len(new) else []
        if held_out is not None and len(old):
            held = held_out.scores[places[old]]
            parts.append(held if sparse.issparse(held) else top_scores(held, TOP_SCORES))
        scores = stack_rows(parts)[np.argsort(np.concatenate([new, old]))]
        shares = _TRUTH_SHARE * self.rows.is_labelled[:, None]
        mixed = scores.multiply(1 - shares) + self.rows.truth.multiply(shares)
        return sparse.csr_array(mixed, dtype=np.float32)


def _with_remembered_labels(teacher: Model, rows: GivenRows) -> GivenRows:
    """A training row that comes without its labels gets those that the teacher learnt."""
    if (seen := teacher.seen) is None or rows.is_labelled.all():
        return rows
    places = places_in(seen.fingerprints, fingerprints(teacher.encoder, rows.X))
    is_remembered = (places >= 0) & ~rows.is_labelled
    sources = np.where(is_remembered, len(rows) + places, np.arange(len(rows)))
    truth = stack_rows([rows.truth, seen.truth])[sources]
    return replace(rows, truth=truth, is_labelled=rows.is_labelled | is_remembered)

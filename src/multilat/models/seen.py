"""What a model remembers of its training rows, in order to know them again."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from multilat.linalg.hashing import hash_rows
from multilat.models.familiarity import Familiarity
from multilat.models.training import Training

if TYPE_CHECKING:
    from multilat.models.model import Fit

_REEMBEDDED_ROWS = 400  # by an encoder that the fit has changed


@dataclass(frozen=True)
class Seen:
    """All the training rows, or the fit's sample of them. The first four have one entry each."""

    rows: np.ndarray  # positions in the training data, rising
    numbers: np.ndarray  # in the training file, or the positions again if there was none
    fingerprints: np.ndarray
    truth: sparse.csr_array
    complete: bool
    references: np.ndarray  # for each reference that is a training row its entry here, else −1
    familiarity: Familiarity | None = None

    @classmethod
    def of(cls, training: Training, fit: "Fit") -> "Seen":
        sample = training.sample
        order = np.argsort(sample.rows)
        rows, prints = training.fingerprints
        prints = prints[places_in(rows, sample.rows[order])]
        references = places_in(sample.group[order], _distinct_rows_of_references(training, fit))
        rows, numbers = sample.rows[order], sample.numbers[order]
        numbers = np.where(numbers < 0, rows, numbers)
        truth, familiarity = sample.truth[order], _familiarity(training, fit)
        return cls(rows, numbers, prints, truth, sample.complete, references, familiarity)


def places_in(known: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where each wanted value first stands among the known ones, or −1."""
    if not len(known):
        return np.full(len(wanted), -1)
    values, first = np.unique(known, return_index=True)
    at = np.minimum(np.searchsorted(values, wanted), len(values) - 1)
    return np.where(values[at] == wanted, first[at], -1)


def references_of(regression: Any) -> Any:
    """The scaled rows or cluster means that a model measures distances to, if it does."""
    basis = getattr(getattr(regression, "layer", regression), "basis", None)
    return None if basis is None else basis.references


def _familiarity(training: Training, fit: "Fit") -> Familiarity | None:
    if fit.encoder is None or fit.encoder is training.encoder:
        return Familiarity.fit(training.encoder, training.examples, training.sample.X)
    examples = training.examples[:_REEMBEDDED_ROWS]
    return Familiarity.fit(fit.encoder, examples, fit.encoder(examples))


def _distinct_rows_of_references(training: Training, fit: "Fit") -> np.ndarray:
    references = references_of(fit.regression)
    if references is None or "landmarks" in fit.summary:  # which are means of several rows
        return np.arange(0)
    # References are taken from the start of the sample, less any rows set aside.
    candidates = fit.scaler(training.sample.X[: 2 * references.shape[0]])
    return places_in(hash_rows(candidates), hash_rows(references))

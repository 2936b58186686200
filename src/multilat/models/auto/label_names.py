"""Count a label's own name in a text as evidence for it, where examples are too few to teach it."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy import sparse

from multilat.features.encoder import Encoder
from multilat.linalg.arrays import like, to_numpy
from multilat.models.auto.routes.job import Job, Solved
from multilat.solvers.regression import Regression

# A slope is halved for a term in this many rows, and again for a label with this many.
_COMMON_TERM, _COMMON_LABEL = 30, 10
_DOUBT = 1.0  # keeps a few faint matches from setting a large strength


def can_read_names(encoder: Encoder, names: np.ndarray) -> bool:
    return bool(encoder.vocabularies) and isinstance(names[0], str)


def name_terms(encoder: Encoder, names: np.ndarray) -> sparse.csr_array:
    """Each name as a text in every text column. Shape: (labels, all the vocabularies' terms)."""
    texts = pl.Series(names.tolist()).str.replace_all(r"[\p{P}\p{S}]+", " ")
    return sparse.hstack([terms(texts) for terms in encoder.vocabularies.values()], format="csr")


def with_label_names(solved: Solved, job: Job) -> Solved:
    """One strength for all labels, by least squares on what the held-out outputs miss.

    Adds to the outputs in place.
    """
    sample, outputs = solved.sample, solved.outputs
    X = sparse.csr_array(job.scaler(sample.X))
    terms = name_terms(job.training.encoder, sample.labels.names)
    slopes = _slopes(terms, X, sample.mean_labels.sum(axis=0))
    matches = (X[: len(outputs)] @ slopes).tocoo()
    cells, strength = matches.coords, 0.0
    if matches.nnz:
        missed = sample.mean_labels[cells] - np.clip(outputs[cells], 0, 1)
        weighted = sample.capped_weights[matches.row] * matches.data
        strength = max(float(weighted @ missed / (weighted @ matches.data + _DOUBT)), 0.0)
    solved = replace(solved, summary=solved.summary | {"name_strength": strength})
    if not strength:
        return solved
    outputs[cells] += strength * matches.data
    return replace(solved, regression=_plus(solved.regression, strength * slopes))


def _slopes(terms: sparse.csr_array, X: sparse.csr_array, examples: np.ndarray) -> sparse.csr_array:
    """Before it fades, a whole name at its usual weight in a row adds 1. Terms come last in X."""
    entries = terms.tocoo()
    labels, columns = entries.row, entries.col + X.shape[1] - terms.shape[1]
    rows = np.bincount(X.indices, minlength=X.shape[1])[columns]
    totals = X.sum(axis=0)[columns]
    values = entries.data**2 * rows / np.where(totals > 0, totals, np.inf)
    values /= (1 + rows / _COMMON_TERM) * (1 + examples[labels] / _COMMON_LABEL)
    shape = (X.shape[1], len(examples))
    return sparse.csr_array((values.astype(X.dtype), (columns, labels)), shape=shape)


def _plus(regression: Regression, added: sparse.csr_array) -> Regression:
    own, columns = regression.slopes, regression.columns
    if own is None or sparse.issparse(own):
        return replace(regression, slopes=added if own is None else own + added)
    if columns is None:
        return replace(regression, slopes=own + like(added.toarray(), own))
    both = np.union1d(columns, added.nonzero()[0])
    slopes = added[both].toarray()
    slopes[both.searchsorted(columns)] += to_numpy(own)
    return replace(regression, columns=both, slopes=like(slopes, own))

"""Choose how much embeddings count beside TF-IDF terms, by leave-one-out on a pilot."""

from dataclasses import replace

import numpy as np

from multilat.features.scalings import candidate_scalers
from multilat.models.training import Training
from multilat.models.tuning import Pilot, Trial, shapes_for
from multilat.progress import report

_USUAL_SHARE, _OTHER_SHARES = 0.4, (0.1, 0.25, 0.6, 0.8)  # of the inner product
_SURE = 2.0  # standard errors by which another share must beat the usual one
_PILOT_ROWS = 2500
_PILOT_BYTES_PER_PAIR = 24


def with_best_share(training: Training) -> Training:
    encoder, sample = training.encoder, training.sample
    if not (encoder.embeddings and encoder.vocabularies):
        return training
    report("Weighing the embeddings")
    affordable = int((max(training.free_bytes, 0) / _PILOT_BYTES_PER_PAIR) ** 0.5)
    pilot = Pilot.of(sample, min(_PILOT_ROWS, max(affordable, 500)), training.device)
    shape = shapes_for(is_text=True, linear=False)[0]

    def errors(share: float) -> np.ndarray:
        X = encoder.reshared(pilot.X, share)
        scalers = candidate_scalers(X, encoder.terms, "float32", keep_sparse=True)
        return Trial(replace(pilot, X=X), next(iter(scalers.values()))).solve(shape)[1]

    usual = errors(_USUAL_SHARE)
    savings = {share: usual - errors(share) for share in _OTHER_SHARES}
    sure = {
        share: saved.sum()
        for share, saved in savings.items()
        if saved.sum() > _SURE * saved.std() * len(saved) ** 0.5
    }
    share = max(sure, key=sure.__getitem__, default=_USUAL_SHARE)
    return replace(
        training,
        encoder=replace(encoder, embedding_share=share),
        sample=replace(sample, X=encoder.reshared(sample.X, share)),
    )

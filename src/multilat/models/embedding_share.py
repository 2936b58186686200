"""Choose how much embeddings count beside TF-IDF terms, by leave-one-out on a pilot."""

from dataclasses import replace

import numpy as np

from multilat.features.scalings import candidate_scalers
from multilat.models.training import Training
from multilat.models.tuning import Pilot, Trial, affordable_pilot, is_clear_gain, shapes_for
from multilat.progress import report

_USUAL_SHARE, _OTHER_SHARES = 0.4, (0.1, 0.25, 0.6, 0.8)  # of the inner product
_PILOT_ROWS = 2500


def with_best_share(training: Training) -> Training:
    encoder, sample = training.encoder, training.sample
    if not (encoder.embeddings and encoder.vocabularies):
        return training
    report("Weighing the embeddings")
    rows = min(_PILOT_ROWS, affordable_pilot(training.free_bytes))
    pilot = Pilot.of(sample, rows, training.device)
    shape = shapes_for(is_text=True, linear=False)[0]

    def errors(share: float) -> np.ndarray:
        X = encoder.reshared(pilot.X, share)
        scalers = candidate_scalers(X, encoder.terms, "float32", keep_sparse=True)
        return Trial(replace(pilot, X=X), next(iter(scalers.values()))).solve(shape)[1]

    usual = errors(_USUAL_SHARE)
    savings = {share: usual - errors(share) for share in _OTHER_SHARES}
    sure = {share: saved.sum() for share, saved in savings.items() if is_clear_gain(saved)}
    share = max(sure, key=sure.__getitem__, default=_USUAL_SHARE)
    return replace(
        training,
        encoder=replace(encoder, embedding_share=share),
        sample=replace(sample, X=encoder.reshared(sample.X, share)),
    )

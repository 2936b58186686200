"""The Minimal Learning Machine."""

from multilat.estimators.base import Classifier
from multilat.estimators.learners.mlm import MLMLearner


class MLMClassifier(MLMLearner, Classifier):
    """Predicts a row's distances to the known label sets, and locates it from them.

    Args:
        decoder: "ml" (weighted mean), "nn" (nearest set), "lls" (least squares), "br" (per label).
        alpha: The ridge penalty. By default a low quantile of the distances between references;
            0 gives the original pseudo-inverse machine.
        power: The "ml" decoder's p. By default the best of 81 by held-out ranking loss.
        references: How many rows to measure distances to. By default all the distinct ones.
        threshold: By default the authors' rule, which gives as many labels as training had.

    The other arguments are those of `AutoClassifier`.
    """

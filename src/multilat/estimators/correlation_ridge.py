"""Ridge regression through a matrix of label correlations."""

from multilat.estimators.base import Classifier
from multilat.estimators.learners.correlation_ridge import CorrelationRidgeLearner


class CorrelationRidgeClassifier(CorrelationRidgeLearner, Classifier):
    """Minimises ‖Y − ΦWC‖² + λ‖W‖², with Y and Φ centred, and calibrates the scores ΦWC.

    Args:
        correlation: C, as "pearson", "identity" or a (labels, labels) matrix.
        features: Φ, as "distances" to the references or the "raw" features, scaled to [0, 1].
        alpha: λ. By default the best by leave-one-out; 0 gives the pseudo-inverse solution.
        references: The most rows to measure distances to.

    The other arguments are those of `AutoClassifier`.
    """

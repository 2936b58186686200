"""Ridge regression through a matrix of label correlations."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from multilat.estimators.base import Classifier, check_choice, check_count, check_size
from multilat.features.pretrained.choosing import EncoderName
from multilat.models.correlation_ridge import fit_correlation_ridge
from multilat.models.model import Fit
from multilat.models.training import Training


class CorrelationRidgeClassifier(Classifier):
    """Minimises ‖Y − ΦWC‖² + λ‖W‖², with Y and Φ centred, and calibrates the scores ΦWC.

    Args:
        correlation: C, as "pearson", "identity" or a (labels, labels) matrix.
        features: Φ, as "distances" to the references or the "raw" features, scaled to [0, 1].
        alpha: λ. By default the best by leave-one-out; 0 gives the pseudo-inverse solution.
        references: The most rows to measure distances to.

    The other arguments are those of `AutoClassifier`.
    """

    def __init__(
        self,
        correlation: str | Any = "pearson",
        *,
        features: str = "distances",
        alpha: float | None = None,
        references: int = 2000,
        threshold: str | float = "micro_f1",
        min_labels: int | None = None,
        max_labels: int | None = None,
        top_k: int | None = None,
        column_kinds: Mapping[str, str] | None = None,
        encoder: EncoderName | None = None,
        memory: str | float | None = None,
        device: str = "cpu",
    ) -> None:
        self.correlation = correlation
        self.features = features
        self.alpha = alpha
        self.references = references
        self.threshold = threshold
        self.min_labels = min_labels
        self.max_labels = max_labels
        self.top_k = top_k
        self.column_kinds = column_kinds
        self.encoder = encoder
        self.memory = memory
        self.device = device

    @property
    def alpha_(self) -> float:
        return self.summary_["alpha"]

    @property
    def weights_(self) -> np.ndarray:
        """W, with a row for each reference or raw feature."""
        return self._diagnostics().details["weights"]

    @property
    def correlation_(self) -> np.ndarray:
        return self._diagnostics().details["correlation"]

    def _check_settings(self) -> None:
        if isinstance(self.correlation, str):
            check_choice("correlation", self.correlation, ("pearson", "identity"))
        check_choice("features", self.features, ("distances", "raw"))
        check_size("alpha", self.alpha)
        check_count("references", self.references)

    def _fit(self, training: Training) -> Fit:
        references = self.references if self.features == "distances" else 0
        return fit_correlation_ridge(training, self._correlation(), self.alpha, references)

    def _correlation(self) -> str | np.ndarray:
        is_name = isinstance(self.correlation, str)
        return self.correlation if is_name else np.asarray(self.correlation, dtype=np.float64)

    def _plain_settings(self) -> dict[str, Any]:
        return super()._plain_settings() | {"correlation": self._correlation()}

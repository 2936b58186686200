"""Ridge regression through a matrix of label correlations."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from multilat.estimators.checks import check_choice, check_count, check_size
from multilat.estimators.learners.base import Learner
from multilat.features.pretrained.choosing import EncoderName
from multilat.models.correlation_ridge import fit_correlation_ridge
from multilat.models.model import Fit
from multilat.models.training import Training


@dataclass(eq=False, repr=False)
class CorrelationRidgeLearner(Learner):
    correlation: str | Any = "pearson"
    _: KW_ONLY
    features: str = "distances"
    alpha: float | None = None
    references: int = 2000
    threshold: str | float = "micro_f1"
    min_labels: int | None = None
    max_labels: int | None = None
    top_k: int | None = None
    column_kinds: Mapping[str, str] | None = None
    encoder: EncoderName | None = None
    memory: str | float | None = None
    device: str = "cpu"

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

    def plain_settings(self) -> dict[str, Any]:
        return super().plain_settings() | {"correlation": self._correlation()}

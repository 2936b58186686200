"""The Minimal Learning Machine."""

from collections.abc import Mapping

from multilat.estimators.base import Classifier, check_choice, check_count, check_size
from multilat.features.pretrained.choosing import EncoderName
from multilat.models.mlm import DECODERS, fit_mlm
from multilat.models.model import Fit
from multilat.models.training import Training


class MLMClassifier(Classifier):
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

    def __init__(
        self,
        decoder: str = "ml",
        *,
        alpha: float | None = None,
        power: float | None = None,
        references: int | None = None,
        threshold: str | float = "cardinality",
        min_labels: int | None = None,
        max_labels: int | None = None,
        top_k: int | None = None,
        column_kinds: Mapping[str, str] | None = None,
        encoder: EncoderName | None = None,
        memory: str | float | None = None,
        device: str = "cpu",
    ) -> None:
        self.decoder = decoder
        self.alpha = alpha
        self.power = power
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
    def power_(self) -> float | None:
        return self.summary_.get("power")

    def _check_settings(self) -> None:
        check_choice("decoder", self.decoder, DECODERS)
        check_size("alpha", self.alpha)
        check_size("power", self.power, allow_zero=False)
        if self.references is not None:
            check_count("references", self.references)

    def _fit(self, training: Training) -> Fit:
        return fit_mlm(training, self.decoder, self.alpha, self.power, self.references)

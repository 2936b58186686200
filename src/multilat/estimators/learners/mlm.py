"""The Minimal Learning Machine."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass

from multilat.estimators.checks import check_choice, check_count, check_size
from multilat.estimators.learners.base import Learner
from multilat.features.pretrained.choosing import EncoderName
from multilat.models.mlm import DECODERS, fit_mlm
from multilat.models.model import Fit
from multilat.models.training import Training


@dataclass(eq=False, repr=False)
class MLMLearner(Learner):
    decoder: str = "ml"
    _: KW_ONLY
    alpha: float | None = None
    power: float | None = None
    references: int | None = None
    threshold: str | float = "cardinality"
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

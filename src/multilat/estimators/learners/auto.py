"""The default model."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass

from multilat.errors import MultilatError
from multilat.estimators.checks import check_choice
from multilat.estimators.learners.base import Learner
from multilat.features.pretrained.choosing import EncoderName
from multilat.models.auto.plan import EFFORTS, ROUTES
from multilat.models.auto.recipe import fit_auto
from multilat.models.model import Fit
from multilat.models.training import Training


@dataclass(eq=False, repr=False)
class AutoLearner(Learner):
    _allows_missing = True

    _: KW_ONLY
    effort: str = "balanced"
    route: str = "auto"
    label_names: bool = False
    threshold: str | float = "micro_f1"
    min_labels: int | None = None
    max_labels: int | None = None
    top_k: int | None = None
    column_kinds: Mapping[str, str] | None = None
    encoder: EncoderName | None = None
    memory: str | float | None = None
    device: str = "cpu"

    def _check_settings(self) -> None:
        check_choice("effort", self.effort, EFFORTS)
        check_choice("route", self.route, ("auto", *ROUTES))
        if self.label_names not in (False, True):
            raise MultilatError(f"label_names={self.label_names!r} must be true or false.")

    def _fit(self, training: Training) -> Fit:
        return fit_auto(training, EFFORTS[self.effort], self.route, self.label_names)

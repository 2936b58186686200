"""The default model."""

from collections.abc import Mapping

from multilat.estimators.base import Classifier, check_choice
from multilat.features.pretrained.choosing import EncoderName
from multilat.models.auto.plan import EFFORTS, ROUTES
from multilat.models.auto.recipe import fit_auto
from multilat.models.model import Fit
from multilat.models.training import Training


class AutoClassifier(Classifier):
    """Kernel regression that tunes and calibrates itself on its own held-out scores.

    Args:
        effort: "fast", "balanced" or "best".
        route: "auto", or one of "exact", "landmarks" and "iterative" to force it.
        threshold: "micro_f1", "macro_f1", "samples_f1", "cardinality", a number, or a wanted
            level such as "precision=0.95" or "recall=0.9". This and the next three can be changed
            after fitting.
        min_labels: The fewest labels that a row gets.
        max_labels: The most labels that a row gets.
        top_k: Give each row exactly its k best labels.
        column_kinds: Kinds for some columns, by name, in place of the inferred ones: "number",
            "boolean", "date", "category", "text", "image", "id" or "ignore".
        encoder: A pretrained model for the texts or images: a Hugging Face name, "name@revision"
            or a folder. By default texts get none, and images facebook/dinov2-small.
        memory: The budget, such as "4GB". By default half of the machine's or container's memory.
        device: "cpu", "cuda", "cuda:N", or "torch" for PyTorch on the CPU.
    """

    _allows_missing = True

    def __init__(
        self,
        *,
        effort: str = "balanced",
        route: str = "auto",
        threshold: str | float = "micro_f1",
        min_labels: int | None = None,
        max_labels: int | None = None,
        top_k: int | None = None,
        column_kinds: Mapping[str, str] | None = None,
        encoder: EncoderName | None = None,
        memory: str | float | None = None,
        device: str = "cpu",
    ) -> None:
        self.effort = effort
        self.route = route
        self.threshold = threshold
        self.min_labels = min_labels
        self.max_labels = max_labels
        self.top_k = top_k
        self.column_kinds = column_kinds
        self.encoder = encoder
        self.memory = memory
        self.device = device

    def _check_settings(self) -> None:
        check_choice("effort", self.effort, EFFORTS)
        check_choice("route", self.route, ("auto", *ROUTES))

    def _fit(self, training: Training) -> Fit:
        return fit_auto(training, EFFORTS[self.effort], self.route)

"""The gradient-trained model. Only fitting it, or using your own module, needs PyTorch."""

import math
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from multilat.atomic import check_writable
from multilat.data.dataset import Dataset
from multilat.decoding.rules import F1_GOALS
from multilat.errors import MultilatError, import_extra
from multilat.estimators.base import Classifier
from multilat.estimators.neural_checks import checked_settings
from multilat.linalg.memory import budget_in_bytes
from multilat.models.model import Fit, Model
from multilat.models.sources import Batch
from multilat.models.training import Training
from multilat.neural.history import as_records
from multilat.neural.prediction import OwnModule
from multilat.neural.settings import Settings


class NeuralClassifier(Classifier):
    """A ReLU network, or your own, trained with early stopping and then calibrated.

    A setting left at None takes the preset's value, or else a default that may follow from the
    rows; `summary_` says what was chosen.

    Args:
        preset: "default", or "tutorial" for the classic MNIST recipe.
        module: Your own `nn.Module`, or a function from the numbers of inputs and labels to one.
            It returns a logit for each label. A copy is trained.
        hidden: The widths of the hidden layers; () gives a linear model.
        dropout: The share of each hidden layer that a step leaves out.
        input_dropout: The same for the inputs.
        scaling: "auto", "none" (the default with `module`) or "mnist".
        max_columns: Of sparse inputs, only this many of the commonest are used.
        features: "columns", or the "distances" to `references` rows.
        head: "linear", or "graph" for convolutions over the labels' co-occurrence.
        correlation: The matrix C on the outputs: "identity", or the labels' correlation, "fixed"
            or "learnable".
        loss: "cross_entropy", "focal", "asymmetric", "class_balanced" or "squared".
        positive_weight: α; true labels count α against 1 − α for false ones.
        label_smoothing: The share of each target that is spread evenly.
        dynamic_weights: Weigh each label by how badly it did in the last epoch.
        contrastive: The weight of a term that draws together rows with shared labels.
        sampling: "shuffle", or "class_aware" to draw every label equally often.
        optimizer: "adamw" or "sgd", with `learning_rate`, `momentum` and `weight_decay`.
        schedule: After a warm-up the rate falls, "linear" or "cosine"; or it is "constant".
        accumulation: How many batches of `batch_size` rows make one step.
        precision: "auto", "float32", or mixed with "bfloat16" or "float16".
        validation: The share or number of rows set aside. With 0 there are no held-out scores.
        patience: Stop after this many of the `epochs` without a gain on those rows, and keep the
            best. With 0, train to the end and keep the last.
        checkpoint: A file to keep the run's state in. The same fit resumes from it.
        finetune: Train the `encoder` first. The settings from `optimizer` to `precision`, and
            `patience` and `checkpoint`, then apply to that training.
        int8: Train with INT8's rounding in the forward pass, for `export(..., int8=True)`.

    The other arguments are those of `AutoClassifier`.
    """

    comparison_: Any  # only on what `distill` returns: its figures beside the teacher's

    def __init__(
        self,
        preset: str = "default",
        *,
        module: Any = None,
        hidden: Sequence[int] | int | None = None,
        dropout: float | None = None,
        input_dropout: float | None = None,
        scaling: str | None = None,
        max_columns: int | None = None,
        features: str | None = None,
        references: int | None = None,
        head: str | None = None,
        correlation: str | None = None,
        loss: str | None = None,
        positive_weight: float | None = None,
        label_smoothing: float | None = None,
        dynamic_weights: bool | None = None,
        contrastive: float | None = None,
        sampling: str | None = None,
        optimizer: str | None = None,
        learning_rate: float | None = None,
        momentum: float | None = None,
        weight_decay: float | None = None,
        schedule: str | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        accumulation: int | None = None,
        precision: str | None = None,
        validation: float | None = None,
        patience: int | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        random_state: int = 0,
        finetune: bool = False,
        int8: bool = False,
        threshold: str | float = "micro_f1",
        min_labels: int | None = None,
        max_labels: int | None = None,
        top_k: int | None = None,
        column_kinds: Mapping[str, str] | None = None,
        encoder: str | os.PathLike[str] | None = None,
        memory: str | float | None = None,
        device: str = "cpu",
    ) -> None:
        self.preset = preset
        self.module = module
        self.hidden = hidden
        self.dropout = dropout
        self.input_dropout = input_dropout
        self.scaling = scaling
        self.max_columns = max_columns
        self.features = features
        self.references = references
        self.head = head
        self.correlation = correlation
        self.loss = loss
        self.positive_weight = positive_weight
        self.label_smoothing = label_smoothing
        self.dynamic_weights = dynamic_weights
        self.contrastive = contrastive
        self.sampling = sampling
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.momentum = momentum
        self.weight_decay = weight_decay
        self.schedule = schedule
        self.epochs = epochs
        self.batch_size = batch_size
        self.accumulation = accumulation
        self.precision = precision
        self.validation = validation
        self.patience = patience
        self.checkpoint = checkpoint
        self.random_state = random_state
        self.finetune = finetune
        self.int8 = int8
        self.threshold = threshold
        self.min_labels = min_labels
        self.max_labels = max_labels
        self.top_k = top_k
        self.column_kinds = column_kinds
        self.encoder = encoder
        self.memory = memory
        self.device = device

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        scheduler: str | None = None,
        test: Any = None,
    ) -> Self:
        """As for every estimator; X may also be a PyTorch `Dataset` of (input, label) pairs.

        `test` is a pair (X, y) or a data set. It is scored after each epoch for `history_`, and
        has no say in the model.
        """
        settings = self._checked_settings()
        import_extra("torch", "torch")
        from multilat.models.neural.recipe import Extras, fit_neural
        from multilat.neural.own import Items

        items = None
        if _is_torch_dataset(X) or self._is_shaped(X):
            items = Items.read(X, budget_in_bytes(self.memory), settings.random_state)
            X, y = items.X, items.y if y is None else y
        checkpoint = None if self.checkpoint is None else Path(self.checkpoint).expanduser()
        if checkpoint:
            check_writable(checkpoint)
        watched = None if test is None else self._test_rows(test)
        extras = Extras(self.module, items, watched, checkpoint)
        recipe = partial(fit_neural, settings=settings, extras=extras)
        return self._fit_with(recipe, X, y, sample_weight, scheduler)

    @property
    def history_(self) -> list[dict[str, float]]:
        """A record for every 300 steps and for every epoch, in order."""
        return as_records(self._diagnostics().details)

    @property
    def correlation_(self) -> np.ndarray:
        """C as training left it."""
        return self._diagnostics().details.get("correlation", np.eye(len(self.classes_)))

    @property
    def module_(self) -> Any:
        """The trained copy of `module`."""
        if not isinstance(network := self.model_.regression, OwnModule):
            raise AttributeError("Only a model fitted with module= has a module_.")
        return network.module.own

    @classmethod
    def from_model(cls, model: Model, module: Any = None) -> Self:
        if isinstance(model.regression, OwnModule):
            import_extra("torch", "torch")
            model = replace(model, regression=model.regression.restored(module))
        return super().from_model(model).set_params(module=module, checkpoint=None)

    @property
    def _allows_missing(self) -> bool:  # type: ignore[override]
        return self.features != "distances"

    def _fit(self, training: Training) -> Fit:
        from multilat.models.neural.recipe import Extras, fit_neural

        return fit_neural(training, self._checked_settings(), Extras())

    def _checked_settings(self) -> Settings:
        settings, rule = checked_settings(self.get_params(deep=False)), self._rule()
        if settings.validation == 0 and rule.goal not in (*F1_GOALS, "probability"):
            raise MultilatError(f"The rule {rule} needs held-out scores. Set validation above 0.")
        if not isinstance(self.checkpoint, str | os.PathLike | None):
            raise MultilatError(f"checkpoint={self.checkpoint!r} must be the path of a file.")
        return settings

    def plain_rows(self, X: Any) -> Any:
        if self._is_shaped(X):
            return X.reshape(len(X), math.prod(X.shape[1:]))
        if not _is_torch_dataset(X):
            return X
        from multilat.neural.own import Items

        return Items.read(X).X

    def _is_shaped(self, X: Any) -> bool:
        """Whether X is an array of pictures or the like, which only a module knows how to read."""
        return self.module is not None and getattr(X, "ndim", 0) > 2

    def _test_rows(self, test: Any) -> Batch:
        if _is_torch_dataset(test):
            from multilat.neural.own import Items

            test = Items.read(test)
            return Batch.of(test.X, test.y)
        if isinstance(test, Dataset):
            return Batch.of(test.X, test.y)
        if not (isinstance(test, tuple | list) and len(test) == 2):
            raise MultilatError("test must be a pair (X, y), or a data set that has its labels.")
        return Batch.of(self.plain_rows(test[0]), test[1])

    def plain_settings(self) -> dict[str, Any]:
        """Without the module's code, or a path that means something only on this machine."""
        hidden = self.hidden if self.hidden is None else np.atleast_1d(self.hidden).tolist()
        return super().plain_settings() | {"module": None, "checkpoint": None, "hidden": hidden}


def _is_torch_dataset(X: Any) -> bool:
    return "torch" in sys.modules and isinstance(X, sys.modules["torch"].utils.data.Dataset)

"""What all the estimators share: inputs, decisions, held-out scores and saving."""

import inspect
import os
import time
from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from multilat.data.dataset import Dataset
from multilat.decoding.rules import Rule
from multilat.decoding.thresholds import decision_for
from multilat.errors import MultilatError, numbered
from multilat.estimators.checks import check_count
from multilat.features.inputs import is_unnamed
from multilat.features.pretrained.choosing import EncoderName
from multilat.labels.held_out import HeldOut
from multilat.linalg.cores import threads_within
from multilat.linalg.memory import budget_in_bytes
from multilat.models import cluster
from multilat.models.embedding_share import with_best_share
from multilat.models.estimate import Estimate, estimate
from multilat.models.file import write_model
from multilat.models.model import Diagnostics, Fit, Model
from multilat.models.opening import open_source
from multilat.models.seen import Seen
from multilat.models.training import Training
from multilat.progress import report


class Learner:
    """A recipe from `multilat.models` with its settings, and then the model that it fitted."""

    _allows_missing: ClassVar[bool] = False

    threshold: str | float
    min_labels: int | None
    max_labels: int | None
    top_k: int | None
    column_kinds: Mapping[str, str] | None
    encoder: EncoderName | None
    memory: str | float | None
    device: str

    def _check_settings(self) -> None:
        raise NotImplementedError

    def _fit(self, training: Training) -> Fit:
        raise NotImplementedError

    def plain_rows(self, X: Any) -> Any:
        """The rows to predict, for an estimator that accepts more forms of them."""
        return X

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, scheduler: str | None = None
    ) -> Self:
        """Learn from rows X and labels y.

        X is an array, a sparse matrix, a data frame, a list of texts or of image paths, or a Dask
        collection. It may also be what `read_dataset` or `open_shards` returns, which brings its
        own y. y is a 0/1 matrix, lists of label names, or one class per row. `scheduler` is the
        address of a Dask cluster whose workers read the shards.
        """
        self._check_settings()
        return self._fit_with(self._fit, X, y, sample_weight, scheduler)

    def fit_prepared(self, training: Training) -> Fit:
        """Run the recipe alone, on rows that are encoded already. The estimator is unchanged."""
        return self._fit(training)

    def _fit_with(
        self,
        recipe: Callable[[Training], Fit],
        X: Any,
        y: Any,
        sample_weight: Any,
        scheduler: str | None,
    ) -> Self:
        start, rule = time.perf_counter(), self._rule()
        if not isinstance(self.column_kinds, Mapping | None):
            raise MultilatError("column_kinds must be a dictionary, such as {'zip': 'category'}.")
        if self.encoder == "" or not isinstance(self.encoder, str | os.PathLike | None):
            raise MultilatError(
                f"encoder={self.encoder!r} must be a Hugging Face name or a folder."
            )
        kinds, budget = self.column_kinds or {}, budget_in_bytes(self.memory)
        with (
            open_source(X, y, sample_weight, scheduler) as (source, layout),
            threads_within(budget),
            numbered(X.numbers if isinstance(X, Dataset) else None),
        ):
            training = Training.prepare(
                source, kinds, budget, self.device, self._allows_missing, self.encoder
            )
            training = with_best_share(training)
            fit = recipe(training)
            seen = Seen.of(training, fit)
        report("Choosing thresholds")
        sample, encoder = training.sample, fit.encoder or training.encoder
        labels, seconds = sample.labels, time.perf_counter() - start
        run = {"seconds": seconds, "device": self.device}
        self._model = Model(
            type(self).__name__.replace("Learner", "Classifier"),  # what `load` opens it as
            self.plain_settings(),
            {"rows": sample.seen, **encoder.summary, **fit.summary},
            layout and training.describe(layout),
            labels,
            encoder,
            fit.scaler,
            fit.regression,
            fit.readout,
            decision_for(rule, fit.held_out, labels, fit.cardinality_cut),
            fit.cardinality_cut,
            Diagnostics(fit.held_out, fit.details, run, seen),
        )
        self._device = self.device
        return self

    def predict(self, X: Any) -> Any:
        """Labels in the form that y had: classes, a 0/1 matrix or lists of names."""
        model, X = self.model_, self.plain_rows(X)
        return cluster.predict(model, X) if cluster.is_dask(X) else model.predict(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        """One (rows, labels) array, in the order of `classes_`."""
        model, X = self.model_, self.plain_rows(X)
        return cluster.probabilities(model, X) if cluster.is_dask(X) else model.probabilities(X)

    def predict_top_k(self, X: Any, k: int = 5) -> sparse.csr_array:
        """Each row's k largest probabilities, without ever holding them all."""
        check_count("k", k)
        return self.model_.top_probabilities(self.plain_rows(X), k)

    def uncertainty(self, X: Any) -> np.ndarray:
        """One number per row: near 0 where the model is sure."""
        return self.model_.uncertainty(self.plain_rows(X))

    def save(
        self, path: str | os.PathLike[str], diagnostics: bool = True, bundle: bool = False
    ) -> None:
        """Write one file that `multilat.load` opens. It may hold training rows.

        With `bundle` it holds any pretrained encoder too, and so predicts offline on any machine.
        """
        write_model(self.model_.bundled() if bundle else self.model_, path, diagnostics)

    @property
    def model_(self) -> Model:
        """The fitted parts, following any change to the threshold, label limits or device."""
        if not self.__sklearn_is_fitted__():
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        if self.device != self._device:
            self._model, self._device = self._model.on(self.device), self.device
        self._model = self._model.with_rule(self._rule())
        return self._model

    @property
    def classes_(self) -> np.ndarray:
        return self.model_.labels.names

    @property
    def n_features_in_(self) -> int:
        return self.model_.encoder.width

    @property
    def feature_names_in_(self) -> np.ndarray:
        if not self.column_kinds_ or is_unnamed(list(self.column_kinds_)):
            raise AttributeError("The model was fitted on columns without names.")
        return np.array(list(self.column_kinds_), dtype=object)

    @property
    def column_kinds_(self) -> dict[str, str]:
        return dict(self.model_.encoder.kinds)

    @property
    def thresholds_(self) -> np.ndarray:
        return self.model_.decision.thresholds

    @property
    def summary_(self) -> dict[str, Any]:
        """What the fit chose: its route, and the settings it tuned."""
        return self.model_.summary

    @property
    def held_out_(self) -> HeldOut:
        return self._diagnostics().held_out

    @property
    def held_out_scores_(self) -> np.ndarray | sparse.csr_array:
        """Probabilities for the training rows in `held_out_.rows`, each made without that row."""
        return self.held_out_.scores

    def estimate(self) -> Estimate:
        """The metrics to expect on new rows, from the held-out scores."""
        return estimate(self.model_)

    @classmethod
    def from_model(cls, model: Model) -> Self:
        estimator = cls(**model.settings)
        estimator._model, estimator._device = model, estimator.device
        return estimator

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        names = sorted(inspect.signature(type(self)).parameters)
        return {name: getattr(self, name) for name in names}

    def set_params(self, **settings: Any) -> Self:
        type(self).__init__(self, **self.get_params() | settings)
        return self

    def __sklearn_clone__(self) -> Self:
        return type(self)(**deepcopy(self.get_params()))

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def _diagnostics(self) -> Diagnostics:
        if (diagnostics := self.model_.diagnostics) is None:
            raise AttributeError("This model was saved without its diagnostics.")
        return diagnostics

    def _rule(self) -> Rule:
        return Rule.parse(self.threshold, self.min_labels, self.max_labels, self.top_k)

    def plain_settings(self) -> dict[str, Any]:
        """The settings to save. The device is left out, so that the model opens anywhere."""
        settings = self.get_params() | {
            "column_kinds": self.column_kinds and dict(self.column_kinds),
            "encoder": self.encoder and os.fspath(self.encoder),
        }
        del settings["device"]
        return settings

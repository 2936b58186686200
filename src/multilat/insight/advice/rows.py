"""The labelled rows that suggestions are tried on."""

from dataclasses import dataclass, replace
from os import PathLike, fspath
from typing import Any

import numpy as np

from multilat.data.dataset import Dataset
from multilat.data.layout import Layout
from multilat.data.reading import read_dataset
from multilat.errors import MultilatError, listing
from multilat.evaluation.rows import check_lengths, take_rows
from multilat.features.inputs import as_input, is_unnamed
from multilat.insight.advice.case import Case
from multilat.jobs.origin import Origin
from multilat.jobs.training_files import rereadable, types_for
from multilat.labels.forms import encode_labels
from multilat.models.model import Model

_FEWEST_ROWS = 10


@dataclass(frozen=True)
class Rows:
    dataset: Dataset
    weights: np.ndarray | None = None

    @classmethod
    def of(cls, data: Any, case: Case, origin: Origin) -> "Rows":
        """`data` is a source to read as the fit read its own, a data set, (X, y) or (X, y, w)."""
        if isinstance(data, str | PathLike):
            types = types_for(origin.given_kinds(case.setup.settings.get("column_kinds", {})))
            data = read_dataset(rereadable(fspath(data)), types=types, **origin.reading)
        if isinstance(data, Dataset):
            rows = cls(data)
        elif isinstance(data, tuple) and len(data) in (2, 3):
            check_lengths(*data)
            X = data[0] if getattr(data[0], "ndim", 0) > 2 else as_input(data[0])
            weights = np.asarray(data[2]) if len(data) == 3 else None
            rows = cls(Dataset(X, data[1], [], None, Layout({}, 0)), weights)
        else:
            raise MultilatError("data must be a path, a data set, (X, y) or (X, y, sample_weight).")
        rows._check_against(case.model)
        return rows

    def take(self, positions: np.ndarray) -> "Rows":
        X, y = (take_rows(part, positions) for part in (self.dataset.X, self.dataset.y))
        weights = None if self.weights is None else self.weights[positions]
        return Rows(replace(self.dataset, X=X, y=y, row_numbers=None), weights)

    def fit(self, estimator: Any) -> Model:
        """A file's layout goes into the model, so that it reads new files in the same way."""
        dataset = self.dataset
        given = (dataset, None) if dataset.layout.width else (dataset.X, dataset.y)
        return estimator.fit(*given, sample_weight=self.weights).model_

    def as_model_input(self) -> Any:
        """A module's pictures as the rows of numbers that a fitted model takes."""
        X = self.dataset.X
        return X.reshape(len(X), -1) if len(X.shape) > 2 else X

    def _check_against(self, model: Model) -> None:
        """A gain on some other task would say nothing about this model."""
        if self.dataset.y is None:
            raise MultilatError("The rows have no labels. Give the model's training rows.")
        if len(self.dataset) < _FEWEST_ROWS:
            raise MultilatError(f"Trying needs at least {_FEWEST_ROWS} rows. Give more.")
        space = encode_labels(self.dataset.y)[0]
        own, given = (set(labels.written) for labels in (model.labels, space))
        are_named = model.labels.names.dtype == object or model.labels.exclusive
        is_alike = 2 * len(own & given) >= len(given) if are_named else len(own) >= len(given)
        if space.exclusive != model.labels.exclusive or not is_alike:
            raise MultilatError(
                f"These rows have the labels {listing(sorted(given), 3)}, and the model has "
                f"{listing(sorted(own), 3)}. Give its training rows, or name the label columns "
                "with --labels."
            )
        names, trained = getattr(self.dataset.X, "columns", []), list(model.encoder.kinds)
        if names and trained and not (is_unnamed(trained) or is_unnamed(names)):
            used = set(trained) - set(model.encoder.named("id", "ignore"))
            if differing := sorted((used - set(names)) | (set(names) - set(trained))):
                raise MultilatError(
                    f"These rows differ from the model's in the columns {listing(differing)}. "
                    "Give rows with the columns that it was fitted on."
                )
        held_out = model.held_out
        if self.weights is None and held_out and len(held_out.rows) and np.ptp(held_out.weights):
            raise MultilatError(
                "The model was fitted with sample_weight. In Python, give data=(X, y, weights)."
            )

"""Keep training and test rows apart by a file's own column of groups or of times."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from multilat.data.dataset import Dataset
from multilat.data.names import match_names, no_such_column
from multilat.errors import MultilatError, numbered
from multilat.evaluation.cross_validation import cross_validate
from multilat.evaluation.splits import Split, make_splits, split_rows
from multilat.features.kinds import UNUSED
from multilat.models.estimate import Estimate

_MOST_GROUP_FOLDS = 5
_LATEST_SHARE = 0.2


@dataclass(frozen=True)
class Separation:
    """`group` and `time` name columns of the data set. With neither, splits are stratified."""

    dataset: Dataset
    group: str | None = None
    time: str | None = None
    seed: int = 0

    def __str__(self) -> str:
        order = f"testing on later {self.time!r}" if self.time else "stratified"
        return f"{order}, keeping each {self.group!r} whole" if self.group else order

    def folds(self, count: int) -> list[Split]:
        return make_splits(self.dataset.y, count, **self._arguments())

    def split(self, test_size: float) -> Split:
        return split_rows(self.dataset.y, test_size, **self._arguments())

    def ignoring_its_columns(self, kinds: Mapping[str, str]) -> dict[str, str]:
        """Column kinds under which the groups and times are not learned from."""
        names = [self._spelling(name) for name in (self.group, self.time) if name]
        return {**kinds, **{name: "ignore" for name in names if kinds.get(name) not in UNUSED}}

    def estimate(self, estimator: Any) -> Estimate:
        """From refits: held-out scores would let a row learn from its group, or its future."""
        if self.time:
            splits = [self.split(_LATEST_SHARE)]
        else:
            groups = len(set(self._arguments()["groups"]))
            splits = self.folds(int(np.clip(groups, 2, _MOST_GROUP_FOLDS)))
        with numbered(self.dataset.row_numbers):
            result = cross_validate(estimator, self.dataset.X, self.dataset.y, splits)
        rows = sum(len(test) for _, test in splits)
        return Estimate(result.mean, result.per_label, result.answered, rows, f"refitting, {self}")

    def _arguments(self) -> dict[str, Any]:
        given = {"groups": self.group, "time": self.time}
        names = {role: self._spelling(name) for role, name in given.items() if name}
        columns = {role: self.dataset.X.get_column(name).to_numpy() for role, name in names.items()}
        return {**columns, "random_state": self.seed}

    def _spelling(self, name: str) -> str:
        X = self.dataset.X
        if not isinstance(X, pl.DataFrame):
            raise MultilatError(
                f"Splitting by {name!r} needs a table, such as CSV or Parquet, not a bare matrix."
            )
        if not (found := match_names([name], X.columns)):
            raise no_such_column(name, X.columns)
        return found[name]

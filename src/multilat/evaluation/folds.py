"""Stratified splits for any form of `y`, with scikit-learn's interfaces."""

from collections.abc import Iterator
from typing import Any, ClassVar

from sklearn.model_selection import BaseCrossValidator

from multilat.errors import MultilatError
from multilat.evaluation.rows import check_lengths, take_rows
from multilat.evaluation.splits import Split, make_splits, split_rows


class MultilabelStratifiedKFold(BaseCrossValidator):
    """Folds that each get their share of every label, and differ in size by at most one row.

    With `groups`, a group's rows stay in one fold, and the sizes are as even as that allows.
    """

    __metadata_request__split: ClassVar = {"groups": True}

    def __init__(self, n_splits: int = 5, *, shuffle: bool = True, random_state: Any = 0) -> None:
        self.n_splits = n_splits
        self.shuffle = shuffle
        self.random_state = random_state

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        """Yield each fold's training rows and test rows. Only the length of `X` is used."""
        check_lengths(X, y)
        yield from make_splits(
            y, self.n_splits, groups=groups, shuffle=self.shuffle, random_state=self.random_state
        )

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits


def train_test_split(
    *arrays: Any,
    test_size: float = 0.25,
    stratify: Any = None,
    groups: Any = None,
    random_state: Any = 0,
) -> list[Any]:
    """The training part and the test part of each array in turn, with rows in their first order.

    The split is stratified by `stratify`, or else by the second array, as in `(X, y)`.
    `test_size` is a number of rows, or a share of them, which is rounded up.
    """
    if stratify is None and len(arrays) < 2:
        raise MultilatError("There are no labels to stratify by. Pass X and y, or stratify=y.")
    y = arrays[1] if stratify is None else stratify
    check_lengths(*arrays, y)
    parts = split_rows(y, test_size, groups=groups, random_state=random_state)
    return [take_rows(array, rows) for array in arrays for rows in parts]

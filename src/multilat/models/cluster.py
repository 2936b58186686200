"""Rows that live on a Dask cluster. Dask schedules and retries; the work is that of one machine."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from multilat.errors import MultilatError, import_extra
from multilat.linalg.arrays import densify
from multilat.models.model import Model
from multilat.models.sources import Batch, Part, Source, reduce_part
from multilat.progress import report

T = TypeVar("T")

_FAN_IN = 2  # a merge holds its inputs at once, and each can be hundreds of megabytes


def is_dask(X: Any) -> bool:
    return hasattr(X, "__dask_graph__")


def connect(address: str) -> Any:
    """A client of the scheduler at `address`. Use it in a `with` block around the fit."""
    distributed = import_extra("distributed", "dask")
    try:
        return distributed.Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise MultilatError(
            f"Cannot reach a Dask scheduler at {address}: {error}. Check the address, "
            "which looks like tcp://host:8786."
        ) from error


@dataclass(frozen=True)
class ClusterSource(Source):
    """Runs on the current Dask client, or else on Dask's default scheduler."""

    @classmethod
    def of_collections(cls, X: Any, y: Any, sample_weight: Any = None) -> "ClusterSource":
        dask = import_extra("dask", "dask")
        given = [X, y] if sample_weight is None else [X, y, sample_weight]
        if not all(map(is_dask, given)):
            raise MultilatError("X is a Dask collection, so y and any sample_weight must be too.")
        if all(hasattr(collection, "chunks") for collection in given) and X.shape[0] == y.shape[0]:
            given = [collection.rechunk({0: X.chunks[0]}) for collection in given]
        partitions = [_row_partitions(collection) for collection in given]
        if len({len(blocks) for blocks in partitions}) > 1:
            raise MultilatError("X and y have different partitions. Take both from one collection.")
        return cls([dask.delayed(_part)(*blocks) for blocks in zip(*partitions, strict=True)])

    def reduce(
        self,
        summarise: Callable[[Batch], T],
        merge: Callable[[T, T], T],
        stage: str,
        rows: int | None = None,
    ) -> T:
        delayed = import_extra("dask", "dask").delayed
        report(f"{stage} on the cluster")
        # As a task's argument, the fitted features travel to each worker once.
        shared = delayed(_keep)(partial(reduce_part, summarise=summarise, merge=merge))
        tasks = [delayed(_apply)(shared, part) for part in self.parts]
        while len(tasks) > 1:
            groups = (tasks[start : start + _FAN_IN] for start in range(0, len(tasks), _FAN_IN))
            tasks = [delayed(_merge_all)(merge, *group) for group in groups]
        return tasks[0].compute()

    def _run(self, work: Callable[[Part], T], part: Part) -> T:
        return import_extra("dask", "dask").delayed(work)(part).compute()


def probabilities(model: Model, X: Any) -> Any:
    """Always float64, as Dask must be told the type before any row is scored."""
    like = np.empty((0, len(model.labels.names)))
    return _map_partitions(lambda rows: model.probabilities(rows).astype(like.dtype), X, like)


def predict(model: Model, X: Any) -> Any:
    """Classes and lists of names come as one object per row, matrices as dense ones."""
    like = _predict_array(model, None)
    return _map_partitions(partial(_predict_array, model), X, like)


def _predict_array(model: Model, X: Any) -> np.ndarray:
    chosen = sparse.csr_array((0, len(model.labels.names))) if X is None else model.chosen_labels(X)
    labels = model.decode(chosen)
    if isinstance(labels, list):
        return np.fromiter(labels, dtype=object, count=len(labels))
    may_abstain = model.labels.exclusive and not model.decision.fewest
    return labels.astype(object) if may_abstain else densify(labels)


def _map_partitions(work: Callable[[Any], np.ndarray], X: Any, like: np.ndarray) -> Any:
    """A lazy Dask array of `work` on each partition. `like` has the result's type and columns."""
    delayed, array = import_extra("dask", "dask").delayed, import_extra("dask.array", "dask")
    shared = delayed(_keep)(partial(work))
    partitions = _row_partitions(X)
    lengths = X.chunks[0] if hasattr(X, "chunks") else [np.nan] * len(partitions)
    blocks = [
        array.from_delayed(delayed(_apply)(shared, rows), (length, *like.shape[1:]), like.dtype)
        for rows, length in zip(partitions, lengths, strict=True)
    ]
    return array.concatenate(blocks)


def _row_partitions(collection: Any) -> list[Any]:
    if hasattr(collection, "chunks") and collection.ndim == 2:
        collection = collection.rechunk({1: -1})
    blocks = collection.to_delayed()
    return blocks.ravel().tolist() if isinstance(blocks, np.ndarray) else blocks


def _part(*blocks: Any) -> Part:
    return Batch.of(*blocks).split if blocks[0].shape[0] else tuple


def _keep(value: T) -> T:
    return value


def _apply(work: Callable[[Any], T], argument: Any) -> T:
    return work(argument)


def _merge_all(merge: Callable[[T, T], T], *summaries: T | None) -> T | None:
    present = [summary for summary in summaries if summary is not None]
    # A merge may add into its first argument, which Dask would need again for a retry.
    return reduce(merge, present[1:], deepcopy(present[0])) if present else None

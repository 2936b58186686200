"""Tell what the user gave to `fit`, and open it as a source of rows."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from multilat.data.dataset import Dataset
from multilat.data.layout import Layout
from multilat.data.shards import Shards
from multilat.errors import MultilatError
from multilat.models.cluster import ClusterSource, connect, is_dask
from multilat.models.sources import Batch, Source, parts_of


@contextmanager
def open_source(
    X: Any, y: Any, sample_weight: Any, scheduler: str | None
) -> Iterator[tuple[Source, Layout | None]]:
    """The rows, and how their file was read if they come from one."""
    if scheduler is not None and not (isinstance(X, Shards) or is_dask(X)):
        raise MultilatError(
            "A scheduler needs rows that workers can read: shards or a Dask collection."
        )
    layout = X.layout if isinstance(X, Dataset | Shards) else None
    if layout is not None and y is not None:
        raise MultilatError("A data set brings its own labels. Leave y out, or pass its .X and .y.")
    if isinstance(X, Shards):
        if sample_weight is not None:
            raise MultilatError(
                "Shards take no sample_weight. Read them whole, or use Dask collections."
            )
        source = ClusterSource(parts_of(X.parts)) if scheduler else Source(parts_of([X.__iter__]))
    elif isinstance(X, Dataset):
        source = Source([Batch.of_dataset(X, sample_weight).split])
    elif is_dask(X):
        source = ClusterSource.of_collections(X, y, sample_weight)
    else:
        source = Source.in_memory(X, y, sample_weight)
    with connect(scheduler) if scheduler else nullcontext():
        yield source, layout

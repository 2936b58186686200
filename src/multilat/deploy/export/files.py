"""An exported file and the JSON beside it, which appear together or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from multilat.atomic import atomic_paths
from multilat.deploy.export.description import description
from multilat.deploy.export.inputs import Inputs
from multilat.models.model import Model


def description_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.json")


@contextmanager
def described_path(path: Path, inputs: Inputs) -> Iterator[Path]:
    """Like `atomic_path`, with the description written too if the block succeeds."""
    with atomic_paths(path, description_path(path)) as (scratch, beside):
        beside.write_bytes(description(inputs))
        yield scratch


def write_onnx(proto: Any, model: Model, path: Path, numbers: str = "float64") -> None:
    with described_path(Path(path), Inputs(model, numbers)) as scratch:
        scratch.write_bytes(proto.SerializeToString())

"""The model file: one safetensors file, with the JSON in its metadata."""

import json
import os
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from multilat.atomic import atomic_path
from multilat.data.sources import is_data
from multilat.errors import MultilatError
from multilat.linalg.memory import readable, total_memory
from multilat.models.codec import decode, encode
from multilat.models.model import Model
from multilat.models.soundness import check_sound

FORMAT_VERSION = 1
_VERSION_KEY = "multilat_format"
_PARTS = ("predictor", "diagnostics")
_TOO_MANY_NAMES = (
    "its labels, categories and words take over 100 MB, which is the limit. "
    "Fit with fewer text and category columns"
)


def write_model(model: Model, path: str | os.PathLike[str], diagnostics: bool = True) -> None:
    if not diagnostics and all(one.pretrained.bundle for one in model.encoder.embeddings.values()):
        model = model.without_paths()
    arrays: dict[str, np.ndarray] = {}
    parts = (model.on(), model.diagnostics if diagnostics else None)
    metadata = {
        name: json.dumps(encode(part, name, arrays), separators=(",", ":"))
        for name, part in zip(_PARTS, parts, strict=True)
    }
    metadata |= {_VERSION_KEY: str(FORMAT_VERSION), "checksum": _checksum(metadata, arrays)}
    with atomic_path(path) as scratch:
        try:
            save_file(arrays, scratch, metadata)
        except SafetensorError as error:
            cause = _TOO_MANY_NAMES if "header too large" in str(error) else error
            raise MultilatError(f"Cannot write {path}: {cause}.") from error


def read_model(path: str | os.PathLike[str]) -> Model:
    if not Path(path).is_file():
        raise MultilatError(f"There is no model file {path}. `multilat fit -o` writes one.")
    if (size := Path(path).stat().st_size) > total_memory():
        raise MultilatError(
            f"{path} takes {readable(size)}, and this machine has {readable(total_memory())} of "
            "memory. Check that it is a model, or open it on a larger machine."
        )
    try:
        with safe_open(path, framework="numpy") as file:
            metadata = file.metadata() or {}
            _check_version(path, metadata.get(_VERSION_KEY))
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if _checksum(metadata, arrays) != metadata["checksum"]:
            raise ValueError("its checksum does not match")
        model, diagnostics = (decode(json.loads(metadata[name]), arrays) for name in _PARTS)
        model = replace(model, diagnostics=diagnostics)
        check_sound(model, size)
        return model
    except (MultilatError, MemoryError):
        raise
    except OSError as error:
        raise MultilatError(f"Cannot read {path}: {error.strerror or error}.") from error
    except Exception as error:  # parts that do not fit together can raise anything
        if is_data(Path(path)):
            raise MultilatError(
                f"{path} is a data file, not a model. The model comes first, as in: "
                "multilat predict MODEL DATA."
            ) from error
        raise MultilatError(
            f"{path} is damaged, or not a multilat model ({error}). Copy it again, or fit again."
        ) from error


def _check_version(path: str | os.PathLike[str], version: str | None) -> None:
    if version is None:
        raise MultilatError(f"{path} is not a multilat model, but some other safetensors file.")
    if int(version) > FORMAT_VERSION:
        raise MultilatError(
            f"{path} was saved by a newer multilat, in format {version}; this one reads up to "
            f"format {FORMAT_VERSION}. Upgrade multilat."
        )


def _checksum(metadata: dict[str, str], arrays: dict[str, np.ndarray]) -> str:
    """CRC-32 of the JSON and each array with its type and shape. It finds damage, not forgery."""
    crc = zlib.crc32("".join(metadata[name] for name in _PARTS).encode())
    for name, array in sorted(arrays.items()):
        crc = zlib.crc32(f"{name} {array.dtype.name} {array.shape}".encode(), crc)
        crc = zlib.crc32(array.ravel().view(np.uint8).data, crc)
    return f"{crc:08x}"

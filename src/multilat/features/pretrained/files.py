"""The files that make up a pretrained encoder: settings, vocabulary and safetensors weights.

They are handled as bytes by name, whether they come from the hub, a folder or a model file.
"""

import hashlib
import json
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np

from multilat.errors import MultilatError, import_extra

Files = Mapping[str, np.ndarray]

WEIGHTS = "model.safetensors"
_SHARDS = "model-?????-of-?????.safetensors"
# Nothing else is downloaded, read or bundled: no code, no pickle, and no path that leads out.
_PATTERNS = [
    *(WEIGHTS, _SHARDS, "config.json", "preprocessor_config.json", "processor_config.json"),
    *("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"),
    *("vocab.txt", "vocab.json", "merges.txt", "spiece.model", "sentencepiece.bpe.model"),
    *("modules.json", "sentence_bert_config.json", "config_sentence_transformers.json"),
    *("[0-9]_Pooling/config.json", "[0-9]_Dense/config.json", f"[0-9]_Dense/{WEIGHTS}"),
]


def is_part(name: str) -> bool:
    return ".." not in name and any(fnmatchcase(name, pattern) for pattern in _PATTERNS)


def backbone_weights(files: Files) -> list[str]:
    shards = [name for name in files if fnmatchcase(name, _SHARDS)]
    return [WEIGHTS] if WEIGHTS in files else shards


def read_folder(folder: Path, name: str) -> dict[str, np.ndarray]:
    try:
        paths = sorted(path for pattern in _PATTERNS for path in folder.glob(pattern))
        files = {path.relative_to(folder).as_posix(): np.fromfile(path, np.uint8) for path in paths}
    except OSError as error:
        raise MultilatError(f"Cannot read the encoder {name}: {error}.") from error
    if "config.json" not in files:
        raise MultilatError(
            f"The encoder {name} has no config.json. Give a model saved by transformers or "
            "sentence-transformers."
        )
    if not backbone_weights(files):
        raise MultilatError(
            f"The encoder {name} has no {WEIGHTS}. Other formats can run code, and are not "
            "loaded. Convert the weights to safetensors, or choose another encoder."
        )
    return files


def settings(files: Files, name: str) -> Any:
    """The contents of a JSON file, or no settings if it is absent."""
    return json.loads(files[name].tobytes()) if name in files else {}


def digest_of(files: Files) -> str:
    digest = hashlib.sha256()
    for name, content in sorted(files.items()):
        digest.update(f"{name} {content.nbytes}\n".encode())
        digest.update(content.data)
    return digest.hexdigest()


def download(name: str, revision: str | None) -> Path:
    """The model's folder in the hub's cache, named for its commit. A commit is fetched once."""
    hub = import_extra("huggingface_hub", "encoders")
    utilities = import_extra("huggingface_hub.utils", "encoders")
    try:
        with utilities.disable_progress_bars():
            return Path(hub.snapshot_download(name, revision=revision, allow_patterns=_PATTERNS))
    except Exception as error:  # the hub's and its HTTP client's errors share no other base
        raise MultilatError(
            f"The encoder {name!r} is not a folder, and cannot be had from Hugging Face "
            f"({first_sentence(error)}). Check the name and the connection, or give a local folder."
        ) from error


def downloaded(name: str, revision: str) -> Path | None:
    """The model's folder if the hub's cache has it. This never uses the network."""
    hub = import_extra("huggingface_hub", "encoders")
    try:
        folder = hub.snapshot_download(
            name, revision=revision, allow_patterns=_PATTERNS, local_files_only=True
        )
    except (OSError, ValueError):
        return None
    return Path(folder)


def first_sentence(error: Exception) -> str:
    return re.split(r"\.\s|\n", str(error).strip())[0].rstrip(".") or type(error).__name__

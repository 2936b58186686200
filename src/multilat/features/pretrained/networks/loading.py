"""Build a network from an encoder's files, using only code that transformers itself contains."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import safetensors.torch
import torch
import transformers

from multilat.errors import MultilatError, listing
from multilat.features.pretrained.files import (
    Files,
    backbone_weights,
    first_sentence,
    is_part,
    settings,
)
from multilat.features.pretrained.networks.base import Network
from multilat.features.pretrained.networks.confinement import confined
from multilat.features.pretrained.networks.image import ImageNetwork
from multilat.features.pretrained.networks.text import TextNetwork

_LOCAL: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}


def load_network(files: Files, name: str, modality: str, merges_patches: bool) -> Network:
    try:
        with TemporaryDirectory() as folder, confined(), torch.random.fork_rng(devices=[]):
            _unpack_settings(files, Path(folder))
            return _build(files, folder, modality, merges_patches).eval()
    except Exception as error:  # transformers raises every kind of error for files it cannot use
        raise MultilatError(
            f"Cannot use the encoder {name}: {first_sentence(error)}. Choose a text or image model "
            "that transformers can load without custom code."
        ) from error


def _unpack_settings(files: Files, folder: Path) -> None:
    """transformers sees only these, so nothing else in the source can steer it."""
    for name, content in files.items():
        if is_part(name) and Path(name).name == name and not name.endswith(".safetensors"):
            content.tofile(folder / name)


def _build(files: Files, folder: str, modality: str, merges_patches: bool) -> Network:
    described = settings(files, "config.json")
    if "AutoModel" in described.get("auto_map", {}):
        raise ValueError("it brings its own code, which is never run")
    if described.get("quantization_config"):
        raise ValueError("its weights are quantised")
    config = transformers.AutoConfig.from_pretrained(folder, **_LOCAL)
    backbone, has_pooler = _backbone(files, config, modality)
    if modality == "text":
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **_LOCAL)
        return TextNetwork(backbone, tokenizer, files)
    # The Pillow back end by name, so that installing torchvision changes no embedding.
    processor = transformers.AutoImageProcessor.from_pretrained(folder, backend="pil", **_LOCAL)
    return ImageNetwork(backbone, processor, has_pooler, merges_patches)


def _backbone(files: Files, config: Any, modality: str) -> tuple[Any, bool]:
    """The model without any head or decoder, and whether the files hold its pooler."""
    classes: Any = transformers.MODEL_FOR_TEXT_ENCODING_MAPPING
    if modality != "text" or type(config) not in classes:
        classes = transformers.MODEL_MAPPING
    weights: dict[str, torch.Tensor] = {}
    for name in backbone_weights(files):
        weights |= safetensors.torch.load(files[name].tobytes())
    model, loading = classes[type(config)].from_pretrained(
        None,
        config=config,
        state_dict=weights,
        dtype=torch.float32,
        output_loading_info=True,
        # Each of these three could otherwise fetch compiled kernels from the hub and run them.
        use_kernels=False,
        attn_implementation=None,
        experts_implementation=None,
    )
    missing = sorted(loading["missing_keys"])
    if needed := [key for key in missing if not key.startswith("pooler.")]:
        raise ValueError(f"its weights lack {listing(needed, 3)}")
    if missing:
        model.pooler = None  # or its random weights would be saved after training, and then used
    return model, not missing

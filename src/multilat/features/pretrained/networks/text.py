"""Texts to embeddings, following a sentence-transformers model's own settings where it has any."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import nn

from multilat.features.pretrained.files import WEIGHTS, Files, settings
from multilat.features.pretrained.networks.base import Batch, Network
from multilat.features.pretrained.networks.pooling import pool, pooling_modes

_BATCH_TOKENS = {"cpu": 1024, "cuda": 16_384}
_USUAL_MOST_TOKENS = 512  # for a model that states no limit
_MOST_CHARACTERS_PER_TOKEN = 100  # spares the tokenizer a whole book
_ACTIVATIONS = {"Identity": nn.Identity, "Tanh": nn.Tanh, "ReLU": nn.ReLU, "GELU": nn.GELU}


class TextNetwork(Network):
    def __init__(self, backbone: Any, tokenizer: Any, files: Files) -> None:
        super().__init__(backbone)
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise ValueError("it has no vocabulary")
        self._tokenizer = tokenizer
        reading = settings(files, "sentence_bert_config.json")
        self._most_tokens = reading.get("max_seq_length") or _most_tokens(backbone, tokenizer)
        self._lowers = reading.get("do_lower_case", False)
        prompting = settings(files, "config_sentence_transformers.json")
        self._prompt = prompting.get("prompts", {}).get(prompting.get("default_prompt_name"), "")

        pooling: dict[str, Any] = {}
        self.after_pooling = nn.ModuleDict()
        for module in settings(files, "modules.json"):
            kind, folder = module["type"].rpartition(".")[2], module["path"]
            if kind == "Pooling":
                pooling = settings(files, f"{folder}/config.json")
            elif kind == "Dense":
                self.after_pooling[folder] = _Dense(files, folder)
            elif kind == "Normalize":
                self.after_pooling[f"{module['idx']}_Normalize"] = _Normalize()
            elif kind != "Transformer":
                raise ValueError(f"it has a {kind} module, which is not supported")
        self._modes = pooling_modes(pooling)
        self._unpooled = 0 if pooling.get("include_prompt", True) else self._prompt_tokens()

    def forward(self, batch: Batch) -> torch.Tensor:
        config = self.backbone.config
        encoder = self.backbone.get_encoder() if config.is_encoder_decoder else self.backbone
        mask = batch["attention_mask"].clone()
        mask[:, : self._unpooled] = 0
        pooled = pool(encoder(**batch, return_dict=True).last_hidden_state, mask, self._modes)
        for step in self.after_pooling.values():
            pooled = step(pooled)
        return pooled

    def prepare(self, items: Sequence[str]) -> Batch:
        return self._padded(self._tokenise(items))

    def example(self) -> Batch:
        return self._padded([[self._padding] * length for length in (5, 4, 2)])

    def preparation(self) -> dict[str, Any]:
        tokenizer = getattr(self._tokenizer, "backend_tokenizer", None)
        return {
            "prompt": self._prompt,
            "lowers": self._lowers,
            "most_tokens": self._most_tokens,
            "padding": self._padding,
            "tokenizer": tokenizer and json.loads(tokenizer.to_str()),
        }

    def embed(self, items: Sequence[str]) -> np.ndarray:
        """Texts of like length go together, so that almost no work is spent on padding."""
        tokens = self._tokenise(items)
        order = np.argsort([-len(text) for text in tokens], kind="stable")
        groups, start = [], 0
        while start < len(order):
            count = max(_BATCH_TOKENS[self.device.type] // len(tokens[order[start]]), 1)
            groups.append([tokens[index] for index in order[start : start + count]])
            start += count
        return self._run(self._padded, groups)[np.argsort(order)]

    def saved_into(self, files: Files) -> dict[str, np.ndarray]:
        return super().saved_into(files) | {
            f"{folder}/{WEIGHTS}": np.frombuffer(safetensors.torch.save(step.state_dict()), "u1")
            for folder, step in self.after_pooling.items()
            if isinstance(step, _Dense)
        }

    def _tokenise(self, items: Sequence[str]) -> list[list[int]]:
        longest = self._most_tokens * _MOST_CHARACTERS_PER_TOKEN
        texts = [(self._prompt + text[:longest]).strip() for text in items]
        texts = [text.lower() for text in texts] if self._lowers else texts
        tokens = self._tokenizer(texts, truncation=True, max_length=self._most_tokens)["input_ids"]
        return [text or [self._padding] for text in tokens]

    def _prompt_tokens(self) -> int:
        """With any token that opens a text, but not one that closes it."""
        if not self._prompt:
            return 0
        (tokens,) = self._tokenise([""])
        return len(tokens) - (tokens[-1] in self._tokenizer.all_special_ids)

    @property
    def _padding(self) -> int:
        return self._tokenizer.pad_token_id or 0

    def _padded(self, tokens: list[list[int]]) -> Batch:
        lengths = np.array([len(text) for text in tokens])
        mask = np.arange(lengths.max()) < lengths[:, None]
        numbers = np.full(mask.shape, self._padding)
        numbers[mask] = np.concatenate(tokens)
        return {
            "input_ids": torch.asarray(numbers, device=self.device),
            "attention_mask": torch.asarray(mask, dtype=torch.long, device=self.device),
        }


class _Dense(nn.Module):
    def __init__(self, files: Files, folder: str) -> None:
        super().__init__()
        config = settings(files, f"{folder}/config.json")
        self.linear = nn.Linear(config["in_features"], config["out_features"], config["bias"])
        self.activation = _ACTIVATIONS[config["activation_function"].rpartition(".")[2]]()
        self.load_state_dict(safetensors.torch.load(files[f"{folder}/{WEIGHTS}"].tobytes()))

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return self.activation(self.linear(rows))


class _Normalize(nn.Module):
    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return nn.functional.normalize(rows, dim=1)


def _most_tokens(backbone: Any, tokenizer: Any) -> int:
    positions = getattr(backbone.config, "max_position_embeddings", None) or _USUAL_MOST_TOKENS
    # RoBERTa and its kin count positions from 2, which only their tokenizers allow for.
    return tokenizer.model_max_length if tokenizer.model_max_length <= positions else positions - 2

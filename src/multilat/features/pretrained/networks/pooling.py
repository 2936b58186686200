"""One vector for a text from the vectors of its tokens, in the ways of sentence-transformers."""

from typing import Any

import torch

# In the order in which the results are joined.
_FLAGS = {
    "cls": "pooling_mode_cls_token",
    "max": "pooling_mode_max_tokens",
    "mean": "pooling_mode_mean_tokens",
    "mean_sqrt_len_tokens": "pooling_mode_mean_sqrt_len_tokens",
    "weightedmean": "pooling_mode_weightedmean_tokens",
    "lasttoken": "pooling_mode_lasttoken",
}


def pooling_modes(config: dict[str, Any]) -> list[str]:
    """Older files have a flag for each mode, and newer ones name them. The default is the mean."""
    named = config.get("pooling_mode") or [mode for mode in _FLAGS if config.get(_FLAGS[mode])]
    modes = [named] if isinstance(named, str) else named or ["mean"]
    if unknown := set(modes) - _FLAGS.keys():
        raise ValueError(f"its pooling {unknown.pop()!r} is not supported")
    return modes


def pool(states: torch.Tensor, mask: torch.Tensor, modes: list[str]) -> torch.Tensor:
    """Shapes: states (texts, tokens, width); mask (texts, tokens), 1 for the tokens that count."""
    return torch.cat([_pooled(states, mask[..., None], mode) for mode in modes], dim=1)


def _pooled(states: torch.Tensor, mask: torch.Tensor, mode: str) -> torch.Tensor:
    places = mask * torch.arange(1, mask.shape[1] + 1, device=mask.device)[:, None]
    if mode == "cls":
        return states[:, 0]
    if mode == "lasttoken":
        last = places.argmax(dim=1, keepdim=True).expand(-1, -1, states.shape[2])
        return states.gather(1, last)[:, 0]
    if mode == "max":
        return states.masked_fill(mask == 0, -1e4).amax(dim=1)
    weights = places if mode == "weightedmean" else mask
    total = weights.sum(dim=1).clamp(min=1)
    return (states * weights).sum(dim=1) / (total.sqrt() if mode.endswith("len_tokens") else total)

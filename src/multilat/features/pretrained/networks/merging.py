"""Run DINOv2 on fewer and fewer patches, by merging those that have come to mean the same.

The idea is that of "Token Merging" (Bolya et al., 2023). Merging in the early layers costs far
more accuracy than in the later ones, and only the class token is wanted in the end.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch.nn import functional

# The share of the patches that is left after each layer's attention.
_SHARES = (1, 1, 1, 1, 1, 0.6, 0.45, 0.36, 0.3, 0.25, 0.25, 0)


def embed_merging(
    model: Any, pixels: torch.Tensor, shares: Sequence[float] = _SHARES
) -> torch.Tensor:
    """The class token's final state."""
    states = model.embeddings(pixels)
    sizes, patches = torch.ones_like(states[..., :1]), int(states.shape[1]) - 1
    for layer, share in zip(model.encoder.layer, shares, strict=True):
        attended, heed = _attend(layer.attention, layer.norm1(states), sizes)
        states = states + layer.layer_scale1(attended)
        if share == 0:
            states = states[:, :1]
        elif (kept := 1 + round(share * patches)) < states.shape[1]:
            groups = group(layer.norm2(states).detach(), sizes * heed.sqrt(), kept).to(sizes.dtype)
            states, sizes = groups @ (states * sizes), groups @ sizes
            states = states / sizes
        states = states + layer.layer_scale2(layer.mlp(layer.norm2(states)))
    return model.layernorm(states[:, 0])


def group(looks: torch.Tensor, worth: torch.Tensor, kept: int) -> torch.Tensor:
    """Keep the tokens that would be missed most, and put each other one with its likest.

    The first token stays first, and alone. Shapes: looks (images, tokens, width); worth
    (images, tokens, 1); the result, of 0 and 1, (images, kept, tokens).
    """
    looks = functional.normalize(looks, dim=2)
    likeness = looks @ looks.mT
    likeness[:, 0] = likeness[:, :, 0] = -2
    # Only a worthier token may stand in for a token, or twins would each give way to the other.
    rank = worth.argsort(dim=1, stable=True).argsort(dim=1)
    loss = (1 - likeness.masked_fill(rank.mT <= rank, -2).amax(dim=2, keepdim=True)) * worth
    loss[:, 0] = torch.inf
    staying = loss.topk(kept, dim=1).indices
    # take_along_dim would fix the number of images in an export.
    to_staying = likeness.gather(1, staying.expand(-1, -1, looks.shape[1])).scatter_(
        2, staying, 2.0
    )
    return torch.zeros_like(to_staying).scatter_(1, to_staying.argmax(dim=1, keepdim=True), 1.0)


def _attend(
    attention: Any, states: torch.Tensor, sizes: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Attention in which a token counts for all its patches, and the class token's heed of each."""
    queries, keys, values = (
        project(states).unflatten(2, (-1, attention.head_dim)).transpose(1, 2)
        for project in (attention.q_proj, attention.k_proj, attention.v_proj)
    )
    bias = sizes.log().mT[:, None].to(queries.dtype)
    mixed = functional.scaled_dot_product_attention(queries, keys, values, bias)
    heed = (keys @ queries[:, :, :1].mT * attention.scaling).softmax(dim=2).mean(dim=1)
    return attention.o_proj(mixed.transpose(1, 2).flatten(2)), heed.detach()

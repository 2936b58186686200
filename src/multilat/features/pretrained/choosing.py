"""Decide which columns are embedded, and by what, and which are read as pixels."""

import os
from collections.abc import Mapping

from multilat.errors import MultilatError
from multilat.features.pretrained.embedding import Embedding
from multilat.features.pretrained.pinning import DEFAULT_FOR_IMAGES, Pretrained
from multilat.features.pretrained.pixels import Pixels

EncoderName = str | os.PathLike[str]


def choose_readings(
    texts: Mapping[str, list[str]],
    images: Mapping[str, list[str]],
    encoder: EncoderName | None,
    device: str,
) -> tuple[dict[str, Pixels], dict[str, Embedding]]:
    """`encoder` takes every column of its own kind. Other images get pixels or the default."""
    pixels: dict[str, Pixels] = {}
    embeddings: dict[str, Embedding] = {}
    if encoder is not None:
        pretrained = Pretrained.pin(encoder) if texts or images else None
        columns = texts if pretrained and pretrained.modality == "text" else images
        if pretrained is None or not columns:
            kind = pretrained.modality if pretrained else "text or image"
            raise MultilatError(
                f"The encoder {encoder} has nothing to embed: no column has the kind {kind}. "
                "Set a column's kind, or leave the encoder out."
            )
        for name, items in columns.items():
            embeddings[name] = Embedding.fit(pretrained, items[0], device)
    for name, paths in images.items():
        if name in embeddings:
            continue
        if small := Pixels.fit(paths):
            pixels[name] = small
        else:
            embeddings[name] = Embedding.fit(Pretrained.pin(DEFAULT_FOR_IMAGES), paths[0], device)
    return pixels, embeddings

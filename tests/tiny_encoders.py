"""Encoders with random weights, small enough to build in a test, and things for them to embed."""

import json

import numpy as np
import pytest
from PIL import Image

TOPICS = {
    "farm": ["cow", "hen", "barn", "wheat", "plough"],
    "sea": ["ship", "wave", "fish", "port", "sail"],
    "sky": ["cloud", "star", "moon", "wind", "rain"],
}
COLOURS = {"red": (200, 40, 40), "green": (40, 200, 40), "blue": (40, 40, 200)}
_SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}


def text_encoder(folder, seed=0, pooling=None, most_tokens=None):
    """A BERT. With `pooling`, it is laid out as sentence-transformers would save it."""
    transformers = _seeded_transformers(seed)
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "and"]
    words += [word for topic in TOPICS.values() for word in topic]
    config = transformers.BertConfig(
        vocab_size=len(words), intermediate_size=32, max_position_embeddings=40, **_SIZES
    )
    transformers.BertModel(config).save_pretrained(folder)
    vocabulary = {word: number for number, word in enumerate(words)}
    transformers.BertTokenizer(vocab=vocabulary, model_max_length=40).save_pretrained(folder)
    if pooling:
        add_module(folder, "Transformer")
        add_module(folder, "Pooling", pooling)
    if most_tokens:
        change_settings(folder / "sentence_bert_config.json", max_seq_length=most_tokens)
    return folder


def image_encoder(folder, kind="dinov2", seed=0):
    transformers = _seeded_transformers(seed)
    patches = {"image_size": 32, "patch_size": 8, **_SIZES}
    if kind == "dinov2":
        model = transformers.Dinov2Model(transformers.Dinov2Config(**patches))
    elif kind == "vit":  # a classifier, whose files have a head but no pooler
        config = transformers.ViTConfig(intermediate_size=32, **patches)
        model = transformers.ViTForImageClassification(config)
    elif kind == "mae":  # hides patches at random
        model = transformers.ViTMAEModel(transformers.ViTMAEConfig(intermediate_size=32, **patches))
    elif kind == "clip":
        small = {"intermediate_size": 32, **_SIZES}
        words = {"vocab_size": 9, "bos_token_id": 0, "eos_token_id": 1, **small}
        config = transformers.CLIPConfig(
            vision_config=small | patches, text_config=words, projection_dim=12
        )
        model = transformers.CLIPModel(config)
    else:
        config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1])
        model = transformers.ResNetModel(config)
    model.save_pretrained(folder)
    transformers.BitImageProcessorPil(
        size={"shortest_edge": 36}, crop_size={"height": 32, "width": 32}
    ).save_pretrained(folder)
    return folder


def add_module(folder, kind, config=None):
    """Append a sentence-transformers module, and return its folder."""
    listed = folder / "modules.json"
    modules = json.loads(listed.read_text()) if listed.exists() else []
    path = f"{len(modules)}_{kind}" if modules else ""
    module = {"idx": len(modules), "path": path, "type": f"sentence_transformers.models.{kind}"}
    listed.write_text(json.dumps([*modules, module]))
    if config:
        change_settings(folder / path / "config.json", **config)
    return folder / path


def change_settings(path, **changes):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | changes))


def topic_texts(count, seed=0):
    """Texts of many lengths, and the topic of each."""
    random = np.random.default_rng(seed)
    topics = [list(TOPICS)[index % len(TOPICS)] for index in range(count)]
    words = (random.choice([*TOPICS[topic], "the"], random.integers(5, 25)) for topic in topics)
    return [" ".join(text) for text in words], topics


def colour_images(folder, count, size=None, seed=0):
    """Noisy pictures in a folder for each colour: their paths and colours. Sizes vary if None."""
    random = np.random.default_rng(seed)
    paths, colours = [], [list(COLOURS)[index % len(COLOURS)] for index in range(count)]
    for index, colour in enumerate(colours):
        shape = (*(size or random.integers(40, 70, 2)), 3)
        pixels = COLOURS[colour] + random.integers(-40, 40, shape)
        (folder / colour).mkdir(parents=True, exist_ok=True)
        paths.append(str(folder / colour / f"{index}.png"))
        Image.fromarray(pixels.astype(np.uint8)).save(paths[-1])
    return paths, colours


def _seeded_transformers(seed):
    pytest.importorskip("torch").manual_seed(seed)
    return pytest.importorskip("transformers")

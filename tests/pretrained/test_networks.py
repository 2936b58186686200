"""Embeddings against plain transformers, one item at a time."""

import shutil

import numpy as np
import pytest
from PIL import Image

from multilat.errors import MultilatError
from multilat.features.pretrained import embedding
from multilat.features.pretrained.embedding import embed
from multilat.features.pretrained.pinning import Pretrained
from tests import tiny_encoders as tiny

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
safetensors = pytest.importorskip("safetensors.torch")
merging = pytest.importorskip("multilat.features.pretrained.networks.merging")

TEXTS = [*tiny.topic_texts(90)[0], "", "cow " * 500]
POOLINGS = {
    "mean_tokens": lambda states: states.mean(0),
    "cls_token": lambda states: states[0],
    "max_tokens": lambda states: states.max(0),
    "lasttoken": lambda states: states[-1],
    "weightedmean_tokens": lambda states: np.arange(1, len(states) + 1) @ states,
}


def token_states(folder, texts, most_tokens=40):
    model = transformers.AutoModel.from_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    options = {"truncation": True, "max_length": most_tokens, "return_tensors": "pt"}
    return [model(**tokenizer(text, **options))[0][0].detach().numpy() for text in texts]


def assert_embeds(folder, items, expected):
    expected = np.array(expected) / np.linalg.norm(expected, axis=1, keepdims=True)
    np.testing.assert_allclose(embed(Pretrained.pin(folder), items), expected, atol=1e-5)


def test_batching_by_length_changes_no_embedding(text_encoder):
    threads = torch.get_num_threads()
    expected = [states.mean(0) for states in token_states(text_encoder, TEXTS)]
    assert_embeds(text_encoder, TEXTS, expected)
    assert torch.get_num_threads() == threads


@pytest.mark.parametrize("mode", POOLINGS)
def test_the_models_own_pooling_and_length_are_followed(tmp_path, mode):
    folder = tiny.text_encoder(
        tmp_path / "e", pooling={f"pooling_mode_{mode}": True}, most_tokens=16
    )
    expected = list(map(POOLINGS[mode], token_states(folder, TEXTS[-9:], 16)))
    assert_embeds(folder, TEXTS[-9:], expected)


def test_a_default_prompt_is_read_but_need_not_be_pooled(tmp_path):
    pooling = {"pooling_mode": "mean", "include_prompt": False}
    folder = tiny.text_encoder(tmp_path / "e", pooling=pooling)
    prompting = {"prompts": {"usual": "the and "}, "default_prompt_name": "usual"}
    tiny.change_settings(folder / "config_sentence_transformers.json", **prompting)
    (states,) = token_states(folder, ["the and cow hen"])
    assert_embeds(folder, ["cow hen"], [states[3:].mean(0)])


def with_dense_layer(folder):
    tiny.text_encoder(folder, pooling={"pooling_mode": "cls"})
    config = {"in_features": 16, "out_features": 5, "bias": False}
    dense = tiny.add_module(folder, "Dense", config | {"activation_function": "torch.nn.Tanh"})
    tiny.add_module(folder, "Normalize")
    weight = torch.randn(5, 16) / 4
    safetensors.save_file({"linear.weight": weight}, dense / "model.safetensors")
    return weight.numpy()


def test_a_dense_layer_follows_the_pooling(tmp_path):
    weight = with_dense_layer(tmp_path / "e")
    expected = [np.tanh(weight @ states[0]) for states in token_states(tmp_path / "e", TEXTS[:3])]
    assert_embeds(tmp_path / "e", TEXTS[:3], expected)


@pytest.mark.parametrize("kind", ["dinov2", "vit", "resnet", "clip"])
def test_images_are_prepared_and_pooled_as_the_model_expects(tmp_path, kind):
    folder, paths = tiny.image_encoder(tmp_path / "e", kind), tiny.colour_images(tmp_path, 5)[0]
    model = transformers.AutoModel.from_pretrained(folder)
    processor = transformers.AutoImageProcessor.from_pretrained(folder, backend="pil")
    batch = processor([Image.open(path) for path in paths], return_tensors="pt")
    output = model.get_image_features(**batch) if kind == "clip" else model(**batch)
    expected = output.last_hidden_state[:, 0] if kind == "vit" else output.pooler_output
    assert_embeds(folder, paths, expected.flatten(1).detach().numpy())


def test_a_thin_strip_is_not_enlarged_without_bound(tmp_path, image_encoder):
    Image.new("RGB", (900_000, 1), "red").save(tmp_path / "strip.png")
    Image.new("RGB", (50, 50), "red").save(tmp_path / "square.png")
    paths = [str(tmp_path / name) for name in ("strip.png", "square.png")]
    np.testing.assert_allclose(*embed(Pretrained.pin(image_encoder), paths), atol=1e-5)


def test_merging_equal_patches_changes_nothing(image_encoder):
    model = transformers.AutoModel.from_pretrained(image_encoder).requires_grad_(False)
    for weights in model.parameters():
        weights.normal_(std=0.5)
    model.embeddings.position_embeddings.zero_()
    patches = torch.randn(2, 3, 3, 8, 8)[:, :, torch.tensor([0] * 11 + [1] * 4 + [2])]
    pixels = patches.reshape(2, 3, 4, 4, 8, 8).transpose(3, 4).reshape(2, 3, 32, 32)
    exact = model(pixels).pooler_output
    for shares in [(1, 1), (0.25, 0), (3 / 16, 0)]:
        torch.testing.assert_close(
            merging.embed_merging(model, pixels, shares), exact, atol=1e-4, rtol=0
        )
    assert not torch.allclose(merging.embed_merging(model, pixels, (1 / 16, 0)), exact, atol=1e-3)


@pytest.mark.parametrize("kind", ["text", "vit"])
def test_a_trained_network_is_kept_whole_and_apart_from_its_source(tmp_path, kind):
    folder = tmp_path / "e"
    with_dense_layer(folder) if kind == "text" else tiny.image_encoder(folder, kind)
    items = TEXTS[:4] if kind == "text" else tiny.colour_images(tmp_path, 4)[0]
    source = Pretrained.pin(folder)
    before, network = embed(source, items), source.network()
    network(network.prepare(items))[:, 0].sum().backward()
    torch.optim.SGD(network.parameters(), 0.05).step()
    trained, expected = source.with_weights_of(network), network.embed(items)
    shutil.rmtree(folder)
    after = embed(trained, items)
    np.testing.assert_allclose(
        after, expected / np.linalg.norm(expected, axis=1)[:, None], atol=1e-5
    )
    assert np.abs(after - before).max() > 0.01


def test_the_cache_follows_content_and_weights_not_names(tmp_path, image_encoder, forget):
    paths, _ = tiny.colour_images(tmp_path, 2)
    pinned = Pretrained.pin(image_encoder)
    first = embed(pinned, paths)
    shutil.copy(paths[1], paths[0])
    tiny.image_encoder(image_encoder, seed=1)
    assert np.abs(embed(Pretrained.pin(image_encoder), paths) - first[1]).max() > 0.01
    embedding._loaded.clear()
    assert np.array_equal(embed(pinned, paths), first[[1, 1]])  # with no network to be had
    forget()
    with pytest.raises(MultilatError, match="has changed since"):
        embed(pinned, paths)

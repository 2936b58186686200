"""Pretrained encoders against plain transformers: python -m benchmarks.encoders [PART...]

The accuracy parts go through the embedding cache, so only their first run is slow.
"""

import numpy as np
import torch
from PIL import Image
from sklearn.metrics import f1_score
from transformers import AutoImageProcessor, AutoModel, AutoTokenizer

from benchmarks.datasets import Task, public
from benchmarks.harness import Targets, chosen, data_dir, timed
from benchmarks.runs import answers, measure
from multilat import AutoClassifier, read_dataset
from multilat.features.pretrained.embedding import embed
from multilat.features.pretrained.pinning import DEFAULT_FOR_IMAGES, Pretrained
from multilat.labels.forms import encode_labels
from multilat.linalg.arrays import densify
from multilat.linalg.products import unit_rows

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
PLAIN_BATCH = 32
TIMED_TEXTS, TIMED_IMAGES = 256, 64


def scenes():
    """Every fourth row is a test row."""
    data = read_dataset(data_dir() / "miml-scenes" / "labels.csv", labels="desert:trees")
    paths, Y = data.X.to_series().to_numpy(), densify(encode_labels(data.y)[1]).astype(np.int8)
    is_test = np.arange(len(Y)) % 4 == 0
    return Task(paths[~is_test].tolist(), Y[~is_test], paths[is_test].tolist(), Y[is_test])


def plain_texts():
    """The loop of the model's card, at the model's own limit of 256 tokens."""
    tokenizer = AutoTokenizer.from_pretrained(MINILM)
    model = AutoModel.from_pretrained(MINILM, use_kernels=False)

    def embed_batch(texts):
        batch = tokenizer(texts, padding=True, truncation=True, max_length=256, return_tensors="pt")
        return (model(**batch).last_hidden_state * batch["attention_mask"][..., None]).sum(dim=1)

    return looped(embed_batch)


def plain_images():
    processor = AutoImageProcessor.from_pretrained(DEFAULT_FOR_IMAGES)
    model = AutoModel.from_pretrained(DEFAULT_FOR_IMAGES, use_kernels=False)

    def embed_batch(paths):
        pictures = [Image.open(path).convert("RGB") for path in paths]
        return model(**processor(pictures, return_tensors="pt")).pooler_output

    return looped(embed_batch)


def looped(embed_batch):
    @torch.inference_mode()
    def loop(items):
        starts = range(0, len(items), PLAIN_BATCH)
        batches = [embed_batch(items[start : start + PLAIN_BATCH]) for start in starts]
        return unit_rows(torch.cat(batches).numpy())

    return loop


def speed(targets):
    """Loading is left out on both sides, and the cache plays no part."""
    for name, plain, items, count in (
        (MINILM, plain_texts(), public("reuters21578").X, TIMED_TEXTS),
        (DEFAULT_FOR_IMAGES, plain_images(), scenes().X, TIMED_IMAGES),
    ):
        items, network = items[:: len(items) // count][:count], Pretrained.pin(name).network()
        plain(items[:2])
        network.embed(items[:2])
        expected, plain_seconds = timed(lambda plain=plain, items=items: plain(items))
        found, seconds = timed(lambda network=network, items=items: network.embed(items))
        cosines = np.sum(unit_rows(found) * expected, axis=1)
        targets.figure(f"{name}: embedded a second", count / seconds)
        targets.figure(f"{name}: mean cosine to the plain loop's", cosines.mean())
        targets.figure(f"{name}: least cosine", cosines.min())
        targets.at_least(f"{name}: speed-up", plain_seconds / seconds, 1.5)


def reuters(targets):
    task = public("reuters21578")
    model = AutoClassifier(encoder=MINILM)
    micro = measure(task, *answers(model, task))["micro_f1"]
    for_macro = model.set_params(threshold="macro_f1").predict(task.X_test)
    macro = f1_score(task.Y_test, for_macro, average="macro", zero_division=0)
    targets.at_least("reuters21578 with MiniLM: micro_f1", micro, 0.900)
    targets.at_least("reuters21578 with MiniLM: macro_f1", macro, 0.628)


def miml_scenes(targets):
    task = scenes()
    metrics = measure(task, *answers(AutoClassifier(), task))
    targets.figure("miml-scenes: micro_f1", metrics["micro_f1"])
    targets.at_least("miml-scenes: mean_ap", metrics["mean_ap"], 0.970)


def merging(targets):
    """What merging patches costs: the same model on our embeddings and on the plain loop's."""
    whole, pretrained = scenes(), Pretrained.pin(DEFAULT_FOR_IMAGES)
    task = Task(whole.X[::4], whole.Y[::4], whole.X_test[::2], whole.Y_test[::2])
    found = {}
    for name, run in (
        ("merged", lambda paths: embed(pretrained, paths)),
        ("plain", plain_images()),
    ):
        embedded = Task(run(task.X), task.Y, run(task.X_test), task.Y_test)
        metrics = measure(embedded, *answers(AutoClassifier(), embedded))
        found[name] = metrics["mean_ap"]
        targets.figure(f"a part of miml-scenes, {name}: mean_ap", found[name])
    loss = found["plain"] - found["merged"]
    targets.at_most("miml-scenes: mean_ap lost by merging", loss, 0.003)


PARTS = {"speed": speed, "reuters21578": reuters, "miml-scenes": miml_scenes, "merging": merging}


def main():
    targets = Targets()
    for name in chosen(PARTS):
        PARTS[name](targets)
    targets.finish()


if __name__ == "__main__":
    main()

"""What each page takes for granted: files in the current folder, and Python names."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.model_selection import cross_val_score

import multilat
from multilat import AutoClassifier, read_dataset
from tests.docs import stand_ins
from tests.docs.reader import Reader


def _fit(arguments):
    Reader({}).run("sh", f"multilat fit {arguments}")


def usual():
    """News, a model of it, and the names that the reference pages use without importing."""
    stand_ins.news_files()
    _fit("train.csv --labels topics -o news.multilat")
    train, test = (read_dataset(name, labels="topics") for name in ("train.csv", "test.csv"))
    model = multilat.load("news.multilat")
    names = {name: getattr(multilat, name) for name in multilat.__all__ if name[0].isupper()}
    names |= {"multilat": multilat, "model": model, "teacher": model, "dataset": test}
    names |= {"X": train.X, "y": train.y, "X_train": train.X, "y_train": train.y}
    return names | {"X_test": test.X, "y_test": test.y, "X_new": test.X, "more_rows": test.X}


def _with_numbers():
    X, y = stand_ins.numbers(120, seed=0)
    return usual() | {"X": X, "y": y, "model": AutoClassifier().fit(X, y)}


def _choosing():
    names = _advise()
    _fit("train.csv -o model.multilat")
    return names


def _advise():
    stand_ins.text_encoder()  # or the advisor would try the real one, where it has been downloaded
    return usual()


def _data():
    stand_ins.events()
    return usual()


def _decisions():
    stand_ins.cards()
    _fit("cards.csv -o cards.multilat")
    return usual()


def _distill():
    names = usual()
    _fit("train.csv --method neural -o net.multilat")
    return names | {"model": multilat.load("net.multilat")}


def _encoders():
    stand_ins.text_encoder()
    stand_ins.image_encoder()
    paths, colours = stand_ins.photos()
    names = usual()
    return names | {"paths": paths, "y": colours, "texts": names["X"]["text"].to_list()[:24]}


def _evaluation():
    names = _with_numbers()
    X, y, model = names["X"], names["y"], names["model"]
    block = sparse.csr_array(y), sparse.csr_array(model.predict(X)), model.predict_proba(X)
    names |= {"blocks": [block], "names": model.classes_, "cross_val_score": cross_val_score}
    return names | {"groups": np.arange(len(X)) // 4, "dates": np.arange(len(X))}


def _export():
    rows, labels = stand_ins.numbers(60, seed=0)
    multilat.export(AutoClassifier().fit(rows, labels), "yeast.onnx")
    return usual() | {"rows": rows}


def _neural():
    import torch

    stand_ins.text_encoder()
    stand_ins.mnist()
    X, y = (torch.tensor(part, dtype=torch.float32) for part in stand_ins.numbers(120, seed=0))
    own = {"Net": lambda: torch.nn.Linear(6, 3), "dataset": torch.utils.data.TensorDataset(X, y)}
    return usual() | own


def _scale():
    stand_ins.events()
    X, y = stand_ins.numbers(120, seed=0)
    features = list("uvwxyz")
    table = pytest.importorskip("pandas").DataFrame(X, columns=features).assign(tags=y[:, 0])
    frame = pytest.importorskip("dask.dataframe").from_pandas(table, npartitions=2)
    return usual() | {"frame": frame, "features": features}


def _serve():
    from fastapi import FastAPI

    stand_ins.photos(size=(8, 8))
    _fit("photos/ -o photos.multilat")
    _fit("photos.csv -o products.multilat")
    return usual() | {"app": FastAPI()}


def _only(*makers):
    """A tutorial gets the files that it asks for, and no names."""

    def make():
        for maker in makers:
            maker()
        return {}

    return make


def _mulan_sets():
    for name in ("emotions", "yeast"):
        stand_ins.mulan_set(name)


_EXPORT = ("onnx", "onnxruntime")
_ENCODERS = ("torch", "transformers")
_SERVE = ("fastapi", "uvicorn")

# For each page, what makes them, and the modules that it needs. Any other page gets `usual`.
_GIVENS = {
    "README.md": (_only(stand_ins.news_files), "jinja2", *_EXPORT),
    "docs/advise.md": (_advise, *_ENCODERS),
    "docs/choosing.md": (_choosing, *_ENCODERS),
    "docs/data.md": (_data,),
    "docs/decisions.md": (_decisions,),
    "docs/distill.md": (_distill, "torch", "torchao", *_EXPORT),
    "docs/encoders.md": (_encoders, *_ENCODERS),
    "docs/evaluation.md": (_evaluation,),
    "docs/export.md": (_export, "torch", *_EXPORT),
    "docs/methods.md": (_with_numbers,),
    "docs/neural.md": (_neural, *_ENCODERS),
    "docs/report.md": (usual, "jinja2"),
    "docs/scale.md": (_scale,),
    "docs/serve.md": (_serve, *_SERVE),
    "docs/tutorials/ml-mlm.md": (_only(_mulan_sets),),
    "docs/tutorials/mnist.md": (_only(stand_ins.mnist), "torch", *_EXPORT),
    "docs/tutorials/news.md": (_only(stand_ins.news_files), "jinja2", *_SERVE),
    "docs/tutorials/photos.md": (
        _only(stand_ins.scenes, stand_ins.image_encoder),
        "jinja2",
        *_ENCODERS,
    ),
    "docs/tutorials/spreadsheet.md": (_only(stand_ins.customers), *_EXPORT),
}


def prepare(page):
    make, *modules = _GIVENS.get(page, (usual,))
    for module in modules:
        pytest.importorskip(module)
    return make()

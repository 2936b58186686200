"""Models of every kind, as earlier versions saved them, and with parts that do not fit together."""

import json
import re

import pytest
from numpy.testing import assert_allclose
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from multilat import MultilatError, load
from multilat.models import file
from multilat.models.estimate import has_estimate
from tests.models.saved_models import FOLDER, KINDS, answers

ODD = "odd.multilat"


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def contents(name, version=file.FORMAT_VERSION):
    path = FOLDER / f"{name}-{version}.multilat"
    with safe_open(path, "numpy") as opened:
        return load_file(path), opened.metadata(), json.loads(path.with_suffix(".json").read_text())


def save_with_a_right_checksum(arrays, metadata):
    arrays = {name: array.copy() for name, array in arrays.items()}
    save_file(arrays, ODD, metadata | {"checksum": file._checksum(metadata, arrays)})


def check(model, expected):
    found = answers(model, expected["rows"])
    assert_allclose(found["probabilities"], expected["probabilities"], atol=1e-5)
    assert found["labels"] == expected["labels"]
    if has_estimate(model.model_):
        assert model.estimate().rows == len(model.held_out_.rows)


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("version", range(1, file.FORMAT_VERSION + 1))
def test_models_saved_by_earlier_versions_predict_as_they_did(name, version):
    check(load(FOLDER / f"{name}-{version}.multilat"), contents(name, version)[2])


@pytest.mark.parametrize("name", ["auto-exact", "br-mlm", "neural", "classes", "sparse"])
def test_an_array_of_the_wrong_size_is_refused_or_does_no_harm(name):
    arrays, metadata, expected = contents(name)
    refused = 0
    for key, array in arrays.items():
        for cut in (array[:-1], array[..., :1]):  # the second would broadcast
            save_with_a_right_checksum(arrays | {key: cut}, metadata)
            try:
                model = load(ODD)
            except MultilatError:
                refused += 1
            else:
                check(model, expected)
    assert refused > len(arrays) / 2


@pytest.mark.parametrize(
    ("name", "before"),
    [
        ("sparse", r'"shape":\[\d+,'),
        ("sparse", '"Encoder","width":'),
        ("pixels", '"lines":'),
        ("classes", '"fewest":'),
    ],
)
def test_an_absurd_size_is_refused_before_memory_is_taken(name, before):
    arrays, metadata, _ = contents(name)
    predictor = re.sub(rf"({before})\d+", r"\g<1>10000000000000", metadata["predictor"], count=1)
    save_with_a_right_checksum(arrays, metadata | {"predictor": predictor})
    with pytest.raises(MultilatError, match="is damaged"):
        load(ODD)


def test_a_file_larger_than_memory_is_not_read(monkeypatch):
    monkeypatch.setattr(file, "total_memory", lambda: 1000)
    with pytest.raises(MultilatError, match="open it on a larger machine"):
        load(FOLDER / "classes-1.multilat")

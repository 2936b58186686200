"""scikit-learn's real client, answered from memory in place of the network."""

import hashlib
import io
import json
from urllib.error import HTTPError

import pytest

from multilat.data.reading import read_dataset
from multilat.errors import MultilatError

HEAD = b"""@relation r
@attribute n numeric
@attribute a {FALSE,TRUE}
@attribute b {FALSE,TRUE}
@data
"""
ROWS = {
    "ARFF": b"1.5,TRUE,FALSE\n0,TRUE,TRUE\n",
    "Sparse_ARFF": b"{0 1.5,1 TRUE}\n{1 TRUE,2 TRUE}\n",
}


class Response(io.BytesIO):
    def info(self):
        return {}


def attribute(index, name, is_target):
    return {
        "index": str(index),
        "name": name,
        "data_type": "nominal" if is_target else "numeric",
        "is_target": str(is_target).lower(),
        "is_ignore": "false",
        "is_row_identifier": "false",
        "number_of_missing_values": "0",
    }


@pytest.fixture(params=ROWS)
def service(request, monkeypatch, tmp_path):
    arff = HEAD + ROWS[request.param]
    description = {"id": "7", "name": "toy", "version": "1", "status": "active", "description": ""}
    description |= {"format": request.param, "url": "http://127.0.0.1:9/toy.arff"}
    description["md5_checksum"] = hashlib.md5(arff).hexdigest()
    features = [attribute(index, name, name != "n") for index, name in enumerate("nab")]
    qualities = [{"name": "NumberOfInstances", "value": "2"}]
    pages = {
        "data_name/toy/": {"data": {"dataset": [{"did": 7, "name": "toy", "version": 1}]}},
        "data/7": {"data_set_description": description},
        "features/7": {"data_features": {"feature": features}},
        "qualities/7": {"data_qualities": {"quality": qualities}},
    }
    answers = {key: json.dumps(page).encode() for key, page in pages.items()} | {"toy.arff": arff}

    def urlopen(request):
        for key, answer in answers.items():
            if key in request.full_url:
                return Response(answer)
        raise HTTPError(request.full_url, 412, "No results", {}, io.BytesIO())

    monkeypatch.setattr("sklearn.datasets._openml.urlopen", urlopen)
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path))


@pytest.mark.parametrize("name", ["toy", "7"])
def test_by_name_or_number(service, name):
    data = read_dataset(f"openml:{name}")
    assert (data.X[0, 0], data.feature_names) == (1.5, ["n"])
    assert data.y.to_dict(as_series=False) == {"a": [1, 1], "b": [0, 1]}


def test_unknown_name(service):
    with pytest.raises(MultilatError, match=r"openml:nothing.*Check the name"):
        read_dataset("openml:nothing")

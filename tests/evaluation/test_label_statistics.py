import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

from benchmarks.folds import label_matrix, random_labels
from multilat import MultilatError
from multilat.evaluation.label_statistics import describe_labels


def test_a_small_example():
    matrix = sparse.csr_array([[0, 1, 1, 0]] * 2 + [[1, 0, 1, 0], [0, 0, 0, 0], [0, 0, 1, 0]])
    assert describe_labels(matrix, np.array(list("abcd"))) == {
        "rows": 5,
        "labels": 4,
        "cardinality": 1.4,
        "density": 0.35,
        "distinct_label_sets": 4,
        "label_sets_seen_once": 3,
        "rows_without_labels": 1,
        "mean_imbalance": 7 / 3,
        "max_imbalance": 4,
        "per_label": [
            {"label": "c", "count": 4, "share": 0.8, "imbalance": 1},
            {"label": "b", "count": 2, "share": 0.4, "imbalance": 2},
            {"label": "a", "count": 1, "share": 0.2, "imbalance": 4},
            {"label": "d", "count": 0, "share": 0, "imbalance": None},
        ],
        "pairs": [{"labels": ["b", "c"], "count": 2, "correlation": pytest.approx(6**-0.5)}],
    }


@given(arrays(bool, st.tuples(st.integers(1, 20), st.integers(0, 5))))
def test_any_matrix_gives_json_and_the_right_number_of_label_sets(matrix):
    figures = describe_labels(sparse.csr_array(matrix), np.arange(matrix.shape[1]))
    json.dumps(figures, allow_nan=False)
    assert figures["distinct_label_sets"] == len(set(map(tuple, matrix)))


def test_the_pairs_are_the_most_correlated():
    matrix = random_labels(1000, labels=20)
    correlations = np.corrcoef(matrix.toarray().T)[np.triu_indices(20, 1)]
    pairs = describe_labels(matrix, range(20), pairs=3)["pairs"]
    assert [pair["correlation"] for pair in pairs] == pytest.approx(-np.sort(-correlations)[:3])


def test_real_data_agrees_with_dense_counting(data_dir):
    matrix = label_matrix(data_dir / "enron")
    figures = describe_labels(matrix, range(53))
    assert figures["distinct_label_sets"] == len(np.unique(matrix.toarray(), axis=0))


def test_bad_input_is_explained():
    with pytest.raises(MultilatError, match="no rows"):
        describe_labels(sparse.csr_array((0, 2)), ["a", "b"])
    with pytest.raises(MultilatError, match="2 label names"):
        describe_labels(sparse.csr_array((3, 2)), ["a"])

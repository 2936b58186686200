import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from sklearn.model_selection import KFold

from benchmarks.folds import fold_rows, imbalance, label_matrix, random_labels
from multilat import MultilabelStratifiedKFold
from multilat.evaluation.stratification import stratify

part_sizes = st.lists(st.integers(1, 12), min_size=2, max_size=5)


def one_hot(classes):
    return sparse.csr_array(classes[:, None] == np.unique(classes))


@given(part_sizes, st.integers(0, 5), st.data())
def test_sizes_are_exact(sizes, labels, data):
    matrix = sparse.csr_array(data.draw(arrays(bool, (sum(sizes), labels))))
    assert np.bincount(stratify(matrix, sizes, np.random.default_rng(0))).tolist() == sizes


@given(part_sizes, st.data())
def test_groups_stay_whole_and_no_part_is_empty(sizes, data):
    extra = data.draw(arrays(int, sum(sizes) - len(sizes), elements=st.integers(0, 8)))
    groups = np.unique([*range(len(sizes)), *extra], return_inverse=True)[1]
    matrix = sparse.csr_array(data.draw(arrays(bool, (sum(sizes), 3))))
    parts = stratify(matrix, sizes, np.random.default_rng(0), groups)
    assert len(set(zip(groups, parts, strict=True))) == groups.max() + 1
    assert set(parts) == set(range(len(sizes)))
    assert np.abs(np.bincount(parts) - sizes).max() < np.bincount(groups).max() * len(sizes)


@given(st.lists(st.integers(1, 30), min_size=2, max_size=8), st.integers(2, 5))
def test_classes_are_shared_evenly(class_sizes, folds):
    labels = one_hot(np.repeat(np.arange(len(class_sizes)), class_sizes))
    sizes = [len(rows) for rows in np.array_split(range(labels.shape[0]), folds)]
    parts = stratify(labels, sizes, np.random.default_rng(0))
    counts = np.array([labels[parts == part].sum(axis=0) for part in range(folds)])
    assert np.ptp(counts, axis=0).max() <= 1


def test_many_rare_classes_do_not_crowd_a_common_one_out_of_its_share():
    classes = np.concatenate([np.arange(300) // 2 + 1, np.zeros(700, int)])
    parts = stratify(one_hot(classes), [800, 200], np.random.default_rng(0))
    assert np.sum(classes[parts == 1] == 0) == pytest.approx(140, abs=2)


@pytest.mark.parametrize("group_size", [None, 4])
@pytest.mark.parametrize("sizes", [[400] * 5, [1600, 400]])
def test_labels_are_far_better_balanced_than_by_chance(sizes, group_size):
    labels = random_labels(2000, labels=40, cardinality=3)
    groups = group_size and np.arange(2000) // group_size
    parts = stratify(labels, sizes, np.random.default_rng(0), groups)
    assert np.bincount(parts).tolist() == sizes
    ours = imbalance(labels, [np.flatnonzero(parts == part) for part in range(len(sizes))])
    chance = imbalance(labels, np.split(np.arange(2000), np.cumsum(sizes)[:-1]))
    assert ours["mean gap, rows"] < chance["mean gap, rows"] / 3


@pytest.mark.parametrize("name", ["enron", "medical"])
def test_rare_labels_of_real_data_reach_every_fold_they_can(data_dir, name):
    labels = label_matrix(data_dir / name)
    ours = imbalance(labels, fold_rows(MultilabelStratifiedKFold(), labels))
    chance = imbalance(labels, fold_rows(KFold(shuffle=True, random_state=0), labels))
    assert ours["labels needlessly absent from a fold"] == 0
    assert ours["mean gap, rows"] < chance["mean gap, rows"] / 2

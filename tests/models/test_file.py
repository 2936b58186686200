import os
import pickle
from datetime import date

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from scipy import sparse
from sklearn.base import clone

from multilat import AutoClassifier, CorrelationRidgeClassifier, MLMClassifier, MultilatError, load
from multilat.linalg.arrays import densify
from multilat.models import codec, file
from tests.examples import as_lists, numbers, table, texts

X, Y = numbers()
RECIPES = [
    *(AutoClassifier(route=route) for route in ("exact", "landmarks", "iterative")),
    *(MLMClassifier(decoder) for decoder in ("ml", "nn", "lls", "br")),
    MLMClassifier(references=np.int64(20), alpha=np.float32(0.5)),
    CorrelationRidgeClassifier(threshold="macro_f1", max_labels=2),
    CorrelationRidgeClassifier(np.eye(3), features="raw"),
]
TASKS = {
    "dense": (X, X[:, :3].argmax(axis=1)),
    "sparse": (sparse.csr_array(X * (X > 1.2)), sparse.csr_array(Y)),
    "table": (table()[0], Y.astype(bool)),
    "texts": (texts(Y), as_lists(Y)),
}


@pytest.fixture
def path(tmp_path):
    """Of a saved model."""
    AutoClassifier().fit(X, Y).save(path := tmp_path / "model.multilat")
    return path


def rewrite(path, change):
    """Change the metadata, and keep the checksum right."""
    with safe_open(path, "numpy") as opened:
        metadata = change(opened.metadata())
    arrays = load_file(path)
    save_file(arrays, path, metadata | {"checksum": file._checksum(metadata, arrays)})


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("recipe", RECIPES, ids=repr)
def test_a_loaded_model_is_identical(recipe, task, tmp_path):
    X, y = TASKS[task]
    model = clone(recipe).fit(X, y)
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert type(loaded) is type(model)
    np.testing.assert_equal(loaded.get_params(), model.get_params())
    assert (loaded.summary_, loaded.column_kinds_) == (model.summary_, model.column_kinds_)
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X), strict=True)
    assert_array_equal(loaded.uncertainty(X), model.uncertainty(X))
    assert_array_equal(loaded.held_out_scores_, model.held_out_scores_)
    assert type(loaded.predict(X)) is type(model.predict(X))
    np.testing.assert_equal(densify(loaded.predict(X)), densify(model.predict(X)))


@pytest.mark.parametrize(
    "classes",
    [
        np.array(["体育", 'a "b"\n']),
        np.array([True, False]),
        np.array([2**62, -1]),
        np.array([b"yes", b"no"]),
        np.array(["2024-01-01", "2024-02-01"], "datetime64[ns]"),
        np.array([date(2024, 1, 1), date(2024, 2, 1)]),
    ],
    ids=lambda classes: classes.dtype.name,
)
def test_classes_come_back_as_they_were_or_saving_refuses(classes, tmp_path):
    model = MLMClassifier().fit(X, classes[Y[:, 0]])
    if classes.dtype.kind in "Ubi":
        model.save(tmp_path / "model")
        assert load(tmp_path / "model").predict(X).tolist() == model.predict(X).tolist()
    else:
        with pytest.raises(MultilatError, match="Make every label a string"):
            model.save(tmp_path / "model")


def test_the_rule_can_be_changed_on_a_loaded_model_and_is_saved(path):
    load(path).set_params(threshold="recall=0.8", max_labels=2).save(path)
    refitted = AutoClassifier(threshold="recall=0.8", max_labels=2).fit(X, Y)
    assert load(path).get_params() == refitted.get_params()
    assert_array_equal(load(path).predict(X), refitted.predict(X))


def test_without_diagnostics_it_predicts_the_same_and_says_what_it_lacks(path):
    full = load(path)
    full.save(path, diagnostics=False)
    stripped = load(path)
    assert not any(name.startswith("diagnostics") for name in load_file(path))
    assert_array_equal(stripped.predict(X), full.predict(X))
    assert not hasattr(stripped, "held_out_scores_")
    assert_array_equal(stripped.set_params(threshold=0.3).predict(X), full.predict_proba(X) >= 0.3)
    for use in (stripped.estimate, lambda: stripped.set_params(threshold="macro_f1").predict(X)):
        with pytest.raises(MultilatError, match="diagnostics"):
            use()


def test_the_file_holds_words_but_no_texts_or_ids(path):
    frame, Y = table()
    AutoClassifier().fit(frame, Y).save(path)
    contents = path.read_bytes()
    assert b"tribunal" in contents
    assert not any(text.encode() in contents for text in [*frame["note"], *frame["row_id"]])


def test_a_cut_or_a_flipped_bit_anywhere_is_found(path):
    contents = path.read_bytes()
    for place in range(0, len(contents), len(contents) // 150):
        flipped = bytearray(contents)
        flipped[place] ^= 4
        for damaged in (contents[:place], flipped):
            path.write_bytes(damaged)
            with pytest.raises(MultilatError, match=r"model\.multilat (is|was)"):
                load(path)


def test_other_files_are_refused_and_a_pickle_is_not_run(path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (path.with_name("made"),)

    for contents in (b"a,b\n1,2\n", pickle.dumps(MakesFolder())):
        path.write_bytes(contents)
        with pytest.raises(MultilatError, match="damaged, or not a multilat model"):
            load(path)
    save_file({"weights": X}, path)
    with pytest.raises(MultilatError, match="some other safetensors file"):
        load(path)
    for missing in (path.with_name("made"), path.parent):
        with pytest.raises(MultilatError, match="There is no model file"):
            load(missing)
    assert list(path.parent.iterdir()) == [path]


def test_a_newer_format_asks_for_an_upgrade(path):
    rewrite(path, lambda metadata: metadata | {"multilat_format": "99"})
    with pytest.raises(MultilatError, match=r"newer multilat, in format 99.*Upgrade"):
        load(path)


@pytest.mark.parametrize(
    ("known", "unknown"),
    [('"Kernel"', '"Popen"'), ("AutoClassifier", "NextClassifier"), ('"effort"', '"speed"')],
)
def test_an_unknown_part_estimator_or_setting_is_refused(path, known, unknown):
    rewrite(path, lambda old: old | {"predictor": old["predictor"].replace(known, unknown)})
    with pytest.raises(MultilatError, match=unknown.strip('"')):
        load(path)


def test_a_failed_save_leaves_the_old_file_and_nothing_else(path):
    resource = pytest.importorskip("resource")
    contents, model = path.read_bytes(), MLMClassifier().fit(X, Y)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))  # as if the disk were full
    try:
        with pytest.raises(MultilatError, match="Cannot write"):
            model.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == contents
    assert list(path.parent.iterdir()) == [path]


def test_a_loaded_model_outlives_its_file(path):
    model = load(path)
    expected = model.predict_proba(X)
    path.write_bytes(b"")
    assert_array_equal(model.predict_proba(X), expected)


def test_a_file_cannot_set_a_field_that_is_never_saved():
    basis = {"type": "Basis", "references": None, "kernel": None}
    assert codec.decode(basis, {}).device == "cpu"
    with pytest.raises(ValueError, match="no saved field 'device'"):
        codec.decode(basis | {"device": "cuda"}, {})

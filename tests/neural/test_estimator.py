import subprocess
import sys

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.metrics import log_loss

from multilat import CorrelationRidgeClassifier, MultilatError, NeuralClassifier, load
from multilat.models import training
from multilat.progress import listening, recording
from tests.examples import numbers, table, texts

SETTINGS = [
    {"positive_weight": 0.75},
    {"loss": "focal"},
    {"loss": "asymmetric"},
    {"loss": "class_balanced"},
    {"loss": "squared"},
    {"label_smoothing": 0.2},
    {"sampling": "class_aware"},
    {"dynamic_weights": True},
    {"correlation": "fixed"},
    {"correlation": "learnable"},
    {"head": "graph", "learning_rate": 0.005},
    {"contrastive": 0.5},
    {"features": "distances", "references": 30},
    {"hidden": (), "learning_rate": 0.1},
    {"optimizer": "sgd", "learning_rate": 0.1},
    {"schedule": "cosine"},
    {"precision": "bfloat16"},
    {"precision": "float16"},
]


def small(**settings):
    return NeuralClassifier(**{"hidden": 32, "epochs": 12, "learning_rate": 0.02} | settings)


def task(form, seed=0):
    X, Y = numbers(200, seed)
    if form == "classes":
        return X, X[:, :3].argmax(axis=1)
    return texts(Y, seed) if form == "texts" else X, Y


@pytest.mark.parametrize("form", ["numbers", "texts", "classes"])
@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_every_setting_changes_the_model_which_learns_and_reloads(settings, form, tmp_path):
    (X, y), (new, y_new) = task(form), task(form, seed=1)
    if form == "classes" and settings in ({"positive_weight": 0.75}, {"loss": "asymmetric"}):
        with pytest.raises(MultilatError, match="class_balanced"):
            small(**settings).fit(X, y)
        return
    model = small(**settings).fit(X, y)
    assert np.mean(model.predict(new) == y_new) > 0.8
    assert not np.array_equal(model.predict_proba(new), small().fit(X, y).predict_proba(new))
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert_array_equal(loaded.predict_proba(new), model.predict_proba(new))
    assert (loaded.history_, loaded.summary_) == (model.history_, model.summary_)


def test_a_saved_network_predicts_without_pytorch(tmp_path):
    X, Y = table()
    model = small(head="graph", correlation="learnable").fit(X, Y)
    model.save(tmp_path / "model")
    script = """
import sys, multilat
from tests.examples import table
print(multilat.load(sys.argv[1]).predict(table()[0]).tolist())
assert "torch" not in sys.modules
"""
    command = [sys.executable, "-c", script, tmp_path / "model"]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert printed.strip() == str(model.predict(X).tolist())


def test_the_seed_alone_decides_and_pytorchs_own_is_left_alone():
    X, Y = numbers()
    torch.manual_seed(1)
    state, first = torch.get_rng_state(), small().fit(X, Y).predict_proba(X)
    assert torch.equal(torch.get_rng_state(), state)
    torch.manual_seed(2)
    with torch.no_grad():
        assert_array_equal(small().fit(X, Y).predict_proba(X), first)
    assert not np.allclose(small(random_state=1).fit(X, Y).predict_proba(X), first)


def test_early_stopping_keeps_the_best_epoch():
    X, Y = numbers(150)
    noisy = Y ^ (np.random.default_rng(0).random(Y.shape) < 0.3)
    model = small(epochs=200, patience=3, schedule="constant", dropout=0).fit(X, noisy)
    merits = [figures["validation_micro_ap"] for figures in model.history_]
    assert model.summary_["best_epoch"] == np.argmax(merits) + 1 == len(merits) - 3
    shorter = small(epochs=len(merits) - 3, patience=0, schedule="constant", dropout=0)
    assert_array_equal(shorter.fit(X, noisy).predict_proba(X), model.predict_proba(X))


def test_the_validation_rows_are_stratified_and_never_learnt():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(300, 60)), np.arange(300) % 10 == 0
    model = small(validation=0.2, epochs=40, patience=0, dropout=0, input_dropout=0).fit(X, y)
    held = np.isin(np.arange(300), model.held_out_.rows)
    assert (held.sum(), y[held].sum()) == (60, 6)
    logits = model.model_.regression(model.model_.scaler(X))
    assert logits.argmax(axis=1)[y & ~held].all()
    assert logits.argmax(axis=1)[y & held].mean() <= 0.5
    assert_allclose(model.held_out_scores_, model.predict_proba(X[held]), atol=1e-5)


@pytest.mark.parametrize("settings", [{"positive_weight": 0.97}, {"loss": "asymmetric"}])
def test_calibration_undoes_the_bias_of_a_weighted_loss(settings):
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 3))
    chances = 1 / (1 + np.exp(2 - 2 * X))
    Y = (random.random(X.shape) < chances).astype(int)
    found = small(epochs=4, validation=0.3, **settings).fit(X, Y).predict_proba(X)
    assert np.abs(found - chances).mean() < 0.05


def test_calibration_undoes_smoothing_for_classes():
    (X, y), (new, y_new) = task("classes"), task("classes", seed=1)
    losses = [
        log_loss(y_new, small(label_smoothing=0.5, validation=share).fit(X, y).predict_proba(new))
        for share in (0.3, 0)
    ]
    assert losses[0] < 0.7 * losses[1]


def test_test_rows_are_watched_and_have_no_say():
    (X, y), (new, y_new) = task("classes"), task("classes", seed=1)
    y_new[0] = 7  # a class that training lacks is a miss
    model, heard = small(validation=0), []
    with recording(heard.append):
        model.fit(X, y, test=(new, y_new))
    assert heard == model.history_
    assert heard[-1]["test_accuracy"] == pytest.approx(model.score(new, y_new))
    watching = small().fit(X, y, test=(new, y_new[::-1]))
    assert_array_equal(watching.predict_proba(X), small().fit(X, y).predict_proba(X))


@pytest.mark.parametrize("white", [255, 1])
def test_the_tutorial_normalises_pixels_and_records_every_300_batches(white):
    pixels, digits = load_digits(return_X_y=True)
    model = NeuralClassifier("tutorial", epochs=1, batch_size=2).fit(pixels / 16 * white, digits)
    scaled = model.model_.scaler(pixels[:5] / 16 * white)
    assert_allclose(scaled, (pixels[:5] / 16 - 0.1307) / 0.3081, atol=1e-6)
    assert [figures.get("batch") for figures in model.history_] == [300, 600, None]
    assert model.summary_["hidden"] == [512, 256, 128, 64]
    assert not len(model.held_out_.rows)
    with pytest.raises(MultilatError, match="no rows aside"):
        model.estimate()


def ridge(**settings):
    shape = {"features": "distances", "loss": "squared", "hidden": (), "references": 40}
    return NeuralClassifier(**shape | settings)


def test_distances_start_from_the_closed_form_minimum():
    X, Y = numbers(150)
    Y[:, 2] |= Y[:, 0]
    model = ridge(correlation="fixed", optimizer="sgd", learning_rate=0.1, batch_size=150)
    model.set_params(epochs=20, patience=0).fit(X, Y)
    learnt = np.delete(np.arange(150), model.held_out_.rows)
    closed = CorrelationRidgeClassifier(references=40).fit(X[learnt], Y[learnt])
    # Twenty steps on the whole objective find nowhere better to go.
    outputs = [each.model_.regression(each.model_.scaler(X)) for each in (model, closed)]
    assert_allclose(*outputs, atol=1e-4)
    assert_allclose(model.correlation_, closed.correlation_, atol=1e-6)


def test_a_learnable_correlation_lowers_the_objective():
    X, Y = numbers(150)
    fixed, learnt = (
        ridge(correlation=kind, epochs=20, patience=0, batch_size=150).fit(X, Y)
        for kind in ("fixed", "learnable")
    )
    assert learnt.history_[-1]["loss"] < fixed.history_[-1]["loss"]
    assert not np.allclose(learnt.correlation_, fixed.correlation_)


def test_a_million_sparse_columns_stay_sparse_and_only_the_commonest_are_kept():
    X, Y = numbers(400)
    noise = sparse.random_array((400, 10**6), density=3e-6, rng=0)
    X = sparse.hstack([noise, sparse.csr_array(Y.astype(float))], format="csr")
    model = small(max_columns=50, memory="300MB").fit(X, Y)
    assert model.model_.regression.layer.slopes.shape == (50, 32)
    assert model.score(X, Y) > 0.95


def test_rows_beyond_the_survey_are_learnt_too(monkeypatch):
    monkeypatch.setattr(training, "SAMPLE_ROWS", 50)
    X, Y = numbers(400)
    model = small(validation=0.5).fit(X, Y)
    assert len(model.held_out_.rows) == 200
    assert np.mean(model.predict(X) == Y) > 0.9


@pytest.mark.parametrize("seed", range(6))
def test_a_row_with_most_of_the_weight_is_never_set_aside(seed):
    (X, Y), weights = numbers(), np.r_[500, np.ones(59)]
    y = np.r_[1 - Y[0, 0], Y[1:, 0]]
    model = small(validation=0.5, random_state=seed).fit(X, y, weights)
    assert 0 not in model.held_out_.rows


def test_distances_refuse_a_missing_value_by_its_place():
    X, Y = numbers()
    X[3, 1] = np.nan
    with pytest.raises(MultilatError, match=r"row 3 .*column 1"):
        small(features="distances").fit(X, Y)


def test_pytorchs_default_number_type_makes_no_difference():
    X, Y = numbers()
    model = small(head="graph", dynamic_weights=True, contrastive=0.1)
    expected = model.fit(X, Y).predict_proba(X)
    torch.set_default_dtype(torch.float64)
    try:
        assert_array_equal(model.fit(X, Y).predict_proba(X), expected)
        assert (
            NeuralClassifier(module=torch.nn.Linear, learning_rate=0.1).fit(X, Y).score(X, Y) > 0.7
        )
    finally:
        torch.set_default_dtype(torch.float32)


def test_a_file_cannot_choose_where_a_refit_writes(tmp_path):
    model = small().fit(*numbers())
    model.model_.settings["checkpoint"] = "elsewhere"
    model.save(tmp_path / "model")
    assert load(tmp_path / "model").checkpoint is None


def test_progress_is_reported_by_epoch():
    stages = []
    with listening(lambda stage, done: stages.append((stage, done))):
        small(epochs=2, batch_size=24).fit(*numbers())
    assert [done for stage, done in stages if "epoch 2 of 2" in stage] == [0.5, 0.75]


@pytest.mark.parametrize("optimizer", ["sgd", "adamw"])
def test_a_diverging_loss_stops_with_advice(optimizer):
    with pytest.raises(MultilatError, match=r"diverged.*learning_rate=1000 in place of 10000"):
        small(learning_rate=1e4, optimizer=optimizer).fit(*numbers())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"preset": "big"}, "default, tutorial"),
        ({"loss": "hinge"}, "cross_entropy, focal"),
        ({"hidden": (8, 0)}, "whole number"),
        ({"hidden": "wide"}, "whole number"),
        ({"epochs": 2.5}, "whole number"),
        ({"dropout": 1}, "below 1"),
        ({"positive_weight": 0}, "above 0"),
        ({"learning_rate": 0}, "above 0"),
        ({"random_state": -1}, "from 0 up"),
        ({"dynamic_weights": "yes"}, "True or False"),
        ({"validation": 60}, "leaves none"),
        ({"hidden": (), "contrastive": 1}, "hidden layer"),
        ({"loss": "squared", "validation": 0}, "calibrated"),
        ({"threshold": "recall=0.9", "validation": 0}, "held-out scores"),
        ({"preset": "tutorial"}, "pixels"),
        ({"checkpoint": 3}, "path"),
        ({"hidden": (10**6, 10**6)}, "smaller hidden layers"),
    ],
    ids=str,
)
def test_a_bad_setting_is_explained(settings, message):
    with pytest.raises(MultilatError, match=message):
        NeuralClassifier(**settings).fit(*numbers())

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_digits
from sklearn.metrics import precision_recall_fscore_support

from multilat import AutoClassifier, NeuralClassifier, load
from multilat.jobs.curves import curves_of
from tests.examples import numbers

torch = pytest.importorskip("torch")


def test_a_network_is_fitted_saved_and_evaluated(run):
    options = ["--method", "neural", "--epochs", 20, "--set", "hidden=32,16", "--checkpoint", "run"]
    fitted = run("fit", "train.csv", *options, "--test", "test.csv", "-o", "model", "--json").json
    assert fitted["summary"]["hidden"] == [32, 16]
    assert fitted["held_out"]["method"] == "a validation split"
    assert fitted["metrics"]["micro_f1"] > 0.85
    assert run("evaluate", "model", "test.csv", "--json").json["metrics"] == fitted["metrics"]
    assert Path("run").exists()


def test_none_is_a_word_where_it_is_one_of_a_settings_choices(run):
    options = ["--method", "neural", "--epochs", 1, "--set", "scaling=none"]
    run("fit", "train.csv", *options, "--set", "dropout=none", "-o", "model")
    assert (load("model").scaling, load("model").dropout) == ("none", None)


def test_the_tutorial_prints_its_loss_and_test_accuracy_as_it_goes(run):
    pixels, digits = load_digits(return_X_y=True)
    frame = pl.DataFrame(pixels * 15).with_columns(label=pl.Series(digits).cast(pl.String) + "s")
    frame[:1400].write_csv("train.csv")
    frame[1400:].write_csv("test.csv")
    options = ["--method", "neural", "--set", "preset=tutorial", "--set", "batch_size=4"]
    outcome = run("fit", "train.csv", *options, "--epochs", 2, "--test", "test.csv", "--json")
    lines = [line for line in outcome.err.splitlines() if line.startswith("epoch")]
    assert lines[2].startswith("epoch 2, batch 300, recent loss ")
    assert lines[3].endswith(f"test accuracy {round(outcome.json['metrics']['accuracy'], 4)}")
    assert outcome.json["held_out"] is None


def test_a_fit_without_held_out_rows_says_so_and_can_be_adjusted(run):
    options = ["--method", "neural", "--epochs", 2, "--set", "validation=0"]
    assert "no rows" in run("fit", "train.csv", *options, "-o", "model").out
    assert "top 2" in run("adjust", "model", "--top-k", 2, "-o", "new").out
    assert "held-out" in run("adjust", "model", "--threshold", "recall=0.9", "-o", "x", code=1).err


def test_a_model_with_a_users_module_points_to_python(run):
    frame = pl.read_csv("train.csv")
    model = NeuralClassifier(module=torch.nn.Linear, epochs=1)
    model.fit(frame["width", "height"], frame["colour"]).save("model")
    assert "module=" in run("predict", "model", "test.csv", code=1).err


def logged_offline(*arguments):
    """The command's JSON, and the bytes of each run that wandb wrote."""
    pytest.importorskip("wandb")
    folders = ("WANDB_DIR", "WANDB_CACHE_DIR", "WANDB_CONFIG_DIR", "WANDB_DATA_DIR")
    environment = os.environ | {"WANDB_MODE": "offline"} | dict.fromkeys(folders, os.getcwd())
    command = [sys.executable, "-m", "multilat", *arguments, "--track", "wandb", "--json"]
    done = subprocess.run(command, env=environment, capture_output=True, check=True)
    return json.loads(done.stdout), [
        path.read_bytes() for path in Path().glob("wandb/off*/*.wandb")
    ]


@pytest.mark.parametrize(
    ("method", "curve"), [("neural", b"training/validation_loss"), ("ml-mlm", b"tuning/power")]
)
def test_tracking_logs_settings_curves_and_metrics_and_no_data(method, curve):
    result, (log,) = logged_offline("fit", "train.csv", "--method", method, "--test", "test.csv")
    assert repr(result["metrics"]["micro_f1"]).encode() in log
    for wanted in (method.encode(), b"min_labels", curve, b"decision/recall", b"held_out/lrap"):
        assert wanted in log
    for private in (b"train.csv", b"green", b"plain"):
        assert private not in log


def test_cross_validation_logs_a_run_for_each_method():
    result, logs = logged_offline("cv", "train.csv", "--method", "auto,nn-mlm", "--folds", "2")
    for figures in result["methods"].values():
        assert sum(repr(figures["mean"]["lrap"]).encode() in log for log in logs) == 1


def test_nothing_is_tracked_unless_asked(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "wandb", None)
    run("fit", "train.csv")
    assert '".[wandb]"' in run("fit", "train.csv", "--track", "wandb", code=1).err


def test_the_decision_curve_equals_scikit_learns_figures():
    (X, Y), weights = numbers(), np.linspace(1, 3, 60)
    model = AutoClassifier().fit(X, Y, weights)
    curve = curves_of(model.model_)["decision"]
    for threshold, *found in list(zip(*curve.values(), strict=True))[::12]:
        given = model.held_out_scores_ >= threshold
        expected = precision_recall_fscore_support(Y, given, average="micro", sample_weight=weights)
        assert found == pytest.approx(expected[:3])

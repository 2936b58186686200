import signal
import subprocess
import sys

import pytest
from numpy.testing import assert_array_equal

from multilat import MultilatError, NeuralClassifier
from multilat.neural import loop
from multilat.progress import listening
from tests.examples import numbers, table

SETTINGS = {"hidden": 16, "epochs": 6, "batch_size": 8, "dynamic_weights": True}


def steps_taken(model, X, Y, interrupt_at=None):
    steps = []

    def listen(stage, done):
        if stage.startswith("Training"):
            if interrupt_at is not None and done >= interrupt_at:
                raise KeyboardInterrupt
            steps.append(done)

    with listening(listen):
        model.fit(X, Y)
    return len(steps)


@pytest.mark.parametrize(("seconds", "left"), [(60, 18), (0, 15)])
@pytest.mark.parametrize("settings", [{}, {"optimizer": "sgd"}, {"precision": "float16"}], ids=str)
@pytest.mark.parametrize("task", [numbers, table])
def test_resuming_after_ctrl_c_gives_the_same_model(
    task, settings, seconds, left, tmp_path, monkeypatch
):
    monkeypatch.setattr(loop, "_SECONDS_BETWEEN_CHECKPOINTS", seconds)
    X, Y = task()
    whole = NeuralClassifier(**SETTINGS, **settings).fit(X, Y)
    model = NeuralClassifier(**SETTINGS, **settings, checkpoint=tmp_path / "run")
    with pytest.raises(KeyboardInterrupt):
        steps_taken(model, X, Y, interrupt_at=21 / 36)
    assert steps_taken(model, X, Y) == left
    assert_array_equal(model.predict_proba(X), whole.predict_proba(X))
    assert model.history_ == whole.history_


def test_resuming_after_a_kill_gives_the_same_model(tmp_path):
    script = f"""
import os, signal, sys
from multilat import NeuralClassifier
from multilat.progress import listening
from tests.examples import table
def listen(stage, done):
    if "epoch 4" in stage:
        os.kill(os.getpid(), signal.SIGKILL)
with listening(listen):
    NeuralClassifier(**{SETTINGS}, checkpoint=sys.argv[1]).fit(*table())
"""
    killed = subprocess.run([sys.executable, "-c", script, tmp_path / "run"], check=False)
    assert killed.returncode == -signal.SIGKILL
    (X, Y), model = table(), NeuralClassifier(**SETTINGS, checkpoint=tmp_path / "run")
    assert steps_taken(model, X, Y) == 18
    whole = NeuralClassifier(**SETTINGS).fit(X, Y)
    assert_array_equal(model.predict_proba(X), whole.predict_proba(X))


def test_a_finished_run_is_not_repeated_and_gives_way_to_another(tmp_path):
    (X, Y), model = numbers(), NeuralClassifier(**SETTINGS, checkpoint=tmp_path / "run")
    first = model.fit(X, Y).predict_proba(X)
    assert steps_taken(model, X, Y) == 0
    assert_array_equal(model.predict_proba(X), first)
    assert steps_taken(model, *numbers(seed=1)) == 36


@pytest.mark.parametrize("change", ["rows", "labels", "settings"])
def test_another_unfinished_run_is_neither_resumed_nor_overwritten(change, tmp_path):
    (X, Y), model = numbers(), NeuralClassifier(**SETTINGS, checkpoint=tmp_path / "run")
    with pytest.raises(KeyboardInterrupt):
        steps_taken(model, X, Y, interrupt_at=0.5)
    before = model.checkpoint.read_bytes()
    model.set_params(dropout=0.2 if change == "settings" else None)
    with pytest.raises(MultilatError, match="other rows or settings"):
        model.fit(X + (change == "rows"), 1 - Y if change == "labels" else Y)
    assert model.checkpoint.read_bytes() == before


def test_a_file_that_is_no_checkpoint_is_left_alone(tmp_path):
    NeuralClassifier(**SETTINGS).fit(*numbers()).save(tmp_path / "model")
    (tmp_path / "notes").write_text("precious")
    for path in (tmp_path / "model", tmp_path / "notes"):
        before = path.read_bytes()
        with pytest.raises(MultilatError, match="not a checkpoint"):
            NeuralClassifier(**SETTINGS, checkpoint=path).fit(*numbers())
        assert path.read_bytes() == before

"""Each job runs with only its own extra, and without it names the command that installs it."""

import subprocess
import sys

import numpy as np
import pytest

from multilat import AutoClassifier
from tests.examples import numbers

MODULES = {
    "torch": ["torch", "jinja2"],
    "export": ["onnx", "onnxruntime", "onnxscript", "torchao"],
    "report": ["jinja2"],
    "other": ["dask", "fastapi", "huggingface_hub", "openai", "pandas", "pyarrow", "transformers"],
}
JOBS = {
    "torch": [
        "fit rows.npz --method neural --epochs 1",
        "export model -o model.pt",
        "distill model rows.npz --tolerance 1 -o small",
    ],
    "export": ["export model -o model.onnx"],
    "report": ["report model"],
}
PROGRAM = """
import sys

class Missing:
    def find_spec(name, path, target):
        if name.partition(".")[0] not in {missing}:
            return PathFinder.find_spec(name, path, target)

from importlib.machinery import PathFinder
sys.meta_path[sys.meta_path.index(PathFinder)] = Missing
Missing.find_distributions = PathFinder.find_distributions
from multilat.cli.app import app

for job in {jobs}:
    try:
        app(job.split())
    except SystemExit as stop:
        print("exit", stop.code or 0)
"""


@pytest.fixture
def run(tmp_path):
    X, Y = numbers(60)
    np.savez(tmp_path / "rows.npz", X=X, y=Y)
    AutoClassifier().fit(X, Y).save(tmp_path / "model")

    def run(jobs, extra=None):
        missing = {name for names in MODULES.values() for name in names}
        missing -= set(MODULES.get(extra, ()))
        command = [sys.executable, "-c", PROGRAM.format(missing=missing, jobs=jobs)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)

    return run


@pytest.mark.parametrize("extra", JOBS)
def test_an_extra_is_enough_for_its_jobs(extra, run):
    pytest.importorskip(MODULES[extra][0])
    done = run(JOBS[extra], extra)
    assert done.stdout.count("exit 0") == len(JOBS[extra]), done.stderr


@pytest.mark.parametrize("extra", JOBS)
def test_a_missing_extra_is_named(extra, run):
    assert run(JOBS[extra]).stderr.count(f'pip install ".[{extra}]"') == len(JOBS[extra])

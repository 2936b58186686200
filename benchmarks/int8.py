"""INT8 and distillation: python -m benchmarks.int8 [PART...]"""

import tempfile
from collections import deque
from pathlib import Path

import numpy as np
import torch

from benchmarks.datasets import public
from benchmarks.harness import Targets, chosen, timed
from multilat import AutoClassifier, NeuralClassifier, distill, evaluate, export
from multilat.deploy.comparison import Runnable
from multilat.deploy.export.inputs import Inputs
from multilat.deploy.export.onnx_format import runner
from multilat.deploy.export.torch_formats import pt2_runner, torchscript_runner
from multilat.deploy.int8.exporting import number_type
from multilat.deploy.int8.network import float_layers
from multilat.linalg.cores import thread_count

TIMED_TEXTS = 200


def seconds_each(work, items):
    return timed(lambda: deque(map(work, items), 0), runs=100, patience=0.7)[1] / len(items)


def size_of(path):
    """With the JSON beside it, which holds any vocabulary."""
    return path.stat().st_size + Path(f"{path}.json").stat().st_size


def eager_layers(model):
    """The bare network. It is spared the scaling, softmax and decision that the files include."""
    modules = []
    for layer in float_layers(model):
        linear = torch.nn.Linear(*layer.slopes.shape)
        linear.weight.data = torch.tensor(layer.slopes.T).contiguous()
        linear.bias.data = torch.tensor(layer.intercept)
        modules += [linear, torch.nn.ReLU(inplace=True)]
    return torch.nn.Sequential(*modules[:-1]).eval()


def mnist(targets, folder):
    task, threads = public("mnist"), thread_count()
    estimator = NeuralClassifier("tutorial").fit(task.X, task.Y)
    model, path = estimator.model_, folder / "int8.onnx"
    export(estimator, path, int8=True, data=task.X)
    torch.set_num_threads(threads)
    eager = eager_layers(model)
    batches = {1: np.split(task.X_test[:256], 256), 256: np.split(task.X_test[:2048], 8)}
    with torch.inference_mode():
        baseline = {
            size: seconds_each(eager, [torch.tensor(model.scaler(X)) for X in parts])
            for size, parts in batches.items()
        }

    def speed_ups(run, inputs):
        return {
            size: baseline[size] / seconds_each(run, [inputs.tensors(X) for X in parts])
            for size, parts in batches.items()
        }

    run, inputs = runner(path, threads), Inputs(model, number_type(model))
    right = estimator.score(task.X_test, task.Y_test)
    accuracy = np.mean(run(inputs.tensors(task.X_test))[1].argmax(axis=1) == task.Y_test)
    weights = sum(part.numel() * part.element_size() for part in eager.parameters())
    targets.figure("MNIST network in float32: accuracy", right)
    targets.at_most("MNIST network in INT8: points of accuracy lost", 100 * (right - accuracy), 0.2)
    targets.at_least("MNIST network in INT8: times smaller", weights / size_of(path), 3.8)
    for size, gain in speed_ups(run, inputs).items():
        targets.figure(f"MNIST network in eager PyTorch, batch of {size}: µs", baseline[size] * 1e6)
        targets.at_least(f"MNIST network in INT8, batch of {size}: speed-up over eager", gain, 3)
    del run  # its idle threads would spin beside the next runtime's
    formats = {
        "float.onnx": ("float ONNX", lambda path: runner(path, threads)),
        "float.pt2": ("pt2", pt2_runner),
        "float.pt": ("TorchScript", torchscript_runner),
    }
    for name, (title, open_file) in formats.items():
        numbers = export(estimator, folder / name).inputs["numbers"]["type"]
        for size, gain in speed_ups(open_file(folder / name), Inputs(model, numbers)).items():
            targets.figure(f"MNIST network as {title}, batch of {size}: speed-up over eager", gain)


def reuters(targets, folder):
    task, path = public("reuters21578"), folder / "student.onnx"
    teacher = AutoClassifier().fit(task.X, task.Y)
    student, seconds = timed(lambda: distill(teacher, task.X, task.Y, output=path, int8=True), 1)
    run, inputs = runner(path, thread_count()), Inputs(student.model_)
    parts = (task.X_test[start : start + 100] for start in range(0, len(task.X_test), 100))
    labels = np.vstack([run(inputs.tensors(part))[1] for part in parts])
    before, after = (
        evaluate(task.Y_test, given)["micro_f1"]
        for given in (teacher.predict(task.X_test), labels.astype(np.int8))
    )
    name, steps = "Reuters student in INT8", Runnable.of(teacher.model_)
    targets.figure(f"{name}: seconds to distil", seconds)
    targets.figure("Reuters teacher: micro-F1", before)
    targets.figure(f"{name}: micro-F1", after)
    targets.at_most(f"{name}: micro-F1 lost", before - after, 0.015)
    targets.figure(f"{name}: MB with its vocabulary", size_of(path) / 1e6)
    targets.at_least(
        f"{name}: times smaller than its teacher without diagnostics", steps.size / size_of(path), 8
    )
    rows = [[text] for text in task.X_test[:: len(task.X_test) // TIMED_TEXTS]]
    slow = seconds_each(steps.answer, list(map(steps.encode, rows)))
    quick = seconds_each(run, list(map(inputs.tensors, rows)))
    targets.at_least(f"{name}: speed-up for one row, tokenising on neither side", slow / quick, 5)
    slow = seconds_each(teacher.predict, rows)
    quick = seconds_each(lambda row: run(inputs.tensors(row)), rows)
    targets.figure(f"{name}: speed-up for one row, tokenising on both sides", slow / quick)


PARTS = {"mnist": mnist, "reuters21578": reuters}


def main():
    targets = Targets()
    for name in chosen(PARTS):
        with tempfile.TemporaryDirectory() as folder:
            PARTS[name](targets, Path(folder))
    targets.finish()


if __name__ == "__main__":
    main()

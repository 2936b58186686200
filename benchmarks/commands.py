"""Time every command and Python entry point on generated data of many shapes and three sizes.

python -m benchmarks.commands [start-up narrow wide ...]

Times are of the processor, summed over threads. Start-up is timed apart, in new processes.
`serve` has a benchmark of its own.
"""

import io
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path

import multilat
from benchmarks.generated import SHAPES
from benchmarks.harness import Targets, chosen
from multilat.cli.app import app

SMALL = 100
USUAL = "usual.multilat"
LINEAR, QUADRATIC = 13, 100  # the most that ten times the rows may multiply the time by
MOST_START_UP = 2.5  # times that of importing Polars and SciPy; scikit-learn would make it 6
PUBLISHED_START_UPS = ("--help", "fit", "predict", "report", "export")
MOST_OVERHEAD = 1.25  # times that of the same job in Python
NOISE = 0.05  # seconds; a shorter time counts as this in a ratio

# {rows} is a file of the size being timed and {model} was fitted on it. {usual} was fitted on other
# rows, of the usual size.
COMMANDS = {
    "fit": ("fit {rows} -o {model}", QUADRATIC),
    "predict": ("predict {usual} {rows} -o out.csv", LINEAR),
    "predict --scores": ("predict {usual} {rows} --scores -o out.parquet", LINEAR),
    "evaluate": ("evaluate {usual} {rows}", LINEAR),
    "adjust": ("adjust {model} --threshold macro_f1 -o out.multilat", LINEAR),
    "describe": ("describe {rows}", LINEAR),
    "split": ("split {rows} a{suffix} b{suffix}", LINEAR),
    "predict --unfamiliar": ("predict {usual} {rows} --unfamiliar -o out.csv", LINEAR),
    "predict --to-label": ("predict {usual} {rows} --to-label 20 -o out.csv", LINEAR),
    "report": ("report {model} {rows} -o out.html", LINEAR),
    "advise": ("advise {model}", LINEAR),
    "export": ("export {model} -o out.onnx", LINEAR),
    # It fits anew where the model has held-out scores for only a sample.
    "audit": ("audit {model} {rows} -o out.csv", QUADRATIC),
}
# These fit several times or score many copies of each row, so they run on one shape only.
SLOW_COMMANDS = {
    "explain": ("explain {usual} {rows} -o out.csv", LINEAR),
    "distill": ("distill {usual} {rows} --tolerance 1 -o out.multilat", LINEAR),
    "advise --try": ("advise {model} --try {rows}", QUADRATIC),
}
SLOW_SHAPE = "excel"
# A command takes little longer than these steps of `in_python`.
SAME_JOB = {
    "predict": ("load", "read_dataset", "predict"),
    "evaluate": ("load", "read_dataset", "predict_proba", "evaluate"),
}


def seconds(job, runs=2):
    """The best of the runs, unless one is long."""
    times = []
    while len(times) < runs and sum(times) < 0.2:
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def seconds_in_new_process(*arguments, runs=2):
    def spent():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    times = []
    for _ in range(runs):
        start = spent()
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
        times.append(spent() - start)
    return min(times)


def run(line):
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
        try:
            app(line.split(), standalone_mode=False)
        except SystemExit:
            sys.exit(f"multilat {line}: {errors.getvalue()}")


def files(shape, rows):
    """What the command lines name."""
    path = Path(f"{rows}{shape.suffix}")
    shape.write(path, rows)
    return {"rows": path, "suffix": shape.suffix, "model": f"{rows}.multilat", "usual": USUAL}


def in_python(names):
    model, own = multilat.load(names["usual"]), multilat.load(names["model"])
    data = multilat.read_dataset(names["rows"], like=model.model_.layout)
    predicted, scores = model.predict(data.X), model.predict_proba(data.X)
    return {
        "read_dataset": lambda: multilat.read_dataset(names["rows"], like=model.model_.layout),
        "load": lambda: multilat.load(names["usual"]),
        "save": lambda: own.save("out.multilat"),
        "estimate": own.estimate,
        "predict": lambda: model.predict(data.X),
        "predict_proba": lambda: model.predict_proba(data.X),
        "evaluate": lambda: multilat.evaluate(data.y, predicted, scores, labels=model.classes_),
        "train_test_split": lambda: multilat.train_test_split(data.X, data.y),
    }


def growth(targets, name):
    shape, times = SHAPES[name], {}
    commands = COMMANDS | (SLOW_COMMANDS if name == SLOW_SHAPE else {})
    run(f"fit {files(shape, shape.usual - 1)['rows']} -o {USUAL}")
    for rows in (SMALL, shape.usual, 10 * shape.usual):
        names = files(shape, rows)
        for command, (line, _) in commands.items():
            job = partial(run, line.format(**names))
            # A second round of trying would have other suggestions.
            runs = 1 if command == "advise --try" else 2
            times.setdefault(command, {})[rows] = seconds(job, runs)
        for step, job in in_python(names).items():
            times.setdefault(f"{step}()", {})[rows] = seconds(job)
    sizes = sorted(times["fit"])
    print(f"\n{name + ', rows':20}", *(f"{rows:8,}" for rows in sizes))
    for job, by_size in times.items():
        print(f"{job:20}", *(f"{by_size[rows]:8.3f}" for rows in sizes))
    usual, large = ({job: max(times[job][rows], NOISE) for job in times} for rows in sizes[1:])
    for most in (LINEAR, QUADRATIC):
        jobs = [job for job in times if commands.get(job, ("", LINEAR))[1] == most]
        worst = max(jobs, key=lambda job: large[job] / usual[job])
        label = f"{name}: time for ten times the rows, at worst ({worst})"
        targets.at_most(label, large[worst] / usual[worst], most)
    overheads = {
        command: large[command] / (sum(times[f"{step}()"][sizes[-1]] for step in steps) + NOISE)
        for command, steps in SAME_JOB.items()
    }
    worst = max(overheads, key=overheads.get)
    label = f"{name}: a command's time over Python's, at worst ({worst})"
    targets.at_most(label, overheads[worst], MOST_OVERHEAD)


def start_up(targets):
    shape = SHAPES["narrow"]
    run(f"fit {files(shape, SMALL - 1)['rows']} -o {USUAL}")
    names = files(shape, SMALL)
    libraries = seconds_in_new_process("-c", "import polars, scipy.linalg, scipy.sparse")
    print(f"Importing Polars and SciPy: {libraries:.2f} s")
    lines = {"--help": "--help", "cv": "cv {rows}", "explain": SLOW_COMMANDS["explain"][0]}
    lines |= {name: line for name, (line, _) in COMMANDS.items() if "--" not in name}
    times = {}
    for command, line in lines.items():
        words, runs = line.format(**names).split(), 2 if command in PUBLISHED_START_UPS else 1
        times[command] = seconds_in_new_process("-m", "multilat", *words, runs=runs)
        print(f"{command:20} {times[command]:8.3f}")
    slowest = max(times.keys() - PUBLISHED_START_UPS, key=times.get)
    for command in (*PUBLISHED_START_UPS, slowest):
        name = f"the slowest other ({command})" if command == slowest else command
        label = f"{name} on {SMALL} rows, {times[command]:.2f} s, over importing Polars and SciPy"
        targets.at_most(label, times[command] / libraries, MOST_START_UP)


def main():
    targets = Targets()
    for name in chosen(["start-up", *SHAPES]):
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            start_up(targets) if name == "start-up" else growth(targets, name)
    targets.finish()


if __name__ == "__main__":
    main()

"""Time every command and Python entry point on generated data of many shapes and three sizes.

python -m benchmarks.commands [start-up narrow wide ...]

Times are of the processor, summed over threads. Start-up is timed apart, in new processes.
"""

import io
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path

import multilat
from benchmarks.generated import SHAPES
from benchmarks.harness import Targets, chosen
from multilat.cli.app import app

SMALL = 100
LINEAR, QUADRATIC = 13, 100  # the most that ten times the rows may multiply the time by
MOST_START_UP = 2.5  # times that of importing Polars and SciPy; scikit-learn would make it 6
MOST_OVERHEAD = 1.25  # times that of the same job in Python
NOISE = 0.05  # seconds; a shorter time counts as this in a ratio

# {rows} is a file of the size being timed, {model} was fitted on it, and {usual} on the usual size.
COMMANDS = {
    "fit": ("fit {rows} -o {model}", QUADRATIC),
    "predict": ("predict {usual} {rows} -o out.csv", LINEAR),
    "predict --scores": ("predict {usual} {rows} --scores -o out.parquet", LINEAR),
    "evaluate": ("evaluate {usual} {rows}", LINEAR),
    "adjust": ("adjust {model} --threshold macro_f1 -o out.multilat", LINEAR),
    "describe": ("describe {rows}", LINEAR),
    "split": ("split {rows} a{suffix} b{suffix}", LINEAR),
}
# A command takes little longer than these steps of `in_python`.
SAME_JOB = {
    "predict": ("load", "read_dataset", "predict"),
    "evaluate": ("load", "read_dataset", "predict_proba", "evaluate"),
}


def seconds(job):
    """The better of two runs, unless one is long."""
    times = []
    while len(times) < 2 and sum(times) < 0.5:
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def seconds_in_new_process(*arguments):
    def spent():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    times = []
    for _ in range(2):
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
    models = {"model": f"{rows}.multilat", "usual": f"{shape.usual}.multilat"}
    return {"rows": path, "suffix": shape.suffix, **models}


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
    for rows in (shape.usual, SMALL, 10 * shape.usual):
        names = files(shape, rows)
        for command, (line, _) in COMMANDS.items():
            line = line.format(**names)
            times.setdefault(command, {})[rows] = seconds(lambda line=line: run(line))
        for step, job in in_python(names).items():
            times.setdefault(f"{step}()", {})[rows] = seconds(job)
    sizes = sorted(times["fit"])
    print(f"\n{name + ', rows':20}", *(f"{rows:8,}" for rows in sizes))
    for job, by_size in times.items():
        print(f"{job:20}", *(f"{by_size[rows]:8.3f}" for rows in sizes))
    usual, large = ({job: max(times[job][rows], NOISE) for job in times} for rows in sizes[1:])
    for most in (LINEAR, QUADRATIC):
        jobs = [job for job in times if COMMANDS.get(job, ("", LINEAR))[1] == most]
        worst = max(jobs, key=lambda job: large[job] / usual[job])
        label = f"{name}: time for ten times the rows, at worst ({worst})"
        targets.at_most(label, large[worst] / usual[worst], most)
    for command, steps in SAME_JOB.items():
        bare = sum(times[f"{step}()"][sizes[-1]] for step in steps)
        label = f"{name}: {command}'s time over Python's"
        targets.at_most(label, large[command] / (bare + NOISE), MOST_OVERHEAD)


def start_up(targets):
    names = files(SHAPES["narrow"], SMALL)
    names["usual"] = names["model"]
    libraries = seconds_in_new_process("-c", "import polars, scipy.linalg, scipy.sparse")
    print(f"Importing Polars and SciPy: {libraries:.2f} s")
    lines = {"--help": "--help"} | {name: line for name, (line, _) in COMMANDS.items()}
    for command, line in (lines | {"cv": "cv {rows}"}).items():
        ours = seconds_in_new_process("-m", "multilat", *line.format(**names).split())
        label = f"{command} on {SMALL} rows, {ours:.2f} s, over that"
        targets.at_most(label, ours / libraries, MOST_START_UP)


def main():
    targets = Targets()
    for name in chosen(["start-up", *SHAPES]):
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            start_up(targets) if name == "start-up" else growth(targets, name)
    targets.finish()


if __name__ == "__main__":
    main()

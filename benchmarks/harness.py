"""What every benchmark shares: the data folder, clocks, peak memory and the verdict table."""

import json
import os
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import psutil

RECORDS = "MULTILAT_BENCHMARK_RECORDS"  # names the file from which the page is written
MISSED = 3  # the exit code for a missed target, which is not a crash


def data_dir():
    if not os.environ.get("MULTILAT_DATA"):
        sys.exit("Set MULTILAT_DATA to the folder of public data sets (see docs/benchmarks.md).")
    return Path(os.environ["MULTILAT_DATA"])


def chosen(names):
    """Those of a benchmark's parts that the command line names, or else all of them."""
    if unknown := set(sys.argv[1:]) - set(names):
        sys.exit(f"Unknown: {', '.join(sorted(unknown))}. Choose from {', '.join(names)}.")
    return sys.argv[1:] or list(names)


def timed(job, runs=3, patience=5.0):
    """The job's result and its best time. Repeats stop once `patience` seconds are spent."""
    times = []
    while len(times) < runs and sum(times) < patience:
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return result, min(times)


def in_fresh_process(job, *arguments):
    """The job's result and the peak resident memory, in GB, of a new process that runs it."""
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(_with_peak, job, *arguments).result()


def _with_peak(job, *arguments):
    result, peak = job(*arguments), _peak_gigabytes()
    if "joblib" in sys.modules:  # its idle workers would keep this process alive for minutes
        sys.modules["joblib.externals.loky"].get_reusable_executor(reuse=True).shutdown()
    return result, peak


def _peak_gigabytes():
    """With that of any worker processes."""
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e9
    # On Linux ru_maxrss survives exec, so it would report the parent's peak.
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    statuses = [Path(f"/proc/{process.pid}/status").read_text() for process in family]
    kibibytes = [int(text.split("VmHWM:")[1].split()[0]) for text in statuses if "VmHWM:" in text]
    return sum(kibibytes) * 1024 / 1e9


def record(**fields):
    if path := os.environ.get(RECORDS):
        with open(path, "a") as file:
            print(json.dumps({name: _rounded(value) for name, value in fields.items()}), file=file)


def _rounded(value):
    return value if isinstance(value, str | bool) else float(f"{value:.5g}")


class Targets:
    """Prints each figure beside its target, and fails at the end if any was missed."""

    def __init__(self):
        self.missed = []

    def figure(self, name, value):
        """One that has no target."""
        print(f"     {name}: {value:.4g}", flush=True)
        record(figure=name, value=value)

    def at_least(self, name, value, target):
        self._record(name, value, f"≥ {target:.4g}", value >= target)

    def at_most(self, name, value, target):
        self._record(name, value, f"≤ {target:.4g}", value <= target)

    def _record(self, name, value, target, met):
        print(f"{'ok  ' if met else 'MISS'} {name}: {value:.4g} (target {target})", flush=True)
        record(figure=name, value=value, target=target, met=bool(met))
        if not met:
            self.missed.append(name)

    def finish(self):
        if self.missed:
            print(f"Missed: {'; '.join(self.missed)}", file=sys.stderr)
            sys.exit(MISSED)

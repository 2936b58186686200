"""What every benchmark shares: the data folder, clocks, peak memory and the verdict table."""

import os
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path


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
    result = job(*arguments)
    # On Linux ru_maxrss survives exec, so it would report the parent's peak.
    if (status := Path("/proc/self/status")).exists():
        return result, int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e9
    return result, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e9


class Targets:
    """Prints each figure beside its target, and fails at the end if any was missed."""

    def __init__(self):
        self.missed = []

    def at_least(self, name, value, target):
        self._record(name, value, f">= {target:.4g}", value >= target)

    def at_most(self, name, value, target):
        self._record(name, value, f"<= {target:.4g}", value <= target)

    def _record(self, name, value, target, met):
        print(f"{'ok  ' if met else 'MISS'} {name}: {value:.4g} (target {target})", flush=True)
        if not met:
            self.missed.append(name)

    def finish(self):
        sys.exit(f"Missed: {'; '.join(self.missed)}" if self.missed else 0)

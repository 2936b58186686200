"""A queue whose one thread takes all that has come while it was busy. Nothing waits for company."""

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from multilat.deploy.server import limits
from multilat.deploy.server.answering import Job


class Lane:
    """It needs no start-up and belongs to no event loop, so it works in a mounted app too."""

    def __init__(self, answer: Callable[[list[Job]], None], most_jobs: int) -> None:
        self._answer, self._most_jobs = answer, most_jobs
        self._waiting: deque[tuple[float, Job]] = deque()
        self._lock, self._is_busy = threading.Lock(), False
        self._thread = ThreadPoolExecutor(1, "multilat")

    def submit(self, job: Job) -> None:
        with self._lock:
            now = time.monotonic()
            if self._waiting and now - self._waiting[0][0] > limits.WAITING_SECONDS:
                raise limits.overloaded()
            self._waiting.append((now, job))
            if not self._is_busy:
                self._thread.submit(self._work)
                self._is_busy = True

    def _work(self) -> None:
        while jobs := self._take():
            jobs = [job for job in jobs if job.reply.set_running_or_notify_cancel()]
            try:
                self._answer(jobs)
            except BaseException as error:  # a panic in Polars is no Exception
                for job in jobs:
                    if not job.reply.done():
                        failure = RuntimeError(type(error).__name__)
                        job.reply.set_exception(failure.with_traceback(error.__traceback__))

    def _take(self) -> list[Job]:
        with self._lock:
            count = min(len(self._waiting), self._most_jobs)
            self._is_busy = count > 0
            return [self._waiting.popleft()[1] for _ in range(count)]

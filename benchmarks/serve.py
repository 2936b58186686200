"""The server on Reuters, against a plain FastAPI handler around scikit-learn's pipeline.

python -m benchmarks.serve [speed] [mixed]

The clients are bare sockets in this process. They share the machine's cores with the server.
"""

import asyncio
import json
import pickle
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from itertools import cycle
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import psutil
from sklearn.pipeline import make_pipeline

from benchmarks.datasets import public
from benchmarks.harness import Targets, chosen
from benchmarks.peers import one_vs_rest, tf_idf
from multilat import AutoClassifier
from multilat.deploy.server.limits import Limits

CLIENTS = 32
SECONDS = 5
MIXED_ROUNDS, ROUND_SECONDS = 6, 3
LARGE_ROWS = 3000
BAD_EVERY = 5


def run_plain(pipeline_file, listener, in_threads):
    """FastAPI runs a `def` handler in threads, and an `async def` one in its event loop."""
    import uvicorn
    from fastapi import Body, FastAPI
    from fastapi.responses import JSONResponse

    pipeline, app = pickle.loads(pipeline_file.read_bytes()), FastAPI()
    names, rows_field = [str(name) for name in pipeline.classes_], Body(embed=True)

    def predict(rows: list[str] = rows_field):
        scores = [dict(zip(names, r, strict=True)) for r in pipeline.predict_proba(rows).tolist()]
        found = [{"labels": [n for n in names if s[n] >= 0.5], "scores": s} for s in scores]
        return JSONResponse({"predictions": found})

    async def predict_in_loop(rows: list[str] = rows_field):
        return predict(rows)

    app.post("/predict")(predict if in_threads else predict_in_loop)
    uvicorn.Server(uvicorn.Config(app, log_level="error", access_log=False)).run([listener])


@contextmanager
def plain_server(pipeline_file, in_threads):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        arguments = pipeline_file, listener, in_threads
        process = get_context("spawn").Process(target=run_plain, args=arguments)
        process.start()
        try:
            yield listener.getsockname()[1]
        finally:
            process.kill()
            process.join()


@contextmanager
def our_server(model_file):
    command = [sys.executable, "-m", "multilat", "serve", model_file, "--port", "0", "--json"]
    with psutil.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield int(json.loads(process.stdout.readline())["url"].rpartition(":")[2]), process
        finally:
            process.terminate()


def request(body, chunked=False):
    body = body if isinstance(body, bytes) else json.dumps({"rows": body}).encode()
    head = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    if chunked:
        return head + b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n0\r\n\r\n" % (len(body), body)
    return head + b"Content-Length: %d\r\n\r\n%b" % (len(body), body)


def load(port, requests, clients, seconds, check):
    """Requests a second, and each one's milliseconds. `requests` yields (bytes, expected)."""
    times = []

    async def client(deadline):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while True:
            (message, expected), start = next(requests), time.perf_counter()
            writer.write(message)
            await writer.drain()
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            body = await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
            times.append(1000 * (time.perf_counter() - start))
            check(int(head[9:12]), body, expected)
            if time.perf_counter() > deadline:
                return writer.close()

    async def run():
        start = time.perf_counter()
        await asyncio.gather(*(client(start + seconds) for _ in range(clients)))
        return len(times) / (time.perf_counter() - start)

    return asyncio.run(run()), times


def must_succeed(status, body, _):
    assert status == 200, body


def speed_of(port, texts):
    rows = cycle([(request([text]), None) for text in texts])
    load(port, rows, CLIENTS, 0, must_succeed)  # waits for the server, and warms it
    rate, times = load(port, rows, CLIENTS, SECONDS, must_succeed)
    lone = load(port, rows, 1, 1.5, must_succeed)[1]
    large = load(port, cycle([(request(texts[:LARGE_ROWS]), None)]), 1, 1, must_succeed)[1]
    return {
        f"{CLIENTS} clients, requests a second": rate,
        f"{CLIENTS} clients, p50 in ms": np.percentile(times, 50),
        f"{CLIENTS} clients, p99 in ms": np.percentile(times, 99),
        "a lone client, p50 in ms": np.median(lone),
        f"one request of {LARGE_ROWS:,} rows, ms": min(large),
    }


def speed(targets, task, _, model_file):
    with our_server(model_file) as (port, _):
        ours = speed_of(port, task.X_test)
    pipeline = make_pipeline(tf_idf(task.X), one_vs_rest()).fit(task.X, task.Y)
    pipeline_file = model_file.with_name("pipeline.pickle")
    pipeline_file.write_bytes(pickle.dumps(pipeline))
    peers = []
    for in_threads in (True, False):
        with plain_server(pipeline_file, in_threads) as port:
            peers.append(speed_of(port, task.X_test))
    rate = next(iter(ours))
    theirs = max(peers, key=lambda figures: figures[rate])
    for name in ours:
        targets.figure(f"multilat, {name}", ours[name])
        targets.figure(f"FastAPI and scikit-learn, {name}", theirs[name])
    targets.at_least("times the requests a second", ours[rate] / theirs[rate], 2)


def mixed_requests(texts):
    """Good ones expect their row's number, and bad ones a status as a string."""
    too_large = b" " * (Limits.max_bytes + 1)
    malformed = [b'{"rows": ["cut', b"\xff", b"[" * 50_000, [{"title": "a"}], [7], [{"text": {}}]]
    bad = [(request(body), "422") for body in malformed] * 10
    bad += [(request([""] * (Limits.max_rows + 1)), "413"), (request(too_large), "413")]
    bad = cycle([*bad, (request(too_large, chunked=True), "413")])
    for number, text in cycle(enumerate(texts)):
        yield request([text]), number
        if number % (BAD_EVERY - 1) == 0:
            yield next(bad)


def mixed(targets, task, model, model_file):
    scores, labels = model.predict_proba(task.X_test), model.predict(task.X_test)
    is_clear = np.abs(scores - model.thresholds_) > 1e-4
    names, counts = [str(name) for name in model.classes_], Counter()

    def check(status, body, expected):
        counts.update({"all": 1, "failed": status >= 500, "refused": status >= 400})
        if status != 200 or isinstance(expected, str):
            counts["wrong"] += str(status) != expected
            return
        (found,) = json.loads(body)["predictions"]
        gap = np.abs([found["scores"][name] for name in names] - scores[expected]).max()
        differs = np.array([name in found["labels"] for name in names]) != labels[expected]
        counts["wrong"] += bool(gap > 1e-4 or (differs & is_clear[expected]).any())

    requests, memory = mixed_requests(task.X_test), []
    with our_server(model_file) as (port, process):
        for _ in range(MIXED_ROUNDS):
            load(port, requests, CLIENTS, ROUND_SECONDS, check)
            memory.append(process.memory_info().rss / 1e6)
    targets.figure("mixed run, requests", counts["all"])
    targets.figure("mixed run, of those malformed or oversized", counts["refused"])
    targets.at_most("mixed run, replies of 500 and up", counts["failed"], 0)
    targets.at_most("mixed run, wrong answers", counts["wrong"], 0)
    targets.figure("mixed run, memory after the first sixth, MB", memory[0])
    targets.at_most("mixed run, memory at the end against then", memory[-1] / memory[0], 1.1)


def main():
    parts, targets = {"speed": speed, "mixed": mixed}, Targets()
    names, task = chosen(parts), public("reuters21578")
    model = AutoClassifier().fit(task.X, task.Y)
    with tempfile.TemporaryDirectory() as folder:
        model.save(model_file := Path(folder, "reuters.multilat"))
        for name in names:
            parts[name](targets, task, model, model_file)
    targets.finish()


if __name__ == "__main__":
    main()

"""Generated tasks and a chat server on loopback, for the tests of the advisor."""

import json
import shlex
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import polars as pl

from tests.cli.conftest import _run as run


def run_line(command):
    """Run a suggested command as a shell would split it."""
    program, *arguments = shlex.split(command)
    assert program == "multilat"
    return run(*arguments)


def long_tail(rows=600, seed=0):
    """Two common labels that are easy, and six rare ones that are seldom likelier than not."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 4))
    faint = np.tile(X[:, 2:], 3) + 1.6 * random.normal(size=(rows, 6))
    return X, np.hstack([X[:, :2] > -0.6, faint > 2.9]).astype(int)


def long_tail_table(rows=600, seed=0):
    X, Y = long_tail(rows, seed)
    tags = ["|".join(f"t{label}" for label in np.flatnonzero(row)) or "t0" for row in Y]
    return pl.DataFrame(X.round(3), schema=list("abcd")).with_columns(tags=pl.Series(tags))


def completion(content, finish_reason="stop", refusal=None):
    message = {"role": "assistant", "content": content, "refusal": refusal}
    choice = {"index": 0, "finish_reason": finish_reason, "message": message}
    return {"id": "1", "object": "chat.completion", "created": 0, "model": "m", "choices": [choice]}


def suggesting(*changes, reason="It may help.", diagnosis="It is weak."):
    suggestions = [
        {"changes": [{"setting": name, "value": one[name]} for name in one], "reason": reason}
        for one in changes
    ]
    return completion(json.dumps({"diagnosis": diagnosis, "suggestions": suggestions}))


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        headers = {name.lower(): value for name, value in self.headers.items()}
        server.requests.append({"path": self.path, "headers": headers, "body": json.loads(body)})
        answer = server.answers[min(len(server.requests), len(server.answers)) - 1]
        if answer == "stall":
            server.finished.wait(5)
        if answer in ("stall", "hang up"):
            return
        status, content = answer if isinstance(answer, tuple) else (200, answer)
        payload = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(payload)))
        self.send_header("retry-after-ms", "1")
        self.send_header("location", "/elsewhere")
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *_):
        pass


@contextmanager
def chat_server():
    """It gives `answers` in turn, and the last one from then on."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    server.requests, server.answers = [], [suggesting({"effort": "fast"})]
    server.finished, server.url = threading.Event(), f"http://127.0.0.1:{server.server_port}/v1"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.finished.set()
        server.shutdown()
        server.server_close()

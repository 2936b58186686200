"""A real Uvicorn on loopback, in a thread of the tests' own process."""

import json
import socket
import threading
import time
from contextlib import contextmanager

import pytest
from numpy.testing import assert_allclose

import multilat

for module in ("fastapi", "uvicorn", "httptools", "prometheus_client", "python_multipart"):
    pytest.importorskip(module)
httpx = pytest.importorskip("httpx")

JSON = {"Content-Type": "application/json"}


class Client(httpx.Client):
    def ask(self, rows, **options):
        return self.post("predict", content=json.dumps({"rows": rows, **options}), headers=JSON)

    def predictions(self, rows, **options):
        response = self.ask(rows, **options)
        assert response.status_code == 200, response.text
        return response.json()["predictions"]

    def connect(self, data=b""):
        """A bare connection, for what a well-behaved client would not send."""
        connection = socket.create_connection(("127.0.0.1", self.base_url.port), timeout=20)
        connection.sendall(data)
        return connection


def client_of(url):
    return Client(base_url=url, trust_env=False, verify=False, timeout=60)


@contextmanager
def running(app):
    from multilat.deploy.server.connection import make_server

    server = make_server(app)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        try:
            with client_of(url) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join(20)


def served(model, api_key="", **settings):
    return running(multilat.make_app(model, api_key=api_key, **settings))


def head(*lines):
    start = ["POST /predict HTTP/1.1", "Host: localhost", "Content-Type: application/json"]
    return "\r\n".join([*start, *lines, "", ""]).encode()


def refusal(response):
    return response.status_code, response.json()["row"], response.json()["field"]


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def assert_scores(predictions, model, X):
    found = [[row["scores"][str(name)] for name in model.classes_] for row in predictions]
    assert_allclose(found, model.predict_proba(X), atol=1e-4)

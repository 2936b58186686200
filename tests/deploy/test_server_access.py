"""Who is answered, and how the server starts and stops."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys

import pytest

from multilat import AutoClassifier, MultilatError, make_app, serve
from tests.deploy.servers import client_of, head, running, served, wait_until
from tests.examples import numbers

KEY = "correct-horse"
ROW = [1, -1, 1, 0, 0]


@pytest.fixture(scope="module")
def model():
    return AutoClassifier().fit(*numbers())


@pytest.fixture(autouse=True)
def _no_key_of_the_users(monkeypatch):
    monkeypatch.delenv("MULTILAT_API_KEY", raising=False)


def test_with_a_key_only_the_page_and_health_are_open(model, monkeypatch):
    monkeypatch.setenv("MULTILAT_API_KEY", f"{KEY}\n")
    with running(make_app(model)) as client:
        paths = ["", "docs", "health", "model", "metrics", "openapi.json"]
        assert [client.get(path).status_code for path in paths] == [200] * 3 + [401] * 3
        for headers, status in [
            ({}, 401),
            ({"X-API-Key": KEY[:-1]}, 401),
            ({"X-API-Key": "é".encode()}, 401),
            ({"Authorization": KEY}, 401),
            ({"Authorization": f"bearer {KEY}"}, 200),
            ({"X-API-Key": KEY, "Host": "models.example"}, 200),
        ]:
            assert (
                client.post("predict", json={"rows": [ROW]}, headers=headers).status_code == status
            )
        assert client.get("openapi.json", headers={"X-API-Key": KEY}).json()["security"]


def test_without_a_key_a_foreign_page_gets_nothing(model):
    with served(model) as client:
        port = client.base_url.port
        for headers, status in [
            ({"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}, 200),
            ({"Host": f"[::1]:{port}"}, 200),
            ({"Host": f"rebound.example:{port}"}, 403),
            ({"Host": "127.0.0.1.rebound.example"}, 403),
            ({"Origin": "https://other.example"}, 403),
            ({"Origin": "http://127.0.0.1:1"}, 403),
            ({"Origin": "null"}, 403),
            ({"X-Forwarded-For": "192.0.2.1"}, 403),
            ({"Content-Type": "text/plain"}, 415),
            ({"Content-Type": "multipart/form-data; boundary=x"}, 415),
            ({"Content-Encoding": "gzip"}, 415),
        ]:
            assert (
                client.post("predict", json={"rows": [ROW]}, headers=headers).status_code == status
            )
        assert client.get("model", headers={"Host": "rebound.example"}).status_code == 403


def test_an_app_that_another_server_exposes_still_needs_a_key(model):
    def status(app, address):
        """Calls the app as a function: no socket is opened."""
        scope = {"type": "http", "method": "GET", "path": "/model", "server": (address, 80)}
        scope |= {"headers": [(b"host", b"localhost")], "query_string": b""}
        sent = asyncio.Queue()
        asyncio.run(app(scope, None, sent.put))
        return sent.get_nowait()["status"]

    app = make_app(model)
    assert [status(app, at) for at in ("127.0.0.1", "::1", "192.0.2.1")] == [200, 200, 403]
    assert status(make_app(model, check_callers=False), "192.0.2.1") == 200


def test_two_models_can_be_mounted_in_an_app(model):
    from fastapi import FastAPI

    app = FastAPI()
    app.mount("/tags", make_app(model))
    app.mount("/kind", make_app(AutoClassifier().fit(numbers()[0], ["a", "b"] * 30)))
    with running(app) as client:
        for path, labels in [("tags", {"0", "1", "2"}), ("kind", {"a", "b"})]:
            reply = client.post(f"{path}/predict", json={"rows": [ROW]}).json()
            assert set(reply["predictions"][0]["scores"]) == labels


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.example"])
def test_any_address_but_loopback_needs_a_key(model, host, monkeypatch):
    def pretend_to_listen(address, **_):
        raise NotImplementedError(address)

    monkeypatch.setattr(socket, "create_server", pretend_to_listen)
    monkeypatch.setenv("MULTILAT_API_KEY", " ")
    with pytest.raises(MultilatError, match="needs an API key"):
        serve(model, host)
    with pytest.raises(NotImplementedError):
        serve(model, host, api_key=KEY)


def test_a_taken_port_and_a_missing_extra_say_what_to_do(model, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(MultilatError, match=f"Port {port} is taken.*--port"):
            serve(model, port=port)
    with pytest.raises(MultilatError, match="no port 70000"):
        serve(model, port=70_000)
    monkeypatch.setitem(sys.modules, "fastapi", None)
    with pytest.raises(MultilatError, match=r'pip install "\.\[serve\]"'):
        make_app(model)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_the_command_finishes_a_request_in_flight_when_stopped(model, tmp_path, stop):
    model.save(tmp_path / "m")
    command = [sys.executable, "-m", "multilat", "serve", tmp_path / "m", "--port", "0", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    environment = os.environ | {"MULTILAT_API_KEY": KEY}
    process = subprocess.Popen([*command, "--top-k", "1"], env=environment, **pipes)
    try:
        announced = json.loads(process.stdout.readline())
        assert announced["url"].startswith("http://127.0.0.1:")
        body = json.dumps({"rows": [[3.14159, -1, -1, 0, 0]]}).encode()
        start = head(f"Content-Length: {len(body)}", f"X-API-Key: {KEY}", "Expect: 100-continue")
        with client_of(announced["url"]) as client, client.connect(start) as flying:
            reply = flying.makefile("rb")
            assert b"100" in reply.readline()
            with client.connect(b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n") as idle:
                assert b"200" in idle.recv(999)
                process.send_signal(stop)
                wait_until(lambda: idle.recv(999) == b"")
            flying.sendall(body)
            answer = json.loads(reply.read().rpartition(b"\r\n")[2])
        out, err = process.communicate(timeout=30)
    finally:
        process.kill()
    assert (answer["predictions"][0]["labels"], answer["model"]) == (["0"], announced["model"])
    assert (process.returncode, out, err.splitlines()[2:]) == (0, "", ["Stopped."])
    assert KEY not in err

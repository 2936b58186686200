"""Requests that are malformed, too large, too slow or too many."""

import json
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from multilat import AutoClassifier, MultilatError, make_app
from multilat.deploy.server import limits
from multilat.models.model import Model
from tests.deploy.servers import JSON, assert_scores, head, refusal, served, wait_until
from tests.examples import as_lists, table

X, Y = table()
ROWS = json.loads(X.write_json())
SECRET = "s3cr3t"


@pytest.fixture(scope="module")
def model():
    return AutoClassifier().fit(X, as_lists(Y))


@pytest.fixture(scope="module")
def client(model):
    with served(model, max_rows=600, max_bytes=200_000, max_waiting=8) as client:
        yield client


@pytest.fixture
def gate(monkeypatch):
    """Holds small predictions until it is set, and lists the size of each batch."""
    gate, scores = threading.Event(), Model.map_scores
    gate.batches = []

    def held(model, rows, *arguments):
        gate.batches.append(len(rows))
        assert gate.wait(20)
        return scores(model, rows, *arguments)

    monkeypatch.setattr(Model, "map_scores", held)
    yield gate
    gate.set()


def waiting(client, count):
    return f"multilat_waiting_requests {count}.0" in client.get("metrics").text


def queue_up(pool, client, gate, requests):
    """The first is being predicted, and the others wait behind it."""
    replies = [pool.submit(client.ask, requests[0])]
    wait_until(lambda: gate.batches)
    replies += [pool.submit(client.ask, rows) for rows in requests[1:]]
    wait_until(lambda: waiting(client, len(requests)))
    return replies


def test_waiting_requests_share_a_batch_and_the_rest_are_turned_away(model, client, gate):
    with ThreadPoolExecutor(8) as pool:
        replies = queue_up(pool, client, gate, [[row] for row in ROWS[:8]])
        late = client.ask(ROWS[:1])
        assert (late.status_code, late.headers["retry-after"]) == (503, "1")
        assert client.get("health").json()["status"] == "ok"
        gate.set()
    assert gate.batches == [1, 7]
    assert_scores([reply.result().json()["predictions"][0] for reply in replies], model, X[:8])
    assert client.ask(ROWS[:1]).status_code == 200


def test_a_bad_request_leaves_its_batch_mates_answers_alone(model, client, gate):
    requests = [[row | {"sold": f"2{day} Feb 2023"}] for day, row in enumerate(ROWS[:8])]
    requests[2], requests[5] = [ROWS[2] | {"sold": "29 Feb 2023"}], [ROWS[5], {}]
    with ThreadPoolExecutor(8) as pool:
        replies = queue_up(pool, client, gate, requests)
        gate.set()
    replies = [reply.result() for reply in replies]
    assert [refusal(replies.pop(5)), refusal(replies.pop(2))] == [
        (422, 1, "price"),
        (422, 0, "sold"),
    ]
    good = X[:8].with_columns(sold=pl.datetime(2023, 2, 20 + pl.int_range(8)))[[0, 1, 3, 4, 6, 7]]
    assert_scores([reply.json()["predictions"][0] for reply in replies], model, good)


def test_a_queue_that_has_stalled_takes_no_more(client, gate, monkeypatch):
    with ThreadPoolExecutor(2) as pool:
        queue_up(pool, client, gate, [ROWS[:1]] * 2)
        monkeypatch.setattr(limits, "WAITING_SECONDS", 0)
        assert client.ask(ROWS[:1]).status_code == 503
        gate.set()


def test_a_small_request_does_not_wait_behind_a_large_one(client, gate):
    with ThreadPoolExecutor(2) as pool:
        queue_up(pool, client, gate, [ROWS * 10, ROWS[:1]])
        wait_until(lambda: gate.batches == [600, 1])
        gate.set()


def test_too_many_rows_bytes_characters_scores_or_spellings_get_a_413(client, monkeypatch):
    assert refusal(client.ask([0] * 601)) == (413, None, "rows")
    assert client.ask([" " * 200_000]).status_code == 413
    chunks = (b" " * 50_000 for _ in range(5))
    assert client.post("predict", content=chunks, headers=JSON).status_code == 413
    with client.connect(head("Content-Length: 99999999999")) as announced:
        assert announced.recv(12) == b"HTTP/1.1 413"
    spelled = [ROWS[0] | {"price": f"1 {chr(0x4E00 + unit)}"} for unit in range(501)]
    assert client.ask(spelled).status_code == 413
    monkeypatch.setattr(limits, "TEXT_CHARACTERS", 200)
    assert refusal(client.ask([ROWS[0] | {"note": "a" * 201}])) == (413, 0, "note")
    monkeypatch.setattr(limits, "SCORES_PER_REPLY", 100)
    assert client.ask(ROWS).status_code == 413
    assert len(client.predictions(ROWS, top=1)) == 60


def test_with_thousands_of_labels_a_row_gets_the_best_thousand():
    labels = np.random.default_rng(0).random((30, 1200)) < 0.2
    with served(AutoClassifier(effort="fast").fit(X[:30, ["price"]], labels)) as client:
        assert len(client.predictions([[1]])[0]["scores"]) == 1000
        assert len(client.predictions([[1]], top=5000)[0]["scores"]) == 1200


def test_bodies_under_way_share_a_budget_that_is_given_back(client, monkeypatch):
    monkeypatch.setattr(limits, "BODIES_HELD", 1)
    with client.connect(head("Content-Length: 200000") + b" " * 190_000):
        wait_until(lambda: client.get("health") and client.ask([" " * 70_000]).status_code == 503)
        assert client.ask(ROWS[:1]).status_code == 200
    wait_until(lambda: client.ask(ROWS * 10).status_code == 200)


def test_slow_callers_are_cut_off(client, monkeypatch):
    monkeypatch.setattr(limits, "BODY_SECONDS", 0.1)
    with client.connect(head("Transfer-Encoding: chunked") + b"1\r\n{\r\n") as slow_body:
        assert slow_body.recv(12) == b"HTTP/1.1 408"
    monkeypatch.setattr(limits, "CONNECTION_SECONDS", 0.1)
    for start in (b"", b"POST /pre"):
        with client.connect(start) as silent:
            assert silent.recv(12) == b""


def test_a_slow_prediction_is_not_held_against_its_caller(model, gate, monkeypatch):
    gate.set()
    with served(model) as client:
        gate.clear()
        monkeypatch.setattr(limits, "CONNECTION_SECONDS", 0.5)
        threading.Timer(0.8, gate.set).start()
        assert client.ask(ROWS[:1]).status_code == 200


def test_endless_headers_end_the_connection(client):
    with client.connect() as connection, suppress(ConnectionError):
        connection.sendall(b"GET /health HTTP/1.1\r\nHost: localhost\r\nX: " + b"a" * 100_000)
        assert connection.recv(12) == b""


@pytest.mark.parametrize(
    "body",
    [
        *(b"", b"{", b"[]", b"\xff\xfe", b'{"rows": {}}', b'{"row": []}', b'{"rows": ["\\ud800"]}'),
        *(b'{"rows": [], "top": -1}', b'{"rows": [], "top": true}', b'{"rows": [], "Top": 1}'),
        b'{"rows": ' + b"[" * 90_000 + b"]" * 90_000 + b"}",
        b'{"rows": [' + b"9" * 90_000 + b"]}",
        b'{"rows": [], "' + b"k" * 90_000 + b'": 1}',
    ],
    ids=lambda body: str(body[:24]),
)
def test_a_malformed_body_gets_a_short_422(client, body):
    response = client.post("predict", content=body, headers=JSON)
    assert response.status_code == 422
    assert len(response.content) < 500


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text("01.,-/: e%$aé\0")
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner))


@given(st.dictionaries(st.sampled_from(X.columns), scalars | values, max_size=2))
def test_any_value_is_answered_or_named(client, change):
    response = client.ask([ROWS[0] | change])
    assert response.status_code == 200 or refusal(response) in [(422, 0, key) for key in change]


def test_contents_reach_no_log_error_or_metric(client, caplog, monkeypatch):
    def fail(model, rows, *_):
        raise ValueError(rows["note"][0])

    caplog.set_level(logging.WARNING)
    replies = [client.get(f"{SECRET}?{SECRET}"), client.ask([ROWS[0] | {"price": SECRET}])]
    replies.append(client.post("predict", content=f"[{SECRET}]", headers=JSON))
    with monkeypatch.context() as patch:
        patch.setattr(Model, "map_scores", fail)
        replies.append(client.ask([ROWS[0] | {"note": SECRET}]))
    replies += [client.get("predict"), client.ask(ROWS[:1]), client.get("metrics")]
    assert [reply.status_code for reply in replies] == [404, 422, 422, 500, 405, 200, 200]
    assert "ValueError in /predict" in caplog.text
    assert 'multilat_requests_total{route="other",status="404"} 1.0' in replies[-1].text
    assert SECRET not in caplog.text + "".join(reply.text for reply in replies)


def test_settings_that_cannot_work_are_refused(model):
    with pytest.raises(MultilatError, match="max_rows=0"):
        make_app(model, max_rows=0)
    with pytest.raises(MultilatError, match="of type dict"):
        make_app({})

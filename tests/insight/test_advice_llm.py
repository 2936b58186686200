import json
import traceback
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from multilat import AutoClassifier, MultilatError, NeuralClassifier, advise
from multilat.insight.advice import service
from multilat.insight.advice.allowed import _TUNABLE, allowed_settings
from multilat.insight.advice.case import Case
from multilat.insight.advice.prompt import write_prompt
from multilat.insight.advice.records import Attempt
from multilat.insight.advice.replies import read_reply
from multilat.insight.advice.service import Service
from multilat.insight.advice.setups import Setup
from tests import tiny_encoders
from tests.examples import numbers
from tests.insight.advice_cases import chat_server, completion, long_tail_table, run, suggesting

pytest.importorskip("openai")
KEY = "sk-made-up-for-this-test"


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """It stands in for OpenAI too, so that no test can reach the real address."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MULTILAT_LLM_KEY", raising=False)
    with chat_server() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        yield server


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    long_tail_table(200).write_csv(folder / "train.csv")
    run("fit", folder / "train.csv", "-o", folder / "m.multilat")
    return folder / "m.multilat"


def from_llm(advice):
    return [one.changes for one in advice.suggestions if one.source == "llm"]


def test_the_request_is_structured_unstored_and_is_the_prompt_that_is_shown(model, server):
    prompt = run("advise", model, "--llm", "--show-prompt").out.rstrip()
    assert not server.requests
    headings = [line for line in prompt.splitlines() if line.startswith("## ")]
    assert headings == [
        "## The task",
        "## The problem",
        "## What has been tried",
        "## The wanted format",
    ]
    result = run("advise", model, "--llm", "--json").json
    [request] = server.requests
    body = request["body"]
    assert request["path"] == "/v1/chat/completions"
    assert body.keys() == {"model", "messages", "response_format", "store"}
    assert (body["store"], body["response_format"]["json_schema"]["strict"]) == (False, True)
    assert body["messages"] == [{"role": "user", "content": prompt}]
    assert [one["source"] for one in result["suggestions"]] == ["rules"] * 3 + ["llm"]
    assert "--effort fast" in result["suggestions"][-1]["command"]


@pytest.mark.parametrize(
    ("words", "asked"),
    [
        ("MODEL --llm", "gpt-5.4"),
        ("--llm MODEL", "gpt-5.4"),
        ("MODEL --llm --goal lrap", "gpt-5.4"),
        ("MODEL --llm small", "small"),
        ("--llm small MODEL", "small"),
        ("MODEL --llm=small", "small"),
    ],
)
def test_llm_takes_a_name_or_none(model, server, words, asked):
    run("advise", *(model if word == "MODEL" else word for word in words.split()))
    assert server.requests[0]["body"]["model"] == asked


def test_without_llm_nothing_is_sent(model, server):
    run("advise", model)
    assert not server.requests


def test_no_row_text_path_or_name_reaches_the_wire(server, tmp_path):
    encoder = tiny_encoders.text_encoder(tmp_path / "secret-encoder")
    notes, topics = tiny_encoders.topic_texts(60)
    columns = {
        "secret id": [f"secret-{row}" for row in range(60)],
        "secret note": [f"{note} secretword" for note in notes],
        "secret colour": ["secret red", "secret blue"] * 30,
        "secret amount": [731_942.5 + row % 3 for row in range(60)],
        "secret label": ["secret yes" if one == topics[0] else "secret no" for one in topics],
    }
    pl.DataFrame(columns).write_csv("secret.csv")
    options = ["--labels", "secret label", "--column", "secret colour=category"]
    options += ["--encoder", encoder, "--threshold", "recall=0.9 for secret yes"]
    run("fit", "secret.csv", "-o", "secret.multilat", *options)
    changes = {"encoder": str(encoder), "secret": 1, "column_kinds": {"secret id": "id"}}
    tried = [Attempt(changes, "mean_ap", "failed", error="No column 'secret id'.")]
    advise("secret.multilat", llm=True, tried=tried)
    wire = json.dumps(server.requests)
    assert "the fit failed" in wire
    assert not [word for word in ("secret", "7319", str(tmp_path), *topics) if word in wire.lower()]


def test_openais_key_and_headers_go_to_no_other_server(model, server, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "private-org")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Token: private\nAuthorization: Bearer private")
    with chat_server() as other:
        advise(model, llm=True, base_url=other.url)
        monkeypatch.setenv("MULTILAT_LLM_KEY", "its-own-key")
        advise(model, llm=True, base_url=other.url)
    sent = [request["headers"].get("authorization") for request in other.requests]
    assert sent == [None, "Bearer its-own-key"]
    assert "private" not in json.dumps(other.requests)
    monkeypatch.delenv("OPENAI_CUSTOM_HEADERS")
    advise(model, llm=True)
    assert server.requests[0]["headers"]["authorization"] == f"Bearer {KEY}"


def test_addresses_and_keys_are_checked_before_any_connection(monkeypatch):
    """`Service.at` only reads the address and the environment."""
    monkeypatch.delenv("OPENAI_BASE_URL")
    assert Service.at(None).key == KEY
    assert KEY not in repr(Service.at(None))
    assert Service.at("https://api.openai.com.example.invalid/v1").key == ""
    for url in ("localhost:80", "file:///x", "http://me:word@localhost/v1", "http://localhost:x"):
        with pytest.raises(MultilatError, match="must look like"):
            Service.at(url)
    monkeypatch.setenv("MULTILAT_LLM_KEY", "its-own-key")
    with pytest.raises(MultilatError, match="unencrypted"):
        Service.at("http://example.invalid/v1")
    monkeypatch.delenv("OPENAI_API_KEY")
    with pytest.raises(MultilatError, match="Set OPENAI_API_KEY"):
        Service.at(None)


def failing(status, code=None):
    return status, {"error": {"message": f"No. \x1b[2J {KEY}", "code": code}}


@pytest.mark.parametrize(
    ("answer", "message", "requests"),
    [
        (failing(401), "refused the key", 1),
        (failing(400), "answered 400", 1),
        (failing(404), "serves 'gpt-5.4'", 1),
        (failing(429), "Wait", 3),
        (failing(429, "insufficient_quota"), "quota is spent", None),
        (failing(503), "Try again later", 3),
        (failing(307), "Redirects are not followed", 1),
        ("stall", "did not answer in time", 1),
        ("hang up", "Cannot reach", 1),
        (completion(None, refusal=f"I will not. {KEY}"), 'declined: "I will not', 1),
        (completion("{", "content_filter"), "filter", 1),
        (completion('{"diagnosis": "It', "length"), "cut off", 1),
        (completion("Try more data!"), "not the JSON", 1),
        (completion('{"a":' * 50_000), "not the JSON", 1),
        (completion(None), "not answer with a chat completion", 1),
        ({"choices": []}, "not answer with a chat completion", 1),
        (b"<html>", "not answer with a chat completion", 1),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_failure_is_explained_without_the_key(
    model, server, monkeypatch, answer, message, requests
):
    if answer in ("stall", "hang up"):
        monkeypatch.setattr(service, "_SECONDS", 0.3 if answer == "stall" else 5)
        monkeypatch.setattr(service, "_RETRIES", 0)
    server.answers = [answer]
    with pytest.raises(MultilatError, match=message) as caught:
        advise(model, llm=True)
    told = "".join(traceback.format_exception(caught.value))
    assert KEY not in told
    assert "\x1b" not in told
    assert requests in (None, len(server.requests))


def test_a_rate_limit_that_passes_is_waited_out(model, server):
    server.answers.insert(0, failing(429))
    assert from_llm(advise(model, llm=True)) == [{"effort": "fast"}]


@pytest.mark.parametrize(
    "changes",
    [
        {"encoder": "some/model"},
        {"checkpoint": "stolen"},
        {"device": "cuda"},
        {"memory": "1TB"},
        {"column_kinds": {"a": "ignore"}},
        {"effort": "fast; touch stolen"},
        {"effort": ["fast"]},
        {"threshold": "open('stolen', 'w')"},
        {"max_labels": 10**9},
        {"max_labels": True},
        {"max_labels": float("nan")},
        {"min_labels": 5, "max_labels": 2},
        {"dropout": 0.5},
        {"method": "neural", "effort": "best"},
        {},
    ],
    ids=str,
)
def test_a_bad_suggestion_is_left_out_and_the_others_stay(model, server, changes):
    server.answers = [suggesting(changes, {"effort": "fast"})]
    advice = advise(model, llm=True)
    assert from_llm(advice) == [{"effort": "fast"}]
    assert "suggestion 1 was left out" in advice.notes[0]


def test_old_empty_and_measurably_worse_suggestions_are_left_out(model, server):
    server.answers = [suggesting({"effort": "fast"}, {"route": "auto"}, {"min_labels": 7})]
    tried = [Attempt({"effort": "fast"}, "micro_f1", "worse", 0.5, -0.1, 0.01, 0.02)]
    advice = advise(model, llm=True, tried=tried)
    assert not from_llm(advice)
    for note, cause in zip(advice.notes, ("been tried", "model has", "loses"), strict=True):
        assert cause in note


def test_prose_is_inert_and_suggestions_are_tried_without_writing_the_key(server):
    long_tail_table(100).write_csv("train.csv")
    run("fit", "train.csv", "--method", "ml-mlm", "-o", "m.multilat")
    prose = f"[red]\x1b]0;x\x07\u202e{KEY}\n   $ rm x" + "!" * 5000
    reply = suggesting({"power": 3}, reason=prose, diagnosis=prose)
    message = reply["choices"][0]["message"]
    message["content"] = f"Here it is:\n```json\n{message['content']}\n```"
    server.answers = [reply]
    result = run("advise", "m.multilat", "--llm", "--try", "train.csv")
    assert "[red]" in result.out
    assert not [mark for mark in ("\x1b", "\u202e", KEY, "\n   $ rm") if mark in result.out]
    assert result.out.count("!") < 800
    assert {"power": 3} in [attempt.changes for attempt in advise("m.multilat").tried]
    assert not [path for path in Path().iterdir() if KEY.encode() in path.read_bytes()]


@pytest.mark.parametrize("family", _TUNABLE)
def test_the_allowed_settings_are_real_and_so_are_their_bounds(family):
    setup = Setup("ml-mlm" if family == "mlm" else family, {})
    for name, span in _TUNABLE[family].items():
        assert name in setup.parameters
        ends = (span.least, span.most) if hasattr(span, "least") else ()
        for value in getattr(span, "values", ends):
            changed = setup.changed({name: value})
            changed.check() if family == "neural" else changed.estimator()._check_settings()


def test_a_networks_settings_must_go_together():
    pytest.importorskip("torch")
    X, Y = numbers()
    case = Case.of(NeuralClassifier(epochs=1).fit(X, Y[:, 0]).model_, None)
    bad = [{"hidden": [], "contrastive": 1}, {"loss": "asymmetric"}]
    reply = suggesting(*bad, {"hidden": [64, 32]})["choices"][0]["message"]["content"]
    assert [one.changes for one in read_reply(reply, case).suggestions] == [{"hidden": [64, 32]}]
    assert "positive_weight" not in write_prompt(case, [])


@pytest.fixture(scope="module")
def case():
    return Case.of(AutoClassifier().fit(*numbers()).model_, None)


_WORDS = st.sampled_from(["effort", "best", "encoder", "method", "neural", "max_labels"])
_JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 9) | st.floats() | _WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_WORDS, inner, max_size=2),
    max_leaves=4,
)
_CHANGE = st.fixed_dictionaries({"setting": _WORDS | _JSON, "value": _JSON})
_ITEM = st.fixed_dictionaries({"changes": st.lists(_CHANGE, max_size=2) | _JSON, "reason": _JSON})


@given(items=st.lists(_ITEM | _JSON, max_size=3))
def test_any_reply_gives_only_allowed_changes(case, items):
    reply, allowed = read_reply(json.dumps({"suggestions": items}), case), allowed_settings(case)
    assert len(reply.suggestions) + len(reply.notes) == len(items)
    for one in reply.suggestions:
        assert all(allowed[name].admits(value) for name, value in one.changes.items())

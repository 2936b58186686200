import pickle
from collections import Counter
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from multilat import AutoClassifier
from multilat.features.text import Vocabulary
from tests.examples import encoded

WORDS = ["a", "to", "sea", "paint", "painter", "painting", "harbour", "!"]
short_texts = st.lists(st.lists(st.sampled_from(WORDS), max_size=8).map(" ".join), min_size=1)


def plain_terms(text):
    words = text.split()
    stems = [("stem", word[:5]) for word in words if len(word) >= 5]
    return Counter([*words, *stems, *pairwise(words)])


def plain_tf_idf(train, new):
    train = set(train)
    counts = Counter(term for text in train for term in plain_terms(text))
    rows = np.zeros((len(new), len(counts)))
    for place, (term, count) in enumerate(counts.items()):
        weight = (1 + np.log((1 + len(train)) / (1 + count))) ** 0.75
        if isinstance(term, str):
            weight *= 2**0.5 if len(term) < 5 else 1
        elif term[0] != "stem":
            weight *= 0.5
        for row, text in zip(rows, new, strict=True):
            if times := plain_terms(text)[term]:
                row[place] = weight * (1 + np.log(times))
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)


@given(short_texts, short_texts)
def test_texts_are_as_alike_as_under_a_plain_tf_idf(train, new):
    found = Vocabulary.fit(pl.Series(train))(pl.Series(train + new)).toarray()
    expected = plain_tf_idf(train, train + new)
    assert_allclose(found @ found.T, expected @ expected.T, atol=1e-5)


@pytest.mark.parametrize(
    ("space", "words"),
    [
        (" ", "футбол выборы сегодня новости город вечер"),
        (" ", "كرة انتخابات اليوم أخبار مدينة مساء"),
        (" ", "फ़ुटबॉल चुनाव आज समाचार शहर शाम"),
        (" ", "축구 선거 오늘 뉴스 도시 저녁"),
        ("", "足球 选举 今天 新闻 城市 晚上"),
        ("", "サッカー せんきょ きょう ニュース まち よる"),
        ("", "ฟุตบอล เลือกตั้ง วันนี้ ข่าว เมือง เย็น"),
        ("", "⚽ 🗳 🌞 📰 🏙 🌙"),
    ],
)
def test_any_script_is_learned_without_a_setting(space, words):
    words, random = words.split(), np.random.default_rng(0)
    y = np.arange(80) % 2
    texts = [space.join(random.permutation([words[k], *random.choice(words[2:], 4)])) for k in y]
    model = AutoClassifier().fit(pl.DataFrame({"body": texts[:50]}), y[:50])
    assert model.column_kinds_ == {"body": "text"}
    assert model.score(texts[50:], y[50:]) > 0.95


def test_case_width_and_the_encoding_of_accents_make_no_difference():
    rows = encoded(["café abc"], ["café abc", "CAFE\u0301  ＡＢＣ", "café abc".encode()])
    assert rows.any()
    assert_array_equal(rows, rows[[0, 0, 0]])


def test_texts_without_a_known_term_are_zeros():
    rows = encoded(["one two"], ["", None, np.nan, " \n", "three", "\0", "one \ud83d"])
    assert_allclose(np.linalg.norm(rows, axis=1), [0, 0, 0, 0, 0, 0, 1])


def test_the_opening_of_a_long_text_counts_extra():
    text = " ".join(["first", *["word"] * 200, "final"])
    vocabulary = Vocabulary.fit(pl.Series([text]))
    weight = dict(zip(vocabulary.words, vocabulary(pl.Series([text])).toarray()[0], strict=False))
    assert weight["first"] == pytest.approx(weight["final"] * (1 + np.log(4)))


def test_a_text_is_encoded_alike_in_any_block():
    random = np.random.default_rng(0)
    texts = pl.Series(" ".join(random.choice(WORDS, 300)) for _ in range(800))
    vocabulary = Vocabulary.fit(texts)
    assert_array_equal(vocabulary(texts)[790:].toarray(), vocabulary(texts[790:]).toarray())


def test_a_model_that_has_predicted_pickles_no_polars_expression():
    X = pl.DataFrame({"body": ["to sea", "a harbour"] * 9, "kind": list("abc") * 6})
    model = AutoClassifier(column_kinds={"body": "text"}).fit(X, [0, 1] * 9)
    expected, saved = model.predict_proba(X), pickle.dumps(model)
    assert b"polars.expr" not in saved
    assert_array_equal(pickle.loads(saved).predict_proba(X), expected)

"""The page for trying a row, in a real browser."""

import pytest

from multilat import AutoClassifier, make_app
from tests import tiny_encoders
from tests.browser import browser, page  # noqa: F401
from tests.deploy.servers import running, served
from tests.examples import numbers, table

MARKUP = '<img src=x onerror="document.title=1">'


def predicted(tab):
    tab.get_by_role("button", name="Predict").click()
    tab.wait_for_selector("#scores tr")
    return tab.locator("#labels bdi").all_inner_texts()


def test_a_row_is_tried_with_a_key_and_names_stay_text(page):  # noqa: F811
    X, Y = table()
    X = X.select("row_id", "price", "note").rename({"price": MARKUP})
    model = AutoClassifier().fit(X, [MARKUP if y else "plain" for y in Y[:, 0]])
    with served(model, api_key="open sesame") as client:
        page.goto(str(client.base_url))
        page.fill("#key", "wrong")
        page.keyboard.press("Enter")
        page.get_by_text("That is not the key.").wait_for()
        page.fill("#key", "open sesame")
        page.keyboard.press("Enter")
        page.get_by_label(MARKUP).fill("dear")
        page.get_by_role("button", name="Predict").click()
        page.wait_for_selector("[aria-invalid]")
        assert MARKUP in page.inner_text("#error")
        page.get_by_label(MARKUP).fill("2.5")
        page.get_by_label("note").fill("a painting")
        assert predicted(page) == [MARKUP]
    best = model.predict_proba([{MARKUP: 2.5, "note": "a painting"}]).max()
    assert float(page.inner_text("#scores td:last-child")) == pytest.approx(best, abs=1e-3)
    assert page.locator("img").count() == 0
    assert all(url.startswith(str(client.base_url)) for url in page.requested)
    assert all("401" in error or "422" in error for error in page.errors)


def test_images_and_arrays_are_tried_where_the_app_is_mounted(page, tmp_path):  # noqa: F811
    from fastapi import FastAPI

    paths, colours = tiny_encoders.colour_images(tmp_path, 24, size=(8, 8))
    app = FastAPI()
    app.mount("/colours", make_app(AutoClassifier().fit(paths, colours), api_key=""))
    app.mount("/signs", make_app(AutoClassifier().fit(*numbers()), api_key=""))
    with running(app) as client:
        page.goto(f"{client.base_url}/colours")
        page.set_input_files("[type=file]", paths[1])
        assert predicted(page) == [colours[1]]
        page.goto(f"{client.base_url}/signs/docs")
        page.fill("textarea", "[2, -2, 2, 0, 0]")
        assert predicted(page) == ["0", "2"]
    assert page.errors == []

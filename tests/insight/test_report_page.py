"""The page, in a real browser."""

# ruff: noqa: F811

import numpy as np
import polars as pl
import pytest
from PIL import Image

from multilat import AutoClassifier, CorrelationRidgeClassifier, report
from tests.browser import browser, page  # noqa: F401

pytest.importorskip("jinja2")

MARKUP = [
    "<script>document.title='run'</script>",
    "<img src=missing.png onerror=\"document.title='run'\">",
    '"><b>bold</b> &amp; {{ 7 * 7 }}',
    "</style></svg></table><!--",
]
CHINESE = [f"财经/交易-第{number}类事件" for number in range(983)]
NAMES = "#per-label tbody th"


@pytest.fixture(scope="module")
def many_labels(tmp_path_factory):
    random = np.random.default_rng(0)
    X = random.normal(size=(1200, 8))
    Y = X @ random.normal(size=(8, 983)) + random.normal(size=(1200, 983)) > np.linspace(-5, 9, 983)
    Y = pl.DataFrame(Y.astype(np.int8), schema=CHINESE, orient="row")
    path = tmp_path_factory.mktemp("report") / "many.html"
    return path, report(CorrelationRidgeClassifier(alpha=1).fit(X, Y), output=path)


@pytest.fixture
def opened(page):
    """Opens a page, and afterwards requires that it fetched nothing and raised no error."""
    addresses = []

    def open_page(path):
        addresses.append(path.as_uri())
        page.goto(path.as_uri())
        return page

    yield open_page
    assert [url for url in page.requested if not url.startswith("data:")] == addresses
    assert page.errors == []


def column(page, number):
    return page.locator(f"#per-label tbody tr > :nth-child({number})").all_text_contents()


def test_983_labels_start_short_and_can_all_be_shown(opened, many_labels):
    path, figures = many_labels
    page = opened(path)
    assert path.stat().st_size < 300_000
    assert page.inner_text("#micro_f1 .value") == f"{figures['metrics']['micro_f1']:.4f}"
    assert "Held-out scores of 1,200 training rows" in page.inner_text("#source")
    assert page.locator(NAMES).count() == 20
    page.click("text=Show all 983")
    assert sorted(column(page, 1)) == sorted(CHINESE)
    assert page.locator("#more").is_hidden()


def test_sorting_covers_the_hidden_rows_and_puts_unknown_figures_last(opened, many_labels):
    path, figures = many_labels
    page = opened(path)
    page.click("#per-label button:text-is('Rows')")
    supports = sorted(row["support"] for row in figures["per_label"])
    assert column(page, 2) == [f"{count:,}" for count in supports[:20]]
    page.keyboard.press("Enter")
    assert column(page, 2) == [f"{count:,}" for count in supports[::-1][:20]]
    page.click("#per-label button:text-is('Label')")
    assert column(page, 1) == CHINESE[:20]
    page.click("#more")
    for falling in (False, True):
        page.click("#per-label button:text-is('Precision')")
        cells = column(page, 5)
        known = cells[: cells.index("–")]
        assert known == sorted((cell for cell in cells if cell != "–"), reverse=falling)


def test_filtering_finds_chinese_names(opened, many_labels):
    page = opened(many_labels[0])
    page.fill("#filter", "第９７")  # as a Chinese keyboard may type the digits
    assert sorted(column(page, 1)) == sorted(name for name in CHINESE if "第97" in name)
    assert page.inner_text("#shown") == "11 of 983 shown"
    page.fill("#filter", "(.*")
    assert column(page, 1) == []


@pytest.mark.parametrize("width", [320, 800])
def test_a_narrow_window_does_not_scroll_sideways(opened, many_labels, width):
    page = opened(many_labels[0])
    page.set_viewport_size({"width": width, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("#by-threshold .own").bounding_box()["height"] < 40


def test_without_scripts_the_table_is_whole(browser, many_labels):
    with browser.new_page(java_script_enabled=False) as page:
        page.goto(many_labels[0].as_uri())
        assert page.locator(NAMES).count() == 983
        assert page.locator("#filter").is_hidden()


@pytest.mark.parametrize("exclusive", [False, True])
def test_markup_stays_text(opened, tmp_path, exclusive):
    random = np.random.default_rng(0)
    names = [*MARKUP, "x" * 150]
    stories = [f"{' '.join(MARKUP)} \u202e story {row}" for row in range(60)]
    X = pl.DataFrame({"story": stories, MARKUP[1]: random.choice(MARKUP, 60)})
    y = random.choice(names, 60) if exclusive else [list(random.choice(names, 2)) for _ in stories]
    file = tmp_path / "<i onclick='a'>.multilat"
    AutoClassifier(column_kinds={"story": "text", MARKUP[1]: "category"}).fit(X, y).save(file)
    report(file, (X, y), tmp_path / "report.html")

    page = opened(tmp_path / "report.html")
    assert page.title() == f"{file.name}: model report"
    assert sorted(column(page, 1)) == sorted(names)
    assert page.locator("script").count() == 1
    assert page.locator("img, i, b:text('bold'), [onerror], [onclick]").count() == 0
    assert set(page.locator(".matrix bdi").evaluate_all("all => all.map(one => one.title)")) == set(
        names
    )
    assert page.inner_text(".mistake p").startswith(" ".join(MARKUP) + " \ufffd story")
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_policy_would_stop_a_script_that_got_in(page, many_labels, tmp_path):
    (tmp_path / "changed.html").write_text(many_labels[0].read_text() + MARKUP[0])
    page.goto((tmp_path / "changed.html").as_uri())
    assert page.title() != "run"
    assert "Content Security Policy" in page.errors[0]


def test_mistakes_show_their_own_pictures(opened, tmp_path):
    paths = [str(tmp_path / f"{shade}.png") for shade in range(0, 240, 8)]
    for shade, path in zip(range(0, 240, 8), paths, strict=True):
        Image.new("L", (8, 8), shade).save(path)
    y = ["light", *["dark"] * 14, *["light"] * 15]
    report(AutoClassifier().fit(paths, y), (paths, y), tmp_path / "report.html")
    page = opened(tmp_path / "report.html")
    assert page.inner_text(".mistake h3") == "Row 1 · 0.png"
    assert page.locator(".mistake img").first.evaluate("image => image.naturalWidth") == 8
    assert page.locator("#confusion-matrix td").count() == 4

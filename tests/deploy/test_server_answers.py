"""A row gets the same answer over HTTP as from the command line and from Python."""

import json
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from typer.testing import CliRunner

from multilat import AutoClassifier, MLMClassifier, load
from multilat.cli.app import app
from tests.deploy.servers import assert_scores, refusal, served
from tests.examples import ESTIMATORS, as_lists, numbers, table, texts

ORDER = {
    "order_id": "A-1",
    "Weight": 12.5,
    "paid": True,
    "sold": "2024-03-04",
    "zip": "01234",
    "note": "the harbour of today",
    "box": {"sides": [0.5, -1]},
}


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def assert_as_the_command(predictions, model_file, data, *options):
    output = run("predict", model_file, data, "--scores", "--json", *options)
    expected = json.loads(output)["predictions"]
    for found, row in zip(predictions, expected, strict=True):
        assert found["labels"] == np.atleast_1d(row.pop("labels") or []).tolist()
        assert found["scores"] | found.get("ids", {}) == pytest.approx(row, abs=1e-4)


def write_lines(path, rows):
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


@pytest.fixture(scope="module")
def orders(tmp_path_factory):
    """A model of a file with decimal commas, units, day-first dates, codes and nested keys."""
    folder, (X, Y) = tmp_path_factory.mktemp("orders"), numbers(120)
    rows = [
        {
            "order_id": f"A-{number}",
            "Weight": f"{900 + 300 * x[0]:.1f} kg".replace(".", ","),
            "paid": "yes" if x[1] > 0 else "no",
            "sold": f"{date(2024, 6, 1) + timedelta(int(60 * x[2])):%d/%m/%Y}",
            "zip": ["01234", "1234", "77"][number % 3],
            "note": note,
            "box": {"sides": x[3:].tolist()},
            "tags": [*labels, *["far"] * (number % 3 == 0)],
        }
        for number, (x, note, labels) in enumerate(zip(X, texts(Y), as_lists(Y), strict=True))
    ]
    run("fit", write_lines(folder / "train.jsonl", rows), "-o", folder / "m", "--blank", "none")
    kinds = ["id", "number", "boolean", "date", "category", "text", "number", "number"]
    assert list(load(folder / "m").column_kinds_.values()) == kinds
    with served(folder / "m") as client:
        yield folder / "m", client


def test_each_row_is_read_as_in_a_file_of_its_own(orders, tmp_path):
    model_file, client = orders
    changes = [
        *({"Weight": value} for value in ("950,5 kg", "1.250", "1250.5", "n/a", None, 800)),
        *({"paid": value} for value in ("No", 0)),
        *({"sold": value} for value in ("03/04/2024", "04/13/2024", "2024-08-01T23:30:00-05:00")),
        *({"zip": value} for value in (1234, 77.0, " 77 ", None)),
        {"note": ["painting", "tribunal"], "unknown": {"a": [1]}},
    ]
    rows = [ORDER | {"box": {"sides": [1, -1]}} | change for change in changes]
    rows.append({f" {key.upper()}".strip(): ORDER[key] for key in list(ORDER)[1:]})
    together = client.predictions(rows)
    assert len({json.dumps(found["scores"]) for found in together}) > 10
    for row, found in zip(rows, together, strict=True):
        assert_as_the_command([found], model_file, write_lines(tmp_path / "one.jsonl", [row]))


@pytest.mark.parametrize(
    ("change", "field"),
    [
        *(({"Weight": v}, "Weight") for v in ("heavy", "3 lbs", "inf", 10**400, [1], "9" * 999)),
        *(({"sold": v}, "sold") for v in ("2024-02-31", "31/02/2024", 20240131, {})),
        ({"Weight": float("inf")}, "Weight"),
        ({"paid": 2}, "paid"),
        ({"note": [["a"]]}, "note"),
        ({"order_id": [1]}, "order_id"),
        ({"box": {"sides": [1]}}, "box.sides.1"),
        ({"box": {"sides": [1, 2, 3]}}, "box.sides.0"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_value_is_named_even_among_good_ones_of_its_spelling(orders, change, field):
    good = [ORDER | {"sold": f"2{day}/02/2024", "Weight": f"{day} kg"} for day in range(1, 6)]
    assert refusal(orders[1].ask([*good, ORDER | change, ORDER])) == (422, 5, field)


def test_a_missing_column_is_refused_though_other_rows_have_it(orders):
    slip = {key.replace("Weight", "wieght"): value for key, value in ORDER.items()}
    assert refusal(orders[1].ask([ORDER, slip])) == (422, 1, "Weight")
    assert refusal(orders[1].ask(["a text"])) == (422, 0, None)


def test_the_openapi_document_describes_the_models_own_rows(orders):
    jsonschema = pytest.importorskip("jsonschema")
    client = orders[1]
    document = client.get("openapi.json").json()

    def is_valid(value, name):
        schema = document["components"]["schemas"][name]
        jsonschema.Draft202012Validator.check_schema(schema)
        return jsonschema.Draft202012Validator(schema).is_valid(value)

    row = ORDER | {"box.sides.0": 1, "box.sides.1": None}
    assert is_valid(row, "Row")
    assert not is_valid(row | {"Weight": [1]}, "Row")
    assert not is_valid({"Weight": 1}, "Row")
    assert is_valid(client.ask([row]).json(), "Reply")
    assert is_valid(client.ask([7]).json(), "Error")


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_every_estimator_serves_a_mixed_table(estimator):
    (X, Y), (new, _) = table(), table(9, seed=1)
    model = estimator(**{"epochs": 2} if "epochs" in estimator().get_params() else {})
    with served(model.fit(X, as_lists(Y))) as client:
        found = client.predictions(json.loads(new.write_json()))
    assert [row["labels"] for row in found] == model.predict(new)
    assert [row["ids"] for row in found] == new.select("row_id").to_dicts()
    assert_scores(found, model, new)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_columns_without_names_take_arrays_or_positions(convert):
    X, Y = numbers()
    X[X < 0] = 0
    model = AutoClassifier().fit(convert(X), Y[:, 0] + Y[:, 1])
    entries = [{str(place): row[place] for place in row.nonzero()[0]} for row in X[:4]]
    with served(model) as client:
        found = client.predictions([*entries, *X[4:6].tolist(), list(map(str, X[6]))])
        assert [row["labels"] for row in found] == [[str(y)] for y in model.predict(X[:7])]
        assert_scores(found, model, X[:7])
        assert_scores(client.predictions([{}]), model, np.zeros((1, 5)))
        assert refusal(client.ask([[1, 2]])) == (422, 0, None)
        assert refusal(client.ask([{"5": 1}])) == (422, 0, "5")
        assert refusal(client.ask([[1, 2, "x", 4, 5]])) == (422, 0, "2")


def test_sparse_files_keep_their_names_and_their_counting(tmp_path):
    lines = [f"{row % 3} {row % 3 + 1}:1 4:{row / 9}" for row in range(30)]
    (tmp_path / "a.svm").write_text("\n".join(lines))
    columns = "".join(f"@attribute {name} numeric\n" for name in ("Ant", "bee", "cow", "dog"))
    data = "\n".join(f"{{{row % 3} 1,3 {row / 9},4 {'xyz'[row % 3]}}}" for row in range(30))
    header = f"@relation r\n{columns}@attribute class {{x,y,z}}\n@data\n"
    (tmp_path / "a.arff").write_text(header + data)
    for file, names in [("a.svm", "1234"), ("a.arff", ["ant", "bee", "cow", "dog"])]:
        run("fit", tmp_path / file, "-o", tmp_path / "m")
        with served(tmp_path / "m") as client:
            found = client.predictions([{names[r % 3]: 1, names[3]: r / 9} for r in range(30)])
            assert refusal(client.ask([{"0": 1}])) == (422, 0, "0")
        assert_as_the_command(found, tmp_path / "m", tmp_path / file)


def test_amounts_and_times_are_read_as_the_data_frame_wrote_them():
    X, Y = numbers()
    prices = [f"{1500 + 400 * x:.2f} €".replace(".", ",") for x in X[:, 0]]
    frame = pl.DataFrame({"price": prices, "at": [f"{9 + int(2 * x):02}:30" for x in X[:, 1]]})
    model = AutoClassifier().fit(frame, Y)
    new = pl.DataFrame({"price": ["1.250", "1800,5 €", "unknown"], "at": ["07:15", None, "12:00"]})
    with served(model) as client:
        assert_scores(client.predictions(new.to_dicts()), model, new)
        assert refusal(client.ask([{"price": "$5", "at": "07:15"}])) == (422, 0, "price")


def test_a_model_that_takes_no_missing_values_names_them():
    X, Y = numbers()
    with served(MLMClassifier().fit(pl.DataFrame(X, schema=list("abcde")), Y)) as client:
        for blank in (None, float("nan"), "", "n/a"):
            assert refusal(client.ask([[0] * 5, [0, 0, blank, 0, 0]])) == (422, 1, "c")
        assert client.ask([[1e308, -1e308, 0, 0, 0]]).status_code == 200


def test_texts_come_plain_or_keyed_and_the_best_come_first():
    Y = numbers()[1]
    model = AutoClassifier(top_k=2).fit(texts(Y), as_lists(Y))
    with served(model) as client:
        plain, keyed, empty = client.predictions(["harbour", {"Text": "harbour"}, ""])
        (best,) = client.predictions(["harbour"], top=1)
        assert client.predictions(["harbour"], top=0)[0]["scores"] == {}
        assert client.predictions([]) == []
    assert plain == keyed
    assert plain["labels"] == list(plain["scores"])[:2]
    assert list(best["scores"]) == ["sea"] == plain["labels"][:1]
    assert_scores([plain, empty], model, ["harbour", ""])


def test_the_hash_follows_the_answers_and_not_the_diagnostics(tmp_path):
    model = AutoClassifier().fit(*numbers())
    model.save(tmp_path / "m", diagnostics=False)

    def named_by(model):
        with served(model) as client:
            replies = [client.ask([]), client.ask(1), *map(client.get, ("health", "model", "no"))]
        (digest,) = {
            name for r in replies for name in (r.json()["model"], r.headers["x-model-hash"])
        }
        return digest

    assert named_by(model) == named_by(tmp_path / "m") != named_by(model.set_params(threshold=0.9))

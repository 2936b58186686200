from pathlib import Path

import polars as pl
import pytest

pytest.importorskip("torch")


@pytest.fixture(autouse=True)
def _short_training(monkeypatch):
    monkeypatch.setattr("multilat.deploy.distill.student._MOST_BLENDS", 2000)
    monkeypatch.setattr("multilat.deploy.distill.student._FEWEST_STEPS", 1)
    monkeypatch.setattr("multilat.deploy.comparison._TIMING_SECONDS", 0)


@pytest.fixture
def _int8():
    for module in ("onnx", "onnxruntime", "torchao"):
        pytest.importorskip(module)


def _files():
    return {path.name for path in Path().iterdir()} - {"train.csv", "test.csv"}


def test_a_student_reads_files_as_its_teacher_does(run, model):
    result = run("distill", model, "train.csv", "-o", "small.multilat", "--tolerance", 0.1)
    assert all(word in result.out for word in ("teacher", "student", "size", "one row", "micro_f1"))
    assert "held-out scores: 300" in result.err
    assert run("predict", "small.multilat", "test.csv").table.columns == ["id", "labels"]
    assert run("evaluate", "small.multilat", "test.csv", "--json").json["metrics"]["micro_f1"] > 0.9


def test_rows_may_lack_labels_in_whole_or_in_part(run, model, shapes):
    rows = shapes(200, seed=2)
    rows.drop("tags").write_csv("none.csv")
    rows.with_columns(pl.when(pl.int_range(200) < 120).then("tags")).write_csv("some.csv")
    options = ["-o", "small.multilat", "--tolerance", 1, "--json"]
    none = run("distill", model, "none.csv", *options).json
    assert "expect" in none["basis"]
    some = run("distill", model, "some.csv", "--blank", "skip", *options).json
    more = run("distill", model, "test.csv", "--unlabelled", "none.csv", *options).json
    assert some["basis"] == "set aside"
    assert 20 < some["rows"] < 30  # a fifth of the labelled ones
    assert more["basis"] == "set aside"
    assert (
        "nothing" in run("distill", model, "none.csv", "--labels", "nothing", *options, code=1).err
    )


def test_a_long_file_is_sampled(run, model, monkeypatch):
    monkeypatch.setattr("multilat.deploy.given_rows.MOST_ROWS", 100)
    result = run("distill", model, "train.csv", "-o", "small.multilat", "--tolerance", 1)
    assert "Drew 100 of the 300 rows" in result.err
    assert "held-out scores: 100" in result.err


@pytest.mark.usefixtures("_int8")
@pytest.mark.parametrize(
    ("output", "files"),
    [
        ("small.onnx", ["small.onnx", "small.onnx.json"]),
        ("small.multilat", ["small.multilat", "small.onnx", "small.onnx.json"]),
    ],
)
def test_int8_ends_in_an_onnx_file(run, model, output, files):
    options = ["--int8", "--tolerance", 0.1, "--json"]
    result = run("distill", model, "train.csv", "-o", output, *options).json
    assert [stage["name"] for stage in result["stages"]] == ["teacher", "student", "int8"]
    assert result["files"] == files == sorted(_files())
    assert list(result["inputs"]) == ["numbers", "categories"]
    assert result["stages"][2]["size"] == sum(Path(name).stat().st_size for name in files[-2:])
    assert result["stages"][2]["quality"] > 0.85


@pytest.mark.usefixtures("_int8")
def test_a_failure_prints_the_figures_and_leaves_no_file(run, model):
    result = run(
        "distill", model, "train.csv", "-o", "small.multilat", "--int8", "--hidden", 1, code=1
    )
    assert "micro_f1" in result.out
    assert "raise the tolerance" in " ".join(result.err.split())
    assert not _files()


def test_no_input_is_overwritten(run, model):
    Path("teacher.onnx").write_bytes(model.read_bytes())
    run("distill", model, "train.csv", "-o", model, code=1)
    run("distill", model, "train.csv", "-o", "test.csv", code=1)
    run("distill", "teacher.onnx", "train.csv", "-o", "teacher.multilat", "--int8", code=1)
    assert Path("teacher.onnx").read_bytes() == model.read_bytes()


@pytest.mark.usefixtures("_int8")
def test_export_quantises_on_the_training_file_unless_given_another(run, model):
    run("fit", "train.csv", "--method", "neural", "--epochs", 5, "-o", "net.multilat")
    arguments = ["export", "net.multilat", "--int8", "-o", "net.onnx", "--tolerance", 0.05]
    assert run(*arguments, "--json").json["rows"] == 300
    printed = run(*arguments, "--data", "test.csv").out
    assert "80 rows with labels" in printed
    for tensor in pytest.importorskip("onnxruntime").InferenceSession("net.onnx").get_inputs():
        named = {"tensor(float)": "float32", "tensor(double)": "float64", "tensor(int64)": "int64"}
        assert f"{tensor.name}: {named[tensor.type]} (rows, {tensor.shape[1]})" in printed
    assert "distill" in run("export", model, "--int8", "-o", "kernel.onnx", code=1).err
    assert _files() == {"net.multilat", "net.onnx", "net.onnx.json"}

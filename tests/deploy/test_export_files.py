"""What an exported file holds, and what happens when it cannot be made."""

import json
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import multilat
from multilat import AutoClassifier, MLMClassifier, MultilatError
from multilat.cli.app import app
from multilat.deploy.export import agreement, exporting
from multilat.deploy.export.graph import Graph
from multilat.deploy.export.inputs import Inputs
from tests.deploy.exports import FORMATS, assert_exports, exported, network, onnxruntime, reopened
from tests.examples import LABELS, as_lists, numbers, table
from tests.scale.tasks import sparse_task

onnx = pytest.importorskip("onnx")


@pytest.fixture(scope="module")
def fitted():
    X, Y = numbers(120)
    return AutoClassifier().fit(pl.DataFrame(X, list("abcde")), as_lists(Y))


@pytest.fixture(scope="module")
def mixed():
    return AutoClassifier().fit(*table(120))


@pytest.fixture
def command(fitted, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fitted.save("signs.multilat")
    pl.DataFrame(numbers(30, seed=1)[0], list("abcde")).write_csv("new.csv")

    def run(*arguments, code=0):
        result = CliRunner().invoke(app, ["export", "signs.multilat", *arguments])
        assert result.exit_code == code, result.stderr
        return " ".join((result.stderr if code else result.stdout).split())

    return run


def _metadata(path):
    if path.suffix == ".onnx":
        return onnxruntime.InferenceSession(path).get_modelmeta().custom_metadata_map
    import torch

    found = dict.fromkeys(["labels", "columns"], "")
    if path.suffix == ".pt2":
        torch.export.load(path, extra_files=found)
    else:
        torch.jit.load(path, _extra_files=found)
    return found


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("format", FORMATS)
def test_names_travel_in_the_file_and_no_paths_do(format, fitted, tmp_path):
    path = exported(fitted, tmp_path, format).path
    metadata = _metadata(path)
    assert json.loads(metadata["labels"]) == LABELS.tolist()
    assert json.loads(metadata["columns"]) == list("abcde")
    content = path.read_bytes()
    if format != "onnx":
        with zipfile.ZipFile(path) as archive:
            content += b"".join(map(archive.read, archive.namelist()))
    for private in (str(tmp_path), str(Path(multilat.__file__).parent), sys.prefix):
        assert private.encode() not in content


def test_the_operators_are_standard(mixed, tmp_path):
    proto = onnx.load(exported(mixed, tmp_path).path)
    onnx.checker.check_model(proto, full_check=True)
    assert {part.domain for part in [*proto.graph.node, *proto.opset_import]} == {""}


def test_diagnostics_make_no_difference(mixed, tmp_path):
    whole = exported(mixed, tmp_path).path.read_bytes()
    stripped = replace(mixed.model_, diagnostics=None)
    assert exported(stripped, tmp_path).path.read_bytes() == whole


def test_sparse_references_and_rows_stay_sparse(tmp_path):
    X, Y = sparse_task(400, 50_000, 8)
    model = MLMClassifier().fit(X, Y)
    result = exported(model, tmp_path)
    assert list(result.inputs) == ["indices", "values"]
    assert result.size < 8 * 400 * 50_000 / 100
    assert max(max(step.shape, default=0) for step in Graph.of(model.model_).steps()) < 1000


def test_a_row_that_the_model_refuses_gets_nan_and_no_labels(tmp_path):
    X, Y = numbers()
    run = reopened(exported(MLMClassifier(min_labels=1).fit(X, Y), tmp_path).path)
    X[0, 1], X[1, 2] = np.nan, np.inf
    probabilities, labels = run({"numbers": X[:3]})
    assert np.isnan(probabilities).all(axis=1).tolist() == [True, True, False]
    assert labels.any(axis=1).tolist() == [False, False, True]


def test_what_is_held_of_the_training_data(fitted, mixed, tmp_path):
    assert exported(fitted, tmp_path).training_data == ["120 training rows, scaled"]
    _, vocabulary, categories = exported(mixed, tmp_path).training_data
    assert "vocabulary" in vocabulary
    assert categories == "3 category values"
    assert exported(AutoClassifier(route="iterative").fit(*numbers()), tmp_path).training_data == []


def _with_scaler(model, **changes):
    return replace(model, scaler=replace(model.scaler, **changes))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda model: _with_scaler(model, factors=model.scaler.factors * 1.01),
        lambda model: _with_scaler(model, fill=model.scaler.fill + 1),
        lambda model: replace(model, readout=replace(model.readout, own=model.readout.own + 0.01)),
        lambda model: replace(model, decision=replace(model.decision, most=1)),
    ],
)
def test_generated_rows_catch_a_wrong_graph_and_no_file_is_left(
    spoil, mixed, tmp_path, monkeypatch
):
    honest = Graph.of
    monkeypatch.setattr(Graph, "of", lambda m: replace(honest(spoil(m)), inputs=Inputs(m)))
    (tmp_path / "model.onnx").write_text("the earlier file")
    with pytest.raises(MultilatError, match="No file was written"):
        exported(mixed, tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["the earlier file"]


def test_a_label_may_differ_only_at_its_threshold(fitted):
    X, model = numbers(1, seed=2)[0], fitted.model_
    chances = model.probabilities(X)

    def compare(distance):
        decision = replace(model.decision, thresholds=chances[0] + distance, fewest=0)
        inputs = Inputs(replace(model, decision=decision))
        return agreement.compare(lambda _: [chances, np.array([[True, False, False]])], inputs, X)

    assert compare(5e-5).borderline_rows == 1
    with pytest.raises(MultilatError, match="labels differ"):
        compare(5e-4)


def test_a_tie_between_label_sets_may_go_either_way():
    model = MLMClassifier(decoder="nn", alpha=0).fit([[0], [1], [2]], ["a", "b", "c"]).model_

    def compare(row, label):
        labels = np.eye(3, dtype=bool)[[label]]
        return agreement.compare(lambda _: [labels * 1.0, labels], Inputs(model), [[row]])

    assert sorted(compare(0.5, label).unsteady_rows for label in (0, 1)) == [0, 1]
    for row, label in [(0.5, 2), (0.49, 1)]:
        with pytest.raises(MultilatError, match="differs by 1"):
            compare(row, label)


def test_a_model_too_large_for_onnx(fitted, tmp_path, monkeypatch):
    monkeypatch.setattr("multilat.deploy.export.onnx_format.MOST_BYTES", 1000)
    with pytest.raises(MultilatError, match="Export it as pt2"):
        exported(fitted, tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("format", FORMATS)
def test_your_own_module(format, tmp_path):
    nn = pytest.importorskip("torch").nn
    pytest.importorskip("onnxscript")
    layers = nn.Linear(5, 8), nn.BatchNorm1d(8), nn.GELU(), nn.Dropout(0.3), nn.Linear(8, 3)
    model = network(module=nn.Sequential(*layers)).fit(*numbers(100))
    content = assert_exports(model, numbers(30, 1)[0], tmp_path, format).path.read_bytes()
    assert sys.prefix.encode() not in content


def test_a_module_that_cannot_be_traced(tmp_path):
    torch = pytest.importorskip("torch")

    class Branching(torch.nn.Linear):
        def forward(self, rows):
            return super().forward(rows if rows.abs().sum() else rows + 1e3) * (
                2 if rows.any() else 1
            )

    model = network(module=Branching).fit(*numbers(100))
    with pytest.raises(MultilatError, match="cannot trace"):
        exported(model, tmp_path, "pt2")
    with pytest.raises(MultilatError, match="No file was written"):  # it follows one branch
        exported(model, tmp_path, "torchscript")
    assert not list(tmp_path.iterdir())


def test_what_is_not_a_fitted_estimator(tmp_path):
    with pytest.raises(MultilatError, match="fitted multilat estimator"):
        multilat.export([], tmp_path / "news.onnx")
    with pytest.raises(MultilatError, match="no format"):
        exporting.choose_format(tmp_path / "news", "tflite", False, None)


def test_a_model_file_is_exported_and_never_replaced(command):
    assert multilat.export("signs.multilat", "a.onnx", data=numbers(7)).agreement.rows == 7
    Path("signs.multilat").rename("signs")
    with pytest.raises(MultilatError, match="also an input"):
        multilat.export("signs", "signs")


def test_the_command(command):
    said = command()
    assert "signs.onnx (onnx" in said
    assert "120 training rows" in said
    result = json.loads(command("-o", "top.onnx", "--data", "new.csv", "--top-k", "2", "--json"))
    assert result["agreement"]["rows"] == 30
    assert result["inputs"] == {"numbers": {"type": "float64", "shape": ["rows", 5]}}
    assert reopened(Path("top.onnx"))({"numbers": numbers(9)[0]})[1].sum(axis=1).tolist() == [2] * 9


def test_the_format_follows_the_suffix_and_the_suffix_the_format(command):
    pytest.importorskip("torch")
    assert json.loads(command("-o", "a.pt", "--json"))["format"] == "torchscript"
    assert json.loads(command("--format", "torchscript", "--json"))["output"] == "signs.pt"


def test_int8_by_the_command_and_from_python(command, tmp_path):
    X, Y = numbers(100)
    model = network().fit(pl.DataFrame(X, list("abcde")), as_lists(Y))
    model.save("signs.multilat")
    command("--int8", "--data", "new.csv", "--tolerance", "0.1")
    result = exported(model, tmp_path, int8=True, data=(X, as_lists(Y)), tolerance=0.1)
    assert "fitted on" in result.comparison.basis
    for name in ("signs.int8.onnx", "model.onnx"):
        assert "MatMulInteger" in {node.op_type for node in onnx.load(name).graph.node}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "signs.multilat"], "signs.multilat"),
        (["-o", "new.csv"], "data file"),
        (["-o", "a.onnx", "--format", "pt2"], "Use a.pt2"),
        (["-o", "a.pt2", "--int8"], "only as ONNX"),
        (["--tolerance", "0.1"], "for INT8"),
        (["--encoding", "gbk"], "Add --data"),
        (["--data", "absent.csv"], "absent.csv"),
        (["-o", "nowhere/a.onnx"], "no folder"),
    ],
)
def test_the_command_refuses_and_leaves_everything_as_it_was(arguments, message, command):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in command(*arguments, code=1)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_onnx_needs_no_pytorch(command):
    code = (
        "import sys; from multilat.cli.app import app; app(standalone_mode=False); "
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, "export", "signs.multilat"], check=True)
    assert Path("signs.onnx.json").exists()


@pytest.mark.parametrize("format", FORMATS)
def test_a_full_disk_leaves_the_old_export(fitted, tmp_path, format):
    resource = pytest.importorskip("resource")
    multilat.export(fitted, path := tmp_path / "signs", format)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(MultilatError, match="Cannot write"):
            multilat.export(fitted, path, format)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_swapped_arguments_are_explained(fitted):
    with pytest.raises(MultilatError, match="order of the arguments"):
        multilat.export("signs.onnx", fitted)

import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

from multilat import AutoClassifier, MLMClassifier, MultilatError, NeuralClassifier, export, load
from multilat.data.dataset import Dataset
from multilat.deploy.comparison import TooInaccurateError, quality
from multilat.deploy.int8.grids import Grid, rounded_weights
from multilat.evaluation.metrics import evaluate
from tests import examples

onnx = pytest.importorskip("onnx")
runtime = pytest.importorskip("onnxruntime")
torch = pytest.importorskip("torch")

from onnx.reference import ReferenceEvaluator  # noqa: E402

from multilat.deploy.export.inputs import Inputs  # noqa: E402
from multilat.deploy.int8.exporting import export_int8, number_type  # noqa: E402

_FLOAT_PRODUCTS = {"MatMul", "Gemm", "FusedMatMul", "FusedGemm", "Einsum"}
_TABLES = arrays(np.float32, (7, 5), elements=st.floats(-100, 100, width=32))


def _pixels(rows=300):
    X, Y = examples.numbers(rows)
    return np.clip(100 + 50 * np.tile(X, 4), 0, 255).round(), Y[:, :2] @ [1, 2]


def _tags(width):
    X, Y = examples.numbers(300)
    noise = sparse.random_array((300, width), density=3 / width, rng=0)
    return sparse.hstack([sparse.csr_array(X > 0), noise], format="csr"), Y


def _tasks():
    X, Y = examples.numbers(300)
    return {
        "numbers": (X, Y, {"hidden": (32, 16)}),
        "linear": (X, Y, {"hidden": ()}),
        "two classes": (X, Y[:, 0], {"hidden": 32}),
        "pixels": (*_pixels(), {"hidden": (32, 16), "scaling": "mnist"}),
        "texts": (examples.texts(Y), examples.as_lists(Y), {"hidden": 32}),
        "table": (*examples.table(300), {"hidden": 32}),
        "sparse": (*_tags(200), {"hidden": 32}),
        "wide sparse": (*_tags(20_000), {"hidden": 32}),
    }


@pytest.fixture(scope="module", params=list(_tasks()))
def exported(request, tmp_path_factory):
    X, y, settings = _tasks()[request.param]
    model = NeuralClassifier(epochs=8, learning_rate=0.02, **settings).fit(X, y).model_
    path = tmp_path_factory.mktemp("int8") / "model.onnx"
    export_int8(model, path, X, y, tolerance=0.02)
    return model, X, path, Inputs(model, number_type(model)).tensors(X)


def _run(path, feeds):
    return runtime.InferenceSession(path).run(None, feeds)


def test_the_file_answers_nearly_as_the_model_does(exported):
    model, X, path, feeds = exported
    probabilities, labels = _run(path, feeds)
    errors = np.abs(probabilities - model.probabilities(X))
    assert 0 < errors.mean() < 0.005
    assert errors.max() < 0.1
    assert np.mean(labels == model.chosen_labels(X).toarray()) > 0.985


def test_the_runtime_multiplies_only_integers_with_standard_operators(exported, tmp_path):
    model, _, path, _ = exported
    options = runtime.SessionOptions()
    options.optimized_model_filepath, options.log_severity_level = str(tmp_path / "run.onnx"), 3
    runtime.InferenceSession(path, options)
    written, executed = onnx.load(path), onnx.load(tmp_path / "run.onnx")
    onnx.checker.check_model(written, full_check=True)
    assert {node.domain for node in (*written.graph.node, *executed.graph.node)} == {""}
    operators = Counter(node.op_type for node in executed.graph.node)
    assert operators["MatMulInteger"] == len(model.summary["hidden"]) + 1
    assert not operators.keys() & {*_FLOAT_PRODUCTS, "DequantizeLinear", "DynamicQuantizeLinear"}


def test_no_pair_of_products_can_saturate_sixteen_bits(exported):
    tables = map(onnx.numpy_helper.to_array, onnx.load(exported[2]).graph.initializer)
    weights = [table.astype(int) for table in tables if table.dtype == np.int8 and table.ndim == 2]
    assert 2 * 255 * 60 < max(2 * 255 * np.abs(table).max() for table in weights) < 2**15


def test_the_answers_are_those_that_the_standard_defines(exported):
    _, _, path, feeds = exported
    feeds = {name: values[:40] for name, values in feeds.items()}
    wanted = ReferenceEvaluator(str(path)).run(None, feeds)
    np.testing.assert_allclose(_run(path, feeds)[0], wanted[0], atol=1e-5)


def test_a_row_does_not_depend_on_its_batch(exported):
    model, X, path, feeds = exported
    session, inputs = runtime.InferenceSession(path), Inputs(model, number_type(model))
    wild = {name: values.copy() for name, values in feeds.items()}
    for values in (values for values in wild.values() if values.dtype.kind == "f"):
        values[-1] = 1e6
    alone = [session.run(None, inputs.tensors(X[row : row + 1]))[0][0] for row in range(20)]
    np.testing.assert_allclose(session.run(None, wild)[0][:20], alone, atol=1e-6)


@pytest.mark.parametrize("offset", [0, 10_000])
def test_a_linear_scaling_keeps_its_meaning_for_gaps_and_far_centres(offset, tmp_path):
    X, y = _pixels()
    model = NeuralClassifier(hidden=32, epochs=8, scaling="mnist").fit(X, y).model_
    line = replace(model.scaler.curve, centre=model.scaler.curve.centre + offset)
    model = replace(model, scaler=replace(model.scaler, curve=line, fill=np.full(20, 90 + offset)))
    X += offset
    export_int8(model, path := tmp_path / "model.onnx", X, y, tolerance=0.02)
    X[::3, :5] = np.nan
    given = _run(path, {"numbers": X.astype(number_type(model))})[0]
    assert np.abs(given - model.probabilities(X)).max() < 0.05
    assert "Where" not in {node.op_type for node in onnx.load(path).graph.node}


def test_the_figures_are_those_of_the_written_files(tmp_path):
    Y = examples.numbers(300)[1]
    texts = examples.texts(Y)
    model = NeuralClassifier(epochs=2).fit(texts, Y)
    new = examples.texts(Y, seed=1)
    result = export_int8(model.model_, path := tmp_path / "model.onnx", new, Y)
    before, after = result.stages
    assert after.size == sum(file.stat().st_size for file in tmp_path.iterdir()) < before.size / 2
    labels = _run(path, Inputs(model.model_).tensors(new))[1].astype(int)
    assert after.quality == pytest.approx(evaluate(Y, labels)["micro_f1"])
    assert before.quality == pytest.approx(evaluate(Y, model.predict(new))["micro_f1"])
    assert json.loads(json.dumps(result.as_json()))["basis"] == "with labels"
    assert "flatters" in export_int8(model.model_, path, texts, Y).basis


@pytest.mark.parametrize("has_labels", [True, False])
def test_too_great_a_loss_leaves_the_old_file_and_no_other(has_labels, tmp_path):
    X, Y = examples.numbers(300)
    model = NeuralClassifier(hidden=(), scaling="none", learning_rate=0.1).fit(X, Y).model_
    # One huge column, which the weights undo, leaves the others no room on the grid.
    stretch = np.array([1, 1, 1, 1, 1e4])
    slopes = model.regression.slopes / stretch[:, None]
    model = replace(model, regression=replace(model.regression, slopes=slopes))
    (path := tmp_path / "model.onnx").write_text("old")
    rows = X * stretch, Y if has_labels else None
    with pytest.raises(TooInaccurateError, match=r"micro_f1 fell .* tolerance of 0\.01"):
        export_int8(model, path, *rows)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
    assert export_int8(model, path, *rows, tolerance=1).loss > 0.1


@pytest.mark.parametrize("estimator", [AutoClassifier, MLMClassifier])
def test_a_model_without_layers_is_sent_to_distill(estimator, tmp_path):
    X, Y = examples.numbers()
    with pytest.raises(MultilatError, match="multilat distill MODEL DATA --int8"):
        export(estimator().fit(X, Y), tmp_path / "model.onnx", int8=True, data=X)
    assert not list(tmp_path.iterdir())


def test_bad_rows_and_tolerances_are_explained(tmp_path):
    X, Y = examples.numbers()
    model, path = NeuralClassifier(epochs=1).fit(X, Y), tmp_path / "model.onnx"
    for data, tolerance, message in [
        (None, None, "--data FILE"),
        (X[:3], None, "at least 20 rows"),
        (X[:, :2], None, "expecting 5 features"),
        (X * np.inf, None, "infinit"),
        (X, np.nan, "from 0 to 1"),
        (Dataset(X, np.full(60, "other"), [], None, None), None, "not the model's"),
    ]:
        with pytest.raises(MultilatError, match=message):
            export(model, path, int8=True, data=data, tolerance=tolerance)
    assert not list(tmp_path.iterdir())


@given(_TABLES)
def test_a_weight_moves_by_at_most_half_a_step(weights):
    whole, steps = rounded_weights(weights, axis=0)
    assert np.all(np.abs(whole * steps - weights) <= 0.5001 * steps)


@given(_TABLES)
def test_a_grid_covers_the_values_of_a_few_rows(values):
    values = np.tile(values, (2, 1))
    grid = Grid.covering(values)
    assert np.all(np.abs(values / grid.step + grid.zero - 127.5) <= 128.01)


def test_one_wild_row_does_not_coarsen_the_grid():
    values = np.random.default_rng(0).random((3000, 4))
    values[0] = 1e9
    assert Grid.covering(values).step < 1 / 254


@given(st.integers(0, 1000))
def test_quality_equals_the_usual_metrics(seed):
    truth, chosen = np.random.default_rng(seed).integers(2, size=(2, 30, 4))
    wanted = evaluate(truth, chosen)
    for measure in ("micro_f1", "macro_f1"):
        assert quality(measure, truth, chosen) == pytest.approx(wanted[measure])


class TestTraining:
    @pytest.fixture(autouse=True)
    def _torchao(self):
        pytest.importorskip("torchao")

    def test_training_rounds_weights_as_export_does(self):
        from multilat.neural.rounding import Rounding

        weights = torch.randn(
            6, 200, generator=torch.Generator().manual_seed(0), requires_grad=True
        )
        rounded = Rounding().weights(weights)
        whole, steps = rounded_weights(weights.detach().numpy(), axis=1)
        # The largest of each row lies halfway between two steps, and may go either way.
        is_same = np.isclose(rounded.detach(), whole * steps[:, None], atol=1e-6)
        assert np.all(is_same.sum(axis=1) >= 199)
        rounded.sum().backward()
        assert torch.equal(weights.grad, torch.ones(6, 200))

    @pytest.mark.parametrize("task", ["numbers", "texts"])
    def test_a_network_trained_for_int8_differs_saves_and_exports(self, task, tmp_path):
        X, y, settings = _tasks()[task]
        plain = NeuralClassifier(epochs=5, learning_rate=0.02, **settings).fit(X, y)
        aware = NeuralClassifier(epochs=5, learning_rate=0.02, int8=True, **settings).fit(X, y)
        assert 1e-5 < np.abs(aware.predict_proba(X) - plain.predict_proba(X)).mean() < 0.05
        aware.save(tmp_path / "model")
        loaded = load(tmp_path / "model")
        assert loaded.int8
        assert export_int8(loaded.model_, tmp_path / "model.onnx", X, y).stages[1].quality > 0.85

    def test_it_learns_around_a_coarse_grid(self, tmp_path):
        """The first column fills the grid, so the second one is lost, and only the third tells."""
        random = np.random.default_rng(0)
        y = random.integers(2, size=2000)
        noise = random.normal(size=(3, 2000))
        X = np.column_stack([np.sign(noise[0]) * 8, y * 0.03 - 0.015, y - 0.5 + 0.4 * noise[2]])
        settings = {"hidden": (), "scaling": "none", "learning_rate": 1.0, "weight_decay": 0}
        results = [
            export_int8(model.fit(X, y).model_, tmp_path / "model.onnx", X, y, tolerance=1)
            for model in (
                NeuralClassifier(epochs=12, int8=int8, **settings) for int8 in (False, True)
            )
        ]
        plain, aware = (result.stages[1].quality for result in results)
        assert aware > max(plain + 0.03, 0.85)

    @pytest.mark.parametrize("setting", [{"features": "distances"}, {"module": torch.nn.Linear}])
    def test_it_is_refused_where_export_could_not_follow(self, setting):
        with pytest.raises(MultilatError, match="built-in network"):
            NeuralClassifier(int8=True, **setting).fit(*examples.numbers())

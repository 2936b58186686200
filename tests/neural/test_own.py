import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from torch import nn
from torch.utils.data import Dataset, TensorDataset

from multilat import MultilatError, NeuralClassifier, audit, explain, load, unfamiliar
from tests.examples import numbers, texts


def network(inputs=5, labels=3):
    return nn.Sequential(
        nn.Linear(inputs, 16), nn.BatchNorm1d(16), nn.ReLU(), nn.Linear(16, labels)
    )


def fitted(module, *data, **settings):
    settings = {"epochs": 15, "learning_rate": 0.03} | settings
    return NeuralClassifier(module=module, **settings).fit(*data)


def test_a_copy_of_the_module_is_trained_and_restored(tmp_path):
    (X, Y), module = numbers(200), network()
    before = module[0].weight.clone()
    model = fitted(module, X, Y)
    assert torch.equal(module[0].weight, before)
    assert np.mean(model.predict(X) == Y) > 0.9
    assert_allclose(model.held_out_scores_, model.predict_proba(X[model.held_out_.rows]), atol=1e-5)
    model.save(tmp_path / "model")
    for given in (network(), network):
        loaded = load(tmp_path / "model", module=given)
        assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
        assert torch.equal(loaded.module_[0].weight, model.module_[0].weight)
    with pytest.raises(MultilatError, match=r"load\(path, module="):
        load(tmp_path / "model")
    with pytest.raises(MultilatError, match="not the network that was fitted"):
        load(tmp_path / "model", module=network(labels=4))


def test_a_finished_checkpoint_never_stands_in_for_a_module(tmp_path):
    (X, Y), module = numbers(), network()
    fitted(network(), X, Y, checkpoint=tmp_path / "run")
    found = fitted(module, X, Y, checkpoint=tmp_path / "run")
    assert_array_equal(found.predict_proba(X), fitted(module, X, Y).predict_proba(X))


def test_batch_norm_never_meets_a_batch_of_one_row():
    X, Y = numbers(65)
    assert fitted(network, X, Y, validation=0, batch_size=32).score(X, Y) > 0.6


def test_a_function_is_told_the_width_of_sparse_text():
    _, Y = numbers(200)
    assert fitted(network, texts(Y), Y).score(texts(Y, seed=1), Y) > 0.8


class Squares(Dataset):
    """Noisy pictures with a bright square in one of two halves, flipped at random."""

    def __init__(self):
        self.classes = np.arange(80) % 2
        self.pictures = torch.rand(80, 1, 6, 6, generator=torch.Generator().manual_seed(0))
        self.pictures[::2, :, :2, :2] += 2
        self.pictures[1::2, :, 4:, :2] += 2
        self.reads = 0

    def __len__(self):
        return 80

    def __getitem__(self, index):
        self.reads += 1
        picture = self.pictures[index]
        return picture.flip(2) if torch.rand(()) < 0.5 else picture, self.classes[index]


def convolutions(*_):
    return nn.Sequential(nn.Conv2d(1, 4, 3), nn.ReLU(), nn.Flatten(), nn.LazyLinear(2))


def test_a_dataset_keeps_its_shape_and_is_transformed_anew_in_each_epoch(tmp_path):
    squares = Squares()
    model = fitted(convolutions, squares, epochs=5, patience=0)
    assert squares.reads >= 80 + 5 * 64
    assert model.score(squares, squares.classes) == 1
    model.save(tmp_path / "model")
    again = fitted(convolutions, squares, epochs=5, patience=0)
    for other in (again, load(tmp_path / "model", module=convolutions)):
        assert_array_equal(
            other.predict_proba(squares.pictures), model.predict_proba(squares.pictures)
        )


def test_an_array_of_pictures_keeps_its_shape():
    pictures, classes = Squares().pictures.numpy(), Squares().classes
    assert fitted(convolutions, pictures, classes).score(pictures, classes) == 1


def test_the_built_in_network_learns_from_a_dataset_as_from_its_arrays():
    X, Y = (torch.tensor(values).float() for values in numbers())
    found, expected = (fitted(None, *data) for data in ([TensorDataset(X, Y)], [X, Y]))
    assert_allclose(found.predict_proba(TensorDataset(X)), expected.predict_proba(X), atol=1e-6)


def test_token_numbers_stay_whole_and_may_have_sparse_gradients():
    tokens = torch.randint(2, 50, (200, 4), generator=torch.Generator().manual_seed(0))
    tokens[:, 0] = classes = torch.arange(200) % 2
    module = nn.Sequential(nn.Embedding(50, 4, sparse=True), nn.Flatten(), nn.Linear(16, 2))
    assert fitted(module, TensorDataset(tokens, classes)).score(tokens, classes) > 0.95


@pytest.mark.parametrize(
    ("module", "settings", "message"),
    [
        (network(inputs=9), {}, r"fails on rows of shape \(5,\)"),
        (network(labels=1), {}, "one output for each of the 3"),
        (nn.ReLU(), {}, "no parameters"),
        (network().requires_grad_(False), {}, "frozen"),
        (nn.Embedding(9, 3), {}, "token numbers"),
        ("resnet", {}, "torch.nn.Module"),
        (lambda: network(), {}, "numbers of inputs and labels"),
        (network, {"hidden": 8}, "built-in network"),
    ],
)
def test_a_module_that_does_not_fit_is_explained(module, settings, message):
    with pytest.raises(MultilatError, match=message):
        fitted(module, *numbers(), **settings)


def test_a_dataset_past_the_budget_is_refused_before_it_is_read():
    huge = TensorDataset(torch.zeros(1, 1000).expand(10**7, 1000), torch.zeros(1).expand(10**7))
    with pytest.raises(MultilatError, match="memory"):
        fitted(network, huge, memory="1GB")


def test_the_functions_take_pictures_as_the_estimator_does():
    X, Y = numbers(120)
    model = fitted(nn.Sequential(nn.Flatten(), network()), pictures := X[:, :, None], Y)
    assert unfamiliar(model, pictures) == unfamiliar(model, X)
    assert explain(model, pictures[:3]).table.equals(explain(model, X[:3]).table)
    assert audit(pictures, Y, model=model).table.equals(audit(X, Y, model=model).table)

"""What people use today, on all cores. Each fits a task and returns test scores and labels."""

import tempfile
import warnings

import numpy as np
from joblib import Parallel, delayed, parallel_config
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_curve
from sklearn.model_selection import KFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler

from multilat.linalg.arrays import densify
from tests.direct_mlm import ranking_loss_and_lrap

warnings.filterwarnings("ignore", module="sklearn|joblib")


def best_threshold(Y, scores):
    """The threshold that gives the best micro-F1."""
    precision, recall, thresholds = precision_recall_curve(Y.ravel(), scores.ravel())
    f1 = (2 * precision * recall / np.maximum(precision + recall, 1e-12))[:-1]
    return thresholds[f1.argmax()]


def one_vs_rest(C=1.0, jobs=None):
    return OneVsRestClassifier(LogisticRegression(C=C, solver="liblinear"), n_jobs=jobs)


def tuned_logistic(task):
    """C from four values by LRAP, then the threshold, in three-fold cross-validation."""
    scaler = MaxAbsScaler() if sparse.issparse(task.X) else MinMaxScaler()
    X, X_test = with_small_indices(scaler.fit_transform(task.X)), scaler.transform(task.X_test)

    Y = task.Y.astype(int)  # with int8, scikit-learn mixes up more than 127 labels

    def probabilities(C, train, rows):
        with parallel_config("threading"):  # quicker than processes: LIBLINEAR releases the lock
            return one_vs_rest(C, -1).fit(X[train], Y[train]).predict_proba(rows)

    held_out = {C: np.empty(Y.shape) for C in (0.1, 1, 10, 100)}
    for train, test in KFold(3, shuffle=True, random_state=0).split(X):
        for C, scores in held_out.items():
            scores[test] = probabilities(C, train, X[test])
    C = max(held_out, key=lambda C: ranking_loss_and_lrap(Y, held_out[C])[1])
    scores = probabilities(C, slice(None), X_test)
    return scores, scores >= best_threshold(Y, held_out[C])


def forest_per_label(task):
    """100 trees for each label, and the threshold from out-of-bag scores."""
    X, X_test = (densify(rows).astype(np.float32) for rows in (task.X, task.X_test))

    def fit(y):
        forest = RandomForestClassifier(oob_score=True, random_state=0).fit(X, y)
        positive = forest.classes_ == 1
        return forest.oob_decision_function_ @ positive, forest.predict_proba(X_test) @ positive

    fits = Parallel(n_jobs=-1)(delayed(fit)(y) for y in task.Y.T)
    held_out, scores = (np.column_stack(part) for part in zip(*fits, strict=True))
    return scores, scores >= best_threshold(task.Y, held_out)


def xgboost(task):
    from xgboost import XGBClassifier

    scores = XGBClassifier().fit(task.X, task.Y).predict_proba(task.X_test)
    return scores, scores >= 0.5


def tf_idf(texts):
    """Sublinear, of terms seen twice; of characters and their pairs for text without spaces."""
    is_spaced = np.mean([text.count(" ") for text in texts[:500]]) > 3
    options = {} if is_spaced else {"analyzer": "char", "ngram_range": (1, 2)}
    return TfidfVectorizer(sublinear_tf=True, min_df=2, **options)


class _SummableLabels(sparse.csc_matrix):
    """LibMultiLabel 0.10 counts each label's rows by a sum over axis 2, which SciPy now refuses."""

    def sum(self, axis=None, **options):
        return super().sum(0 if axis == 2 else axis, **options)


def libmultilabel(task):
    from libmultilabel import linear

    vectoriser = tf_idf(task.X)
    X = vectoriser.fit_transform(task.X)
    model = linear.train_thresholding(_SummableLabels(task.Y), X, verbose=False)
    scores = np.asarray(linear.predict_values(model, vectoriser.transform(task.X_test)))
    return scores, scores > 0


def label_tree(task):
    """napkinXC's probabilistic label tree, scoring each row's best 100 labels."""
    from napkinxc.models import PLT

    X, X_test, Y = (sparse.csr_matrix(m, dtype=np.float32) for m in (task.X, task.X_test, task.Y))
    with tempfile.TemporaryDirectory() as folder:
        tree = PLT(folder, seed=0)
        tree.fit(with_small_indices(X), with_small_indices(Y))
        best = tree.predict_proba(with_small_indices(X_test), top_k=100)
    scores = np.zeros(task.Y_test.shape)
    for row, pairs in zip(scores, best, strict=True):
        labels, values = zip(*pairs, strict=True)
        row[list(labels)] = values
    return scores, scores >= 0.5


def tutorial_loop(task):
    """The classic MNIST recipe, which makes each image a normalised tensor as it is drawn."""
    import torch
    from PIL import Image
    from torch import nn

    class Digits(torch.utils.data.Dataset):
        def __init__(self, pixels, classes):
            self.images, self.classes = pixels.reshape(-1, 28, 28), classes

        def __len__(self):
            return len(self.images)

        def __getitem__(self, index):
            image = torch.from_numpy(np.array(Image.fromarray(self.images[index])))
            return (image.float().div(255) - 0.1307) / 0.3081, self.classes[index]

    torch.manual_seed(0)
    layers = [nn.Flatten()]
    for inputs, outputs in ((784, 512), (512, 256), (256, 128), (128, 64)):
        layers += [nn.Linear(inputs, outputs), nn.ReLU()]
    network = nn.Sequential(*layers, nn.Linear(64, 10))
    optimiser = torch.optim.SGD(network.parameters(), lr=0.01, momentum=0.5)
    train = torch.utils.data.DataLoader(Digits(task.X, task.Y), batch_size=64, shuffle=True)
    test = torch.utils.data.DataLoader(Digits(task.X_test, task.Y_test), batch_size=64)
    for _ in range(10):
        for images, classes in train:
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(images), classes).backward()
            optimiser.step()
        with torch.no_grad():
            scores = torch.cat([network(images) for images, _ in test]).softmax(dim=1).numpy()
    return scores, scores.argmax(axis=1)


def with_small_indices(X):
    """LIBLINEAR takes only 32-bit indices."""
    if sparse.issparse(X):
        X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return X

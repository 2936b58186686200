import numpy as np
import pytest

from multilat.data.reading import read_dataset

# training rows, test rows, features, labels
COUNTS = {
    "emotions": (391, 202, 72, 6),
    "yeast": (1500, 917, 103, 14),
    "flags": (129, 65, 19, 7),
    "genbase": (463, 199, 1186, 27),
    "enron": (1123, 579, 1001, 53),
    "medical": (333, 645, 1449, 45),
    "bibtex": (4880, 2515, 1836, 159),
    "delicious": (12920, 3185, 500, 983),
    "tmc2007-500": (21519, 7077, 500, 22),
    "meka-music": (592, None, 71, 6),
    "yeast-libsvm": (1500, 917, 103, 14),
    "bibtex-xmc": (4880, 2515, 1836, 159),
    "reuters21578": (7770, 3019, 1, 90),
    "goemotions": (43410, 5427, 1, 28),
    "duee-zh": (11958, 1498, 1, 65),
    "mnist": (60000, 10000, 784, 10),
    "miml-scenes": (2000, None, 1, 5),
    "coco128-voc": (128, 128, 1, 80),
}


@pytest.mark.parametrize("name", COUNTS)
def test_published_counts(data_dir, name):
    rows, test_rows, width, labels = COUNTS[name]
    train = read_dataset(data_dir / name)
    assert (*train.X.shape, len(train.label_names)) == (rows, width, labels)
    if test_rows:
        test = read_dataset(data_dir / name, like=train.layout, split="test")
        assert test.X.shape == (test_rows, width)
        assert set(test.label_names) <= set(train.label_names)


@pytest.mark.parametrize(("name", "twin"), [("yeast", "yeast-libsvm"), ("bibtex", "bibtex-xmc")])
@pytest.mark.parametrize("split", ["train", "test"])
def test_both_formats_give_the_same_arrays(data_dir, name, twin, split):
    arff, text = (read_dataset(data_dir / folder, split=split) for folder in (name, twin))
    X = arff.X.to_numpy() if name == "yeast" else arff.X.toarray()
    np.testing.assert_array_equal(X, text.X.toarray())
    np.testing.assert_array_equal(arff.y.to_numpy(), text.y.toarray())

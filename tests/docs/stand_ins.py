"""Small generated files, under the names that the pages use. Each goes in the current folder."""

import gzip
import shutil
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image
from sklearn.datasets import load_digits

from tests import tiny_encoders

_SCENES = ("desert", "mountains", "sea", "sunset", "trees")


def news(rows, seed):
    """Texts on one topic or two."""
    random, texts, topics = np.random.default_rng(seed), [], []
    for _ in range(rows):
        own = sorted(set(random.choice(list(tiny_encoders.TOPICS), 2)))
        words = [word for topic in own for word in random.choice(tiny_encoders.TOPICS[topic], 6)]
        texts.append(" ".join(random.permutation([*words, "the", "and"])))
        topics.append("|".join(own))
    return pl.DataFrame({"text": texts, "topics": topics})


def news_files():
    for name in ("train.csv", "news.csv", "all.csv"):
        news(150, seed=0).write_csv(name)
    news(60, seed=1).write_csv("test.csv")
    news(60, seed=1).write_excel("test.xlsx")
    for name in ("new.csv", "archive.csv", "unlabelled.csv"):
        news(30, seed=2).drop("topics").write_csv(name)


def numbers(rows, seed):
    """Six measurements, and three labels that they settle."""
    X = np.random.default_rng(seed).normal(size=(rows, 6)).round(3)
    return X, (X[:, :3] > 0).astype(int)


def mulan_set(name):
    Path(name).mkdir()
    labels = "".join(f'<label name="tag{index}"/>' for index in range(3))
    Path(name, f"{name}.xml").write_text(
        f'<labels xmlns="http://mulan.sourceforge.net/labels">{labels}</labels>'
    )
    header = [f"@relation {name}", *(f"@attribute x{index} numeric" for index in range(6))]
    header += [*(f"@attribute tag{index} {{0,1}}" for index in range(3)), "@data"]
    for part, rows in (("train", 80), ("test", 40)):
        lines = [",".join(map(str, [*x, *y])) for x, y in zip(*numbers(rows, rows), strict=True)]
        Path(name, f"{name}-{part}.arff").write_text("\n".join(header + lines))


def events():
    Path("events").mkdir()
    for part in range(2):
        X, Y = numbers(80, part)
        tags = [[name for name, has in zip("abc", row, strict=True) if has] for row in Y]
        pl.DataFrame(X).with_columns(tags=pl.Series(tags)).write_parquet(f"events/{part}.parquet")


def cards():
    X, _ = numbers(120, seed=0)
    classes = np.where(X[:, 0] > 0.8, "fraud", "legit")
    pl.DataFrame(X).with_columns(label=pl.Series(classes)).write_csv("cards.csv")


def customers():
    """Those who call often and do not pay automatically leave."""
    random, rows = np.random.default_rng(0), 240
    calls, pays = random.poisson(2, rows), random.random(rows) < 0.5

    def with_gaps(values, gap=None):
        return [gap if random.random() < 0.1 else value for value in values]

    joined = [date(2020, 1, 1) + timedelta(int(day)) for day in random.integers(0, 1500, rows)]
    table = {
        "Customer ID": [f"C{row:04}" for row in range(rows)],
        "Plan": with_gaps(random.choice(["Basic", "Plus", "Pro"], rows).tolist()),
        "Monthly fee": with_gaps([f"${fee:,.2f}" for fee in random.uniform(5, 1500, rows)], "n/a"),
        "Support calls": with_gaps(calls.tolist()),
        "Auto pay": with_gaps(np.where(pays, "yes", "no").tolist()),
        "Joined": with_gaps(joined),
        "Zip": random.choice([10001, 60601, 94110], rows),
        "Outcome": np.where(calls - 2 * pays > 2, "left", "stayed"),
    }
    pl.DataFrame(table)[:200].write_excel("customers.xlsx")
    pl.DataFrame(table)[200:].drop("Outcome").write_excel("new.xlsx")


def mnist():
    """scikit-learn's digits, enlarged."""
    digits = load_digits()
    images = np.pad(np.kron(digits.images * 15, np.ones((3, 3))), ((0, 0), (2, 2), (2, 2)))
    Path("mnist").mkdir()
    for part, rows in (("train", slice(400)), ("t10k", slice(400, 500))):
        for kind, array in (("images", images[rows]), ("labels", digits.target[rows])):
            header = np.array([0x800 + array.ndim, *array.shape], ">u4").tobytes()
            path = Path(f"mnist/{part}-{kind}-idx{array.ndim}-ubyte.gz")
            path.write_bytes(gzip.compress(header + array.astype(np.uint8).tobytes(), 1))


def scenes():
    """Pictures of many sizes, with a bright band for each tag."""
    random = np.random.default_rng(0)
    tags = (random.random((90, len(_SCENES))) < 0.3).astype(int)
    for folder in ("scenes/images", "new-photos"):
        Path(folder).mkdir(parents=True)
    for row, own in enumerate(tags):
        bands = own[:, None, None] * 180 + random.integers(0, 60, (len(own), 8, 3))
        picture = Image.fromarray(bands.astype(np.uint8)).resize(
            random.integers(40, 70, 2).tolist()
        )
        picture.save(f"{'scenes/images' if row < 60 else 'new-photos'}/{row}.jpg")
    names = pl.DataFrame({"filename": [f"{row}.jpg" for row in range(60)]})
    names.hstack(pl.DataFrame(tags[:60], schema=_SCENES)).write_csv("scenes/labels.csv")


def photos(size=None):
    """A folder for each class, a table of the same, and two loose pictures."""
    paths, colours = tiny_encoders.colour_images(Path("photos"), 24, size)
    shutil.copytree("photos/red", "new-photos")
    for name, path in zip(("a.jpg", "b.jpg"), paths, strict=False):
        Image.open(path).save(name)
    table = pl.DataFrame({"photo": paths, "size": [2, 3] * 12, "label": colours})
    table.write_csv("photos.csv")
    return paths, colours


def text_encoder():
    """A folder of an encoder's name is taken in its place, so nothing is downloaded."""
    tiny_encoders.text_encoder(Path("sentence-transformers/all-MiniLM-L6-v2"))


def image_encoder():
    tiny_encoders.image_encoder(Path("facebook/dinov2-small"))

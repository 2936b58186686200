"""Reading speed against bare Polars and liac-arff, and memory when streaming.

python -m benchmarks.reading [--megabytes 1000] [--folder DIR] [arff csv parquet texts stream]
"""

import argparse
import gzip
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import Targets, data_dir, in_fresh_process, timed
from multilat.data.reading import read_dataset
from multilat.data.shards import open_shards

BLOCK_ROWS = 50_000


def random_rows(seed):
    """Forty measurements, a count, a category, a short text, and ten label columns."""
    random = np.random.default_rng(seed)
    words = np.array([f"word{index}" for index in range(5000)])
    return pl.DataFrame(
        {f"x{index}": random.normal(size=BLOCK_ROWS).round(6) for index in range(40)}
        | {
            "visits": random.poisson(30, BLOCK_ROWS),
            "region": random.choice(["north", "south", "east", "west"], BLOCK_ROWS),
            "comment": [", ".join(row) for row in random.choice(words, (BLOCK_ROWS, 4)).tolist()],
        }
        | {f"label_{index}": random.binomial(1, 0.2, BLOCK_ROWS) for index in range(10)}
    )


def random_texts(seed):
    """Sixty words, and a list of one to three out of fifty labels."""
    random = np.random.default_rng(seed)
    words, tags = (
        np.char.add(stem, np.arange(n).astype(str)) for stem, n in (("w", 5000), ("t", 50))
    )
    lists = random.choice(tags, (BLOCK_ROWS, 3)).tolist()
    return pl.DataFrame(
        {
            "text": [" ".join(row) for row in random.choice(words, (BLOCK_ROWS, 60)).tolist()],
            "labels": [sorted(set(row[: 1 + index % 3])) for index, row in enumerate(lists)],
        }
    )


def generated(folder, suffix, megabytes, rows=random_rows):
    path = folder / f"{rows.__name__}-{megabytes}{suffix}"
    if not path.exists():
        blocks = [rows(seed) for seed in range(4)]
        if rows is random_texts and suffix == ".csv":
            blocks = [block.with_columns(pl.col("labels").list.join("|")) for block in blocks]
        write = pl.DataFrame.write_csv if suffix == ".csv" else pl.DataFrame.write_parquet
        write(pl.concat(blocks), path)
        write(pl.concat(blocks * round(megabytes * 1e6 / path.stat().st_size)), path)
    return path


def against_polars(targets, path):
    bare = pl.read_csv if path.suffix == ".csv" else pl.read_parquet
    rows, theirs = timed(lambda: len(bare(path)), patience=8)
    our_rows, ours = timed(lambda: len(read_dataset(path)), patience=8)
    assert our_rows == rows
    targets.figure(f"{path.name}: seconds", ours)
    targets.at_most(f"{path.name}: time over bare Polars'", ours / theirs, 1.5)


def against_liac_arff(targets, name):
    import arff

    path = data_dir() / name / f"{name}-train.arff.gz"
    form = arff.LOD if name == "delicious" else arff.DENSE  # its fastest for each

    def liac():
        with gzip.open(path, "rt") as file:
            return len(arff.load(file, return_type=form)["data"])

    rows, theirs = timed(liac, runs=7)
    our_rows, ours = timed(lambda: len(read_dataset(path)), runs=7)
    assert our_rows == rows
    targets.figure(f"{name}, ARFF: seconds", ours)
    targets.at_least(f"{name}: speed-up over liac-arff", theirs / ours, 3)


def streaming_seconds(path):
    return timed(lambda: sum(map(len, open_shards(path))), runs=1)[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["arff", "csv", "parquet", "texts", "stream"])
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--folder", type=Path, help="where to keep the generated files")
    arguments = parser.parse_args()
    targets = Targets()
    if "arff" in arguments.parts:
        for name in ("delicious", "yeast"):
            against_liac_arff(targets, name)
    with tempfile.TemporaryDirectory() as scratch:
        for kind in ("csv", "parquet"):
            folder = arguments.folder or Path(scratch)
            if "texts" in arguments.parts:
                texts = generated(folder, f".{kind}", arguments.megabytes, random_texts)
                against_polars(targets, texts)
            if {kind, "stream"} & set(arguments.parts):
                path = generated(folder, f".{kind}", arguments.megabytes)
            if kind in arguments.parts:
                against_polars(targets, path)
            if "stream" in arguments.parts:
                seconds, peak = in_fresh_process(streaming_seconds, path)
                targets.figure(f"streaming {kind}: seconds", seconds)
                targets.at_most(f"peak GB when streaming {kind}", peak, 0.75)
    targets.finish()


if __name__ == "__main__":
    main()

"""Label a CSV file of numbers, booleans, dates and categories on ONNX Runtime, without multilat.

multilat export sales.multilat -o sales.onnx
python onnx_table.py sales.onnx new.csv

It takes plain numbers and ISO dates. For "$1,200" or "31/01/2024", change `number` or `days`.
"""

import csv
import json
import sys
import unicodedata
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import onnxruntime


def number(cell):
    words = {"": "nan", "n/a": "nan", "true": 1, "yes": 1, "false": 0, "no": 0}
    return float(words.get(cell.strip().lower(), cell))


def days(cell):
    moment = datetime.fromisoformat(cell)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / 86_400


def numbers(rows, block):
    def value(row, name):
        return days(row[name]) if row[name] and name in block["dates"] else number(row[name])

    return [[value(row, name) for name in block["columns"] or row] for row in rows]


def categories(rows, block):
    def place(cell, known):
        cell = unicodedata.normalize("NFC", cell).lower().strip()
        return known.index(cell) if cell in known else -1

    return [[place(row[name], known) for name, known in block["values"].items()] for row in rows]


def predict(path, rows):
    about = json.loads(Path(f"{path}.json").read_bytes())
    feeds = {}
    for block in about["inputs"]:
        ((name, tensor),) = block["tensors"].items()
        fill = {"numbers": numbers, "categories": categories}[name]
        feeds[name] = np.array(fill(rows, block), tensor["type"])
    probabilities, chosen = onnxruntime.InferenceSession(path).run(None, feeds)
    return [np.compress(row, about["labels"]).tolist() for row in chosen], probabilities


if __name__ == "__main__":
    with open(sys.argv[2], encoding="utf-8-sig", newline="") as file:
        labels, probabilities = predict(sys.argv[1], list(csv.DictReader(file)))
    print(json.dumps({"labels": labels, "probabilities": probabilities.tolist()}))

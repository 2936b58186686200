"""Label texts on ONNX Runtime, without multilat. Needs regex, and tokenizers for an encoder.

multilat export news.multilat -o news.onnx
python onnx_text.py news.onnx "Wheat exports rose" "The bank cut its rate"
"""

import json
import sys
import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np
import onnxruntime
import regex


def terms(texts, block):
    """Each text's columns and their values: its words, their stems, and pairs of neighbours."""
    words = {word: column for column, word in enumerate(block["words"])}
    stems = {stem: column for column, stem in enumerate(block["stems"], len(words))}
    pairs = {
        divmod(pair, len(words)): column
        for column, pair in enumerate(block["pairs"], len(words) + len(stems))
    }
    weights, indices, values = np.array(block["weights"]), [], []
    for text in texts:
        text = unicodedata.normalize("NFKC", text).lower()
        tokens = regex.findall(block["token"], text, regex.VERSION1)
        spaced = sum(word in words and not regex.match(block["unspaced"], word) for word in tokens)
        boost = block["opening_boost"] * np.clip((spaced - 30) / 70, 0, 1)
        counts = Counter()
        for place, (token, following) in enumerate(zip(tokens, [*tokens[1:], ""], strict=False)):
            word, stem = words.get(token), stems.get(token[: block["stem_length"]])
            for column in {word, stem, pairs.get((word, words.get(following)))} - {None}:
                counts[column] += 1 + boost * np.exp(-place / block["opening_words"])
        row = (1 + np.log(list(counts.values()))) * weights[list(counts)]
        indices.append(list(counts))
        values.append(row / np.linalg.norm(row))
    return padded(indices), padded(values)


def token_numbers(texts, block):
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_str(json.dumps(block["tokenizer"]))
    tokenizer.enable_truncation(block["most_tokens"])
    tokenizer.enable_padding(pad_id=block["padding"])
    texts = [(block["prompt"] + text).strip() for text in texts]
    rows = tokenizer.encode_batch([text.lower() if block["lowers"] else text for text in texts])
    return [row.ids for row in rows], [row.attention_mask for row in rows]


def padded(rows):
    longest = max(1, *map(len, rows))
    return [[*row, *[0] * (longest - len(row))] for row in rows]


def predict(path, texts):
    about = json.loads(Path(f"{path}.json").read_bytes())
    feeds = {}
    for block in about["inputs"]:
        arrays = {"text": terms, "text encoder": token_numbers}[block["kind"]](texts, block)
        for (name, tensor), array in zip(block["tensors"].items(), arrays, strict=True):
            feeds[name] = np.array(array, tensor["type"])
    probabilities, chosen = onnxruntime.InferenceSession(path).run(None, feeds)
    return [np.compress(row, about["labels"]).tolist() for row in chosen], probabilities


if __name__ == "__main__":
    labels, probabilities = predict(sys.argv[1], sys.argv[2:])
    print(json.dumps({"labels": labels, "probabilities": probabilities.tolist()}))

"""Text in any script to TF-IDF over words, word beginnings and neighbouring pairs."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from multilat.features.values import folded, nameless, place_among
from multilat.linalg.arrays import stack_rows
from multilat.linalg.blocks import map_blocks
from multilat.linalg.products import unit_rows

# Scripts written without spaces. Each character is a token, so the pairs stand in for words.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
TOKEN = rf"[\w&&[^{UNSPACED}]]+|\S"  # punctuation and emoji count too
_TOKENS = folded("NFKC", pl.first()).str.extract_all(TOKEN)

STEM_LENGTH = 5  # joins a word's inflections, with no list for any language
_MOST_TERMS = 200_000  # of each of the three sorts
_FEW_TEXTS = 200  # in fewer, even a term seen once is kept
_WORD_PAIR_WEIGHT = 0.5
IDF_POWER = 0.75
# A long text names its subject in its title or opening, so the first words count extra.
OPENING_WORDS = 12
OPENING_BOOST = 3
_BLOCK_BYTES = 2**19  # of text, which takes some thirty times as much while it is being split


@dataclass(frozen=True)
class Vocabulary:
    """The columns are the words, then the stems, then the pairs."""

    words: list[str]
    stems: list[str]
    pairs: np.ndarray  # sorted; first word's number × len(words) + second word's number
    weights: np.ndarray

    @classmethod
    def fit(cls, texts: pl.Series) -> "Vocabulary":
        texts = texts.unique()
        least = 1 if len(texts) < _FEW_TEXTS else 2
        tokens, rows = _tokenise(texts)
        words, word_counts = _common_terms(tokens, rows, least)
        is_long = (tokens.str.len_chars() >= STEM_LENGTH).to_numpy()
        stems = tokens.filter(is_long).str.head(STEM_LENGTH)
        stems, stem_counts = _common_terms(stems, rows[is_long], least)
        numbers = tokens.to_frame().select(place_among(words, pl.first())).to_series().to_numpy()
        at = _pair_starts(numbers, rows)
        keys = numbers[at] * len(words) + numbers[at + 1]
        pairs, pair_counts = _common_terms(pl.Series(keys), rows[at], least)
        counts = np.concatenate([word_counts, stem_counts, pair_counts])
        rarity = (1 + np.log((1 + len(texts)) / (1 + counts))) ** IDF_POWER

        unspaced = unspaced_mask(words)
        # A short word has no stem beside it, so it counts for both.
        is_short = (words.str.len_chars() < STEM_LENGTH).to_numpy() & ~unspaced
        first, second = np.divmod(pairs.to_numpy(), max(len(words), 1))
        sorts = [
            np.where(is_short, 2**0.5, 1),
            np.ones(len(stems)),
            np.where(unspaced[first] & unspaced[second], 1, _WORD_PAIR_WEIGHT),
        ]
        weights = (rarity * np.concatenate(sorts)).astype(np.float32)
        return cls(words.to_list(), stems.to_list(), pairs.to_numpy(), weights)

    def __len__(self) -> int:
        return len(self.weights)

    def __getstate__(self) -> dict[str, Any]:
        """A pickled Polars expression opens only in the same version of Polars."""
        return {name: value for name, value in vars(self).items() if name != "_lookups"}

    def __call__(self, texts: pl.Series) -> sparse.csr_array:
        """Rows of unit length; a text without a known term gives zeros."""
        return stack_rows(map_blocks(lambda rows: self._encode(texts[rows]), _blocks(texts)))

    def _encode(self, texts: pl.Series) -> sparse.csr_array:
        places, is_spaced, known_pairs = self._lookups
        tokens, rows = _tokenise(texts)
        words, stems = (column.to_numpy() for column in tokens.to_frame().select_seq(places))
        at = _pair_starts(words, rows)
        # One row per token, holding its three possible columns, is already in CSR order.
        columns = np.full((len(rows), 3), -1, dtype=np.int32)
        columns[:, 0] = words
        columns[:, 1] = np.where(stems >= 0, stems + len(self.words), -1)
        if len(at):
            columns[at, 2] = known_pairs[words[at], words[at + 1]] - 1
        entries = np.flatnonzero(columns >= 0)
        token = entries // 3
        emphasis = _emphasis(rows, len(texts), is_spaced[words])
        starts = np.searchsorted(rows[token], np.arange(len(texts) + 1)).astype(np.int32)
        shape = (len(texts), len(self))
        counts = sparse.csr_array((emphasis[token], columns.take(entries), starts), shape)
        counts.sum_duplicates()
        counts.data = (1 + np.log(counts.data)) * self.weights[counts.indices]
        return unit_rows(counts)

    @cached_property
    def _lookups(self) -> tuple[list[pl.Expr], np.ndarray, sparse.csr_array]:
        """`is_spaced` ends in an entry for unknown words; `pairs` holds each pair's column + 1."""
        is_spaced = np.append(~unspaced_mask(pl.Series(self.words, dtype=pl.String)), False)
        side = max(len(self.words), 1)
        columns = np.arange(len(self) - len(self.pairs), len(self), dtype=np.int32)
        pairs = sparse.csr_array((columns + 1, np.divmod(self.pairs, side)), shape=(side, side))
        word = place_among(self.words, pl.first()).alias("word")
        stem = place_among(self.stems, pl.first().str.head(STEM_LENGTH)).alias("stem")
        return [word, stem], is_spaced, pairs


def token_lists(texts: pl.Series) -> pl.Series:
    """Each text's tokens, as the vocabulary sees them."""
    return texts.to_frame().select(_TOKENS).to_series()


def _blocks(texts: pl.Series) -> list[slice]:
    """By bytes rather than by rows, since the long texts may lie together."""
    if texts.estimated_size() <= _BLOCK_BYTES:
        return [slice(0, len(texts))]
    ends = np.cumsum(nameless(texts).str.len_bytes().fill_null(0).to_numpy(), dtype=np.int64)
    cuts = np.flatnonzero(np.diff(ends // _BLOCK_BYTES)) + 1
    return [slice(*bounds) for bounds in pairwise([0, *cuts.tolist(), len(texts)])]


def _tokenise(texts: pl.Series) -> tuple[pl.Series, np.ndarray]:
    """All the tokens in order, and the row of each."""
    if texts.estimated_size() > 2 * _BLOCK_BYTES:  # a query runs on all cores, but is slow to start
        lists = texts.to_frame().lazy().select(_TOKENS).collect().to_series()
    else:
        lists = texts.to_frame().select_seq(_TOKENS).to_series()
    rows = np.repeat(np.arange(len(texts), dtype=np.int32), lists.list.len().to_numpy())
    return lists.explode().drop_nulls(), rows


def unspaced_mask(tokens: pl.Series) -> np.ndarray:
    return tokens.str.contains(f"^[{UNSPACED}]").to_numpy()


def _common_terms(terms: pl.Series, rows: np.ndarray, least: int) -> tuple[pl.Series, np.ndarray]:
    """The sorted terms that occur in at least `least` rows, and in how many each does."""
    occurrences = pl.DataFrame({"term": terms, "rows": rows})
    counts = occurrences.group_by("term").n_unique().filter(pl.col("rows") >= least)
    counts = counts.top_k(_MOST_TERMS, by=["rows", "term"]).sort("term")
    return counts["term"], counts["rows"].to_numpy()


def _pair_starts(words: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Where a known word is followed by another in the same text."""
    return np.flatnonzero((rows[:-1] == rows[1:]) & (words[:-1] >= 0) & (words[1:] >= 0))


def _emphasis(rows: np.ndarray, texts: int, is_spaced: np.ndarray) -> np.ndarray:
    """What each token counts for. The boost sets in between 30 and 100 words."""
    position = np.arange(len(rows)) - np.searchsorted(rows, np.arange(texts))[rows]
    boost = OPENING_BOOST * np.clip((np.bincount(rows, is_spaced, texts) - 30) / 70, 0, 1)
    fading = np.exp(np.maximum(position / -OPENING_WORDS, -20), dtype=np.float32)
    return 1 + boost.astype(np.float32)[rows] * fading

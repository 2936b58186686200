"""A text's words as a reader would pick them out, and the text without each one."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from math import inf, log
from unicodedata import category

import polars as pl

from multilat.features.text import (
    IDF_POWER,
    STEM_LENGTH,
    UNSPACED,
    Vocabulary,
    token_lists,
    unspaced_mask,
)

_MOST_WORDS = 60  # of a text; the rest weigh too little in it to matter
_LONGEST_WORD = 4  # in a script without spaces
_LOOSEST_LINK, _LINK_SPREAD = -1.9, 0.8
_GAP = "\ue000"  # no text's word, and it keeps its neighbours from becoming a pair


@dataclass(frozen=True)
class Words:
    vocabulary: Vocabulary

    def removals(self, texts: pl.Series) -> Iterator[tuple[int, str, str]]:
        """A text's place, one of its words, and the text without that word."""
        lists = token_lists(texts)
        unspaced = lists.list.eval(pl.element().str.contains(f"^[{UNSPACED}]"))
        for row, (tokens, marks) in enumerate(
            zip(lists.to_list(), unspaced.to_list(), strict=True)
        ):
            words = list(self._split(tokens, marks))
            text = f" {'  '.join(words)} "
            for word in self._weightiest(words):
                yield row, word, text.replace(f" {word} ", f" {_GAP} ")

    def _split(self, tokens: list[str], unspaced: list[bool]) -> Iterator[str]:
        if not any(unspaced):
            yield from tokens
            return
        for is_unspaced, group in groupby(zip(tokens, unspaced, strict=True), lambda pair: pair[1]):
            run = [token for token, _ in group]
            yield from self._segment(run) if is_unspaced else run

    def _segment(self, run: list[str]) -> Iterator[str]:
        """Cut at the weakest link between characters, until the pieces hold together.

        A link is the log of how often training had the two together, against each at all.
        """
        links = [self._links.get(first + second, -inf) for first, second in pairwise(run)]
        pieces = [(0, len(run))]
        while pieces:
            start, stop = pieces.pop()
            if _hold_together(inner := links[start : stop - 1]):
                yield "".join(run[start:stop])
            else:
                cut = start + inner.index(min(inner)) + 1
                pieces += [(cut, stop), (start, cut)]

    def _weightiest(self, words: list[str]) -> list[str]:
        """Not punctuation, nor words that the model does not know."""
        weights = {
            word: weight * (1 + log(count))
            for word, count in Counter(words).items()
            if (weight := self._weight(word)) and not category(word[0]).startswith(("P", "Sm"))
        }
        return sorted(weights, key=weights.__getitem__, reverse=True)[:_MOST_WORDS]

    def _weight(self, word: str) -> float:
        words, stems = self._weights
        if word[:2] in self._links:
            return sum(words[character] for character in word)
        return max(words.get(word, 0), stems.get(word[:STEM_LENGTH], 0))

    @cached_property
    def _weights(self) -> tuple[dict[str, float], dict[str, float]]:
        words, weights = self.vocabulary.words, self.vocabulary.weights.tolist()
        stems = zip(self.vocabulary.stems, weights[len(words) :], strict=False)
        return dict(zip(words, weights, strict=False)), dict(stems)

    @cached_property
    def _links(self) -> dict[str, float]:
        """A term's weight is a power of 1 − log(its share of the texts)."""
        vocabulary, words = self.vocabulary, pl.Series(self.vocabulary.words, dtype=pl.String)
        unspaced = unspaced_mask(words)
        first, second = divmod(vocabulary.pairs, max(len(words), 1))
        rarity, joined = vocabulary.weights ** (1 / IDF_POWER), unspaced[first] & unspaced[second]
        first, second = first[joined], second[joined]
        links = (rarity[first] + rarity[second]) / 2 - rarity[len(rarity) - len(joined) :][joined]
        return dict(zip(words.gather(first) + words.gather(second), links.tolist(), strict=True))


def _hold_together(links: list[float]) -> bool:
    """Two characters do if training had the pair. More need links that are strong and alike."""
    if len(links) < 2:
        return -inf not in links
    return len(links) < _LONGEST_WORD and min(links) > max(_LOOSEST_LINK, max(links) - _LINK_SPREAD)

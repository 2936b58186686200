"""What training's rows were like, so that a row unlike all of them can be told.

There are four checks, each with a figure that grows with strangeness. Training rows get theirs as
if they had been left out. A new row from the same source is then as likely to take any rank among
them, so a cut-off at the k-th highest of m flags it with a chance of at most k / (m + 1).
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy import sparse

from multilat.features.encoder import Encoder
from multilat.features.inputs import Input
from multilat.features.spans import count_numbers, spans
from multilat.features.text import UNSPACED
from multilat.features.values import as_texts
from multilat.linalg.arrays import Matrix, densify, largest

FALSE_ALARMS = 0.01
JUDGED_ROWS = 2000
FEWEST_ROWS = 20
_MOST_COLUMNS = 2048
_AXES = 24
_WORD = rf"[\p{{L}}\p{{M}}&&[^{UNSPACED}]]+|[{UNSPACED}]"
_OPENING_CHARACTERS = 400
_FARTHEST = 1e6


@dataclass(frozen=True)
class Cloud:
    """The ranges of some columns, and an ellipsoid around the rows: its long axes, and the rest."""

    centre: np.ndarray
    low: np.ndarray
    high: np.ndarray
    axes: np.ndarray  # (columns, axes)
    variances: np.ndarray  # along each axis, then along any other

    @classmethod
    def fit(cls, rows: np.ndarray) -> "Cloud":
        present = np.maximum(np.count_nonzero(~np.isnan(rows), axis=0), 1)
        low, high = (np.nan_to_num(end.reduce(rows)) for end in (np.fmin, np.fmax))
        cloud = cls(np.nansum(rows / present, axis=0), low, high, np.empty(0), np.empty(0))
        offsets = cloud._offsets(rows)
        count = min(_AXES, rows.shape[1], len(rows) // 4)
        axes = np.random.default_rng(0).normal(size=(rows.shape[1], count)).astype(np.float32)
        for _ in range(2):
            axes = np.linalg.qr(offsets.T @ (offsets @ axes))[0]
        places = offsets @ axes
        variances, turn = np.linalg.eigh(places.T @ places / len(rows))
        total = float(np.vdot(offsets, offsets)) / len(rows) or 1.0
        rest = (total - variances.sum()) / max(rows.shape[1] - count, 1)
        variances = np.maximum(np.append(variances, rest), 1e-3 * total / rows.shape[1])
        return replace(cloud, axes=axes @ turn, variances=variances)

    def distances(self, rows: np.ndarray) -> np.ndarray:
        offsets = self._offsets(rows)
        places = offsets @ self.axes
        offsets -= places @ self.axes.T
        return np.column_stack([places**2, np.vecdot(offsets, offsets)]) @ (1 / self.variances)

    def excesses(self, rows: np.ndarray) -> np.ndarray:
        """How far the first columns lie outside their ranges, in lengths of those."""
        low, high, unit = (part[: rows.shape[1]] for part in (self.low, self.high, self._units))
        return np.fmax(np.fmax(low - rows, rows - high), 0) / unit

    @property
    def _units(self) -> np.ndarray:
        return np.where(self.high > self.low, self.high - self.low, 1)

    def _offsets(self, rows: np.ndarray) -> np.ndarray:
        offsets = np.clip((rows - self.centre) / self._units, -_FARTHEST, _FARTHEST)
        offsets[np.isnan(offsets)] = 0
        return offsets.astype(np.float32, copy=False)


@dataclass(frozen=True)
class Familiarity:
    cutoffs: dict[str, float]  # of the checks that apply
    false_alarms: float  # the most that is expected, as a share of ordinary new rows
    columns: np.ndarray  # of the encoder's matrix, which the cloud describes
    ranged: int  # how many of the first of those are measurements
    cloud: Cloud | None = None

    @classmethod
    def fit(cls, encoder: Encoder, raw: Input, encoded: Matrix) -> "Familiarity | None":
        """`raw` is a fair sample of the rows as they came; `encoded` has all, in a fair order."""
        if (count := min(raw.shape[0], encoded.shape[0], JUDGED_ROWS)) < FEWEST_ROWS:
            return None
        parts, judged, figures = spans(encoder), encoded[:count], {}
        if encoder.vocabularies:
            uses = _uses(encoded)
            least = {name: uses[span] for name, span in parts["terms"].items()}
            figures["words"] = _unknown_words(encoder, raw[:count], least)
        if _open_categories(encoder):
            figures["categories"] = _unknown_categories(encoder, judged, _uses(encoded) > 1).sum(1)
        columns = _described_columns(encoder, judged)
        is_bag = sparse.issparse(encoded) and not encoder.kinds
        ranged = 0 if is_bag else int(np.count_nonzero(columns < count_numbers(encoder)))
        found = cls({}, 0.0, columns, ranged)
        if len(columns):
            halves = np.array_split(found._dense(judged, is_bag), 2)
            clouds = [replace(found, cloud=Cloud.fit(half)) for half in halves]
            found, crossed = clouds[0], list(map(cls._shape, clouds, reversed(halves)))
            figures |= {name: np.append(crossed[0][name], crossed[1][name]) for name in crossed[0]}
        if not figures:
            return None
        rank = max(int(FALSE_ALARMS * (count + 1) / len(figures)), 1)
        cutoffs = {name: float(np.sort(values)[-rank]) for name, values in figures.items()}
        return replace(found, cutoffs=cutoffs, false_alarms=len(figures) * rank / (count + 1))

    def reasons(self, encoder: Encoder, X: Input) -> list[str | None]:
        """For each row, why it is unlike training's, or None if it is not."""
        reasons = np.full(X.shape[0], None, dtype=object)
        encoded = encoder(X) if self.cutoffs.keys() - {"words"} else None
        if self.cloud is not None:
            rows = self._dense(encoded, len(self.cloud.centre) > len(self.columns))
            figures = self._shape(rows)
            reasons[figures["distance"] > self.cutoffs["distance"]] = "far from the training rows"
            if self.ranged and (flagged := figures["range"] > self.cutoffs["range"]).any():
                worst = self.columns[self.cloud.excesses(rows[flagged, : self.ranged]).argmax(1)]
                names = encoder.named("number", "boolean")
                named = (names[column] if names else f"column {column}" for column in worst)
                reasons[flagged] = [f"{name} is far outside its usual range" for name in named]
        if "categories" in self.cutoffs:
            unknown, names = _unknown_categories(encoder, encoded), list(_open_categories(encoder))
            flagged = unknown.sum(axis=1) > self.cutoffs["categories"]
            reasons[flagged] = [f"{names[at]} has a new value" for at in unknown[flagged].argmax(1)]
        if "words" in self.cutoffs:
            reasons[_unknown_words(encoder, X) > self.cutoffs["words"]] = "many unknown words"
        return reasons.tolist()

    def _dense(self, encoded: Matrix, with_total: bool) -> np.ndarray:
        """A wide sparse row may lie wholly in other columns, so its total there counts too."""
        rows = densify(encoded[:, self.columns]).astype(np.float64)
        rows = np.clip(rows, -1e150, 1e150, out=rows)
        if not with_total:
            return rows
        return np.column_stack([rows, abs(encoded).sum(axis=1) - np.abs(rows).sum(axis=1)])

    def _shape(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        assert self.cloud is not None
        figures = {"distance": self.cloud.distances(rows)}
        if self.ranged:
            figures["range"] = self.cloud.excesses(rows[:, : self.ranged]).max(axis=1)
        return figures


def _uses(encoded: Matrix) -> np.ndarray:
    if sparse.issparse(encoded):
        return np.bincount(encoded.indices, minlength=encoded.shape[1])
    return np.count_nonzero(encoded, axis=0)


def _described_columns(encoder: Encoder, encoded: Matrix) -> np.ndarray:
    """Not terms, nor dates: every new row may well be later than training's."""
    parts = spans(encoder)
    wanted = [*parts["pixels"].values(), *parts["category"].values(), *parts["embedding"].values()]
    ranges = [np.arange(count_numbers(encoder)), *(np.arange(s.start, s.stop) for s in wanted)]
    columns = np.concatenate(ranges)
    if len(columns) <= _MOST_COLUMNS:
        return columns
    return columns[largest(_uses(encoded)[columns], _MOST_COLUMNS)]


def _open_categories(encoder: Encoder) -> dict[str, slice]:
    """Of two values the encoder keeps one, and so cannot tell a third from the other."""
    found = spans(encoder)["category"]
    return {name: span for name, span in found.items() if span.stop - span.start > 1}


def _unknown_categories(
    encoder: Encoder, encoded: Matrix, counted: np.ndarray | None = None
) -> np.ndarray:
    """Shape (rows, open categories). Only the `counted` columns pass for known values."""
    places = list(_open_categories(encoder).values())
    columns = np.concatenate([np.arange(span.start, span.stop) for span in places])
    owners = np.repeat(np.arange(len(places)), [span.stop - span.start for span in places])
    marks = np.ones(len(columns)) if counted is None else counted[columns].astype(float)
    sums = sparse.csr_array((marks, (np.arange(len(columns)), owners)))
    return densify(encoded[:, columns] @ sums) == 0


def _unknown_words(
    encoder: Encoder, X: Input, uses: dict[str, np.ndarray] | None = None
) -> np.ndarray:
    """Their share in the openings of a row's texts, less in a short one.

    With the `uses` of each term, a word counts as unknown if it would be without this row.
    """
    columns, (unknown, words) = encoder.columns_of(X), np.zeros((2, X.shape[0]))
    for name, vocabulary in encoder.vocabularies.items():
        known = pl.Series(vocabulary.words, dtype=pl.String)
        if uses and len(known):
            counts = uses[name][: len(known)]
            known = known.filter(counts > min(counts.min(), 2))
        texts = as_texts(columns[name]).fill_null("").str.head(_OPENING_CHARACTERS)
        lists = texts.str.normalize("NFKC").str.to_lowercase().str.extract_all(_WORD)
        counts = lists.list.len().to_numpy()
        is_known = lists.explode().drop_nulls().is_in(known.implode()).to_numpy()
        unknown += np.bincount(np.repeat(np.arange(len(counts)), counts), ~is_known, len(counts))
        words += counts
    return unknown / (words + 3)

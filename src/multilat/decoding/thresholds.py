"""Find the thresholds that a rule asks for, on held-out scores."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from multilat.decoding.decisions import Decision, best_of_rows
from multilat.decoding.rules import F1_GOALS, Rule
from multilat.errors import MultilatError
from multilat.labels.held_out import HeldOut
from multilat.linalg.arrays import Matrix, densify
from multilat.linalg.blocks import PRODUCT_BYTES, map_blocks, row_blocks

_NEVER = 2.0  # a threshold that no probability reaches
_DEPTH = 6  # scores ranked per true label; a cut further down has an F1 under 2/7
# A label with k examples trusts its own best threshold by k / (k + 3), and otherwise takes
# 0.6 of the shared one: macro-F1 rewards finding rare labels more than micro-F1 does.
_OWN_THRESHOLD_DOUBT = 3
_RARE_LABEL_DISCOUNT = 0.6


def tune_decision(
    rule: Rule,
    held_out: HeldOut | None,
    labels: int,
    exclusive: bool,
    cardinality_cut: float | None = None,
) -> Decision:
    """Make `rule` concrete. `cardinality_cut` is the answer to that goal, if the fit gave one."""
    fewest = min(rule.min_labels or 0, labels)
    most = min(rule.max_labels or labels, labels)
    is_binary = exclusive and labels == 2
    if exclusive and rule.max_labels is None and (is_binary or rule.goal != "recall"):
        most = max(fewest, 1)
    if exclusive and rule.level is None:
        fewest = max(fewest, 1)

    def decision(threshold: float | np.ndarray | list[float]) -> Decision:
        return Decision(rule, np.full(labels, threshold, dtype=np.float64), fewest, most)

    if fewest == most:
        return decision(_NEVER)
    if is_binary and most == 1 and rule.goal in ("probability", "recall"):
        cut = _positive_class_cut(rule, held_out)
        return Decision(rule, np.array([1 - cut + 1e-12, cut]), 1, 1)
    if rule.level is not None and rule.goal == "probability":
        return decision(rule.level)
    if rule.goal == "cardinality" and cardinality_cut is not None:
        return decision(cardinality_cut)
    held_out = _required(held_out, rule)
    if rule.goal == "cardinality" and held_out.label_counts is not None:
        return Decision(rule, np.full(labels, _NEVER), fewest, most, row_counts=True)
    if rule.goal in F1_GOALS and rule.min_labels is None and held_out.always_labelled:
        fewest = 1
    ranking = _Ranking.of(held_out, fewest, most, whole=rule.goal == "recall")
    if rule.goal == "macro_f1":
        return decision(_per_label_cuts(ranking, held_out))
    return decision(_shared_cut(rule, ranking, held_out))


@dataclass(frozen=True)
class _Ranking:
    """Held-out (row, label) pairs, best first. Those that a row gets in any case lead."""

    scores: np.ndarray
    rows: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    hits: np.ndarray  # the weight again where the label is true, else 0

    @classmethod
    def of(cls, held_out: HeldOut, fewest: int, most: int, whole: bool) -> "_Ranking":
        count, width = held_out.truth.shape
        table: Matrix = held_out.scores
        values = table.data if sparse.issparse(table) else table
        place = values.size - _DEPTH * held_out.truth.nnz - 1
        floor = np.partition(values.ravel(), place)[place] if place > 0 and not whole else 0

        def candidates(block: slice) -> tuple[np.ndarray, ...]:
            scores = densify(held_out.scores[block])
            keep = (scores >= floor) & (scores > 0)
            if most < width:
                keep &= best_of_rows(scores, most)
            if fewest:
                forced = best_of_rows(scores, fewest)
                scores, keep = np.where(forced, _NEVER + 1, scores), keep | forced
            rows, labels = np.divmod(np.flatnonzero(keep), width)
            true = held_out.truth[block].toarray()[rows, labels]
            return scores[rows, labels], rows + block.start, labels, true

        parts = map_blocks(candidates, row_blocks(count, 8 * width, PRODUCT_BYTES))
        scores, rows, labels, true = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(-scores)
        weights = held_out.weights[rows[order]]
        return cls(scores[order], rows[order], labels[order], weights, weights * true[order])

    def take(self, pairs: np.ndarray) -> "_Ranking":
        return _Ranking(*(column[pairs] for column in vars(self).values()))

    def cut(self, merit: np.ndarray) -> float:
        """The threshold just under the pair with most merit, among those that one can separate."""
        scores = np.append(self.scores.astype(np.float64), 0)
        merit = np.where(scores[:-1] > scores[1:], merit, -np.inf)
        if not np.isfinite(merit).any():
            return _NEVER
        best = merit.argmax()
        return (min(scores[best], 1) + scores[best + 1]) / 2

    def f1(self, positives: float) -> np.ndarray:
        return 2 * np.cumsum(self.hits) / (np.cumsum(self.weights) + positives)


def _shared_cut(rule: Rule, ranking: _Ranking, held_out: HeldOut) -> float:
    sizes = np.diff(held_out.truth.indptr)
    positives = float(sizes @ held_out.weights)
    given, found = np.cumsum(ranking.weights), np.cumsum(ranking.hits)
    if rule.goal == "micro_f1":
        return ranking.cut(ranking.f1(positives))
    if rule.goal == "samples_f1":
        return ranking.cut(np.cumsum(_row_f1_gains(ranking, sizes)))
    if rule.goal == "cardinality":
        return ranking.cut(-np.abs(given - positives))
    reached = found / given if rule.goal == "precision" else found / max(positives, 1e-300)
    merit = np.where(reached >= rule.level, found if rule.goal == "precision" else -given, -np.inf)
    if (cut := ranking.cut(merit)) == _NEVER:
        raise MultilatError(
            f"No threshold gives a {rule.goal} of {rule.level:g} on the held-out rows with these "
            "limits on labels per row. Ask for less."
        )
    return cut


def _row_f1_gains(ranking: _Ranking, sizes: np.ndarray) -> np.ndarray:
    """How much each pair changes its row's weighted F1, given the pairs ranked above it."""
    order = np.argsort(ranking.rows, kind="stable")
    rows, true = ranking.rows[order], ranking.hits[order] > 0
    first = np.searchsorted(rows, rows)
    given = np.arange(len(rows)) - first + 1
    found: np.ndarray = np.cumsum(true) - (np.cumsum(true) - true)[first]
    before = 2 * (found - true) / np.maximum(given - 1 + sizes[rows], 1)
    gains = np.empty(len(rows))
    gains[order] = 2 * found / (given + sizes[rows]) - before
    return gains * ranking.weights


def _per_label_cuts(ranking: _Ranking, held_out: HeldOut) -> np.ndarray:
    positives = held_out.weights @ held_out.truth
    fallback = _RARE_LABEL_DISCOUNT * min(ranking.cut(ranking.f1(positives.sum())), 1)
    cuts = np.full(len(positives), fallback)
    order = np.argsort(ranking.labels, kind="stable")
    bounds = np.searchsorted(ranking.labels[order], np.arange(len(positives) + 1))
    for label in np.unique(ranking.labels[ranking.hits > 0]):
        own = ranking.take(order[bounds[label] : bounds[label + 1]])
        examples = positives[label] / held_out.weights.mean()
        trust = examples / (examples + _OWN_THRESHOLD_DOUBT)
        cuts[label] += trust * (own.cut(own.f1(positives[label])) - fallback)
    return cuts


def _positive_class_cut(rule: Rule, held_out: HeldOut | None) -> float:
    """Of two classes, a probability or a recall is about the second, as in scikit-learn."""
    if rule.level is not None and rule.goal == "probability":
        return rule.level
    both = _required(held_out, rule)
    second = HeldOut(both.rows, both.truth[:, [1]], both.scores[:, [1]], both.weights, both.method)
    return _shared_cut(rule, _Ranking.of(second, 0, 1, whole=True), second)


def _required(held_out: HeldOut | None, rule: Rule) -> HeldOut:
    if held_out is None:
        raise MultilatError(
            f"The rule {rule} needs held-out scores, and this model was saved without its "
            "diagnostics. Give the threshold as a number, or use the full model."
        )
    return held_out

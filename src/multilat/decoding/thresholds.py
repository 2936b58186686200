"""Find the thresholds that a rule asks for, on held-out scores."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from multilat.decoding.decisions import Decision, best_of_rows
from multilat.decoding.rules import F1_GOALS, Rule
from multilat.errors import MultilatError
from multilat.labels.forms import LabelSpace
from multilat.labels.held_out import HeldOut
from multilat.linalg.arrays import Matrix, densify
from multilat.linalg.blocks import PRODUCT_BYTES, map_blocks, row_blocks

_NEVER = 2.0  # a threshold that no probability reaches
_DEPTH = 6  # scores ranked per true label; a cut further down has an F1 under 2/7
# A label with k examples trusts its own best threshold by k / (k + 3), and otherwise takes
# 0.6 of the shared one: macro-F1 rewards finding rare labels more than micro-F1 does.
_OWN_THRESHOLD_DOUBT = 3
_RARE_LABEL_DISCOUNT = 0.6
# Holding one of fewer rows out changes the fit so much that its scores say little about new rows.
_FEWEST_TUNING_ROWS = 10
_ROUNDING = 1e-12


def decision_for(
    rule: Rule, held_out: HeldOut | None, labels: LabelSpace, cardinality_cut: float | None = None
) -> Decision:
    names = labels.names
    return tune_decision(rule, held_out, len(names), labels.exclusive, cardinality_cut, names)


def tune_decision(
    rule: Rule,
    held_out: HeldOut | None,
    labels: int,
    exclusive: bool,
    cardinality_cut: float | None = None,
    names: Any = (),
) -> Decision:
    """Make `rule` concrete. `cardinality_cut` is the answer to that goal, if the fit gave one.

    The labels' `names` are needed by a rule that names a class.
    """
    fewest = min(rule.min_labels or 0, labels)
    most = min(rule.max_labels or labels, labels)
    is_binary = exclusive and labels == 2
    if rule.label is not None and not is_binary:
        raise MultilatError(
            f"Only a model of two classes takes a rule for one. Leave out 'for {rule.label}'."
        )
    if exclusive and rule.max_labels is None and (is_binary or rule.goal != "recall"):
        most = max(fewest, 1)
    if exclusive and rule.level is None:
        fewest = max(fewest, 1)

    def decision(threshold: float | np.ndarray | list[float]) -> Decision:
        return Decision(rule, np.full(labels, threshold, dtype=np.float64), fewest, most)

    if is_binary and cuts_two_classes(rule, most):
        positive = rule.positive(names)
        cut = _positive_class_cut(rule, held_out, positive)
        # The likelier class settles a row that passes both thresholds or neither. With these it
        # settles it as the cut does, which 1 − cut would not where probabilities round to 1.
        other = 0 if cut > 0.5 else _NEVER
        return Decision(rule, np.array([other, cut] if positive else [cut, other]), 1, 1)
    # A wanted level changes nothing either, but is checked where there are scores to check it on.
    if fewest == most and (rule.goal not in ("precision", "recall") or held_out is None):
        return decision(_NEVER)
    if rule.level is not None and rule.goal == "probability":
        return decision(rule.level)
    if rule.goal == "cardinality" and cardinality_cut is not None:
        return decision(cardinality_cut)
    held_out = _required(held_out, rule)
    if rule.goal == "cardinality" and held_out.label_counts is not None:
        return Decision(rule, np.full(labels, _NEVER), fewest, most, row_counts=True)
    if rule.goal in F1_GOALS and rule.min_labels is None and held_out.always_labelled:
        fewest = 1
    if rule.goal in F1_GOALS and _is_too_small(held_out):
        return decision(0.5)
    if is_binary and rule.goal == "precision" and (fewest, most) == (0, 1):
        # Pooled, the common class alone would meet the level, however poor the rare one is.
        return decision([max(_class_cut(rule, held_out, label), 0.5) for label in (0, 1)])
    ranking = _Ranking.of(held_out, fewest, most, _depth(rule))
    if rule.goal == "macro_f1":
        return decision(_per_label_cuts(ranking, held_out))
    return decision(_shared_cut(rule, ranking, held_out))


def cuts_two_classes(rule: Rule, most: int) -> bool:
    """Whether, of two classes, one threshold on one of them settles each row."""
    is_one_sided = rule.label is not None or rule.goal in ("probability", "recall", "macro_f1")
    return most == 1 and is_one_sided and not rule.top_k


def _is_too_small(held_out: HeldOut) -> bool:
    return bool(max(len(held_out.rows), held_out.weights.sum()) < _FEWEST_TUNING_ROWS)


def _depth(rule: Rule) -> float:
    """How many scores per true label must be ranked to find the rule's threshold."""
    if rule.goal == "precision" and rule.level:
        return max(_DEPTH, 1 / rule.level)
    return _DEPTH if rule.level is None else np.inf


@dataclass(frozen=True)
class _Ranking:
    """Held-out (row, label) pairs, best first. Those that a row gets in any case lead."""

    scores: np.ndarray
    rows: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    hits: np.ndarray  # the weight again where the label is true, else 0
    floor: float  # no pair that was left out scores more

    @classmethod
    def of(cls, held_out: HeldOut, fewest: int, most: int, depth: float) -> "_Ranking":
        count, width = held_out.truth.shape
        table: Matrix = held_out.scores
        values = table.data if sparse.issparse(table) else table
        place = int(max(values.size - depth * (held_out.truth.nnz + 1) - 1, 0))
        floor = np.partition(values.ravel(), place)[place] if place else 0
        floor = np.nextafter(floor, 0 * floor)

        def candidates(block: slice) -> tuple[np.ndarray, ...]:
            scores = densify(held_out.scores[block])
            keep = scores > floor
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
        hits = weights * true[order]
        return cls(scores[order], rows[order], labels[order], weights, hits, float(floor))

    def take(self, pairs: np.ndarray) -> "_Ranking":
        columns = self.scores, self.rows, self.labels, self.weights, self.hits
        scores, rows, labels, weights, hits = (column[pairs] for column in columns)
        return _Ranking(scores, rows, labels, weights, hits, self.floor)

    @property
    def separable(self) -> np.ndarray:
        """The pairs that a threshold can part from the next."""
        return self.scores > np.append(self.scores[1:], -1)

    def cut(self, merit: np.ndarray) -> float:
        """The threshold just under the pair with most merit, among those that one can separate."""
        scores = np.append(self.scores.astype(np.float64), self.floor)
        merit = np.where(self.separable, merit, -np.inf)
        if not np.isfinite(merit).any():
            return _NEVER
        best = merit.argmax()
        above, below = min(scores[best], 1), scores[best + 1]
        return max((above + below) / 2, np.nextafter(below, _NEVER))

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
    if rule.goal == "precision":
        precision = found / given
        is_enough = _reaches(rule, ranking, precision, "abstains wherever it may")
        return ranking.cut(np.where(is_enough, found, -np.inf))
    is_enough = _reaches(rule, ranking, found / max(positives, 1e-300), "settles for that")
    return ranking.cut(np.where(is_enough, -given, -np.inf) if is_enough.any() else found)


def _reaches(rule: Rule, ranking: _Ranking, levels: np.ndarray, outcome: str) -> np.ndarray:
    """The cuts that reach the wanted level. Having none only warns, as an error loses the fit."""
    levels = np.where(ranking.separable, levels, -1)
    is_enough = levels + _ROUNDING >= rule.level
    if not is_enough.any():
        warnings.warn(
            f"No threshold meets the rule {rule} on the held-out rows. The highest {rule.goal} "
            f"there is {np.floor(1000 * levels.max(initial=0)) / 1000:g}, and the model {outcome}. "
            "Ask for less, or change the limits on labels per row; neither needs a new fit.",
            stacklevel=2,
        )
    return is_enough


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


def _positive_class_cut(rule: Rule, held_out: HeldOut | None, positive: int) -> float:
    if rule.level is not None and rule.goal == "probability":
        return rule.level
    both = _required(held_out, rule)
    if rule.level is not None:
        return _class_cut(rule, both, positive)
    if _is_too_small(both):
        return 0.5
    ranking = _Ranking.of(_one_class(both, 1), 0, 1, np.inf)
    firsts, seconds = both.weights @ both.truth
    given_first = firsts + seconds - np.cumsum(ranking.weights)
    found_first = firsts - np.cumsum(ranking.weights - ranking.hits)
    return ranking.cut(ranking.f1(seconds) + 2 * found_first / (given_first + firsts + _ROUNDING))


def _class_cut(rule: Rule, held_out: HeldOut, label: int) -> float:
    alone = _one_class(held_out, label)
    return _shared_cut(rule, _Ranking.of(alone, 0, 1, np.inf), alone)


def _one_class(held_out: HeldOut, label: int) -> HeldOut:
    return replace(held_out, truth=held_out.truth[:, [label]], scores=held_out.scores[:, [label]])


def _required(held_out: HeldOut | None, rule: Rule) -> HeldOut:
    if held_out is None:
        raise MultilatError(
            f"The rule {rule} needs held-out scores, and this model was saved without its "
            "diagnostics. Give the threshold as a number, or use the full model."
        )
    if not len(held_out.rows) and rule.goal not in F1_GOALS:
        raise MultilatError(
            f"The rule {rule} needs held-out scores, and this fit set no rows aside. "
            "Give the threshold as a number, or set validation above 0."
        )
    return held_out

"""The chance that each label is a mistake, from a model of how mistakes are made.

If a label truly applies with chance p, it is given with chance p (1 − missed) + (1 − p) added.
p is logistic in the evidence. The rates show in the labels that disagree where p is near 0 or
1, so they are fitted along with it, and Bayes' rule then says which way each label came about.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

from multilat.insight.audit.entries import Entries, log_odds

_FITTED_ENTRIES = 30_000
_FIRMNESS = 4.0  # of the pull towards taking the scores as they are
_USUAL_RATE, _RATE_FIRMNESS = 0.01, 0.5
_RATES, _HIGHEST_RATE = 3, 0.4
_GAP_SHARE, _HIGHEST_GAP_RATE, _GAP_SLOPE = 0.1, 0.25, 4.0


def chances_of_mistake(entries: Entries, truth: sparse.csr_array, views: np.ndarray) -> np.ndarray:
    """For each entry: that the label is wrong if it is given, and that it applies if not."""
    count, labels = truth.shape
    prevalence = truth.sum(axis=0) / count
    # Wrong labels may be all alike, or as common as right ones. A rate is a share of the right.
    adding = np.column_stack([np.full(labels, prevalence.mean()), prevalence])
    adding = np.minimum(adding / np.maximum(1 - adding, 1e-9), 1) / 2
    noise = _Noise(views, adding[entries.labels], entries.given)
    true, missed, added = noise.parts(_fit(noise, entries))
    right = np.where(entries.given, true * (1 - missed), (1 - true) * (1 - added))
    wrong = np.where(entries.given, (1 - true) * added, true * missed)
    return wrong / (wrong + right)


@dataclass(frozen=True)
class _Noise:
    """The parameters are a factor for each view, then the log-odds of the rates."""

    evidence: np.ndarray
    adding: np.ndarray  # how much each of the two rates of adding counts for each entry
    given: np.ndarray

    def parts(self, parameters: np.ndarray) -> tuple[np.ndarray, ...]:
        true, rates = expit(self.evidence @ parameters[:-_RATES]), expit(parameters[-_RATES:])
        return true, rates[0], self.adding @ rates[1:]

    def cost(self, parameters: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
        true, missed, added = self.parts(parameters)
        chance = true * (1 - missed) + (1 - true) * added
        signed = chance - ~self.given  # its size is the chance of what was seen
        pull, rates = -weights / signed, expit(parameters[-_RATES:])
        factors = (pull * (1 - missed - added) * true * (1 - true)) @ self.evidence
        of_rates = np.append(-pull @ true, (pull * (1 - true)) @ self.adding)
        return -weights @ np.log(np.abs(signed)), np.append(factors, of_rates * rates * (1 - rates))


def _fit(noise: _Noise, entries: Entries) -> np.ndarray:
    # Entries that agree with a sure score say little each, so a sample stands for them.
    interest = (np.abs(entries.given - entries.scores) + 0.01) * entries.weights
    shares = np.minimum(interest * (_FITTED_ENTRIES / interest.sum()), 1)
    kept = np.random.default_rng(0).random(len(shares)) < shares
    some = _Noise(*(part[kept] for part in vars(noise).values()))
    weights, views = (entries.weights / shares)[kept], noise.evidence.shape[1]
    slope, rate = _expectations(entries)
    prior = np.append(slope * (np.arange(views) == 1), log_odds(np.full(_RATES, rate)))
    firmness = np.append(np.full(views, _FIRMNESS), np.full(_RATES, _RATE_FIRMNESS))

    def cost(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        (loss, slopes), offsets = some.cost(parameters, weights), parameters - prior
        return loss + firmness @ offsets**2 / 2, slopes + firmness * offsets

    bounds = [(None, None)] * views + [(-12, float(log_odds(np.array(_HIGHEST_RATE))))] * _RATES
    return minimize(cost, prior, jac=True, bounds=bounds, options={"ftol": 1e-7}).x


def _expectations(entries: Entries) -> tuple[float, float]:
    """The score's factor and the rates, for where the labels cannot tell.

    Scores in two tight groups, at 0.1 and 0.9 say, fit doubtful labels as well as they fit clear
    ones with mistakes. But doubt would have left some scores between the groups.
    """
    scores, is_high = entries.scores, entries.scores > 0.5
    if is_high.any() and not is_high.all():
        low, high = np.median(scores[~is_high]), np.median(scores[is_high])
        between = np.count_nonzero(np.abs(scores - (low + high) / 2) < (high - low) / 6)
        rate = 1 - entries.given[is_high].mean()
        if (
            between < _GAP_SHARE * min(is_high.sum(), (~is_high).sum())
            and _USUAL_RATE < rate < _HIGHEST_GAP_RATE
        ):
            return _GAP_SLOPE, rate
    return 1.0, _USUAL_RATE

"""The Minimal Learning Machine's recipe (Hämäläinen et al., arXiv 2305.05518).

Distances between rows are regressed on distances between their label sets. The power and the
threshold are chosen as the authors do. Their held-out scores flatter, because a row's copies and
its own label set stay in; the ones that are kept leave both out.
"""

import numpy as np
from scipy import sparse

from multilat.decoding.multilateration import Decoder, LeastSquares, Nearest, PerLabel, WeightedMean
from multilat.decoding.power_search import POWERS, ranking_losses
from multilat.decoding.rules import Rule
from multilat.decoding.scores import Scores
from multilat.decoding.thresholds import tune_decision
from multilat.features.range_scaler import RangeScaler
from multilat.labels.held_out import HeldOut
from multilat.labels.sets import LabelSets
from multilat.linalg.arrays import Array, Matrix, largest, like, namespace, smallest
from multilat.linalg.blocks import CACHE_BYTES, blocks_of, map_blocks
from multilat.linalg.distances import symmetric_table
from multilat.linalg.inverse import copies_to_invert
from multilat.models.mlm_cases import Cases, Targets
from multilat.models.model import Fit
from multilat.models.summing import block_bytes, feature_blocks, sum_products
from multilat.models.training import Training
from multilat.progress import report
from multilat.solvers import landmarks
from multilat.solvers.exact import Solution, dual_ridge, interpolate
from multilat.solvers.regression import Basis, Kernel, Regression

DECODERS = {"ml": WeightedMean, "nn": Nearest, "lls": LeastSquares, "br": PerLabel}

_ALPHA_QUANTILE = 0.001
# With fewer references than rows, these bound the work that does not depend on their number.
_MOST_LABEL_SETS = 4096
_MOST_HELD_OUT_ROWS = 10_000


def fit_mlm(
    training: Training,
    decoder: str,
    alpha: float | None,
    power: float | None,
    references: int | None,
) -> Fit:
    sample = training.sample
    is_exact = sample.complete and (references is None or references >= len(sample))
    all_sets, set_of_copy = LabelSets.among(sample.truth, sample.copy_weights)
    candidates = np.arange(len(all_sets))
    if references is not None and not is_exact:
        candidates = largest(all_sets.counts, _MOST_LABEL_SETS)
    targets = Targets(all_sets.take(candidates), with_labels=decoder == "br")
    rows = _rows_to_hold_out(training, references, targets.width, is_exact)
    cases = Cases.of(sample, set_of_copy, rows)

    report("Measuring distances")
    scaler = RangeScaler.fit(sample.X, training.encoder.terms)
    X = scaler(sample.X[: max(rows, references or 0)])
    basis = Basis(X[:references], Kernel("distance"), training.device)
    distances = symmetric_table(basis.references, basis.kernel, training.device)
    alpha = _small_distance(distances) if alpha is None else alpha
    mean_targets = cases.mean_targets(targets, like=distances)
    report("Solving")
    if is_exact and not alpha and len(sample) > 2:
        solution = interpolate(distances, mean_targets)
    elif is_exact:
        solution = dual_ridge(distances, mean_targets, sample.weights, alpha)
    else:
        del distances
        solution = _solve_by_sums(training, scaler, basis, X, targets, mean_targets, alpha)
    distances = None

    summary = {"route": "exact" if is_exact else "landmarks", "alpha": alpha}
    summary |= {"references": basis.references.shape[0], "label_sets": len(targets.sets)}
    cut, details = None, {}
    if decoder == "ml":
        report("Choosing the power")
        estimates = cases.estimates_without_one_copy(solution, targets)
        if power is None:
            losses = ranking_losses(estimates, cases.truth, cases.weights, targets.sets)
            power, details = _first_least(losses), {"ranking_losses": losses / cases.weights.sum()}
        readout: Decoder = WeightedMean(targets.sets, sample.labels.exclusive, power)
        cut = _cardinality_cut(readout, estimates, cases)
        summary["power"] = power
        del estimates
    else:
        readout = DECODERS[decoder](targets.sets, sample.labels.exclusive)

    report("Scoring held-out rows")
    own = sparse.csr_array((cases.weights, (cases.row, cases.own_set)), (rows, len(all_sets)))
    scores = _scores_without_own_labels(readout, solution.held_out, own[:, candidates])
    intercept = namespace(solution.coefficients).zeros_like(solution.coefficients[0])
    regression = Regression(intercept, basis, solution.coefficients)
    held_out = sample.held_out(scores, "leave-one-out")
    return Fit(scaler, regression, readout, held_out, summary, cut, details)


def _rows_to_hold_out(
    training: Training, references: int | None, outputs: int, is_exact: bool
) -> int:
    """How many distinct rows get held-out scores. Refuses a job that the budget cannot hold."""
    sample, rows = training.sample, training.distinct_rows
    labels, budget = len(sample.labels.names), training.budget
    per_row = 8 * (2 * outputs + 4 * labels)
    if references is None or is_exact:
        tables = 1 + copies_to_invert(training.device)
        need = 8 * rows * (tables * rows + outputs) + rows * per_row
        remedy = "Limit the references, as with --references 2000 (references=2000)"
    else:
        count, rows = min(references, len(sample)), min(len(sample), _MOST_HELD_OUT_ROWS)
        rows = int(min(rows, max(budget / 4 // per_row, 1000)))
        need = 8 * count * 4 * (count + outputs) + rows * per_row + 3 * block_bytes(budget)
        remedy = "Use fewer references"
    training.require(need, remedy, every_row=references is None)
    return rows


def _small_distance(distances: Array) -> float:
    """The authors' α: a low quantile, by Hazen's rule, of the distances between references."""
    count = distances.shape[0]
    if count < 2:
        return 1.0
    place = max(_ALPHA_QUANTILE * count * (count - 1) / 2 - 0.5, 0)
    # The full table has a zero for each reference, then every pair twice.
    needed = count + 2 * (int(place) + 2)
    flat = namespace(distances).reshape
    blocks = blocks_of(distances, max(16 * CACHE_BYTES, 64 * needed))
    least = map_blocks(lambda rows: smallest(flat(distances[rows], (-1,)), needed), blocks)
    pairs = np.sort(smallest(np.concatenate(least), needed))[count::2]
    return float(np.interp(place, np.arange(len(pairs)), pairs))


def _solve_by_sums(
    training: Training,
    scaler: RangeScaler,
    basis: Basis,
    X: Matrix,
    targets: Targets,
    mean_targets: Array,
    alpha: float,
) -> Solution:
    row_bytes = 8 * (basis.references.shape[0] + 2 * targets.width)
    sums = sum_products(training, scaler, basis, targets, row_bytes)
    coefficients, inverse = landmarks.solve(sums, alpha)
    del sums
    blocks = feature_blocks(mean_targets.shape[0], row_bytes, training.budget)
    weights = training.sample.weights
    return landmarks.leave_out(
        coefficients, inverse, lambda rows: basis(X[rows]), mean_targets, weights, blocks
    )


def _first_least(losses: np.ndarray) -> float:
    return float(POWERS[np.argmax(losses <= losses.min() * (1 + 1e-12))])


def _cardinality_cut(readout: Decoder, estimates: Array, cases: Cases) -> float:
    """Midway between the c-th and the next largest score, where c labels are true."""
    blocks = map_blocks(lambda rows: readout(estimates[rows]).on_host(), blocks_of(estimates))
    held_out = HeldOut(cases.row, cases.truth, Scores.join(blocks).probabilities, cases.weights, "")
    decision = tune_decision(Rule("cardinality"), held_out, cases.truth.shape[1], exclusive=False)
    return float(decision.thresholds[0])


def _scores_without_own_labels(readout: Decoder, outputs: Array, own: sparse.csr_array) -> Scores:
    def score(rows: slice) -> Scores:
        share = 1 - own[rows].toarray() / readout.sets.counts
        return readout(outputs[rows], like(share * (share > 1e-9), outputs)).on_host()

    return Scores.join(map_blocks(score, blocks_of(outputs)))

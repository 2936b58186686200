"""Built-in rules, from symptoms to suggestions. Thresholds and networks have their own."""

from collections.abc import Iterator
from dataclasses import replace

from multilat.insight.advice.case import Case, Idea, idea
from multilat.insight.advice.commands import Commands
from multilat.insight.advice.network_rules import network_ideas
from multilat.insight.advice.records import Changes, Suggestion
from multilat.insight.advice.threshold_rules import threshold_ideas
from multilat.models.auto.label_names import can_read_names, name_terms
from multilat.models.auto.plan import EFFORTS

ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_MOST_NETWORK_ROWS = 1_000_000  # a network holds them all in memory


def ranked_suggestions(case: Case, commands: Commands) -> list[Suggestion]:
    """Every suggestion that applies, the most promising first."""
    own = {"auto": _auto_ideas, "neural": network_ideas}.get(case.setup.family, _classic_ideas)
    ideas = [*threshold_ideas(case, commands), *own(case), *_encoder_ideas(case)]
    ideas += _data_ideas(case, commands)
    return [suggestion for _, suggestion in sorted(ideas, key=lambda idea: -idea[0])]


def _auto_ideas(case: Case) -> Iterator[Idea]:
    found, effort = case.found, case.setup.parameters["effort"]
    route = case.model.summary.get("route")
    if "route" in case.setup.settings:
        reason = (
            f"The {route} route was forced. The fit can choose from the rows' number and width."
        )
        yield idea(0.012 * (route != "exact"), "Leave the route to the fit", reason, route="auto")
    if effort == "fast":
        reason = "Fast effort skips feature weights, and tunes on few rows."
        yield idea(0.02, "Spend more effort", reason, effort="balanced")
    elif effort == "balanced" and route != "exact":
        reason = (
            f"The {route} route approximates. The best effort solves up to "
            f"{EFFORTS['best'].exact_rows:,} rows exactly, and more of them more closely."
        )
        yield idea(0.012, "Spend more effort", reason, effort="best")
    elif effort == "balanced" and found.rows > 2 * EFFORTS[effort].relevance_rows:
        reason = f"The kernel and feature weights were chosen on part of the {found.rows:,} rows."
        yield idea(0.003, "Tune on more rows", reason, effort="best")
    if "slow" in case.symptoms and effort != "fast":
        reason = f"{case.symptoms['slow']} Less effort is quicker, at some cost in accuracy."
        lower = "fast" if effort == "balanced" else "balanced"
        yield idea(0.008, "Spend less effort", reason, effort=lower)
    if route != "iterative" and "route" not in case.setup.settings:
        reason = "With many columns for each row, a linear model can match a kernel. It is also "
        reason += "smaller, and holds no training rows."
        yield idea(0.002 * found.is_sparse, "Compare a linear model", reason, route="iterative")
    if found.rows <= _MOST_NETWORK_ROWS:
        yield _network_instead(case)
    if case.minds_rare_labels and not case.setup.parameters["label_names"]:
        yield from _name_ideas(case)


def _name_ideas(case: Case) -> Iterator[Idea]:
    encoder, names = case.model.encoder, case.model.labels.names
    if not (can_read_names(encoder, names) and name_terms(encoder, names).nnz):
        return
    reason = (
        f"{case.symptoms['long tail']} Words of the labels' names occur in the texts, and can "
        "stand in for the examples that the rare ones lack."
    )
    changes: Changes = {"label_names": True}
    is_tuned = case.model.decision.rule.goal == "macro_f1"
    if case.goal == "macro_f1" and not (case.found.exclusive or is_tuned):
        reason += " A name alone seldom passes a shared threshold, so each label gets its own."
        changes["threshold"] = "macro_f1"
    yield idea(0.016, "Look for the labels' names in the texts", reason, **changes)


def _network_instead(case: Case) -> Idea:
    if case.minds_rare_labels and case.found.exclusive:
        reason = f"{case.symptoms['long tail']} A network can weigh the rare ones up."
        title = "Train a network with balanced classes"
        return idea(0.008, title, reason, method="neural", loss="class_balanced")
    reason = "A network learns features of its own, which pays most with many rows. This fit has "
    promise = 0.006 if case.found.rows > EFFORTS["balanced"].exact_rows else 0.0015
    return idea(promise, "Compare a network", f"{reason}{case.found.rows:,}.", method="neural")


def _classic_ideas(case: Case) -> Iterator[Idea]:
    """For the Minimal Learning Machine and correlation ridge."""
    setup, rows = case.setup, case.found.rows
    parameters, is_mlm = setup.parameters, setup.family == "mlm"
    reason = "It also tunes the scaling, the kernel and feature weights on held-out scores."
    yield idea(0.03, "Use the default method", reason, method="auto")
    if fixed := [name for name in ("alpha", "power") if name in setup.settings]:
        reason = f"Fixing {' and '.join(fixed)} keeps the fit from suiting it to the rows."
        yield idea(
            0.02, f"Let the fit choose {' and '.join(fixed)}", reason, **dict.fromkeys(fixed)
        )
    references = parameters["references"]
    if parameters.get("features") == "raw":
        reason = "On raw features the model is linear. Distances to reference rows let it bend."
        yield idea(0.015, "Learn from distances", reason, features="distances")
    elif references and references < min(rows, 8_000):
        reason = f"Distances go to {references:,} of the {rows:,} rows, so fine detail is lost."
        yield idea(
            0.012, "Use more references", reason, references=min(4 * references, rows, 8_000)
        )
    if "slow" in case.symptoms:
        reason = f"{case.symptoms['slow']} The time grows with the square of the references."
        fewer = max((references or rows) // 4, 1)
        yield idea(0.008, "Use fewer references", reason, references=fewer)
    if is_mlm and setup.method != "ml-mlm":
        reason = "It averages the near label sets, and tunes how near they must be."
        yield idea(0.01, "Decode by the weighted mean", reason, method="ml-mlm")
    elif is_mlm:
        reason = "It gives only label sets seen in training, which suits an exact match."
        promise = 0.01 if case.goal == "accuracy" and not case.found.exclusive else 0.0015
        yield idea(promise, "Decode by the nearest label set", reason, method="nn-mlm")
    elif parameters["correlation"] != "identity":
        reason = "Mixing scores by the labels' correlation can drown the rare ones."
        promise = 0.012 if "long tail" in case.symptoms else 0.004
        yield idea(promise, "Score each label alone", reason, correlation="identity")
    if rows <= _MOST_NETWORK_ROWS:
        yield _network_instead(case)


def _encoder_ideas(case: Case) -> Iterator[Idea]:
    found, setup = case.found, case.setup
    if "plain text" in case.symptoms and not setup.has_own_module:
        reason = (
            "Words alone miss what is said in other words, above all in short texts and for rare "
            "labels. An encoder is a download, and makes fitting and predicting slower."
        )
        encoder = ENGLISH_ENCODER if found.is_english else MULTILINGUAL_ENCODER
        promise = 0.005 if found.metrics.get("micro_f1", 0) > 0.9 else 0.018
        yield idea(promise, "Add a pretrained text encoder", reason, encoder=encoder)
    is_trainable = found.has_encoder and found.rows >= 1_000 and not setup.has_own_module
    if is_trainable and not setup.settings.get("finetune"):
        reason = "The encoder is frozen. Training it on these labels takes far longer."
        method = {} if setup.method == "neural" else {"method": "neural"}
        yield idea(0.01, "Fine-tune the encoder", reason, **method, finetune=True)


def _data_ideas(case: Case, commands: Commands) -> Iterator[Idea]:
    if case.found.labels:
        reason = "Wrong labels cap every model, and the audit lists the likeliest first."
        noise = case.symptoms.get("label noise")
        check = Suggestion("Check the labels", reason, command=commands.audit())
        if noise:
            check = replace(check, reason=f"{noise} The audit lists the likeliest first.")
        yield case.found.labels.doubted / 3 if noise else 0.001, check
    doubt = case.symptoms.get("few rows") or case.symptoms.get("no estimate")
    if doubt and not case.setup.has_own_module:
        reason = f"{doubt} Cross-validation tests on every row, and gives the spread."
        yield 0.004, Suggestion("Measure it properly", reason, command=commands.cross_validate())

"""The built-in rules for a network."""

from collections.abc import Iterator

from multilat.insight.advice.case import Case, Idea, idea
from multilat.insight.advice.records import spelled
from multilat.neural.settings import PRESETS, Settings

_FAR = 5  # times above or below the default
_MOST_USUAL = {"dropout": 0.65, "input_dropout": 0.5, "label_smoothing": 0.25, "weight_decay": 1}
_NARROWEST = 32


def network_ideas(case: Case) -> Iterator[Idea]:
    setup = case.setup
    given = PRESETS.get(setup.parameters["preset"], {}) | setup.settings
    if "preset" in setup.settings:
        reason = "The preset is a classic recipe, without scaling, dropout or calibration to suit."
        yield idea(0.04, "Leave the tutorial preset", reason, preset="default")
    elif given.get("validation") == 0:
        reason = "Without validation rows there is no early stopping, calibration or tuned rule."
        yield idea(0.03, "Set rows aside", reason, validation=None)
    if not setup.has_own_module:
        reason = "On tables and text it is usually more accurate. Unlike a network, its model file "
        yield idea(0.016, "Use the default method", f"{reason}holds training rows.", method="auto")
    if not given.get("finetune"):  # the pace is then the encoder's, and the curves the head's
        yield from _odd_settings(case)
        yield from _from_curves(case, Settings.of(_known(given)))
    yield from _for_labels(case, Settings.of(_known(given)))


def _known(given: dict[str, object]) -> dict[str, object]:
    return {name: value for name, value in given.items() if hasattr(Settings, name)}


def _odd_settings(case: Case) -> Iterator[Idea]:
    """Those far from what the fit would have chosen for these rows."""
    given, found = case.setup.settings, case.found
    usual = Settings.of({name: given[name] for name in ("optimizer",) if name in given})
    if case.setup.has_own_module:
        usual = usual.paced_for(found.rows)
    elif given.get("loss") == "squared" and given.get("features") == "distances":
        return  # this starts from a closed form, and has a pace of its own
    else:
        inputs = case.model.summary.get("inputs", 1)
        usual = usual.suited_to(found.rows, inputs, found.is_sparse, found.exclusive)
    is_odd = {name: given.get(name, 0) > most for name, most in _MOST_USUAL.items()}
    for name in ("learning_rate", "batch_size"):
        is_odd[name] = name in given and not 1 / _FAR < given[name] / getattr(usual, name) < _FAR
    is_odd["epochs"] = given.get("epochs", usual.epochs) < usual.epochs / 3
    is_odd["hidden"] = min(given.get("hidden") or [_NARROWEST]) < _NARROWEST
    is_odd["scaling"] = given.get("scaling") == "none" and not case.setup.has_own_module
    if odd := [name for name in is_odd if is_odd[name]]:
        odd += ["optimizer"] if "optimizer" in given and "learning_rate" in odd else []
        reason = (
            f"These are far from what suits {found.rows:,} rows: "
            f"{spelled({name: given[name] for name in odd})}."
        )
        yield idea(0.1, f"Let the fit choose {', '.join(odd)}", reason, **dict.fromkeys(odd))


def _from_curves(case: Case, settings: Settings) -> Iterator[Idea]:
    summary, symptoms = case.model.summary, case.symptoms
    if seen := symptoms.get("undertrained"):
        yield idea(0.025, "Train for longer", seen, epochs=3 * summary["epochs"])
    if seen := symptoms.get("overfitting"):
        changes = {"weight_decay": min(max(4 * settings.weight_decay, 0.05), 1)}
        if summary.get("dropout", 1) < 0.6:  # a module has its own
            changes["dropout"] = round(min(summary["dropout"] + 0.2, 0.6), 2)
        yield idea(0.01, "Regularise more", seen, **changes)
    if seen := symptoms.get("unstable"):
        rate = float(f"{summary['learning_rate'] / 3:.2g}")
        yield idea(0.012, "Take smaller steps", seen, learning_rate=rate)
    seen = symptoms.get("unstable") or symptoms.get("label noise")
    smoothing = summary.get("label_smoothing", settings.label_smoothing)
    if seen and not smoothing and settings.loss != "squared":
        reason = f"{seen} Softer targets keep the network from growing too sure."
        promise = 0.003 if "long tail" in symptoms else 0.013  # it blurs the rare labels
        yield idea(promise, "Smooth the labels", reason, label_smoothing=0.1)
    if seen := symptoms.get("slow"):
        if case.found.on_gpu and summary["precision"] == "float32":
            reason = f"{seen} A GPU computes faster in 16 bits."
            yield idea(0.011, "Use mixed precision", reason, precision="float16")
        else:
            reason = f"{seen} Larger batches make fewer steps."
            yield idea(0.008, "Use larger batches", reason, batch_size=4 * summary["batch_size"])


def _for_labels(case: Case, settings: Settings) -> Iterator[Idea]:
    reason = "Each label then counts for as much as it was missed in the last epoch."
    yield idea(0.004, "Weigh the hard labels up", reason, dynamic_weights=True)
    if settings.loss == "cross_entropy":
        reason = "It spends less on the rows that are already right."
        yield idea(0.002, "Use the focal loss", reason, loss="focal")
    if not (tail := case.symptoms.get("long tail")):
        return
    weight = 2 if case.minds_rare_labels else 0.5
    reason = f"{tail} Drawing every label equally often shows the rare ones more."
    yield idea(0.003 * weight, "Sample by label", reason, sampling="class_aware")
    if case.found.exclusive and settings.loss != "squared":
        reason = f"{tail} This loss counts their rows for more."
        yield idea(0.005 * weight, "Balance the classes", reason, loss="class_balanced")
    elif settings.loss != "squared" and settings.positive_weight <= 0.5:
        reason = f"{tail} Their few true rows then count three times as much."
        yield idea(0.005 * weight, "Weigh true labels up", reason, positive_weight=0.75)

"""What the statistics say is wrong with a fit."""

from typing import Literal

from multilat.insight.advice.diagnosis import Curves, Diagnosis, Labels

Symptom = Literal[
    "no estimate",
    "few rows",
    "long tail",
    "label noise",
    "plain text",
    "undertrained",
    "overfitting",
    "unstable",
    "slow",
]

_FEW_ROWS = 150
_TAIL_GAP = 0.1  # of F1
_NOISY = 0.04
_SLOW_SECONDS = 120
_STILL_GAINING, _STILL_FALLING, _LOSS_RISE = 0.005, 0.05, 0.1


def symptoms_of(found: Diagnosis) -> dict[Symptom, str]:
    """Each with a sentence that gives its evidence."""
    symptoms: dict[Symptom, str] = {}
    if found.curves:
        symptoms |= _of_training(found.curves)
    if found.labels:
        symptoms |= _of_labels(found.labels, found)
    else:
        symptoms["no estimate"] = "The model has no held-out scores, so its quality is unknown."
    if found.is_english is not None and not found.has_encoder:
        symptoms["plain text"] = "Texts are read as words and word pairs, with no encoder."
    if found.seconds and found.seconds > _SLOW_SECONDS:
        symptoms["slow"] = f"The fit took {found.seconds / 60:.0f} minutes."
    return symptoms


def _of_labels(labels: Labels, found: Diagnosis) -> dict[Symptom, str]:
    symptoms: dict[Symptom, str] = {}
    if labels.rare_f1 is not None and labels.rare_f1 < labels.common_f1 - _TAIL_GAP:
        symptoms["long tail"] = (
            f"Rare {'classes' if found.exclusive else 'labels'}, {labels.rare:,} of "
            f"{found.label_count:,}, have a mean F1 of {labels.rare_f1:.2f} against "
            f"{labels.common_f1:.2f} for the others."
        )
    if labels.doubted > _NOISY:
        symptoms["label noise"] = (
            f"Of the labels that it has learnt well, the model firmly contradicts "
            f"{labels.doubted:.0%}, so some may be wrong or missing."
        )
    if labels.rows < _FEW_ROWS:
        symptoms["few rows"] = f"The figures come from {labels.rows} rows, and are rough."
    return symptoms


def _of_training(curves: Curves) -> dict[Symptom, str]:
    symptoms: dict[Symptom, str] = {}
    gain, rise = curves.validation_ap_late_gain, curves.validation_loss_rise or 0
    is_gaining = gain > _STILL_GAINING if gain else curves.training_loss_fall > _STILL_FALLING
    if is_gaining and curves.best_epoch == curves.epochs:
        symptoms["undertrained"] = (
            f"The network was still improving when it stopped, after epoch {curves.epochs}."
        )
    elif rise > _LOSS_RISE and curves.training_loss < (curves.validation_loss or 0):
        symptoms["overfitting"] = (
            f"The network overfits: its validation loss rose {rise:.0%} from its lowest, to "
            f"{curves.validation_loss:.3g}, while the training loss fell to "
            f"{curves.training_loss:.3g}."
        )
    if (drops := curves.validation_ap_drops or 0) >= max(2, curves.epochs / 6):
        symptoms["unstable"] = (
            f"Validation is unstable: average precision fell by over a point in {drops} of "
            f"{curves.epochs} epochs."
        )
    return symptoms

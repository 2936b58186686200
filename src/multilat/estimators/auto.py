"""The default model."""

from multilat.estimators.base import Classifier
from multilat.estimators.learners.auto import AutoLearner


class AutoClassifier(AutoLearner, Classifier):
    """Kernel regression that tunes and calibrates itself on its own held-out scores.

    Args:
        effort: "fast", "balanced" or "best".
        route: "auto", or one of "exact", "landmarks" and "iterative" to force it.
        label_names: Count a label's own name in a text as evidence for it. This helps labels
            with few examples, and makes the model depend on what they are called.
        threshold: "micro_f1", "macro_f1", "samples_f1", "cardinality", a number, or a wanted
            level such as "precision=0.95" or "recall=0.9". This and the next three can be changed
            after fitting.
        min_labels: The fewest labels that a row gets.
        max_labels: The most labels that a row gets.
        top_k: Give each row exactly its k best labels.
        column_kinds: Kinds for some columns, by name, in place of the inferred ones: "number",
            "boolean", "date", "category", "text", "image", "id" or "ignore".
        encoder: A pretrained model for the texts or images: a Hugging Face name, "name@revision"
            or a folder. By default texts get none, and images facebook/dinov2-small.
        memory: The budget, such as "4GB". By default half of the machine's or container's memory.
        device: "cpu", "cuda", "cuda:N", or "torch" for PyTorch on the CPU.
    """

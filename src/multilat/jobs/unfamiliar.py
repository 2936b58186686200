"""Flag the rows that are unlike anything a model was trained on."""

from typing import Any

from multilat.errors import MultilatError
from multilat.features.inputs import EMBEDDED_BYTES, row_bytes
from multilat.jobs.given_models import AnyModel, fitted, rows_for
from multilat.jobs.named_rows import NamedRows
from multilat.linalg.blocks import PRODUCT_BYTES, row_blocks
from multilat.linalg.cores import cores
from multilat.models.familiarity import FEWEST_ROWS, Familiarity
from multilat.models.model import Model


@cores.managed()
def unfamiliar(model: AnyModel, X: Any) -> list[str | None]:
    """For each row, why it is unlike the training rows, or None if it is not.

    About 1% of ordinary rows are flagged by chance, and more after a very small training set.
    """
    X, model, reasons = rows_for(model, X), fitted(model), []
    familiarity = familiarity_of(model)
    for block in filter(len, NamedRows.blocks(X)):
        for rows in row_blocks(len(block), row_bytes(block.X) + EMBEDDED_BYTES, 2 * PRODUCT_BYTES):
            reasons += familiarity.reasons(model.encoder, block.X[rows])
    return reasons


def familiarity_of(model: Model) -> Familiarity:
    if (seen := model.seen) is None:
        raise MultilatError(
            "This model keeps no record of what its training rows were like, so it cannot tell "
            "unfamiliar ones. Use a model that has its diagnostics, or fit again."
        )
    if seen.familiarity is None:
        raise MultilatError(
            f"Telling unfamiliar rows takes {FEWEST_ROWS} distinct training rows, with more than "
            "dates in them. Fit on more."
        )
    return seen.familiarity

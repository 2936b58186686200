"""Where each of the user's columns lies in an encoder's matrix."""

from collections import defaultdict

from multilat.features.encoder import Encoder
from multilat.features.values import DATE_PARTS


def count_numbers(encoder: Encoder) -> int:
    """The matrix starts with this many plain numbers, a column for each."""
    return len(encoder.named("number", "boolean")) if encoder.kinds else encoder.width


def spans(encoder: Encoder) -> dict[str, dict[str, slice]]:
    """The parts that follow the numbers: by their sort, then by their column's name."""
    widths = [
        *(("date", name, DATE_PARTS) for name in encoder.date_orders),
        *(("pixels", name, part.width) for name, part in encoder.pixels.items()),
        *(("category", name, len(values)) for name, values in encoder.categories.items()),
        *(("embedding", name, part.width) for name, part in encoder.embeddings.items()),
        *(("terms", name, len(terms)) for name, terms in encoder.vocabularies.items()),
    ]
    found: dict[str, dict[str, slice]] = defaultdict(dict)
    start = count_numbers(encoder)
    for sort, name, width in widths:
        found[sort][name] = slice(start, start + width)
        start += width
    return found

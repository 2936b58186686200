"""How much the server takes on, and the error by which it declines the rest."""

from dataclasses import dataclass

from multilat.estimators.checks import check_count

SCORES_PER_ROW = 1000  # unless the request gives "top"
SCORES_PER_REPLY = 1_000_000
TEXT_CHARACTERS = 1_000_000
PIXELS_PER_IMAGE = 64_000_000
PIXELS_PER_REQUEST = 400_000_000
SPELLINGS = 500  # of numbers and dates in one request; each takes some milliseconds to work out
HEADER_BYTES = 65_536
BODY_SECONDS = 30.0
CONNECTION_SECONDS = 60.0  # to take the last reply and send the whole next request
WAITING_SECONDS = 10.0
BODIES_HELD = 16  # of the largest size, or their bytes in smaller ones

_LONGEST_NAME = 100


@dataclass(frozen=True)
class Limits:
    """The limits that the user may set."""

    max_rows: int = 10_000
    max_bytes: int = 10_000_000
    max_waiting: int = 512

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            check_count(name, value)


class Refusal(Exception):
    """A request that gets no prediction. The message never quotes a value of the request."""

    def __init__(
        self, status: int, message: str, field: str | None = None, row: int | None = None
    ) -> None:
        field = field and field[:_LONGEST_NAME]
        place = [f"rows[{row}]"] * (row is not None) + [repr(field)] * (field is not None)
        super().__init__(f"{', '.join(place)}: {message}" if place else message)
        self.status, self.field, self.row = status, field, row


def check_rows(count: int, most: int) -> None:
    if count > most:
        raise Refusal(413, f"A request may have {most:,} rows. Send fewer at a time.", "rows")


def overloaded() -> Refusal:
    return Refusal(503, "The server has too much to do. Try again in a moment.")

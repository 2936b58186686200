"""A report's figures as one HTML page, which needs nothing else and can fetch nothing."""

import base64
import hashlib
import re
from functools import cache
from typing import Any

from multilat.errors import import_extra
from multilat.insight.report import plots

GENERATOR = '<meta name="generator" content="multilat report">'

_MOST_LABELS = 5000
_FEWEST_GIVEN = 5  # the precision of fewer answers leaps about
# Control codes, the marks that reorder text, and the stand-ins for a file name's invalid bytes.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


def render(figures: dict[str, Any]) -> str:
    pages = templates()
    script, style = (pages.get_template(name).render() for name in ("table.js", "style.css"))
    page = pages.get_template("page.html").render(
        figures,
        listed=sorted(figures["per_label"], key=lambda row: -row["support"])[:_MOST_LABELS],
        steady=[row for row in figures["thresholds"] if row["given"] >= _FEWEST_GIVEN],
        generator=GENERATOR,
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return _UNPRINTABLE.sub("\ufffd", page)


@cache
def templates() -> Any:
    jinja2 = import_extra("jinja2", "report")
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.globals |= {"plots": plots, "Plot": plots.Plot, "Axis": plots.Axis}
    pages.filters |= {"figure": _figure, "percent": _percent, "counted": _counted, "plain": _plain}
    return pages


def _figure(value: float | None, digits: int = 3) -> str:
    return "–" if value is None else f"{value:.{digits}f}"


def _percent(share: float) -> str:
    """Never rounded to all or none."""
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share:.0%}" if share in (0, 1) else f"{share:.1%}"


def _counted(count: int, thing: str = "", plural: str = "") -> str:
    return f"{count:,} {thing if count == 1 else plural or thing + 's'}" if thing else f"{count:,}"


def _plain(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)

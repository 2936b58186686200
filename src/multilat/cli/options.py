"""The arguments and options that commands share, each declared once."""

import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass, is_dataclass
from functools import partial, wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from multilat.errors import MultilatError

flag = partial(Option, metavar="")  # Typer's help would ask for a <bool>
_reading = partial(Option, rich_help_panel="Reading the data")
_deciding = partial(Option, rich_help_panel="From scores to labels")
_fitting = partial(Option, rich_help_panel="The model")
_splitting = partial(Option, rich_help_panel="Choosing the test rows")

Data = Annotated[
    str, Argument(metavar="DATA", help="A file, a folder, - for standard input, or openml:NAME.")
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file that fit wrote.")]
Json = Annotated[bool, flag("--json", help="Print the result as one JSON object.")]
Device = Annotated[
    str | None, Option(metavar="NAME", help="cpu (the default), cuda or cuda:N for a GPU.")
]
EncoderAt = Annotated[
    str | None,
    Option(metavar="NAME", help="Where the model's encoder is now, or its name to download it."),
]
Memory = Annotated[
    str | None, _fitting(metavar="SIZE", help="Such as 4GB. By default, half of the total.")
]
TableOutput = Annotated[
    Path | None,
    Option("--output", "-o", metavar="FILE", help="Write .csv, .tsv, .jsonl, .parquet or .xlsx."),
]
Track = Annotated[
    Literal["wandb"] | None, Option(help="Log settings, curves and metrics to Weights & Biases.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Let this Dask cluster's workers read the data.")
]
Columns = Annotated[
    list[str] | None,
    _reading(
        metavar="NAME=KIND",
        help="Give a column's kind: number, boolean, date, category, text, image, id or ignore.",
    ),
]
Seed = Annotated[int, _splitting(metavar="N", help="Another seed gives other test rows.")]


@dataclass(frozen=True)
class Reading:
    labels: Annotated[
        str | None,
        _reading(metavar="COLUMNS", help="A name, names joined by commas, a glob or first:last."),
    ] = None
    blank: Annotated[
        Literal["none", "skip"] | None,
        _reading(help="Blank labels mean that none applies, or a row to skip."),
    ] = None
    encoding: Annotated[str | None, _reading(metavar="NAME", help="Such as cp1252 or gbk.")] = None
    list_separator: Annotated[
        str | None, _reading(metavar="MARK", help="What joins the labels in a cell, or none.")
    ] = None
    decimal: Annotated[
        str | None, _reading(metavar="MARK", help="The decimal mark: a point or a comma.")
    ] = None
    date_order: Annotated[
        Literal["dmy", "mdy"] | None, _reading(help="For dates such as 01/02/2024.")
    ] = None


@dataclass(frozen=True)
class Deciding:
    threshold: Annotated[
        str | None,
        _deciding(
            metavar="RULE",
            help="micro_f1, macro_f1, samples_f1, cardinality, a number, or a wanted level such "
            "as precision=0.95 or recall=0.9. Of two classes, name one: 'recall=0.9 for fraud'.",
        ),
    ] = None
    min_labels: Annotated[int | None, _deciding(metavar="N", help="The fewest for a row.")] = None
    max_labels: Annotated[int | None, _deciding(metavar="N", help="The most for a row.")] = None
    top_k: Annotated[int | None, _deciding(metavar="K", help="Each row's K best labels.")] = None


@dataclass(frozen=True)
class Fitting:
    effort: Annotated[
        str | None, _fitting(metavar="LEVEL", help="fast, balanced (the default) or best.")
    ] = None
    memory: Memory = None
    references: Annotated[
        int | None, _fitting(metavar="N", help="How many rows to measure distances to.")
    ] = None
    encoder: Annotated[
        str | None,
        _fitting(metavar="NAME", help="A Hugging Face name or a folder, for texts or images."),
    ] = None
    epochs: Annotated[int | None, _fitting(metavar="N", help="For --method neural.")] = None
    checkpoint: Annotated[
        str | None, _fitting(metavar="FILE", help="Let a neural fit that is stopped resume.")
    ] = None
    device: Device = None
    settings: Annotated[
        list[str] | None, _fitting("--set", metavar="NAME=VALUE", help="Any estimator parameter.")
    ] = None
    column: Columns = None


@dataclass(frozen=True)
class Splitting:
    group: Annotated[
        str | None, _splitting(metavar="COLUMN", help="Keep rows with one value here together.")
    ] = None
    time: Annotated[
        str | None, _splitting(metavar="COLUMN", help="Test on the latest rows by this column.")
    ] = None


def given(group: Any) -> dict[str, Any]:
    """The options of a group that the user gave."""
    return {name: value for name, value in asdict(group).items() if value is not None}


def pairs(option: str, items: list[str] | None) -> dict[str, str]:
    """Read NAME=VALUE items. A column's name may hold "=", and so may a parameter's value."""
    found = {}
    for item in items or ():
        name, _, value = item.rpartition("=") if option == "--column" else item.partition("=")
        if not (name and value):
            raise MultilatError(f"{option} takes a name and a value joined by =, not {item!r}.")
        found[name.strip()] = value.strip()
    return found


def column_kinds(items: list[str] | None) -> dict[str, str]:
    return pairs("--column", items)


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each parameter that is a dataclass, in its place."""
    parameters = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {
        p.name: p.annotation for p in parameters if is_dataclass(p.annotation)
    }
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @wraps(command)
    def run(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field: values.pop(field) for field in fields[name]})
        command(**values)

    flat = [p for p in parameters if p.name not in groups]
    flat += [field for group in fields.values() for field in group.values()]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    run.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in flat]
    )
    return run

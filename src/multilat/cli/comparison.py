"""The table of sizes, times and accuracy that `distill` and `export --int8` print."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from multilat.cli.console import counted, figure, say_notes, show, show_facts, show_json, show_table
from multilat.linalg.memory import readable

if TYPE_CHECKING:
    from multilat.deploy.comparison import Comparison


@contextmanager
def figures_on_failure(as_json: bool) -> Iterator[None]:
    from multilat.deploy.comparison import TooInaccurateError

    try:
        yield
    except TooInaccurateError as error:
        show_comparison(error.comparison, as_json)
        raise


def show_comparison(comparison: "Comparison", as_json: bool) -> None:
    from multilat.deploy.comparison import BATCH_ROWS

    say_notes(comparison.notes)
    if as_json:
        show_json(comparison.as_json())
        return
    stages = comparison.stages
    costs: dict[str, tuple[list[float], Callable[[float], str]]] = {
        "size": ([stage.size for stage in stages], readable),
        "one row": ([stage.row_seconds for stage in stages], _time),
        "one encoded row": ([stage.encoded_row_seconds for stage in stages], _time),
        f"{BATCH_ROWS} encoded rows": ([stage.encoded_batch_seconds for stage in stages], _time),
    }
    rows = [
        [name, *map(written, values), f"{values[0] / values[-1]:.1f}x"]
        for name, (values, written) in costs.items()
    ]
    qualities = (figure(stage.quality) for stage in stages)
    rows.append([comparison.measure, *qualities, f"{-comparison.loss:+z.4f}"])
    show_table(["", *(stage.name for stage in stages), "gain"], rows)
    show()
    show_facts(
        {
            "Judged on": f"{counted(comparison.rows, 'row')} {comparison.basis}",
            "Tolerance": f"{comparison.tolerance:g}",
            "Saved": comparison.files,
            "Inputs": tensor_lines(comparison.inputs),
        }
    )


def tensor_lines(inputs: dict[str, dict[str, Any]]) -> list[str]:
    return [
        f"{name}: {tensor['type']} ({', '.join(map(str, tensor['shape']))})"
        for name, tensor in inputs.items()
    ]


def _time(seconds: float) -> str:
    return f"{seconds * 1e3:,.1f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.0f} µs"

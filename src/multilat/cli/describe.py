"""`multilat describe`"""

from typing import Any

from multilat.cli.columns import first_few, kind_lines
from multilat.cli.console import counted, show_facts, show_json, show_table
from multilat.cli.opening import read_whole
from multilat.cli.options import Columns, Data, Json, Reading, column_kinds
from multilat.cli.progress import progress

_COMMONEST, _RAREST, _PAIRS = 10, 5, 5


def describe(
    data: Data, *, as_json: Json = False, reading: Reading, column: Columns = None
) -> None:
    """Show a data set's columns, duplicates and labels."""
    from multilat.jobs.description import describe_dataset

    dataset, kinds = read_whole(data, reading, column_kinds(column))
    with progress("Counting"):
        found = describe_dataset(dataset, kinds)
    if as_json:
        show_json(found | {"notes": dataset.notes})
        return
    show_facts(_facts(found))
    labels = [
        [row["label"], f"{row['count']:,}", f"{row['share']:.1%}"] for row in found["per_label"]
    ]
    if len(labels) > _COMMONEST + _RAREST + 1:
        labels[_COMMONEST:-_RAREST] = [[f"... {len(labels) - _COMMONEST - _RAREST:,} more", "", ""]]
    show_table(["Class" if found["exclusive"] else "Label", "rows", "share"], labels)
    pairs = [
        [" + ".join(map(str, pair["labels"])), f"{pair['count']:,}", f"{pair['correlation']:.2f}"]
        for pair in found["pairs"][:_PAIRS]
    ]
    if pairs:
        show_table(["Labels that go together", "rows", "correlation"], pairs)


def _facts(found: dict[str, Any]) -> dict[str, Any]:
    missing, conflicts = found["missing"], found["conflicting_duplicates"]
    facts = {
        "Rows": f"{found['rows']:,}",
        "Columns": kind_lines(found["column_kinds"], found["columns"]),
        "Missing": missing and f"{counted(sum(missing.values()), 'cell')}: {first_few([*missing])}",
        "Duplicates": counted(found["duplicate_rows"], "row")
        + (f", {conflicts:,} of them labelled differently" if conflicts else ""),
    }
    if found["exclusive"]:
        facts["Classes"] = f"{found['labels']:,}"
    else:
        bare, once = found["rows_without_labels"], found["label_sets_seen_once"]
        facts["Labels"] = f"{found['labels']:,}"
        facts["Cardinality"] = f"{found['cardinality']:.2f} labels per row" + (
            f"; none in {counted(bare, 'row')}" if bare else ""
        )
        facts["Label sets"] = f"{found['distinct_label_sets']:,}, of which {once:,} seen once"
    if (most := found["max_imbalance"]) is not None:
        facts["Imbalance"] = (
            f"commonest to rarest {most:,.1f} : 1, to each on average "
            f"{found['mean_imbalance']:,.1f} : 1"
        )
    return facts

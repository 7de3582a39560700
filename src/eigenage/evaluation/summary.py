"""What a study prints when it ends."""

from collections.abc import Sequence
from pathlib import Path

from eigenage.cohort.exclusions import describe_causes
from eigenage.cohort.scan import Row
from eigenage.evaluation.results import LEVEL
from eigenage.storage import Record


def closing_summary(table: Sequence[Record], rows: Sequence[Row], folder: Path) -> str:
    width = max(len(result["experiment"]) for result in table)
    line = f"{{:{width}}}  {{:8}}  {{:>13}}  {{:>14}}  {{}}".format
    excluded = sum(not row.scan for row in rows)
    heads = ("experiment", "kind", "MAE (SD)", "95% interval", f"against {table[0]['experiment']}")
    lines = [
        f"Error on {table[0]['n_test']} test scans, in years:",
        *(line(*cells).rstrip() for cells in (heads, *map(_cells, table))),
        "",
        f"{len(rows) - excluded} scans used, {excluded} excluded (see people/qc.html).",
        *describe_causes(rows).splitlines(),
        f"Start with {folder.absolute() / 'report.html'}",
    ]
    return "\n".join(["", *lines, ""])


def verdict(result: Record) -> str:
    """How a row of the table stands against the first experiment."""
    if result.get("differs") == "yes":
        return "worse" if result["mae_difference"] > 0 else "better"
    if "differs" not in result:
        return ""
    return "within the seeds' spread" if result["p_holm"] < LEVEL else "no clear difference"


def _cells(result: Record) -> tuple[str, ...]:
    sd = f"({result['mae_sd']:.2f})" if "mae_sd" in result else " " * 6
    interval = f"{result['mae_low']:.2f} to {result['mae_high']:.2f}"
    return (
        result["experiment"],
        result["kind"],
        f"{result['mae']:.2f} {sd}",
        interval,
        verdict(result),
    )

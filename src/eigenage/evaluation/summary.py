"""What a study prints when it ends."""

from collections.abc import Sequence
from pathlib import Path

from eigenage.cohort.exclusions import describe_causes
from eigenage.cohort.scan import Row
from eigenage.storage import Record


def closing_summary(table: Sequence[Record], rows: Sequence[Row], folder: Path) -> str:
    width = max(len("experiment"), *(len(result["experiment"]) for result in table))
    line = f"{{:{width}}}  {{:8}}  {{:>13}}  {{:>13}}".format
    excluded = sum(not row.scan for row in rows)
    lines = [
        f"Error on {table[0]['n_test']} test scans, in years:",
        line("experiment", "kind", "MAE (SD)", "RMSE (SD)"),
        *(
            line(result["experiment"], result["kind"], _cell(result, "mae"), _cell(result, "rmse"))
            for result in table
        ),
        "",
        f"{len(rows) - excluded} scans used, {excluded} excluded (see people/qc.csv).",
        *describe_causes(rows).splitlines(),
        f"The results are in {folder.absolute()}",
    ]
    return "\n".join(["", *lines, ""])


def _cell(result: Record, metric: str) -> str:
    sd = result.get(f"{metric}_sd")
    return f"{result[metric]:.2f} " + (" " * 6 if sd is None else f"({sd:.2f})")

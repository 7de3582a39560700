"""The CSV files that users open."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from eigenage.store.files import replacing

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """Write the given columns of each row. A value that is None or absent leaves its cell empty."""
    # A folder's name, and so a BIDS id, may be no valid text.
    with (
        replacing(path) as partial,
        partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)


def as_text(value: str) -> str:
    """What to write, so that a spreadsheet doesn't run it."""
    return f"'{value}" if value.startswith(FORMULA_STARTS) else value


def _cell(value: object) -> object:
    if isinstance(value, str):
        return as_text(value)
    return round(value, 4) if isinstance(value, float) else value

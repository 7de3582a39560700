"""The `qc` job: what became of every row, as tables and as pages of pictures."""

from collections.abc import Iterator
from pathlib import Path

from eigenage.cohort.scan import IDENTITY_COLUMNS
from eigenage.cohort.splits import FOLDS, sets_by_fold
from eigenage.gathering.flags import MEASURES, Flag, find_flags
from eigenage.gathering.qc_pages import write_pages
from eigenage.gathering.screening import Screening
from eigenage.spreadsheet import write_csv
from eigenage.storage import Record
from eigenage.store import Store

# The order of the first seven is promised.
QC_COLUMNS = dict.fromkeys(
    (*IDENTITY_COLUMNS, "status", "reason", "gm_ml", "line", "flags", "input", *MEASURES)
)


def write_qc(table: Path, page: Path, screening: Screening, store: Store) -> list[Path]:
    """Returns the files written."""
    measured = {scan.key: screening.outcomes[scan.key]["measures"] for scan in screening.scans}
    flags = find_flags(measured)
    write_csv(table, list(QC_COLUMNS), _qc_rows(screening, flags))
    return [table, *write_pages(page, screening, flags, store)]


def write_splits(path: Path, screening: Screening, seed: int) -> None:
    columns = ("participant_id", *(f"fold_{fold}" for fold in range(FOLDS)))
    people = {scan.identity.participant_id: sets_by_fold(scan, seed) for scan in screening.scans}
    rows = (dict(zip(columns, (name, *people[name]), strict=True)) for name in sorted(people))
    write_csv(path, columns, rows)


def _qc_rows(screening: Screening, flags: dict[str, list[Flag]]) -> Iterator[Record]:
    for row in screening.rows:
        cells: Record = {"status": "excluded", "reason": row.reason, "line": row.line}
        if row.scan:
            outcome = screening.outcomes[row.scan.key]
            cells |= outcome["measures"] | {"status": "ok", "input": outcome["content"]}
            cells["flags"] = "; ".join(flag.text for flag in flags.get(row.scan.key, ()))
        yield row.identity.columns() | cells

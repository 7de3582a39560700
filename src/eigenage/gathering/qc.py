"""The `qc` job: what became of every row, as tables and as pages of pictures."""

from collections.abc import Iterator
from pathlib import Path

from eigenage.cohort.designs import Design
from eigenage.cohort.scan import IDENTITY_COLUMNS
from eigenage.gathering.flags import LIMITS, MEASURES, Flag, find_flags
from eigenage.gathering.qc_pages import write_pages
from eigenage.gathering.screening import Screening
from eigenage.imaging.registration.traits import same_brains
from eigenage.store.files import Record
from eigenage.store.layout import Store
from eigenage.store.spreadsheet import write_csv

# The order of the first seven is promised.
QC_COLUMNS = dict.fromkeys(
    (
        *(*IDENTITY_COLUMNS, "status", "reason", "gm_ml", "line", "flags", "input"),
        *(*MEASURES, *LIMITS, "tilt_degrees"),
    )
)


def find_same_brains(screening: Screening) -> dict[str, str]:
    """By scan key, the key of another person's scan that shows the same brain."""
    scans = [scan for scan in screening.scans if "folds" in screening.outcomes[scan.key]]
    prints = [screening.outcomes[scan.key]["folds"] for scan in scans]
    people = [scan.identity.dealt_as or scan.identity.person for scan in scans]
    return {scans[n].key: scans[other].key for n, other in same_brains(prints, people).items()}


def write_qc(table: Path, page: Path, screening: Screening, store: Store) -> list[Path]:
    """Returns the files written."""
    measured = {scan.key: screening.outcomes[scan.key]["measures"] for scan in screening.scans}
    flags = find_flags(measured, {scan.key: scan.site for scan in screening.scans})
    write_csv(table, list(QC_COLUMNS), _qc_rows(screening, flags))
    return [table, *write_pages(page, screening, flags, store)]


def write_splits(path: Path, screening: Screening, design: Design) -> None:
    columns = [f"fold_{name}" for name in design.split_names]
    people: dict[str, Record] = {}
    for scan in screening.scans:
        name = scan.identity.participant_id
        cells: Record = dict(zip(columns, design.sets(scan), strict=True))
        cells |= {"test_fold": design.test_fold(scan)} if design.tests_everyone else {}
        # Someone with several scans counts by any that is used.
        earlier = {
            column: cell for column, cell in people.get(name, {}).items() if cell != "unused"
        }
        people[name] = {"participant_id": name} | cells | earlier
    rows = (people[name] for name in sorted(people))
    write_csv(path, ["participant_id", *["test_fold"] * design.tests_everyone, *columns], rows)


def _qc_rows(screening: Screening, flags: dict[str, list[Flag]]) -> Iterator[Record]:
    for row in screening.rows:
        cells: Record = {"status": "excluded", "reason": row.reason, "line": row.line}
        if row.scan:
            outcome = screening.outcomes[row.scan.key]
            cells |= outcome["measures"] | {"status": "ok", "input": outcome["content"]}
            cells["flags"] = "; ".join(flag.text for flag in flags.get(row.scan.key, ()))
        yield row.identity.columns() | cells

"""What became of each row of the subject table, once its scan has been read."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from eigenage.cohort.scan import IDENTITY_COLUMNS, Row, Scan
from eigenage.cohort.splits import FOLDS, sets_by_fold
from eigenage.spreadsheet import write_csv
from eigenage.storage import Record, read_record


@dataclass(frozen=True)
class Screening:
    rows: list[Row]
    outcomes: dict[
        str, Record
    ]  # of the per-scan jobs, by scan key; empty for a scan yet to be read

    @property
    def scans(self) -> list[Scan]:
        """The usable scans, in an order that doesn't depend on the table's."""
        return sorted((row.scan for row in self.rows if row.scan), key=lambda scan: scan.key)


def screen(rows: Sequence[Row], projected: Iterable[str | Path]) -> Screening:
    """Leave out the rows whose scans failed, according to the `project` jobs' records."""
    outcomes: dict[str, Record] = defaultdict(dict)
    for path in projected:
        for key, outcome in read_record(Path(path))["scans"].items():
            outcomes[key] |= outcome
    rows = [
        row.left_out(reason)
        if row.scan and (reason := outcomes[row.scan.key].get("reason"))
        else row
        for row in rows
    ]
    return Screening(_without_shared_images(rows, outcomes), outcomes)


def write_qc(path: Path, screening: Screening) -> None:
    rows = (
        row.identity.columns()
        | {"status": "ok" if row.scan else "excluded", "reason": row.reason, "line": row.line}
        | ({"gm_ml": round(screening.outcomes[row.scan.key]["gm_ml"], 1)} if row.scan else {})
        for row in screening.rows
    )
    write_csv(path, (*IDENTITY_COLUMNS, "status", "reason", "gm_ml", "line"), rows)


def write_splits(path: Path, screening: Screening, seed: int) -> None:
    columns = ("participant_id", *(f"fold_{fold}" for fold in range(FOLDS)))
    people = {scan.identity.participant_id: sets_by_fold(scan, seed) for scan in screening.scans}
    rows = (dict(zip(columns, (name, *people[name]), strict=True)) for name in sorted(people))
    write_csv(path, columns, rows)


def _without_shared_images(rows: Sequence[Row], outcomes: dict[str, Record]) -> list[Row]:
    """One brain under two ids could be trained on and tested, and nothing says whose it is."""
    owners: dict[str, dict[str, int]] = defaultdict(dict)
    for row in rows:
        if row.scan and (voxels := outcomes[row.scan.key].get("voxels")):
            owners[voxels].setdefault(row.identity.person, row.line)

    def settle(row: Row) -> Row:
        lines = owners.get(outcomes[row.scan.key].get("voxels", ""), {}) if row.scan else {}
        other = next((line for who, line in lines.items() if who != row.identity.person), None)
        return row.left_out(f"shared image: line {other} has it under another id") if other else row

    return [settle(row) for row in rows]

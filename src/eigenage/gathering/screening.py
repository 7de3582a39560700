"""What became of each row of the cohort, once its scan has been read."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from eigenage.cohort.scan import Row, Scan
from eigenage.store.outcomes import Outcome, read_outcomes


@dataclass(frozen=True)
class Screening:
    rows: list[Row]
    # Of the per-scan jobs, by scan key; empty for a scan yet to be read.
    outcomes: dict[str, Outcome]

    @property
    def scans(self) -> list[Scan]:
        """The usable scans, in an order that doesn't depend on the table's."""
        return sorted((row.scan for row in self.rows if row.scan), key=lambda scan: scan.key)


def screen(rows: Sequence[Row], projected: Iterable[Path]) -> Screening:
    """Leave out the rows whose scans failed, according to the `project` jobs' records."""
    outcomes: dict[str, Outcome] = defaultdict(Outcome)
    for path in projected:
        for key, outcome in read_outcomes(path).items():
            outcomes[key] |= outcome
    rows = [
        row.with_faulty_image(reason)
        if row.scan and (reason := outcomes[row.scan.key].get("reason"))
        else row
        for row in rows
    ]
    return Screening(_without_repeats(_without_shared_images(rows, outcomes), outcomes), outcomes)


def _marks(row: Row, outcomes: dict[str, Outcome]) -> list[str]:
    """Two rows that share a mark have one image."""
    if not (scan := row.scan):
        return []
    return outcomes[scan.key].get("fingerprints") or [str(scan.source.path)]


def _without_shared_images(rows: Sequence[Row], outcomes: dict[str, Outcome]) -> list[Row]:
    """Under two ids, a brain could be trained on and tested. Under two ages, one is wrong."""

    def claim(row: Row) -> tuple[str, float | None]:
        return row.identity.person, row.scan.age if row.scan else None

    first_owners: dict[str, Row] = {}
    second_owners: dict[str, Row] = {}
    for row in rows:
        for mark in _marks(row, outcomes):
            if claim(first_owners.setdefault(mark, row)) != claim(row):
                second_owners.setdefault(mark, row)

    def settle(row: Row) -> Row:
        for mark in filter(second_owners.__contains__, _marks(row, outcomes)):
            first, second = first_owners[mark], second_owners[mark]
            other = second if claim(first) == claim(row) else first
            return row.with_faulty_image(
                f"shared image: {other.place} has it under another id or age. Correct the wrong one"
            )
        return row

    return [settle(row) for row in rows]


def _without_repeats(rows: Sequence[Row], outcomes: dict[str, Outcome]) -> list[Row]:
    """Rows that still share an image have one person and age. A copy would pass for a retest."""
    owners: dict[str, Row] = {}

    def settle(row: Row) -> Row:
        marks = _marks(row, outcomes)
        first = next((owners[mark] for mark in marks if mark in owners), row)
        owners.update(dict.fromkeys(marks, first))
        if first is row:
            return row
        reason = f"repeats {first.place}: it has the same image, person and age"
        return row.left_out(reason, is_counted=False)

    return [settle(row) for row in rows]

"""The rows about people who have left, in the tables under results/people/.

A user may have saved a table again from a spreadsheet, with other separators and columns.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from eigenage.cohort.people.spellings import bare, unprefixed
from eigenage.cohort.scan import IDENTITY_COLUMNS, UNLISTED, Identity, Row
from eigenage.cohort.tables.cells import read_table, without_rows
from eigenage.errors import EigenageError
from eigenage.store.files import replacing
from eigenage.store.ledger import Ledger
from eigenage.store.results_folder import PEOPLE, SET_ASIDE

NAMES = ("predictions.csv", "qc.csv", "splits.csv")


@dataclass(frozen=True)
class PeopleTable:
    path: Path
    ids: dict[int, str]  # of each row, by its line; empty for a row about nobody
    leavers: dict[int, str]  # the same, of the rows that go
    people_gone: set[str]  # who have no scan left in the subject table

    def remove_leavers(self, ledger: Ledger) -> None:
        with replacing(self.path) as draft:
            draft.write_bytes(without_rows(self.path, self.leavers, self.ids))
            if ledger.is_ours(self.path):
                ledger.note({self.path: draft})


def tables_with_leavers(listed: Sequence[Row], ledger: Ledger) -> Iterator[PeopleTable]:
    scans = {tuple(map(_plain, row.identity.columns().values())) for row in listed}
    people = {name for name, *_ in scans}
    for folder in (PEOPLE, *sorted(SET_ASIDE.glob("*/people"))):
        for path in (folder / name for name in NAMES):
            if not (path.is_file() and path.stat().st_size):
                continue
            if ledger.is_ours(path):
                table = _read(path, people, scans)
            else:  # a spreadsheet drops leading zeros, and makes dates of sessions
                table = _read(path, people.union(map(bare, people)), scans=None)
            if table.leavers:
                yield table


def _read(path: Path, people: set[str], scans: set[tuple[str, ...]] | None) -> PeopleTable:
    """With `scans`, the row of a scan that has left goes too, even if its person stays."""
    found = PeopleTable(path, {}, {}, set())
    try:
        for line, cells in read_table(path, "participant_id", has_limit=False).records():
            is_a_note = sum(map(bool, cells.values())) < 2
            name = found.ids[line] = "" if is_a_note else cells["participant_id"]
            if not name or cells.get("reason", "").startswith(UNLISTED):
                continue
            scan = tuple(_plain(cells[column]) for column in IDENTITY_COLUMNS if column in cells)
            if scan[0] not in people:
                found.people_gone.add(name)
            if name in found.people_gone or (scans and scan[1:] and scan not in scans):
                found.leavers[line] = name
    except EigenageError:
        raise EigenageError(
            f"can't tell who is in {path}. Save it as a CSV file with a participant_id column, or "
            "delete it."
        ) from None
    return found


def _plain(cell: str) -> str:
    """The same before and after `write_csv`."""
    written = cell.encode(errors="backslashreplace").decode().strip().lstrip("'")
    return unprefixed(Identity(written).person)

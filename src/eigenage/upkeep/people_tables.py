"""The rows about people who have left, in the tables under results/people/.

A user may have saved a table again from a spreadsheet, with other separators and columns.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from eigenage.cohort.cells import read_table, without_rows
from eigenage.cohort.scan import IDENTITY_COLUMNS, UNLISTED, Row
from eigenage.cohort.spellings import bare
from eigenage.errors import EigenageError
from eigenage.ledger import Ledger
from eigenage.results_folder import PEOPLE, SET_ASIDE
from eigenage.storage import replacing

NAMES = ("predictions.csv", "qc.csv", "splits.csv")


@dataclass(frozen=True)
class PeopleTable:
    path: Path
    ids: dict[int, str]  # of each row, by its line; empty for a row about nobody
    leavers: dict[int, str]  # the same, of the rows that go

    def remove_leavers(self, ledger: Ledger) -> None:
        with replacing(self.path) as draft:
            draft.write_bytes(without_rows(self.path, self.leavers, self.ids))
            if ledger.is_ours(self.path):
                ledger.note({self.path: draft})


def tables_with_leavers(listed: Sequence[Row]) -> Iterator[PeopleTable]:
    scans = {tuple(map(_plain, row.identity.columns().values())) for row in listed}
    known = scans | {scan[:1] for scan in scans}
    for folder in (PEOPLE, *sorted(SET_ASIDE.glob("*/people"))):
        for path in (folder / name for name in NAMES):
            if path.is_file() and path.stat().st_size and (table := _read(path, known)).leavers:
                yield table


def _read(path: Path, known: set[tuple[str, ...]]) -> PeopleTable:
    found = PeopleTable(path, {}, {})
    try:
        table = read_table(path, "participant_id", has_limit=False)
        columns = (
            IDENTITY_COLUMNS if {*IDENTITY_COLUMNS} <= {*table.header} else ("participant_id",)
        )
        for line, cells in table.records():
            is_a_note = sum(map(bool, cells.values())) < 2
            name = found.ids[line] = "" if is_a_note else cells["participant_id"]
            is_known = tuple(_plain(cells[column]) for column in columns) in known
            if name and not (is_known or cells.get("reason", "").startswith(UNLISTED)):
                found.leavers[line] = name
    except EigenageError:
        raise EigenageError(
            f"can't tell who is in {path}. Save it as a CSV file with a participant_id column, or "
            "delete it."
        ) from None
    return found


def _plain(cell: str) -> str:
    """The same before and after `write_csv`, and a spreadsheet, have had their way with it."""
    return bare(cell.encode(errors="backslashreplace").decode().strip().lstrip("'"))

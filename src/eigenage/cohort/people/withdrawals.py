"""People who have withdrawn their consent."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from eigenage.cohort.people.spellings import bare
from eigenage.cohort.scan import Identity, Row
from eigenage.cohort.tables.cells import read_list
from eigenage.errors import EigenageError

REFORMATTED_NUMBER = re.compile(r"\d[.,]\d+e\+\d+|\d{1,3}([,. ']\d{3})+")

Pieces = tuple[str, ...]


class WithdrawalList(NamedTuple):
    path: Path
    entries: int
    matched: int

    def __str__(self) -> str:
        return f"Withdrawals: {self.matched:,} of the {self.entries:,} ids in {self.path} matched."


def without_withdrawn(
    rows: Sequence[Row], paths: Sequence[Path]
) -> tuple[Sequence[Row], list[WithdrawalList]]:
    """A withdrawn person's row loses its id, so that no output names them."""
    if not paths:
        return rows, []
    people = [bare(row.identity.participant_id) for row in rows]
    cohort = {p: row.identity.participant_id for p, row in zip(people, rows, strict=True) if p}
    withdrawn, lists = set[str](), []
    for path in paths:
        entries = {bare(entry): entry for entry in read_list(path)}
        strangers = [entry for person, entry in entries.items() if person not in cohort]
        lists.append(WithdrawalList(path, len(entries), len(entries) - len(strangers)))
        if doubt := next(_doubts(strangers, cohort), None):
            raise EigenageError(f"{lists[-1]} The file lists {doubt}")
        withdrawn.update(entries)
    return [
        Row(row.line, Identity(""), reason="withdrawn", is_counted=False)
        if person in withdrawn
        else row
        for row, person in zip(rows, people, strict=True)
    ], lists


def _doubts(strangers: Collection[str], cohort: dict[str, str]) -> Iterator[str]:
    """A list may name people who were never in the cohort, but none who only seem so."""
    if not strangers:
        return
    whole = {_pieces(person): written for person, written in cohort.items()}
    partial = {part: written for pieces, written in whole.items() for part in _parts(pieces)}
    for stranger in strangers:
        pieces, is_title = _pieces(bare(stranger)), " " in stranger
        within = (whole.get(part) for part in _parts(pieces) if not is_title)
        if any(bare(word) in cohort for word in stranger.split()):
            yield f"{stranger}, but there must be one id a line, and no more."
        elif REFORMATTED_NUMBER.fullmatch(bare(stranger)):
            yield (
                f"{stranger}, which a spreadsheet seems to have made of an id. Use the list as it "
                "was sent."
            )
        elif alike := whole.get(pieces) or partial.get(pieces) or next(filter(None, within), None):
            yield (
                f"{stranger}, which matches nobody but resembles the id {alike}. If they are one "
                f"person, write {alike} in the list. If not, remove that line."
            )


def _pieces(person: str) -> Pieces:
    """The runs of letters and the numbers: ixi, 12 and hh for ixi012-hh."""
    return tuple(piece.lstrip("0") or "0" for piece in re.findall(r"\d+|[^\W\d_]+", person))


def _parts(pieces: Pieces) -> Iterator[Pieces]:
    """What an id may be shortened to: a start or an end with a number in it, or one number."""
    for cut in range(1, len(pieces)):
        for part in (pieces[:cut], pieces[cut:], pieces[cut : cut + 1]):
            if any(map(str.isdigit, part)):
                yield part

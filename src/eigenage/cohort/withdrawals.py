"""People who have withdrawn their consent."""

import re
from collections.abc import Sequence
from pathlib import Path
from unicodedata import normalize

from eigenage.cohort.cells import read_list
from eigenage.cohort.scan import Identity, Row
from eigenage.errors import EigenageError

REFORMATTED_NUMBER = re.compile(r"\d[.,]\d+e\+\d+|\d{1,3}([,. ']\d{3})+")


def without_withdrawn(rows: Sequence[Row], lists: Sequence[Path]) -> Sequence[Row]:
    """A withdrawn person's row loses its id, so that no output names them."""
    if not lists:
        return rows
    people = [_bare(row.identity.person) for row in rows]
    withdrawn = {person for path in lists for person in _listed(path, set(people))}
    return [
        Row(row.line, Identity(""), reason="withdrawn", is_counted=False)
        if person in withdrawn
        else row
        for row, person in zip(rows, people, strict=True)
    ]


def _listed(path: Path, cohort: set[str]) -> set[str]:
    people = {_bare(Identity(entry).person) for entry in read_list(path)}
    for stranger in sorted(people - cohort):
        if cohort.intersection(map(_bare, stranger.split())):
            raise EigenageError(
                f"{path} lists {stranger}: there must be one id a line, and no more."
            )
        if REFORMATTED_NUMBER.fullmatch(stranger):
            raise EigenageError(
                f"{path} lists {stranger}, which a spreadsheet seems to have made of an id. Use "
                "the list as it was sent."
            )
    return people


def _bare(person: str) -> str:
    """A list may have lost the prefix or the zeros, and must still take effect."""
    return normalize("NFKC", person).removeprefix("sub-").removesuffix(".0").lstrip("0") or person

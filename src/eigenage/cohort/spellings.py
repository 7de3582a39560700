"""One id in several spellings, such as sub-007, 007 and 7."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from unicodedata import normalize

from eigenage.cohort.scan import Row


def bare(label: str) -> str:
    """What is left of an id after any program or spreadsheet has handled it."""
    stem = _unprefixed(normalize("NFKC", label.casefold()))
    return stem.lstrip("0") or stem[:1]


def with_spellings_joined(rows: Sequence[Row]) -> Sequence[Row]:
    """sub-X and X are one person. 007 and 7 may be two, but they share a set."""
    people = {row.identity.person for row in rows}
    if not (dealt_as := _fullest_spellings(people, bare)):
        return rows
    known_as = _fullest_spellings(people, _unprefixed)

    def joined(row: Row) -> Row:
        if (person := row.identity.person) not in dealt_as:
            return row
        identity = replace(
            row.identity, known_as=known_as.get(person, ""), dealt_as=dealt_as[person]
        )
        scan = row.scan and replace(row.scan, identity=identity)
        return replace(row, identity=identity, scan=scan)

    return list(map(joined, rows))


def _unprefixed(person: str) -> str:
    return person.removeprefix("sub-").removesuffix(".0")  # as BIDS and pandas write ids


def _fullest_spellings(people: Iterable[str], stem: Callable[[str], str]) -> dict[str, str]:
    """For each id that shares its stem with another."""
    by_stem = defaultdict(list)
    for person in sorted(people):
        by_stem[stem(person)].append(person)
    return {each: max(ids, key=len) for ids in by_stem.values() if ids[1:] for each in ids}

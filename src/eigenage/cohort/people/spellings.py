"""One id or label in several spellings, such as sub-007, 007 and 7."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from unicodedata import normalize

from eigenage.cohort.scan import Row


def bare(label: str) -> str:
    """What is left of an id after any program or spreadsheet has handled it."""
    stem = unprefixed(with_all_digits(normalize("NFKC", label.casefold())))
    return stem.lstrip("0") or stem[:1]


def with_all_digits(number: str) -> str:
    """1000001 for 1.000001E+06. Any other text stays as it is, and so does 1.00E+06."""
    parts = re.fullmatch(r"(\d)[.,](\d+)[eE]\+(\d\d?)", number)
    return parts[1] + parts[2] if parts and len(parts[2]) == int(parts[3]) else number


def plain_label(label: str) -> str:
    """Without case and separators. CN+ and CN- stay apart, and so do 1.5T and 15T."""
    words = re.sub(r"\b-\b|[\s_.,;:()]+", " ", normalize("NFKC", label).casefold())
    return re.sub(r"(?<!\d) +| +(?![ \d])", "", words)


def with_labels_joined(rows: Sequence[Row]) -> Sequence[Row]:
    """Each site and each group gets its commonest spelling."""
    sites = _commonest_spellings(row.scan.site for row in rows if row.scan)
    groups = _commonest_spellings(row.group for row in rows if row.group)

    def joined(row: Row) -> Row:
        group, scan = row.group and groups.get(row.group, row.group), row.scan
        scan = scan and replace(scan, site=sites.get(scan.site, scan.site), group=group)
        return replace(row, scan=scan, group=group)

    return list(map(joined, rows)) if sites or groups else rows


def with_ids_joined(rows: Sequence[Row]) -> Sequence[Row]:
    """sub-X and X are one person. 007 and 7 may be two, but they share a set."""
    people = {row.identity.person for row in rows}
    if not (dealt_as := _fullest_spellings(people, bare)):
        return rows
    known_as = _fullest_spellings(people, unprefixed)

    def joined(row: Row) -> Row:
        if (person := row.identity.person) not in dealt_as:
            return row
        identity = replace(
            row.identity, known_as=known_as.get(person, ""), dealt_as=dealt_as[person]
        )
        scan = row.scan and replace(row.scan, identity=identity)
        return replace(row, identity=identity, scan=scan)

    return list(map(joined, rows))


def unprefixed(person: str) -> str:
    return person.removeprefix("sub-").removesuffix(".0")  # as BIDS and pandas write ids


def _fullest_spellings(people: Iterable[str], stem: Callable[[str], str]) -> dict[str, str]:
    """For each id that shares its stem with another."""
    by_stem = defaultdict(list)
    for person in sorted(people):
        by_stem[stem(person)].append(person)
    return {each: max(ids, key=len) for ids in by_stem.values() if ids[1:] for each in ids}


def _commonest_spellings(labels: Iterable[str]) -> dict[str, str]:
    """For each label that is not the commonest of its spellings."""
    counts, commonest = Counter(labels), dict[str, str]()
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        commonest.setdefault(plain_label(label), label)
    return {label: usual for label in counts if (usual := commonest[plain_label(label)]) != label}

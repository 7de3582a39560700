"""Rows that repeat or contradict each other."""

from collections import defaultdict
from collections.abc import Sequence

from eigenage.cohort.scan import Row


def without_conflicts(rows: Sequence[Row]) -> list[Row]:
    return _without_split_conflicts(_without_repeats(rows))


def _without_repeats(rows: Sequence[Row]) -> list[Row]:
    """Count identical rows once, and leave out all rows that disagree about one scan."""
    twins: dict[str, list[Row]] = defaultdict(list)
    versions: dict[str, set[tuple[object, ...]]] = defaultdict(set)
    for row in rows:
        if scan := row.scan:
            twins[scan.key].append(row)
            versions[scan.key].add((scan.age, scan.source, scan.fixed_split, scan.group))

    def settle(row: Row) -> Row:
        if not row.scan:
            return row
        first, *others = twins[row.scan.key][:2]
        if len(versions[row.scan.key]) > 1:
            return row.left_out(
                f"conflicting rows: {(others[0] if row is first else first).place} has the same id "
                "but other values. Remove one, or give each its own session or run"
            )
        return row if row is first else row.left_out(f"repeats {first.place}", is_counted=False)

    return [settle(row) for row in rows]


def _without_split_conflicts(rows: Sequence[Row]) -> list[Row]:
    splits: dict[str, set[str | None]] = defaultdict(set)
    for row in rows:
        if row.scan and row.scan.fixed_split:
            splits[row.identity.person].add(row.scan.fixed_split)
    return [
        row.left_out("conflicting splits: all scans of one person must be in the same set")
        if row.scan and len(splits[row.identity.person]) > 1
        else row
        for row in rows
    ]

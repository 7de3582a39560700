"""Counting the rows that a study leaves out, and deciding whether it can go on."""

import re
from collections import defaultdict
from collections.abc import Sequence

from eigenage.cohort.scan import Row
from eigenage.errors import EigenageError


def check_excluded_share(rows: Sequence[Row], limit: float) -> None:
    """Stop when so many rows fail that the fault is probably common to them."""
    distinct = [row for row in rows if row.is_counted]
    failed = sum(not row.scan for row in distinct)
    if failed and failed / len(distinct) > limit:
        raise EigenageError(
            f"{failed} of {len(distinct)} rows are unusable, which is over the limit of "
            f"{limit * 100:g}%. Mend them, or raise max_excluded_share in the config.\n"
            + describe_causes(distinct)
        )


def describe_use(rows: Sequence[Row]) -> list[str]:
    """For rows whose scans have all been read."""
    excluded = sum(not row.scan for row in rows)
    counts = f"{len(rows) - excluded} scans used, {excluded} excluded (see people/qc.html)."
    return [counts, *describe_causes(rows).splitlines()]


def describe_causes(rows: Sequence[Row], shown: int = 5) -> str:
    """A line for each of the commonest reasons: its count, one example, and the first ids."""
    by_cause: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        if not row.scan:
            by_cause[cause_of(row)].append(row)
    commonest = sorted(by_cause.values(), key=lambda alike: (not alike[0].is_counted, -len(alike)))
    return "\n".join(
        f"  {len(alike)} like {alike[0].place}: {alike[0].reason}{_ids(alike, shown)}"
        for alike in commonest[:shown]
    )


def cause_of(row: Row) -> str:
    """The start of its reason, which holds no id, path or other text of the user's."""
    return (
        "repeats another row"
        if row.reason.startswith("repeats")
        else re.split(r":| \(", row.reason)[0]
    )


def _ids(rows: Sequence[Row], shown: int) -> str:
    ids = list(dict.fromkeys(filter(None, (row.identity.participant_id for row in rows))))
    more = f" and {len(ids) - shown:,} more" if len(ids) > shown else ""
    return f" [{', '.join(ids[:shown])}{more}]" if ids else ""

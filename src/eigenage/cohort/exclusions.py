"""Counting the rows that a study leaves out, and deciding whether it can go on."""

from collections import defaultdict
from collections.abc import Sequence

from eigenage.cohort.scan import Row
from eigenage.errors import EigenageError


def check_excluded_share(rows: Sequence[Row], limit: float) -> None:
    """Stop when so many rows fail that the fault is probably common to them."""
    distinct = [row for row in rows if not row.is_repeat]
    failed = sum(not row.scan for row in distinct)
    if failed and failed / len(distinct) > limit:
        raise EigenageError(
            f"{failed} of {len(distinct)} rows are unusable, which is over the limit of "
            f"{limit * 100:g}%. Mend them, or raise max_excluded_share in the config.\n"
            + describe_causes(distinct)
        )


def describe_causes(rows: Sequence[Row], shown: int = 5) -> str:
    """A line for each of the commonest reasons, with its count and one example."""
    by_cause: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        if not row.scan:
            by_cause["repeat" if row.is_repeat else row.reason.partition(":")[0]].append(row)
    commonest = sorted(by_cause.values(), key=len, reverse=True)[:shown]
    return "\n".join(
        f"  {len(alike)} like line {alike[0].line}: {alike[0].reason}" for alike in commonest
    )

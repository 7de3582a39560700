"""Controls, whom networks learn from, and everyone else, to whom they are only applied."""

from collections.abc import Sequence
from dataclasses import replace

from eigenage.cohort.scan import Row
from eigenage.errors import EigenageError

EVERYONE = "all"
USUAL_CONTROL_GROUPS = ("control", "controls", "ctrl", "healthy", "hc", "cn")


def with_controls_marked(rows: Sequence[Row], control_groups: Sequence[str]) -> list[Row]:
    """A person is a control only if all their rows say so, so that they stay in one set."""
    names = {name.casefold() for name in control_groups}
    groups = {row.group for row in rows if row.group is not None}
    others = set()
    if groups and EVERYONE not in names:
        if names.isdisjoint(map(str.casefold, groups)):
            raise EigenageError(
                f"the table's groups are {', '.join(map(repr, sorted(groups)[:10]))}, and none is "
                "the control group. Name it as control_group, or use everyone with the name "
                f"`{EVERYONE}`."
            )
        outside = {group for group in groups if group.casefold() not in names}
        others = {row.identity.person for row in rows if row.group in outside}

    def marked(row: Row) -> Row:
        if row.scan and row.identity.person in others:
            return replace(row, scan=replace(row.scan, is_control=False))
        if row.scan and row.scan.fixed_split == "":
            return row.left_out("unknown split: a control needs train, validation or test")
        return row

    return list(map(marked, rows))

"""Controls, whom networks learn from, and everyone else, to whom they are only applied."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches

from eigenage.cohort.people.spellings import plain_label
from eigenage.cohort.scan import Row
from eigenage.config.settings import USUAL_CONTROL_GROUPS
from eigenage.errors import EigenageError

EVERYONE = "all"
CONTROL_WORDS = (*USUAL_CONTROL_GROUPS, "normal", "nc", "con", "ctl", "ctr", "hv", "td")
# The words of a label such as `healthy control subjects`, without their plural.
PHRASE_WORD = re.compile(
    r"(control|ctrl|hc|subject|volunteer)s?|(healthy|normal|cognitively|group|cn)"
)
FEW_LABELS = 8  # a column with more holds ids or scores
GROUP_HEADER = re.compile(
    r"(?<![a-z])(diag|dx|disease|disorder|pathology)|(diagnosis|dx)$|^(condition|phenotype|groups)$"
    r"|^(research|study|subject|participant|patient|clinical)_?(group|type|status)$"
)
WHEN_HEADER = re.compile(r"(?<![a-z\d])(date|years?|months?|duration|onset|age)(?![a-z])")
GROUP_OR_ID_HEADER = re.compile(r"(is_?)?(patient|case|control)|case.?control|grp|group_?\w+")


def is_control_label(label: str, control_groups: Sequence[str]) -> bool:
    """`Control.` is control, and so is `healthy control`, whose other word only says it again."""
    plain, names = plain_label(label), set(map(plain_label, control_groups))
    words = [] if PHRASE_WORD.sub("", plain) else map("".join, PHRASE_WORD.findall(plain))
    return not names.isdisjoint([EVERYONE, plain, *words])


def with_controls_marked(rows: Sequence[Row], control_groups: Sequence[str]) -> list[Row]:
    """A person is a control only if all their rows say so, so that they stay in one set."""
    outside = {label for label in _labels(rows) if not is_control_label(label, control_groups)}
    others = {row.identity.person for row in rows if row.group in outside}

    def marked(row: Row) -> Row:
        if row.scan and row.identity.person in others:
            return replace(row, scan=replace(row.scan, is_control=False))
        if row.scan and row.scan.fixed_split == "":
            return row.left_out("unknown split: a control needs train, validation or test")
        return row

    return list(map(marked, rows))


def check_groups(
    rows: Sequence[Row], other_columns: Mapping[str, Collection[str]], control_groups: Sequence[str]
) -> None:
    """Refuse to guess who is a control. `other_columns` gives the labels in each."""
    if is_control_label(EVERYONE, control_groups):
        return
    if not (labels := _labels(rows)):
        for header, cells in other_columns.items():
            if _may_hold_groups(header, cells):
                raise EigenageError(
                    f"the column {header} seems to hold groups ({_shown(cells)}), and patients "
                    f"must not pass for controls. Name it as the group: `group: {header}` under "
                    f"inputs.columns in the config, or --column group={header}. Or, to take "
                    "everyone as a control: `control_group: all`, or --control-group all."
                )
        return
    others = {label for label in labels if not is_control_label(label, control_groups)}
    if others == labels:
        raise EigenageError(
            f"the table's groups are {_shown(labels)}, and none is the control group. Name it as "
            f"control_group, or use everyone with the name `{EVERYONE}`."
        )
    doubtful = list(filter(_resembles_control, others))
    if doubtful and tuple(control_groups) == USUAL_CONTROL_GROUPS:
        raise EigenageError(
            f"it is unclear whether the people labelled {_shown(doubtful)} are controls. The "
            f"groups are {_shown(labels)}. Under control_group, or with --control-group, name "
            "only those that are controls."
        )


def _may_hold_groups(header: str, labels: Collection[str]) -> bool:
    if all(is_control_label(label, USUAL_CONTROL_GROUPS) for label in labels):
        return False
    if GROUP_HEADER.search(header) and not WHEN_HEADER.search(header):
        return True
    telling = (*CONTROL_WORDS, "patient", "patients")
    has_telling_label = len(labels) > 1 and any(is_control_label(each, telling) for each in labels)
    return len(labels) <= FEW_LABELS and (
        has_telling_label or bool(GROUP_OR_ID_HEADER.fullmatch(header))
    )


def _resembles_control(label: str) -> bool:
    words = re.findall("[a-z]+", label.casefold())
    return "control" in plain_label(label) or any(
        get_close_matches(word, CONTROL_WORDS, cutoff=0.81) for word in words
    )


def _labels(rows: Iterable[Row]) -> set[str]:
    return {row.group for row in rows if row.group is not None}


def _shown(labels: Iterable[str]) -> str:
    return ", ".join(map(repr, sorted(labels)[:10]))

"""Controls, whom networks learn from, and everyone else, to whom they are only applied."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches

from eigenage.cohort.scan import Row
from eigenage.cohort.spellings import label_words
from eigenage.errors import EigenageError

EVERYONE = "all"
USUAL_CONTROL_GROUPS = ("control", "controls", "ctrl", "healthy", "hc", "cn")
CONTROL_WORDS = {*USUAL_CONTROL_GROUPS, "normal", "nc", "con", "ctl", "ctr", "hv"}
FILLER_WORDS = {"group", "subject", "subjects", "volunteer", "volunteers", "cognitively"}
FEW_LABELS = 8  # a column with more holds ids or scores
DIAGNOSIS_HEADER = re.compile(r"(?<![a-z])(diag|dx|disease|disorder|pathology)|(diagnosis|dx)$")
ABOUT_A_DIAGNOSIS = re.compile("date|year|month|duration|onset|(?<![a-z])age")
GROUP_HEADER = re.compile(
    r"(is_?)?(patient|case|control)|case.?control|condition|phenotype|grp|groups"
    r"|(research|study|subject|participant|patient|clinical)_?(group|type|status)|group_?\w+"
)


def is_control_label(label: str, control_groups: Sequence[str]) -> bool:
    """`Control.` is control, and so is `healthy control`, whose other words only say it again."""
    words, names = label_words(label), list(map(label_words, control_groups))
    only_repeats = CONTROL_WORDS.union(FILLER_WORDS).issuperset(words)
    return (
        (EVERYONE,) in names
        or words in names
        or (only_repeats and any((w,) in names for w in words))
    )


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
    rows: Sequence[Row], ignored: Mapping[str, Collection[str]], control_groups: Sequence[str]
) -> None:
    """Refuse to guess who is a control. `ignored` has the labels in each unused column."""
    if is_control_label(EVERYONE, control_groups):
        return
    if not (labels := _labels(rows)):
        for header, cells in ignored.items():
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
    are_controls = [is_control_label(label, USUAL_CONTROL_GROUPS) for label in labels]
    if all(are_controls):
        return False
    if DIAGNOSIS_HEADER.search(header) and not ABOUT_A_DIAGNOSIS.search(header):
        return True
    return len(labels) <= FEW_LABELS and (any(are_controls) or bool(GROUP_HEADER.fullmatch(header)))


def _resembles_control(label: str) -> bool:
    words = re.findall("[a-z]+", label.casefold())
    return any(get_close_matches(word, CONTROL_WORDS, cutoff=0.81) for word in words)


def _labels(rows: Iterable[Row]) -> set[str]:
    return {row.group for row in rows if row.group is not None}


def _shown(labels: Iterable[str]) -> str:
    return ", ".join(map(repr, sorted(labels)[:10]))
